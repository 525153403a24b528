"""Scatter and habits that the simulator's driver never shows, drawn straight onto laps.

Trained on that driver alone, the reviewer learns their exact shapes, and then understates a habit
in a person's laps by a fifth.
"""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from pacenote.debrief.causes import Kind
from pacenote.debrief.sections import Section
from pacenote.debrief.traces import Trace
from pacenote.rows import Floats

_MOST_SPEED_SCATTER, _MOST_SHIFT_S = 0.035, 0.16
"""One sigma of a novice in a kart: a share of the speed, and seconds along the road."""
_BRAKING_ZONE_BELOW = 0.85
"""The apex speed, as a share of the approach speed."""


def roughened(traces: list[Trace], step_m: float, random: Generator) -> list[Trace]:
    """Each lap is a little quicker or slower, and earlier or later, from moment to moment."""
    usual_mps = np.median([each.speed_mps for each in traces], axis=0).clip(1)
    usual_s = np.cumsum(step_m / usual_mps)
    slowness = (np.percentile(usual_mps, 10) / usual_mps).clip(max=1)
    share, shift_s = random.random(2) * (_MOST_SPEED_SCATTER, _MOST_SHIFT_S)

    def wander(period_s: float) -> Floats:
        knots = usual_s / period_s + random.random()
        values = random.standard_normal(int(knots[-1]) + 2)
        return np.asarray(np.interp(knots, np.arange(len(values)), values))

    rough = []
    for trace in traces:
        points = np.arange(len(usual_s)) + shift_s * wander(4) * usual_mps / step_m
        faster = share * slowness * (0.4 * wander(0.8) + 0.8 * wander(2.5) + 0.5 * wander(40))
        rough.append(_redriven(trace, points, _at(points, trace.speed_mps) * (1 + faster), step_m))
    return rough


def kinds_at(section: Section, usual_mps: Floats) -> list[Kind]:
    """The habits that can be drawn there. None can across the line."""
    if section.start < 0 or section.end >= len(usual_mps):
        return []
    peak_mps = usual_mps[section.start : section.apex + 1].max()
    stops = usual_mps[section.apex] < _BRAKING_ZONE_BELOW * peak_mps
    return ["over_slow", "late_throttle", "brake_early"] if stops else ["over_slow"]


def spoiled(
    trace: Trace, section: Section, kind: Kind, size: float, shape: float, step_m: float
) -> Trace:
    """A `size` of 1 costs about 0.4 s. `shape`, from 0 to 1, is how long its effect lasts."""
    speed, apex = trace.speed_mps, section.apex
    points = np.arange(len(speed), dtype=float)
    peak = section.start + int(speed[section.start : apex + 1].argmax())
    faded = section.end + 1.5 * speed[section.end] / step_m
    if kind == "over_slow":
        places = (
            peak + (1 - shape) * (apex - peak) / 2,
            apex,
            apex + (0.3 + 0.7 * shape) * (faded - apex),
        )
        lacking = np.interp(points, places, (0, 0.26 * size * speed[apex] ** 2, 0))
        return _redriven(trace, points, np.sqrt(np.maximum(speed**2 - lacking, 4)), step_m)
    if kind == "brake_early":
        early = 0.45 * size * speed[peak] / step_m
        moved = np.interp(points, (peak - 2 * early, peak - early, apex), (0, early, shape * early))
        points = np.where(points < apex, np.minimum(points + moved, apex), points)
    else:
        late = 1.1 * size * speed[apex] / step_m
        moved = np.interp(points, (apex, section.end, faded), (late, (0.5 + shape) * late, 0))
        points = np.where(points > apex, np.maximum(points - moved, apex), points)
    return _redriven(trace, points, np.minimum(speed, _at(points, speed)), step_m)


def _at(points: Floats, values: Floats) -> Floats:
    return np.asarray(np.interp(points, np.arange(len(values)), values))


def _redriven(trace: Trace, points: Floats, speed_mps: Floats, step_m: float) -> Trace:
    """At `speed_mps`, with the pedals as they were at `points`."""
    lost_s = np.cumsum(step_m / speed_mps.clip(1) - step_m / trace.speed_mps.clip(1))
    return replace(
        trace,
        elapsed_s=trace.elapsed_s + lost_s - lost_s[0],
        speed_mps=speed_mps,
        brake=_at(points, trace.brake),
        throttle_pct=_at(points, trace.throttle_pct),
    )
