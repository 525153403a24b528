"""What to aim for on the next pass of a section."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import sqrt

import numpy as np

from pacenote.coach.judge import Verdict, verdicts_on
from pacenote.coach.memory import Memory
from pacenote.coach.passes import Marks, Pass, own_time_s
from pacenote.coach.sections import Section
from pacenote.rows import Floats
from pacenote.units import KMH_PER_MPS

STEP_MPS = 3 / KMH_PER_MPS
STEP_M = 5.0
"""The most that a target or a call is ever beyond this stint's clean passes."""
_NEVER_REPEATED_PASSES = 9
"""A way through that was found once in this many passes was luck."""
_POOLED_WEIGHT = 4
"""Passes' worth of trust in the scatter of all corners, beside this corner's own."""
_FLUKE_SPEED, _FLUKE_GRIP = 1.05, 1.1


@dataclass(frozen=True, eq=False)
class Target:
    """The driver's best way through a section. Arrays are on its grid."""

    passes: Sequence[Pass]
    """All that were driven this way, fastest first."""
    speed_mps: Floats
    """The mean of the faster half."""
    time_s: float
    quickest: Marks
    """Also of the faster half."""
    usual_mps: Floats
    marks: Marks
    """Like `usual_mps`, the mean of them all."""
    sigmas: Marks
    """How far the next pass may be expected to fall from `marks`."""


def best_for(memory: Memory, section: Section) -> Target | None:
    history = memory.histories[section.index]
    earlier = memory.earlier_passes(section)
    passes = earlier if history.locked in earlier else [*history.stint, *earlier]
    return _target(memory, section, passes) if passes else None


def within_a_step(memory: Memory, section: Section, best: Target) -> Target | None:
    """`best`, held to a small step beyond this stint's clean passes. None before there is one."""
    history = memory.histories[section.index]
    if not history.stint:
        return None
    if not history.locked and all(each in history.stint for each in best.passes):
        return best
    today = _target(memory, section, history.stint)
    speed = np.minimum(best.speed_mps, today.speed_mps + STEP_MPS)
    usual = np.minimum(best.usual_mps, today.usual_mps + STEP_MPS)
    marks = best.marks._replace(
        apex_mps=min(today.marks.apex_mps + STEP_MPS, best.marks.apex_mps),
        time_s=own_time_s(section, usual),
    )
    time_s = own_time_s(section, speed)
    return replace(best, speed_mps=speed, time_s=time_s, usual_mps=usual, marks=marks)


def _target(memory: Memory, section: Section, passes: Sequence[Pass]) -> Target:
    """From the passes without a mistake.

    The mean of all passes would hide a habit, and the single best is partly luck.
    """
    ranked = sorted(passes, key=lambda each: each.marks.time_s)
    chosen = _clean(ranked, memory.verdicts(section))
    never_repeated = len(chosen) == 1 and len(ranked) >= _NEVER_REPEATED_PASSES
    if never_repeated or (len(ranked) > 1 and _is_fluke(memory, section, ranked[0], ranked[1:])):
        chosen = _clean(ranked[1:], verdicts_on(section, ranked[1:], memory.scatter.unsteadiness))
    marks, pooled = np.array([each.marks for each in chosen]), memory.scatter.at(section)
    count, centre = len(chosen), _mean(marks)
    spread = np.nansum((marks - centre) ** 2, axis=0) + _POOLED_WEIGHT * pooled**2
    sigmas = np.sqrt(spread / (count - 1 + _POOLED_WEIGHT)) * sqrt(1 + 1 / count)
    speeds = np.array([each.speed_mps for each in chosen])
    speed = speeds[: (count + 1) // 2].mean(axis=0)
    return Target(
        passes=chosen,
        speed_mps=speed,
        time_s=own_time_s(section, speed),
        quickest=Marks(*_mean(marks[: (count + 1) // 2]).tolist()),
        usual_mps=speeds.mean(axis=0),
        marks=Marks(*centre.tolist()),
        sigmas=Marks(*np.maximum(sigmas, pooled).tolist()),
    )


def _clean(ranked: list[Pass], verdicts: Mapping[Pass, Verdict]) -> list[Pass]:
    return [each for each in ranked if verdicts[each] == Verdict.CLEAN] or ranked[:1]


def _mean(rows: Floats) -> Floats:
    """NaN in any row, such as one pass without braking, makes that column unknown."""
    mean: Floats = rows.sum(axis=0) / len(rows)
    return mean


def _is_fluke(memory: Memory, section: Section, best: Pass, others: Sequence[Pass]) -> bool:
    """Far quicker than any other pass here, on grip that the car has shown nowhere."""
    if (best.speed_mps / np.max([each.speed_mps for each in others], axis=0)).max() < _FLUKE_SPEED:
        return False
    shown = [*others, *memory.best_elsewhere(section).values()]
    corners = best.cornering_mps2 > _FLUKE_GRIP * max(each.cornering_mps2 for each in shown)
    return corners or best.braking_mps2 > _FLUKE_GRIP**2 * max(each.braking_mps2 for each in shown)
