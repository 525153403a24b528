"""The rows that stages exchange, and their tables.

A table is a NumPy structured array, so `table["speed_mps"]` is a column and `rows_of` walks it a
frame at a time. NaN means unknown everywhere. Times are seconds from the session's first sample.
Positive lateral values (g, yaw rate, steering, curvature, offset) are to the right.
"""

from collections.abc import Iterable, Iterator
from enum import IntEnum
from functools import cache
from itertools import repeat, starmap
from math import nan
from struct import Struct
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

FRAME_HZ = 10
FRAME_S = 1 / FRAME_HZ
HORIZON = 20
"""Frames in a forecast: step i is (i + 1) frames after the frame that it was made at."""

Table = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Row = TypeVar("Row", bound=tuple[Any, ...])


class Sample(NamedTuple):
    """One reading as the logger gave it, in SI units. A channel that did not report is NaN."""

    time_s: float
    latitude_deg: float = nan
    longitude_deg: float = nan
    altitude_m: float = nan
    satellites: float = nan
    speed_mps: float = nan
    heading_deg: float = nan
    brake: float = nan
    """In the session's `brake_unit`."""
    throttle_pct: float = nan
    steering_deg: float = nan
    rpm: float = nan
    g_lat: float = nan
    g_long: float = nan


class Fix(NamedTuple):
    """A position that ingest trusts, at the receiver's own time."""

    sequence: int
    """The frame that carries it."""
    time_s: float
    latitude_deg: float
    longitude_deg: float
    altitude_m: float = nan
    speed_mps: float = nan


class Signals(NamedTuple):
    """One clean frame: the latest valid value of each signal, never taken from a later one."""

    time_s: float
    latitude_deg: float = nan
    longitude_deg: float = nan
    altitude_m: float = nan
    fix_age_s: float = nan
    """How long before `time_s` the position was measured."""
    speed_mps: float = nan
    speed_age_s: float = nan
    heading_deg: float = nan
    yaw_rate_dps: float = nan
    g_lat: float = nan
    g_long: float = nan
    brake: float = nan
    """In the session's `brake_unit`, and zero at rest."""
    brake_fraction: float = nan
    """Brake as a share of the hardest braking seen so far, 0 to 1."""
    throttle_pct: float = nan
    steering_deg: float = nan
    rpm: float = nan
    gps_rate_hz: float = nan
    gps_lag_s: float = nan
    """How far GPS speed trails the pedals or the accelerometer."""


class Running(IntEnum):
    """What the car is doing, as far as is known at this frame."""

    UNPLACED = 0
    """No circuit is known yet, or there is no position."""
    PIT = 1
    """In the pits, stopped, or away from the circuit."""
    OUT = 2
    """On the circuit, between leaving the pits and next crossing the line."""
    FLYING = 3
    SLOW = 4
    """Well off the pace: a cool-down lap, an in-lap or a caution."""


class Place(NamedTuple):
    """Where one frame is on the circuit."""

    revision: int = 0
    """The `TrackChange` that these distances refer to; 0 before the first."""
    running: int = Running.UNPLACED
    lap: int = 0
    """0 until the line is first crossed."""
    stint: int = 0
    lap_time_s: float = nan
    lap_distance_m: float = nan
    """At the frame's own time, carried forward from the latest fix. NaN away from the circuit."""
    offset_m: float = nan
    delta_s: float = nan
    """Time lost (positive) against the reference lap at this position."""


class ToneKind(IntEnum):
    SILENCE = 0
    HOT = 1
    PACE = 2
    BRAKE = 3
    WARNING = 4


class Tone(NamedTuple):
    """What should be sounding during one frame."""

    kind: int = ToneKind.SILENCE
    hz: float = 0.0


FORECAST = np.dtype(
    [
        (name, np.float32, (HORIZON,))
        for name in ("speed_mps", "speed_low_mps", "speed_high_mps", "brake", "throttle_pct")
    ]
)
"""Low and high are the 10th and 90th percentiles. Brake is in the session's `brake_unit`."""


@cache
def dtype_of(row: type[tuple[Any, ...]]) -> np.dtype[np.void]:
    return np.dtype(list(row.__annotations__.items()))


@cache
def record_of(dtype: np.dtype[np.void]) -> Struct:
    """One row's bytes. Through these, rows and tables convert up to four times faster."""
    codes = {"<f8": "d", "<f4": "f", "<i8": "q", "|b1": "?"}
    record = Struct("<" + "".join(codes[dtype[name].str] for name in dtype.names or ()))
    assert record.size == dtype.itemsize, "a table has no gaps between its columns"
    return record


def table_of(row: type[Row], rows: Iterable[tuple[Any, ...]] = ()) -> Table:
    dtype = dtype_of(row)
    return np.frombuffer(bytearray().join(starmap(record_of(dtype).pack, rows)), dtype)


def values_of(table: Table) -> Iterator[tuple[Any, ...]]:
    return record_of(table.dtype).iter_unpack(table.tobytes())


def rows_of(row: type[Row], table: Table) -> Iterator[Row]:
    return map(tuple.__new__, repeat(row), values_of(table))
