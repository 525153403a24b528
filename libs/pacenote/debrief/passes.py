"""Every pass through one section, measured."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pacenote.debrief.sections import Section
from pacenote.debrief.stations import Stations, stations_of
from pacenote.debrief.stretch import Stretch, stretch_of
from pacenote.debrief.traces import Trace, grid_of
from pacenote.rows import Floats, Table
from pacenote.track.model import Track

_PEDAL_ON = 0.06
_THROTTLE_CLOSED_PCT = 12.0
_BRAKING_MPS2 = 2.5
"""Without a brake channel, slowing less than this is a lift."""
_OFF_THE_ROAD_M = 15.0
_SHORT_CUT = 0.04
"""Lines differ in length by about 2%. Much shorter is a cut corner or a GPS jump."""


@dataclass(frozen=True, eq=False)
class Passes:
    """Arrays have a row for each trace. Distances are from the section's start; NaN is unknown."""

    section: Section
    step_m: float
    traces: Sequence[Trace]
    speed_mps: Floats
    """At each point of the section."""
    section_s: Floats
    line_s: Floats
    """The part of `section_s` that speed does not explain: a longer path, or GPS error."""
    stretch: Stretch
    stations: Stations
    sound: Table
    """False where the car left the road or GPS cannot be trusted."""
    lift_m: Floats
    brake_m: Floats
    release_m: Floats
    braked_m: Floats
    """How far the brake was on, all told: a double apex has two releases."""
    throttle_m: Floats
    approach_mps: Floats
    """A second and a half before the usual brake point."""
    entry_mps: Floats
    """Halfway from the section's start to the slowest point."""
    min_mps: Floats
    exit_mps: Floats
    """Two seconds past the slowest point."""
    coast_before_s: Floats
    """With neither pedal, on the way in."""
    coast_s: Floats
    """With neither pedal, on the way in and through the corner."""

    @property
    def apex(self) -> int:
        return self.section.apex - self.section.start


def measure(sections: Sequence[Section], traces: Sequence[Trace], track: Track) -> list[Passes]:
    if not traces or not sections:
        return []
    grid_m = grid_of(track)
    line, step_m = len(grid_m) - 1, float(grid_m[1])
    curvature_per_m = np.interp(grid_m[:-1], track.distance_m, track.curvature_per_m)
    apexes = [sections[-1].apex - line, *(each.apex for each in sections), sections[0].apex + line]
    first = apexes[0]
    channels = _across_the_line(traces, first, apexes[-1])
    measured = []
    for section, before, after in zip(sections, apexes, apexes[2:], strict=False):
        own = slice(section.start - first, section.end - first + 1)
        part = {name: values[:, own] for name, values in channels.items()}
        around = slice(before - first, after - first + 1)
        whole = {name: values[:, around] for name, values in channels.items()}
        places = (section.start - before, section.apex - before, section.end - before)
        stretch = stretch_of(whole["speed_mps"], *places, step_m)
        bends = curvature_per_m.take(np.arange(before, after + 1), mode="wrap")
        stations = stations_of(whole, bends, places, step_m)
        measured.append(_measure(section, part, stretch, stations, traces, step_m))
    return measured


def _across_the_line(traces: Sequence[Trace], first: int, last: int) -> dict[str, Floats]:
    """Each lap from point `first` to point `last` or beyond, with the ends of its neighbours.

    Where a neighbour is missing, the usual lap stands in, matched to this one's speed at the line.
    """
    names = ("speed_mps", "accel_mps2", "brake", "throttle_pct", "offset_m")
    laps = {name: np.array([getattr(trace, name) for trace in traces]) for name in names}
    laps["step_s"] = np.diff([trace.elapsed_s for trace in traces], prepend=0)
    laps["step_s"][:, 0] = laps["step_s"][:, 1]
    rows = {(trace.source, trace.lap.number): row for row, trace in enumerate(traces)}
    line = len(traces[0].elapsed_s) - 1

    def neighbour(way: int, points: slice) -> dict[str, Floats]:
        found = np.array([rows.get((each.source, each.lap.number + way), -1) for each in traces])
        missing = found < 0
        part = {name: values[found, points] for name, values in laps.items()}
        for name, values in part.items():
            values[missing] = np.median(laps[name][:, points], axis=0)
        at_line = np.maximum(laps["speed_mps"][:, -1 if way > 0 else 0], 1)
        usual = np.median(at_line)
        fading = (usual / np.maximum(part["speed_mps"][missing], usual)) ** 3
        faster = 1 + (at_line / usual - 1)[missing, None] * fading
        part["speed_mps"][missing] *= faster
        part["step_s"][missing] /= faster
        return part

    tails = neighbour(-1, slice(line + first, line))
    heads = neighbour(1, slice(1, max(last - line, 0) + 1))
    return {name: np.hstack((tails[name], laps[name], heads[name])) for name in laps}


def _first(mask: Table) -> Floats:
    return np.where(mask.any(axis=1), mask.argmax(axis=1), np.nan)


def _last(mask: Table) -> Floats:
    return np.asarray(mask.shape[1] - 1 - _first(mask[:, ::-1]))


def _usual(values: Floats, default: float) -> float:
    known = values[np.isfinite(values)]
    return float(np.median(known)) if len(known) else default


def _measure(
    section: Section,
    part: dict[str, Floats],
    stretch: Stretch,
    stations: Stations,
    traces: Sequence[Trace],
    step_m: float,
) -> Passes:
    speed, accel, throttle = part["speed_mps"], part["accel_mps2"], part["throttle_pct"]
    steps_s = part["step_s"]
    elapsed_s = steps_s.cumsum(axis=1)
    apex, points = section.apex - section.start, np.arange(speed.shape[1])
    usual_s = np.median(elapsed_s, axis=0)

    def after(point: float, seconds: float) -> int:
        return min(int(np.searchsorted(usual_s, usual_s[int(point)] + seconds)), len(points) - 1)

    has_brake, has_throttle = np.isfinite(part["brake"]).all(), np.isfinite(throttle).all()
    slowing = part["brake"] if has_brake else -accel
    peak = np.median(slowing[:, : apex + 1].max(axis=1))
    on = max(0.2 * peak, _PEDAL_ON) if has_brake else max(0.55 * peak, _BRAKING_MPS2)
    brake = _first((slowing > on) & (points <= apex))
    if not has_brake:
        # A lift or a bump can cross the threshold too, so go back from the hardest slowing.
        usual = int(np.median(slowing[:, : apex + 1], axis=0).argmax())
        near = (points >= after(usual, -0.8)) & (points <= min(after(usual, 0.8), apex))
        hardest = np.where(near, slowing, -np.inf).argmax(axis=1)
        brake = np.fmax(_last((slowing <= on) & (points < hardest[:, None])) + 1, 0)
        brake[slowing[:, near].max(axis=1) <= on] = np.nan
    if np.isnan(brake).mean() > 0.5:
        brake[:] = np.nan
    still_on = slowing > (_PEDAL_ON if has_brake else _BRAKING_MPS2 * 0.8)
    braking = still_on & (points <= after(apex, 2.0))
    release = _last(braking)

    near_apex = (points >= apex // 2) & (points <= after(apex, 2.0))
    pushing = throttle if has_throttle else accel
    full = np.percentile(pushing[:, apex : after(apex, 3.0) + 1].max(axis=1), 85)
    powered = throttle > 50 if has_throttle else accel > 0
    slowest = np.where(near_apex, speed, np.inf).argmin(axis=1)
    lift = np.fmax(_last(powered & (points <= np.fmin(brake, apex - 1)[:, None])), 0)
    lift[powered[:, max(apex - 1, 0)] & np.isnan(brake)] = np.nan
    from_point = np.minimum(np.fmax(release, after(apex, -1.0)), slowest)[:, None]
    throttle_on = _first((pushing > 0.55 * full) & (points >= from_point))
    if np.isfinite(throttle_on).mean() > 0.15:
        throttle_on = np.nan_to_num(throttle_on, nan=points[-1])

    idle = (throttle < _THROTTLE_CLOSED_PCT if has_throttle else accel < -0.3) & ~still_on
    if not has_brake:
        idle |= (points > lift[:, None]) & (points < brake[:, None])
    driven_m = (speed * steps_s).sum(axis=1)
    short_m = np.median(driven_m) - driven_m
    strayed = np.maximum(short_m, -short_m / 3) > _SHORT_CUT * np.median(driven_m) + 3
    return Passes(
        section=section,
        step_m=step_m,
        traces=traces,
        speed_mps=speed,
        section_s=elapsed_s[:, -1] - elapsed_s[:, 0],
        line_s=(steps_s - step_m / np.maximum(speed, 1))[:, 1:].sum(axis=1),
        stretch=stretch,
        stations=stations,
        sound=~strayed & ~(np.abs(part["offset_m"]) > _OFF_THE_ROAD_M).any(axis=1),
        lift_m=lift * step_m,
        brake_m=brake * step_m,
        release_m=release * step_m,
        braked_m=braking.sum(axis=1) * step_m,
        throttle_m=throttle_on * step_m,
        approach_mps=speed[:, after(_usual(brake, 0), -1.5)],
        entry_mps=speed[:, apex // 2],
        min_mps=speed[:, near_apex].min(axis=1),
        exit_mps=speed[:, after(apex, 2.0)],
        coast_before_s=(idle * steps_s)[:, : after(apex, -0.3) + 1].sum(axis=1),
        coast_s=(idle * steps_s)[:, : after(apex, 2.5) + 1].sum(axis=1),
    )
