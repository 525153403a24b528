"""One live session in the library: its journal, the frames that it holds, and its rerun."""

from collections.abc import Callable
from pathlib import Path
from time import monotonic
from typing import Self, TypeVar

import numpy as np

from pacenote.blocks import RawBlock, frame_of
from pacenote.rows import Ints
from pacenote.session import Start
from pacenote.store import Store
from pacenote.store.journal import Journal
from pacenote.store.recording import read_recording
from pacenote.store.store import live_id
from pacenote.v1.car_pb2 import RawFrames
from pacenote.wire.codec import WireError, decode_raw, encode_raw, encode_start
from pacenote.wire.raw import MAX_EXTRA_CHANNELS
from pacenote_services.library.rerun import Rerun
from pacenote_services.runner import logs

Result = TypeVar("Result")

_RERUN_BLOCK = 4096
_MOST_FRAMES = 20_000
"""In one record. A gateway sends a few hundred at most."""


def journal_of(store: Store, car: str, name: str) -> Path | None:
    path = store.journal_path(live_id(car, name))
    return path if path.exists() else None


class Session:
    """Only `flush` writes, so a full disk means calling that again and nothing else."""

    def __init__(self, store: Store, name: str, start: Start) -> None:
        self.car, self.name = start.info.car, name
        self.start = encode_start(start)
        self.seen_s = monotonic()
        self.frame_count = 0
        self.end = 0
        """One past the latest frame on disk."""
        self.ended = False
        """Its End has come, and it takes no more frames."""
        self._store, self._start = store, start
        self._held = bytearray()
        self._unflushed: list[tuple[RawFrames, RawBlock]] = []
        self._appended: list[RawBlock] = []
        self._journal: Journal | None = None
        self._extra_names: set[str] = set()
        self._rerun: Rerun | None = None
        self._rerun_broke = False

    @classmethod
    def reopen(cls, store: Store, journal: Path) -> Self:
        recording = read_recording(journal)
        session = cls(store, recording.session, recording.start)
        if len(recording.sequence):
            session._hold(recording.sequence)
            session.end = int(recording.sequence[-1]) + 1
        return session

    def add(self, message: RawFrames) -> int:
        """Returns how many of its frames were duplicates."""
        if len(message.sequence) > _MOST_FRAMES:
            raise WireError(f"a record may hold {_MOST_FRAMES} frames", "oversized")
        names = self._extra_names.union(message.extra)
        if len(names) > MAX_EXTRA_CHANNELS:
            raise WireError(f"a session may have {MAX_EXTRA_CHANNELS} extra channels", "oversized")
        raw, self._extra_names = decode_raw(message), names
        if self.ended or not len(raw.sequence):
            return len(raw.sequence)
        new = self._hold(raw.sequence)
        if new.all():
            self._unflushed.append((message, raw))
        elif new.any():
            kept = np.isin(frame_of(raw.samples["time_s"]), raw.sequence[new])
            extra = {name: values[kept] for name, values in raw.extra.items()}
            raw = RawBlock(raw.sequence[new], raw.samples[kept], extra)
            self._unflushed.append((encode_raw(raw), raw))
        return int((~new).sum())

    def _hold(self, sequence: Ints) -> np.typing.NDArray[np.bool_]:
        self._held.extend(bytes(max(0, int(sequence[-1]) + 1 - len(self._held))))
        held = np.frombuffer(self._held, np.bool_)
        new = ~held[sequence]
        held[sequence] = True
        self.frame_count += int(new.sum())
        return new

    def flush(self) -> int:
        """Returns how many frames reached the disk. After an OSError they are still waiting."""
        if self._journal is None:
            self._journal = self._store.journal(self.name, self._start)
        for message, raw in self._unflushed:
            self._journal.append(message)
            self._appended.append(raw)
        self._unflushed.clear()
        if self._appended:
            self._journal.sync()
        stored, self._appended = self._appended, []
        for raw in stored:
            self._follow(raw)
            self.end = max(self.end, int(raw.sequence[-1]) + 1)
        return sum(len(raw.sequence) for raw in stored)

    def _follow(self, raw: RawBlock) -> None:
        if self._rerun and raw.sequence[0] < self._rerun.end:
            self._rerun = None  # A hole was filled. It starts again from the file when needed.
        elif self._rerun:
            self.with_rerun(lambda rerun: rerun.add(raw))

    def with_rerun(self, use: Callable[[Rerun], Result]) -> Result | None:
        """The first call starts the rerun, so a session that is only backfilled never has one.

        A stage that breaks on this session must stop neither its recording nor any other.
        """
        if self.ended or self._rerun_broke:
            return None
        try:
            if self._rerun is None:
                self._rerun = Rerun(self._start)
                if self.end and (journal := journal_of(self._store, self.car, self.name)):
                    for raw in read_recording(journal).log.blocks(_RERUN_BLOCK):
                        self._rerun.add(raw)
            return use(self._rerun)
        except Exception as error:
            logs.error("rerun_failed", error, car=self.car, session=self.name)
            self._rerun, self._rerun_broke = None, True
            return None

    def close(self) -> None:
        self.ended, self._rerun, self._held = True, None, bytearray()
