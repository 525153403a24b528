"""The stretches of a circuit that are coached: one for each place where the car slows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pacenote.rows import Floats
from pacenote.track.dips import corner_at, turning_points
from pacenote.track.model import Track
from pacenote.units import GRAVITY_MPS2

_DIP_SHARE = 0.04
"""A smaller fall or rise in the usual speed is a gear change or a crest, not a corner."""
_APPROACH_S = 3.2
_EXIT_S = 3.5
_LONG_APPROACH_S = 5.0
_CORNERING_G = 0.45
_NEAR_APEX_SHARE = 0.25
"""Within this share of the corner's speed, a deficit under braking is carried into the exit."""
_CARRIED_INTO_BRAKING = 0.3
"""A driver who arrives slowly brakes later, so little of that deficit lasts."""
_MOST_POINTS = 200
_STATION_S, MOST_STATIONS = 0.4, 32


@dataclass(frozen=True, eq=False)
class Section:
    """From a few seconds before the brakes to a few seconds after the slowest point.

    Sections never overlap. Places within one are metres from `start_m`, on the grid `along_m`.
    """

    index: int
    corner: int | None
    start_m: float
    along_m: Floats
    peak: int
    """The grid point of the usual top speed, where slowing starts."""
    slowest: int
    long_approach: bool
    """The corner before is far enough back for its exit to have faded."""
    usual_mps: Floats
    curvature_per_m: Floats
    cost_s_per_mps: Floats
    """The time that is still to be lost, up to the next corner, for being 1 m/s slow here."""

    @property
    def length_m(self) -> float:
        return float(self.along_m[-1])

    @property
    def step_m(self) -> float:
        return float(self.along_m[1])

    @property
    def corner_from(self) -> int:
        """The grid point from which the lowest speed is looked for."""
        return (self.peak + self.slowest) // 2

    @cached_property
    def usual_s(self) -> Floats:
        """The usual time from the start to each grid point."""
        return np.append(0.0, np.cumsum(self.step_m / self.usual_mps[1:]))

    @cached_property
    def stations_m(self) -> Floats:
        """Where a pass is judged: at both ends, and evenly between them in usual time."""
        count = int(np.clip(self.usual_s[-1] / _STATION_S + 1, 2, MOST_STATIONS))
        return np.interp(np.linspace(0, self.usual_s[-1], count), self.usual_s, self.along_m)

    @cached_property
    def station_s(self) -> float:
        return float(self.usual_s[-1]) / (len(self.stations_m) - 1)

    @cached_property
    def at_stations(self) -> Floats:
        """`usual_mps` and `cost_s_per_mps`."""
        both = (self.usual_mps, self.cost_s_per_mps)
        return np.array([np.interp(self.stations_m, self.along_m, each) for each in both])

    @cached_property
    def outline(self) -> Floats:
        """Stations x what the road is like there, each of about size 1, for the judge."""
        usual_mps, cost = self.at_stations
        slowest_mps = self.usual_mps[self.slowest]
        time_s = np.arange(len(usual_mps)) * self.station_s
        columns = np.broadcast_arrays(
            np.diff(usual_mps, prepend=usual_mps[0]) / self.station_s / 8,
            np.diff(usual_mps, append=usual_mps[-1]) / self.station_s / 8,
            np.log(usual_mps / slowest_mps) * 2,
            np.tanh((time_s - self.usual_s[self.peak]) / 2),
            np.tanh((time_s - self.usual_s[self.slowest]) / 2),
            np.log1p(np.maximum(cost * usual_mps, 0)) - 1,
            np.log(usual_mps / 30),
            np.log(self.usual_mps[self.peak] / slowest_mps) * 2,
            self.station_s,
        )
        return np.array(columns, np.float32).T


def cut_sections(track: Track) -> list[Section]:
    """In lap order, starting from the circuit's slowest corner."""
    count, first = len(track.speed_mps), int(np.argmin(track.speed_mps))
    order = (first + np.arange(2 * count)) % count
    speed = np.maximum(track.speed_mps[order].astype(float), 1.0)
    curvature = track.curvature_per_m[order]
    time_s = np.cumsum(track.step_m / speed)
    turning = np.abs(curvature) * speed**2 > _CORNERING_G * GRAVITY_MPS2
    peaks, dips = turning_points(speed[: count + 1].tolist(), _DIP_SHARE)
    if not peaks:
        return []
    peaks.append(peaks[0] + count)
    dips = [0, *dips[: len(peaks) - 2], count]

    def after(point: int, seconds: float) -> int:
        return int(np.searchsorted(time_s, time_s[point] + seconds))

    starts = [
        max(after(peak, -_APPROACH_S), round(dip + 0.6 * (peak - dip)))
        for dip, peak in zip(dips, peaks, strict=True)
    ]
    starts[-1] = starts[0] + count
    sections: list[Section] = []
    for before, start, peak, dip, next_start, next_peak in zip(
        dips, starts, peaks, dips[1:], starts[1:], peaks[1:], strict=False
    ):
        straight = dip + int(np.argmin(np.append(turning[dip:next_start], False)))
        end = min(max(after(dip, _EXIT_S), straight), next_start)
        points = np.linspace(start, end, min(end - start + 1, _MOST_POINTS))
        reach = np.arange(start, next_peak + 1)
        cost = _cost_of_slowness(speed[reach], peak - start, dip - start, track.step_m)
        sections.append(
            Section(
                index=len(sections),
                corner=corner_at(track, order[dip] * track.step_m).number
                if track.corners
                else None,
                start_m=float(order[start] * track.step_m),
                along_m=(points - start) * track.step_m,
                peak=min(int(np.searchsorted(points, peak)), len(points) - 2),
                slowest=min(int(np.searchsorted(points, dip)), len(points) - 1),
                long_approach=peak > after(before, _LONG_APPROACH_S),
                usual_mps=np.interp(points, reach, speed[reach]),
                curvature_per_m=np.interp(points, reach, curvature[reach]),
                cost_s_per_mps=np.interp(points, reach, cost),
            )
        )
    return sections


def _cost_of_slowness(speed: Floats, peak: int, dip: int, step_m: float) -> Floats:
    """Under braking a deficit closes by the apex. On the way out it fades as speed builds."""

    def ahead(values: Floats) -> Floats:
        return np.cumsum(values[::-1])[::-1] * step_m

    cost = np.empty(len(speed))
    cost[dip:] = speed[dip:] ** 1.5 * ahead(speed[dip:] ** -3.5)
    closing = np.minimum(np.arange(dip, 0, -1), max(dip - peak, 1))
    carried = np.clip(1 - (speed[:dip] / speed[dip] - 1) / _NEAR_APEX_SHARE, 0, 1)
    carried[:peak] = 0
    cost[:dip] = ahead(closing / speed[:dip] ** 2) / closing
    cost[:peak] -= (1 - _CARRIED_INTO_BRAKING) * cost[peak]
    cost[:dip] += carried * cost[dip]
    return cost
