"""Tracks, laps and events as messages."""

from dataclasses import asdict
from typing import Literal, cast, get_args

import numpy as np

from pacenote.blocks import LapClosed, TrackChange
from pacenote.laps import TRACE, Lap, LapKind
from pacenote.rows import Table
from pacenote.track.model import Corner, Track
from pacenote.track.plane import Plane
from pacenote.v1 import circuit_pb2 as pb
from pacenote.v1.stages_pb2 import TrackList
from pacenote.wire.errors import WireError

_TRACK_ARRAYS = ("x_m", "y_m", "elevation_m", "curvature_per_m", "speed_mps")
_PACKED_TRACE = TRACE.newbyteorder("<")
_LONGEST_TRACK_M = 500_000


def encode_track(track: Track) -> pb.Track:
    return pb.Track(
        id=track.id,
        name=track.name,
        origin=pb.Point(
            latitude_deg=track.plane.latitude_deg, longitude_deg=track.plane.longitude_deg
        ),
        length_m=track.length_m,
        corners=[pb.Corner(**asdict(corner)) for corner in track.corners],
        splits_m=track.splits_m,
        pinned=track.pinned,
        **{name: getattr(track, name).tolist() for name in _TRACK_ARRAYS},
    )


def encode_track_entry(track: Track, car: str = "") -> TrackList.Entry:
    return TrackList.Entry(
        id=track.id, name=track.name, length_m=track.length_m, corners=len(track.corners), car=car
    )


def decode_track(message: pb.Track) -> Track:
    arrays = {name: np.array(getattr(message, name), np.float64) for name in _TRACK_ARRAYS}
    if len({len(array) for array in arrays.values()}) != 1 or len(arrays["x_m"]) < 3:
        raise WireError("a track's arrays must be equally long, with 3 points or more")
    if not 0 < message.length_m <= _LONGEST_TRACK_M:
        raise WireError(f"a track's length must be up to {_LONGEST_TRACK_M} m")
    if not np.isfinite(arrays["x_m"] + arrays["y_m"]).all():
        raise WireError("a track has a point that is not a number")
    return Track(
        id=message.id,
        name=message.name,
        plane=Plane(message.origin.latitude_deg, message.origin.longitude_deg),
        length_m=message.length_m,
        corners=tuple(map(_decode_corner, message.corners)),
        splits_m=tuple(message.splits_m),
        pinned=message.pinned,
        **arrays,
    )


def _decode_corner(message: pb.Corner) -> Corner:
    if message.direction not in ("left", "right"):
        raise WireError("a corner's direction must be left or right")
    return Corner(
        number=message.number,
        direction=cast(Literal["left", "right"], message.direction),
        entry_m=message.entry_m,
        apex_m=message.apex_m,
        exit_m=message.exit_m,
        severity=message.severity,
        brake_m=message.brake_m if message.HasField("brake_m") else None,
        name=message.name,
    )


def _encode_trace(trace: Table) -> bytes:
    return trace.astype(_PACKED_TRACE, copy=False).tobytes()


def _decode_trace(data: bytes) -> Table:
    if len(data) % TRACE.itemsize:
        raise WireError(f"a trace must be whole records of {TRACE.itemsize} bytes")
    return np.frombuffer(bytearray(data), _PACKED_TRACE)


def encode_lap(lap: Lap, *, trace: bool = True) -> pb.Lap:
    return pb.Lap(
        number=lap.number,
        start_s=lap.start_s,
        time_s=lap.time_s,
        kind=lap.kind,
        stint=lap.stint,
        splits_s=lap.splits_s,
        trace=_encode_trace(lap.trace) if trace else b"",
        session=lap.session,
    )


def decode_lap(message: pb.Lap) -> Lap:
    if message.kind not in get_args(LapKind):
        raise WireError(f"{message.kind[:20]!r} is not a kind of lap")
    return Lap(
        number=message.number,
        start_s=message.start_s,
        time_s=message.time_s,
        kind=cast(LapKind, message.kind),
        stint=message.stint,
        splits_s=tuple(message.splits_s),
        trace=_decode_trace(message.trace),
        session=message.session,
    )


def encode_track_change(change: TrackChange) -> pb.TrackChange:
    return pb.TrackChange(
        sequence=change.sequence,
        revision=change.revision,
        track=encode_track(change.track),
        references=map(encode_lap, change.references),
        locked=change.locked,
        laps=map(encode_lap, change.laps),
        current=_encode_trace(change.current),
    )


def decode_track_change(message: pb.TrackChange) -> TrackChange:
    return TrackChange(
        sequence=message.sequence,
        revision=message.revision,
        track=decode_track(message.track),
        references=tuple(map(decode_lap, message.references)),
        locked=message.locked,
        laps=tuple(map(decode_lap, message.laps)),
        current=_decode_trace(message.current),
    )


def encode_event(event: TrackChange | LapClosed) -> pb.Event:
    if isinstance(event, TrackChange):
        return pb.Event(track_change=encode_track_change(event))
    return pb.Event(lap_closed=pb.LapClosed(sequence=event.sequence, lap=encode_lap(event.lap)))


def decode_event(message: pb.Event) -> TrackChange | LapClosed:
    if message.HasField("track_change"):
        return decode_track_change(message.track_change)
    return LapClosed(message.lap_closed.sequence, decode_lap(message.lap_closed.lap))
