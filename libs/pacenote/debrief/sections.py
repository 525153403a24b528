"""The lap cut into sections, each from just before one braking zone to just before the next.

So a straight belongs to the corner that leads onto it, whose exit decides its speed.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from pacenote.debrief.traces import Trace, grid_of, smoothed
from pacenote.rows import Floats
from pacenote.track.dips import corner_at, turning_points
from pacenote.track.model import Corner, Track

_SEPARATE = (0.067, 0.03)
"""Two slow points are separate corners if the car gains this share of its speed between them. The
second is for a flowing circuit, which would otherwise have too few sections."""
_FEW_SECTIONS = 5
_SAME_APEX_S = 2.5
_BEFORE_LIFT_S = 0.5


@dataclass(frozen=True)
class Section:
    """Positions are points of the grid. The apex is on the lap; an end can be across the line."""

    start: int
    apex: int
    """The slowest point."""
    end: int
    corner: Corner
    """The one nearest the slowest point."""
    corners: tuple[int, ...]
    """Every corner in it, in the order driven."""
    label: str


def find_sections(track: Track, traces: Sequence[Trace]) -> list[Section]:
    if not traces or not track.corners:
        return []
    count, step_m = len(traces[0].speed_mps) - 1, float(grid_of(track)[1])
    speeds = np.tile([trace.speed_mps[:-1] for trace in traces], 3)
    usual = np.maximum(smoothed(np.median(speeds, axis=0), 3 / step_m), 1)
    # A habit moves the slowest point, so it is taken from the quick passes.
    quick = np.maximum(smoothed(np.percentile(speeds, 87, axis=0), 3 / step_m), 1)
    for separate in _SEPARATE:
        apexes = _apexes(quick[count : 2 * count], usual[count : 2 * count], separate, step_m)
        if len(apexes) >= _FEW_SECTIONS:
            break
    if not apexes:
        return []
    cuts = [
        _cut(speeds, quick, before + count, apex + count, step_m) - count
        for before, apex in zip([apexes[-1] - count, *apexes], apexes, strict=False)
    ]
    sections: list[Section] = []
    for start, apex, end in zip(cuts, apexes, [*cuts[1:], cuts[0] + count], strict=True):
        corner = corner_at(track, apex * step_m)
        past = {c.number: (c.apex_m / step_m - start) % count for c in track.corners}
        label = corner.name or f"Turn {corner.number}"
        if earlier := sum(section.corner == corner for section in sections):
            label += f", apex {earlier + 1}"
        numbers = tuple(n for n in sorted(past, key=past.__getitem__) if past[n] < end - start)
        sections.append(Section(start, apex, end, corner, numbers, label))
    return sections


def section_times(trace: Trace, sections: Sequence[Section]) -> Floats:
    """They add up to the lap time: the section that crosses the line has the lap's two ends."""
    if not sections:
        return np.empty(0)
    return np.diff(trace.at_s([section.start for section in sections] + [sections[-1].end]))


def _apexes(quick_mps: Floats, usual_mps: Floats, separate: float, step_m: float) -> list[int]:
    """The quick passes' slow points, and those where only the usual pass has to slow."""
    apexes, count = _slow_points(quick_mps, separate), len(quick_mps)
    others = _slow_points(usual_mps, separate)
    for apex in apexes:
        apart = [abs((point - apex + count // 2) % count - count // 2) for point in others]
        if apart and min(apart) * step_m < _SAME_APEX_S * quick_mps[apex]:
            del others[apart.index(min(apart))]
    beside = [point for point in others if all(abs(point - apex) > 3 for apex in apexes)]
    return sorted(apexes + beside)


def _slow_points(speed_mps: Floats, separate: float) -> list[int]:
    count, slowest = len(speed_mps), int(speed_mps.argmin())
    speed = speed_mps[np.arange(slowest, slowest + 2 * count) % count]
    peaks, _ = turning_points(speed[: count + 1].tolist(), separate)
    found = []
    for peak, following in pairwise([*peaks, *(each + count for each in peaks[:1])]):
        # A long corner has a flat bottom, whose lowest point is a matter of noise.
        between = speed[peak:following]
        bottom = np.flatnonzero(between <= 1.01 * between.min())
        found.append((slowest + peak + int(np.median(bottom))) % count)
    return found


def _cut(speeds: Floats, quick: Floats, before: int, apex: int, step_m: float) -> int:
    """Near the peak of speed between two apexes, ahead of the early lifts, where laps agree."""
    between = speeds[:, before:apex]
    seconds = (step_m / quick[before:apex]).cumsum()
    near_peak = between >= 0.995 * between.max(axis=1, keepdims=True)
    lifts = between.shape[1] - 1 - near_peak[:, ::-1].argmax(axis=1)
    lift_s = seconds[np.percentile(lifts, 25, method="lower")]
    peak_s = seconds[quick[before:apex].argmax()]
    floor_s = min(0.6 * peak_s, 1.0)
    latest_s = max(min(lift_s, peak_s) - _BEFORE_LIFT_S, floor_s)
    earliest, latest = seconds.searchsorted((max(latest_s - 0.5, floor_s), latest_s))
    return before + int(earliest + between[:, earliest : latest + 1].std(axis=0).argmin())
