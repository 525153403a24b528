"""What would be too much for the braking and the grip that this car has shown."""

from dataclasses import dataclass
from math import hypot, isnan, sqrt
from statistics import fmean, median

import numpy as np

from pacenote.coach.memory import Memory
from pacenote.coach.passes import Marks, Pass
from pacenote.coach.sections import Section
from pacenote.coach.targets import Target
from pacenote.rows import Floats

_REAL_STOP_SHARE = 0.12
"""Of the approach speed. A smaller loss of speed can be made with a lift."""
_REAL_STOP_MPS2 = 2.5
"""In the first second. A dab for a kink can be left out, and is no brake point."""
_SPARE_FROM = 1.15
"""Camber, slope and the line make braking zones differ by this much with nothing to spare."""
_MOST_SPARE = 0.35
_MADE_IT_SIGMAS = 2.5
_NO_FASTER = 1.15
"""Faster corners say nothing about this one, since downforce grows with speed."""


@dataclass(frozen=True, eq=False)
class Limit:
    """Arrays are on the section's grid, and places are metres into it."""

    speed_mps: Floats
    sigma_mps: Floats
    fastest_mps: Floats
    """Of all the passes that made the corner at its usual speed."""
    from_m: float
    """The usual brake point, or where the car lifts."""
    arriving_mps: float
    excess_mps: float
    """How far above `arriving_mps` the car can be at `from_m`, and still make the corner."""
    real_stop: bool
    """The corner needs the brakes, and not just a lift."""
    braking_mps2: float
    braking_g: float


def limit_for(memory: Memory, section: Section, best: Target) -> Limit:
    along_m, slowest, passes = section.along_m, section.slowest, best.passes
    slowest_m = float(along_m[slowest])
    fastest = np.max([each.speed_mps for each in passes], axis=0)
    corner_squared = float(fastest[slowest]) ** 2
    braking_mps2 = max(1.0, *(each.braking_mps2 for each in passes))
    more_braking, more_grip = _unused(memory, section, best, braking_mps2)
    to_shed = np.maximum(fastest**2 - corner_squared, 0)

    shown_mps2 = more_braking * max(_mean_braking_mps2(section, each) for each in passes)
    from_m = _slowing_from_m(best.marks)
    arriving = float(np.interp(from_m, along_m, best.usual_mps))
    second_on_mps = float(np.interp(from_m + arriving, along_m, best.usual_mps))
    real_stop = (
        not isnan(best.marks.brake_m)
        and shown_mps2 > 0
        and arriving - best.marks.apex_mps > _REAL_STOP_SHARE * arriving
        and arriving - second_on_mps > _REAL_STOP_MPS2
    )

    sigmas = best.sigmas
    least_mps = best.marks.apex_mps - _MADE_IT_SIGMAS * sigmas.apex_mps
    made_it = [p for p in memory.histories[section.index].stint if p.marks.apex_mps > least_mps]
    slowing_mps2 = np.maximum(-np.gradient(best.usual_mps, section.step_m) * best.usual_mps, 0)
    level_mps = np.interp(along_m, (from_m, slowest_m), (sigmas.arriving_mps, sigmas.apex_mps))
    return Limit(
        speed_mps=np.sqrt(corner_squared * more_grip + to_shed * more_braking),
        sigma_mps=np.hypot(level_mps, slowing_mps2 * sigmas.slowing_m / arriving),
        fastest_mps=np.max([fastest, *(each.speed_mps for each in made_it)], axis=0),
        from_m=from_m,
        arriving_mps=arriving,
        excess_mps=sqrt(max(corner_squared + 2 * shown_mps2 * (slowest_m - from_m), 0)) - arriving,
        real_stop=real_stop,
        braking_mps2=braking_mps2,
        braking_g=fmean(each.braking_g for each in passes),
    )


def _slowing_from_m(marks: Marks) -> float:
    return marks.slowing_m if isnan(marks.brake_m) else marks.brake_m


def _mean_braking_mps2(section: Section, each: Pass) -> float:
    from_m, slowest = _slowing_from_m(each.marks), section.slowest
    shed = np.interp(from_m, section.along_m, each.speed_mps) ** 2 - each.speed_mps[slowest] ** 2
    return float(shed / (2 * max(section.along_m[slowest] - from_m, 1.0)))


def _unused(
    memory: Memory, section: Section, best: Target, braking_mps2: float
) -> tuple[float, float]:
    """The braking and the cornering shown elsewhere, as multiples of those here."""
    braking, cornering = [], []
    for other, each in memory.best_elsewhere(section).items():
        if other.usual_mps[other.peak] < _NO_FASTER * section.usual_mps[section.peak]:
            braking.append(each.braking_mps2)
        if each.marks.apex_mps < _NO_FASTER * best.marks.apex_mps:
            cornering.append(each.cornering_mps2)
    # Braking in a bend shares the grip with turning.
    zone = slice(section.peak, section.corner_from + 1)
    turning_mps2 = (best.usual_mps[zone] ** 2 * section.curvature_per_m[zone]).mean()
    cornering_mps2 = max(1.0, *(each.cornering_mps2 for each in best.passes))
    spare_braking = median(braking or [0.0]) / hypot(braking_mps2, turning_mps2) - _SPARE_FROM
    spare_grip = max(cornering, default=0.0) / cornering_mps2 - 1
    return 1 + min(max(spare_braking, 0), _MOST_SPARE), 1 + min(max(spare_grip, 0), _MOST_SPARE)
