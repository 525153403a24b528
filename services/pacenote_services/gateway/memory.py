"""Circuits and reference laps kept in the car, so that a session can start without a link."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from google.protobuf.message import Message

from pacenote.blocks import TrackChange
from pacenote.files import replacing
from pacenote.session import KnownTrack, Point, SessionInfo, Start
from pacenote.store.starts import MOST_REFERENCES
from pacenote.v1 import session_pb2
from pacenote.wire import codec

NEAR_M = 5000
_MOST_OFFERED = 3
"""Layouts of one venue. More would not fit in a message."""
_SUFFIX = ".v1"


def save(path: Path, message: Message) -> None:
    with replacing(path) as file:
        file.write(message.SerializeToString())


class Memory:
    """A file for each driver and circuit: a `Start` with that one circuit."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def recall(self, info: SessionInfo, position: Point) -> tuple[KnownTrack, ...]:
        """A circuit that only another driver has driven comes without their laps."""
        own: list[KnownTrack] = []
        others: list[KnownTrack] = []
        for _, start in self._near(position):
            if not _earlier(start.info, info):
                continue
            if (start.info.driver, start.info.brake_unit) == (info.driver, info.brake_unit):
                own += start.known
            else:
                others.append(KnownTrack(start.known[0].track))
        by_id: dict[str, KnownTrack] = {}
        for known in own + others:
            by_id.setdefault(known.track.id, known)
        return tuple(by_id.values())[:_MOST_OFFERED]

    def adopt(self, info: SessionInfo, position: Point, known: Sequence[KnownTrack]) -> None:
        """The library's word on this venue replaces the car's: a lap may have been excluded."""
        kept = [self._keep(info, circuit) for circuit in known]
        for path, start in self._near(position):
            if start.info.driver == info.driver and path not in kept:
                path.unlink()

    def learn(self, start: Start, session: str, last: TrackChange) -> None:
        """Adds the best flying laps of a session to the references that it started with."""
        references = last.references
        if not last.locked:
            laps = [replace(lap, session=session) for lap in last.laps if lap.kind == "flying"]
            fastest = sorted([*references, *laps], key=lambda lap: lap.time_s)
            references = tuple(fastest[:MOST_REFERENCES])
        rival = next((old.rival for old in start.known if old.track.id == last.track.id), None)
        self._keep(start.info, KnownTrack(last.track, references, last.locked, rival))

    def _keep(self, info: SessionInfo, known: KnownTrack) -> Path:
        name = hashlib.sha256(f"{info.driver}\n{known.track.id}".encode()).hexdigest()[:16]
        path = self._folder / f"{name}{_SUFFIX}"
        message = codec.encode_start(Start(info, (known,)))
        if not path.exists() or path.read_bytes() != message.SerializeToString():
            save(path, message)
        return path

    def _near(self, position: Point) -> Iterator[tuple[Path, Start]]:
        """The latest first."""
        for path in sorted(self._folder.glob(f"*{_SUFFIX}"), key=os.path.getmtime, reverse=True):
            with suppress(OSError, IndexError, *codec.BAD_MESSAGE):
                message = session_pb2.Start.FromString(path.read_bytes())
                track = codec.decode_track(message.known[0].track)
                if abs(track.plane.to_point(*position)) <= NEAR_M:
                    yield path, codec.decode_start(message)


def _earlier(remembered: SessionInfo, now: SessionInfo) -> bool:
    """A replayed log must not be coached from itself. A car's own clock is not trusted for this."""
    then_s, now_s = remembered.started_unix_s, now.started_unix_s
    return now.format == "live" or (then_s is not None and now_s is not None and then_s < now_s)
