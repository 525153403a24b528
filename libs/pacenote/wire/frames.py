"""A block's parts as `Frame` messages, and a coach's answers as `Coaching`.

These run on every live frame. Each `add_` function writes one stage's part into messages that hold
the earlier parts, and each `decode_` function reads only its own part.
"""

import math
from array import array
from collections.abc import Mapping, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import Any

import numpy as np

from pacenote.blocks import Block, ChannelHealth, Cue, LapClosed, TrackChange
from pacenote.rows import (
    FORECAST,
    HORIZON,
    Fix,
    Floats,
    Place,
    Signals,
    Table,
    Tone,
    table_of,
    values_of,
)
from pacenote.v1 import frame_pb2 as pb
from pacenote.wire.circuit import decode_event, encode_event
from pacenote.wire.errors import WireError

_signals_of = attrgetter(*Signals._fields)
_fix_of = attrgetter(*Fix._fields)
_place_of = attrgetter(*Place._fields)
_FORECAST_FIELDS = FORECAST.names or ()
_forecast_of = attrgetter(*_FORECAST_FIELDS)
_UNKNOWN_STEPS = [math.nan] * HORIZON
_NO_FIXES = table_of(Fix)


def _index_of(frames: Sequence[pb.Frame] | Sequence[pb.Coaching], sequence: int) -> int:
    """The first frame at or after `sequence`, or else the last."""
    last = len(frames) - 1
    return next((index for index in range(last) if frames[index].sequence >= sequence), last)


def add_signals(frames: Sequence[pb.Frame], block: Block) -> None:
    for frame, row in zip(frames, values_of(block.signals), strict=True):
        frame.signals.CopyFrom(pb.Signals(**dict(zip(Signals._fields, row, strict=True))))
    at = 0
    for row in values_of(block.fixes):
        while frames[at].sequence < row[0]:
            at += 1
        frames[at].fixes.add(**dict(zip(Fix._fields, row, strict=True)))
    if block.health:
        for name, health in block.health.items():
            entry = frames[-1].health[name]
            entry.status, entry.reason = health.status, health.reason


def add_place(frames: Sequence[pb.Frame], block: Block) -> None:
    assert block.place is not None
    for frame, row in zip(frames, values_of(block.place), strict=True):
        frame.place.CopyFrom(pb.Place(**dict(zip(Place._fields, row, strict=True))))
    for event in block.events:
        frames[_index_of(frames, event.sequence)].events.append(encode_event(event))


def add_features(frames: Sequence[pb.Frame], features: Mapping[str, Floats]) -> None:
    layout = _encode_layout(tuple([(name, part.shape[1:]) for name, part in features.items()]))
    count = len(frames)
    rows = np.concatenate([part.reshape(count, -1) for part in features.values()], 1, dtype="<f4")
    for frame, row in zip(frames, rows, strict=True):
        part = frame.features
        part.layout.CopyFrom(layout)
        part.values = row.tobytes()


@lru_cache(maxsize=8)
def _encode_layout(shapes: tuple[tuple[str, tuple[int, ...]], ...]) -> pb.Features.Layout:
    return pb.Features.Layout(arrays=[pb.Features.Array(name=n, shape=s) for n, s in shapes])


@lru_cache(maxsize=8)
def _decode_layout(data: bytes) -> np.dtype[np.void]:
    arrays = pb.Features.Layout.FromString(data).arrays
    try:
        return np.dtype([(each.name, "<f4", tuple(each.shape)) for each in arrays])
    except ValueError as error:
        raise WireError(f"the features' layout is wrong: {error}") from None


def decode_features(parts: Sequence[pb.Features]) -> dict[str, Floats]:
    """Read-only views, a row per part. The parts may be of different cars, but share a layout."""
    layout = _decode_layout(parts[0].layout.SerializeToString())
    values = b"".join([part.values for part in parts])
    if not values or len(values) != len(parts) * layout.itemsize:
        raise WireError("the features do not fit their layout")
    rows = np.frombuffer(values, layout)
    return {name: rows[name] for name in layout.names or ()}


def encode_forecasts(forecast: Table) -> list[pb.Forecast]:
    rows = np.frombuffer(forecast.tobytes(), np.float32).reshape(len(forecast), -1, HORIZON)
    return [pb.Forecast(**dict(zip(_FORECAST_FIELDS, row, strict=True))) for row in rows.tolist()]


def decode_forecasts(parts: Sequence[pb.Forecast]) -> Table:
    values: list[float] = []
    for part in parts:
        for steps in _forecast_of(part):
            if len(steps) not in (0, HORIZON):
                raise WireError(f"a forecast must have {HORIZON} steps, not {len(steps)}")
            values += steps[:] or _UNKNOWN_STEPS
    return np.frombuffer(array("f", values), FORECAST)


def decode_block(
    frames: Sequence[pb.Frame], *, fixes: bool = False, place: bool = False, forecast: bool = False
) -> Block:
    """The signals, with the parts asked for. `place` brings the events too."""
    block = Block(
        np.array([frame.sequence for frame in frames]),
        table_of(Signals, [_signals_of(frame.signals) for frame in frames]),
        table_of(Fix, [_fix_of(fix) for f in frames for fix in f.fixes]) if fixes else _NO_FIXES,
    )
    if place:
        block.place = table_of(Place, [_place_of(frame.place) for frame in frames])
        block.events = decode_events(frames)
    if forecast:
        block.forecast = decode_forecasts([frame.forecast for frame in frames])
    return block


def decode_events(frames: Sequence[pb.Frame]) -> tuple[TrackChange | LapClosed, ...]:
    return tuple([decode_event(event) for frame in frames for event in frame.events])


def decode_health(frame: pb.Frame) -> dict[str, ChannelHealth]:
    """Empty on most frames."""
    return {name: ChannelHealth(h.status, h.reason) for name, h in sorted(frame.health.items())}


def encode_cue(cue: Cue) -> pb.Cue:
    return pb.Cue(**vars(cue))


def decode_cue(message: pb.Cue) -> Cue:
    corner = message.corner if message.HasField("corner") else None
    return Cue(message.sequence, message.time_s, message.kind, corner, message.text, message.reason)


def encode_coaching(block: Block, session: str, stamps_ns: Sequence[int]) -> list[pb.Coaching]:
    """An answer for each frame of a block that a coach has handled."""
    assert block.tones is not None
    rows: zip[tuple[int, int, Any]] = zip(
        block.sequence.tolist(), stamps_ns, values_of(block.tones), strict=True
    )
    answers = [
        pb.Coaching(
            session=session, sequence=sequence, stamp_ns=stamp_ns, tone=pb.Tone(kind=kind, hz=hz)
        )
        for sequence, stamp_ns, (kind, hz) in rows
    ]
    for cue in block.cues:
        answers[_index_of(answers, cue.sequence)].cues.append(encode_cue(cue))
    return answers


def decode_coaching(message: pb.Coaching) -> tuple[Tone, tuple[Cue, ...]]:
    if not math.isfinite(message.tone.hz):
        raise WireError("a tone's pitch is not a number", "nan")
    return Tone(message.tone.kind, message.tone.hz), tuple(map(decode_cue, message.cues))
