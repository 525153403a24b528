"""Passes as the reviewer reads them: the same number of stations from the apex before to the next.

A habit can begin before its section and last beyond it, so both neighbours are in view.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum, auto

import numpy as np

from pacenote.rows import Floats

APPROACH = 10
"""How many stations lie before the section."""
_EDGES = np.concatenate(
    [
        1 - np.linspace(1, 0, APPROACH, endpoint=False) ** 1.5,
        1 + np.linspace(0, 1, 18, endpoint=False),
        2 + np.linspace(0, 1, 20, endpoint=False) ** 1.6,
        3 + np.linspace(0, 1, 8),
    ]
)
"""In usual time, where 0 to 4 are the apex before, the start, the apex, the end and the next apex.
They are closest together where the driver is busiest."""
STATIONS = len(_EDGES) - 1
_FIRM_BRAKE, _OPEN_THROTTLE = 0.16, 0.25


class Reading(IntEnum):
    """Means over a station. A missing pedal reads NaN."""

    SLOWER = 0
    """The time that the pass's speed takes, as a share above the usual time."""
    UNEXPLAINED = auto()
    """What the stopwatch adds to that share: a longer line, or GPS error."""
    ASIDE_M = auto()
    BRAKING = auto()
    BRAKE = auto()
    OPEN = auto()
    THROTTLE = auto()


@dataclass(frozen=True, eq=False)
class Stations:
    readings: Floats
    """Passes x stations x `Reading`."""
    outline: Floats
    """Stations x what the road is like there: the usual seconds, the usual speed in units of
    30 m/s, and six more of about size 1."""


def stations_of(
    channels: Mapping[str, Floats],
    curvature_per_m: Floats,
    places: tuple[int, int, int],
    step_m: float,
) -> Stations:
    """Channels have a row for each pass. `places` are the section's start, apex and end columns."""
    taken_s, apex = step_m / np.maximum(channels["speed_mps"], 1), places[1]
    count = taken_s.shape[1]
    usual_s = np.append(0, np.median(taken_s, axis=0).cumsum())
    edges_s = np.interp(_EDGES, range(5), usual_s[[0, *places, count]])
    edges = np.interp(edges_s, usual_s, np.arange(count + 1)) + 1e-4 * np.arange(len(_EDGES))
    points, widths = np.minimum(edges.astype(int), count - 1), np.diff(edges)

    def means(values: Floats) -> Floats:
        sums = values.cumsum(axis=-1)[..., points] + values[..., points] * (edges - points - 1)
        return np.asarray(np.diff(sums) / widths)

    by_speed_s, aside_m = means(taken_s), means(np.nan_to_num(channels["offset_m"]))
    pace_s = np.median(by_speed_s, axis=0)
    brake, throttle = channels["brake"], channels["throttle_pct"] / 100
    readings = (
        (by_speed_s / pace_s - 1).clip(-0.6, 1),
        ((means(channels["step_s"]) - by_speed_s) / pace_s).clip(-0.6, 1),
        (aside_m - np.median(aside_m, axis=0)).clip(-10, 10),
        means(np.minimum(brake / _FIRM_BRAKE, 1)),
        means(np.minimum(brake, 1.5)),
        means(np.minimum(throttle / _OPEN_THROTTLE, 1)),
        means(throttle),
    )

    seconds, speed_mps, bend = pace_s * widths, step_m / pace_s, means(curvature_per_m)
    apex_mps = step_m / (usual_s[apex + 1] - usual_s[apex])
    past_apex_s = (edges_s[1:] + edges_s[:-1]) / 2 - usual_s[apex]
    outline = (
        seconds,
        speed_mps / 30,
        np.log(speed_mps / apex_mps) * 2,
        np.tanh(np.gradient(speed_mps) / np.maximum(seconds, 0.05) / 8),
        np.tanh(past_apex_s / 2),
        np.tanh(past_apex_s / 8),
        np.tanh(bend * speed_mps**2 / 15) * np.sign(curvature_per_m[apex]),
        np.tanh(np.abs(bend) * apex_mps**2 / 15),
    )
    return Stations(*(np.stack(each, -1, dtype=np.float32) for each in (readings, outline)))
