"""A car's raw frames as messages: one frame live, or many for a recording."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from operator import attrgetter

import numpy as np

from pacenote.blocks import RawBlock, frame_of
from pacenote.rows import FRAME_HZ, Floats, Sample, dtype_of, table_of
from pacenote.v1.car_pb2 import Column, RawFrames
from pacenote.wire.errors import WireError

MAX_SEQUENCE = 7 * 24 * 3600 * FRAME_HZ
"""A week: no session is longer."""
MAX_LIVE_SAMPLES = 200
"""In one live frame: 2 kHz."""

MAX_EXTRA_CHANNELS = 4096

_MOST_VALUES = 2**26
"""In one message once it is unpacked, where an empty column is as long as the others."""
_FEW_SAMPLES = 8
"""Up to here, plain lists are quicker than NumPy calls."""
_SLACK_FRAMES = 0.002
_columns_of = attrgetter(*Sample._fields)


def encode_raw(raw: RawBlock, session: str = "", stamp_ns: int = 0) -> RawFrames:
    samples = raw.samples
    if len(samples) <= _FEW_SAMPLES:
        columns = dict(zip(Sample._fields, zip(*samples.tolist(), strict=True), strict=False))
    else:
        columns = {
            name: samples[name].tolist()
            for name in Sample._fields
            if name == "time_s" or not np.isnan(samples[name]).all()
        }
    return RawFrames(
        session=session,
        sequence=raw.sequence.tolist(),
        stamp_ns=stamp_ns,
        extra={name: Column(values=values.tolist()) for name, values in raw.extra.items()},
        **columns,
    )


def decode_raw(message: RawFrames) -> RawBlock:
    """Checks that frames rise, and that each sample lies in one of them. Infinities become NaN."""
    sequence = np.array(message.sequence, np.int64)
    if len(sequence) and not (
        sequence[0] >= 0 and sequence[-1] <= MAX_SEQUENCE and (sequence[1:] > sequence[:-1]).all()
    ):
        raise WireError(f"frame numbers must rise from 0 to at most {MAX_SEQUENCE}", "out_of_order")
    time_s = np.array(message.time_s, np.float64)
    if not (np.abs(time_s) <= MAX_SEQUENCE).all():
        raise WireError("a sample's time is not a number within a week", "nan")
    if (time_s[1:] < time_s[:-1]).any():
        raise WireError("samples must be in time order", "out_of_order")
    if not np.isin(frame_of(time_s), sequence).all():
        raise WireError("a sample's time lies outside the message's frames")
    if len(time_s) * len(message.extra) > _MOST_VALUES:
        raise WireError(f"a message may hold {_MOST_VALUES} values", "oversized")
    samples = np.empty(len(time_s), dtype_of(Sample))
    for name, column in zip(Sample._fields, _columns_of(message), strict=True):
        samples[name] = _decode_column(name, column, len(time_s))
    extra = {
        name: _decode_column(name, column.values, len(time_s))
        for name, column in sorted(message.extra.items())
    }
    return RawBlock(sequence, samples, extra)


def _decode_column(name: str, column: Sequence[float], length: int) -> Floats:
    if not column:
        return np.full(length, np.nan)
    if len(column) != length:
        raise WireError(f"{name[:40]!r} has {len(column)} values for {length} times")
    values = np.array(column, np.float64)
    values[np.isinf(values)] = np.nan
    return values


def cut(raw: RawBlock, first: int, end: int) -> RawBlock:
    """The frames numbered from `first` up to `end`, as views."""
    times = raw.samples["time_s"]
    begin, stop = (bisect_left(times, at, key=lambda t: int(frame_of(t))) for at in (first, end))
    return RawBlock(
        raw.sequence[slice(*raw.sequence.searchsorted((first, end)))],
        raw.samples[begin:stop],
        {name: values[begin:stop] for name, values in raw.extra.items()},
    )


def live_samples(message: RawFrames) -> list[tuple[float, ...]]:
    """The `Sample` rows of a message that holds one frame, checked without calling NumPy."""
    columns = [column[:] for column in _columns_of(message)]
    times = columns[0]
    if len(times) > MAX_LIVE_SAMPLES:
        raise WireError(f"a frame may hold {MAX_LIVE_SAMPLES} samples", "oversized")
    sequence = message.sequence[0]
    earliest = sequence - 1
    for time_s in times:
        at = time_s * FRAME_HZ
        if not earliest <= at <= sequence + _SLACK_FRAMES:
            reason = "out_of_order" if math.isfinite(at) else "nan"
            raise WireError("a sample's time lies outside its frame, or out of order", reason)
        earliest = at
    unknown = [math.nan] * len(times)
    try:
        rows = list(zip(*[column or unknown for column in columns], strict=True))
    except ValueError:
        raise WireError("each column must have a value for every time, or none") from None
    for row in rows:
        if math.inf in row or -math.inf in row:
            raise WireError("a sample is infinite", "nan")
    return rows


def live_block(sequence: list[int], samples: list[tuple[float, ...]]) -> RawBlock:
    return RawBlock(np.array(sequence), table_of(Sample, samples))


def joined(frames: Sequence[RawFrames]) -> RawFrames:
    """One message from many. A column that some of them leave out is NaN there."""
    whole = RawFrames()
    for frame in frames:
        before = len(whole.time_s)
        whole.sequence.extend(frame.sequence)
        columns = [(getattr(whole, name), getattr(frame, name)) for name in Sample._fields]
        columns += [(whole.extra[name].values, frame.extra[name].values) for name in frame.extra]
        for column, values in columns:
            if values:
                if len(column) < before:
                    column.extend([math.nan] * (before - len(column)))
                column.extend(values)
    channels = [getattr(whole, name) for name in Sample._fields]
    for column in (*channels, *(extra.values for extra in whole.extra.values())):
        if column:
            column.extend([math.nan] * (len(whole.time_s) - len(column)))
    return whole
