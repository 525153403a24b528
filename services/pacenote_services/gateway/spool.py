"""A session on the car's disk, until the library says that it has all of it.

The file is `MAGIC`, then `Record` messages, each behind its length and CRC-32: the start, then a
frame at a time. It is `SESSION.open` while it may grow, and `SESSION.FRAMES.done` afterwards.
`SESSION.sent` says how much JetStream has acknowledged.
"""

import mmap
import os
import struct
import time
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

from pacenote import files
from pacenote.errors import PacenoteError
from pacenote.v1.car_pb2 import RawFrames, Record
from pacenote.v1.session_pb2 import Start

MAGIC = b"Pacenote spool 1\n"
_HEADER = struct.Struct("<II")
_TAIL_FRAMES = 6000
"""Twice the longest that a session goes without saving its laps."""


class Mark(NamedTuple):
    """A place between two records."""

    offset: int = len(MAGIC)
    frames: int = 0


class Spool:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.session = path.name.partition(".")[0]
        self.written = Mark(0)
        self.synced = Mark(0)
        """Only what would survive a power cut is uploaded, so `sent` never passes the end."""
        self.sent = Mark()
        self.ended = False
        self.tail: list[RawFrames] = []
        """The last frames of a spool that was found unfinished."""
        self._descriptor: int | None = None
        self._opening = b""

    @classmethod
    def create(cls, folder: Path, session: str, start: Start) -> Self:
        """Nothing is written before the first frame, so this cannot fail on a full disk."""
        spool = cls(folder / f"{session}.open")
        spool._opening = MAGIC + _framed(Record(session=session, start=start))
        return spool

    @classmethod
    def load(cls, path: Path) -> Self:
        """What a crash left half written at the end is passed over, and later overwritten."""
        spool = cls(path)
        with path.open("rb") as file:
            if not MAGIC.startswith(file.read(len(MAGIC)).rstrip(b"\0")):
                raise PacenoteError(f"{path} is not a spool of this version: move it away")
        spool.ended = path.suffix == ".done"
        if spool.ended:
            spool.written = Mark(path.stat().st_size, int(path.name.split(".")[1]))
        else:
            spool._find_end()
        spool.synced = spool.written
        with suppress(OSError, ValueError, TypeError):
            sent = Mark(*map(int, spool.beside("sent").read_text().split()))
            spool.sent = sent if sent.offset <= spool.written.offset else Mark()
        return spool

    def append(self, frame: RawFrames) -> None:
        """After an `OSError` the file is as good as it was, and the next frame may succeed."""
        record = _framed(Record(session=self.session, frames=frame))
        data = record if self.written.offset else self._opening + record
        if self._descriptor is None:
            self._descriptor = os.open(self.path, os.O_WRONLY | os.O_CREAT, 0o600)
            os.ftruncate(self._descriptor, self.written.offset)
        done = 0
        while done < len(data):
            done += os.pwrite(self._descriptor, data[done:], self.written.offset + done)
        self.written = Mark(self.written.offset + done, self.written.frames + 1)

    def sync(self) -> None:
        """May run in another thread, while frames are appended."""
        written = self.written
        if written == self.synced:
            return
        files.sync(self.path)
        if not self.synced.offset:
            files.sync(self.path.parent)
        self.synced = written

    def end(self) -> None:
        """It needs no free space, so a full disk can still be uploaded and emptied."""
        self.ended, self.tail = True, []
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None
        with suppress(OSError):
            os.truncate(self.path, self.written.offset)
            self.path = self.path.rename(self.beside(f"{self.written.frames}.done"))

    def read(self, after: Mark, until: Mark) -> Iterator[tuple[Record, Mark]]:
        """Each record with the place after it."""
        frames = after.frames
        for payload, offset in self._payloads(after.offset, until.offset):
            record = Record.FromString(payload)
            frames += len(record.frames.sequence)
            yield record, Mark(offset, frames)

    def _payloads(self, offset: int, end: int) -> Iterator[tuple[bytes, int]]:
        """Every record opens with the session's id, so damage costs only those that it touches."""
        if end <= offset:
            return
        opening = Record(session=self.session).SerializeToString()
        with (
            self.path.open("rb") as file,
            mmap.mmap(file.fileno(), end, access=mmap.ACCESS_READ) as data,
        ):
            while (body := data.find(opening, offset + _HEADER.size)) >= 0:
                length, checksum = _HEADER.unpack_from(data, body - _HEADER.size)
                payload, offset = data[body : body + length], body
                if length and zlib.crc32(payload) == checksum:
                    offset += length
                    yield payload, offset

    def _find_end(self) -> None:
        records = enumerate(self._payloads(len(MAGIC), self.path.stat().st_size))
        last = deque(records, maxlen=_TAIL_FRAMES)
        if last:
            frames, (_, offset) = last[-1]
            self.written = Mark(offset, frames)
        parsed = (Record.FromString(payload) for _, (payload, _) in last)
        self.tail = [record.frames for record in parsed if record.HasField("frames")]

    def start(self) -> Start:
        """Empty if the disk has lost it: the frames are still worth having."""
        for record, _ in self.read(Mark(), self.written):
            return record.start
        return Start()

    @property
    def idle_s(self) -> float:
        """By the computer's clock."""
        return time.time() - self.path.stat().st_mtime

    def mark_sent(self, sent: Mark) -> None:
        """If the note is lost, frames are sent twice and the library keeps one of each."""
        self.sent = sent
        with suppress(OSError):
            self.beside("sent").write_text(f"{sent.offset} {sent.frames}")

    def delete(self) -> None:
        for path in sorted(self.path.parent.glob(f"{self.session}.*"), key=self.path.__eq__):
            path.unlink()

    def beside(self, suffix: str) -> Path:
        """A file that belongs to this session, and is deleted with it."""
        return self.path.with_name(f"{self.session}.{suffix}")


def spools_in(folder: Path) -> list[Path]:
    """Oldest first."""
    return sorted([*folder.glob("*.open"), *folder.glob("*.done")])


def _framed(record: Record) -> bytes:
    payload = record.SerializeToString()
    return _HEADER.pack(len(payload), zlib.crc32(payload)) + payload
