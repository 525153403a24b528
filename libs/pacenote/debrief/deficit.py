"""The speed that slow passes lack against quick ones, and how much of it one section caused."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pacenote.debrief.stretch import Stretch, steps
from pacenote.rows import Floats, Ints

SURE_SIGMAS = 3.0
LIKELY_SIGMAS = 1.5
_USUAL_SCATTER = 0.02
"""A share of the speed. It counts as one more pass, so that two alike do not seem exact."""
_ONE_OFF_SIGMAS = 1.5
_FADED_SIGMAS = 2.0
"""Past its section, a deficit this near to chance counts half."""
_GROWING_MPS = 0.08
"""In one step. Doppler noise moves the mean of a few passes by about half of this."""
_THROTTLE_WITHIN_S = 0.75
"""A deficit that opens this soon after an apex comes from that corner's exit."""


@dataclass(frozen=True, eq=False)
class Deficit:
    """`quick` and `slow` are rows of the stretch. Other arrays have a value for each step."""

    stretch: Stretch
    quick: Ints
    slow: Ints
    good_mps: Floats
    """The quick passes' speed."""
    mps: Floats
    """Negative where the slow passes are faster."""
    scatter_mps: Floats
    """Of one pass about its group."""
    sigmas: Floats
    """`mps`, in standard errors."""
    first: int
    """The step from which the deficit is this section's own."""

    @cached_property
    def lost_s(self) -> Floats:
        slow_mps = np.maximum(self.good_mps - self.mps, 1)
        return np.asarray(self.stretch.length_m * (1 / slow_mps - 1 / self.good_mps))

    @property
    def own_s(self) -> float:
        return float(self.lost_s[self.first :].sum())

    @cached_property
    def episode(self) -> slice:
        """The costliest run of steps with a likely deficit. It is empty if there is none."""
        likely = np.concatenate(([False], self.sigmas > LIKELY_SIGMAS, [False]))
        likely[: self.first + 1] = False
        begins, ends = np.flatnonzero(np.diff(likely)).reshape(-1, 2).T
        if not len(begins):
            return slice(0, 0)
        lost_s = np.append(0, self.lost_s.cumsum())
        run = (lost_s[ends] - lost_s[begins]).argmax()
        return slice(int(begins[run]), int(ends[run]))

    def over_episode(self, values: Floats) -> float:
        """Their mean, weighted by the deficit."""
        return float(values[self.episode] @ self.mps[self.episode] / self.mps[self.episode].sum())

    def onset(self, step: int) -> int:
        """Back from a step to where the deficit began."""
        while step > self.first and (_grows(self.mps, step) or self.sigmas[step] > SURE_SIGMAS):
            step -= 1
        return step


def deficit_between(stretch: Stretch, quick: Ints, slow: Ints) -> Deficit:
    """What the slow passes arrive without is the last corner's, and what they leave without is
    this one's for as long as it lasts."""
    groups = [stretch.speed_mps[rows] for rows in (quick, slow)]
    usual = [middle(group) for group in groups]
    apart = [group - speed for group, speed in zip(groups, usual, strict=True)]
    # A standard deviation is 1.25 mean deviations, which one-offs disturb less.
    total_mps = 1.25 * np.abs(np.vstack(apart)).sum(axis=0) + _USUAL_SCATTER * usual[0]
    scatter = total_mps / (len(quick) + len(slow) - 1)
    reach = _ONE_OFF_SIGMAS * scatter
    good, bad = (usual[i] + apart[i].clip(-reach, reach).mean(axis=0) for i in (0, 1))
    mps, error = good - bad, scatter * math.sqrt(1 / len(quick) + 1 / len(slow))

    first = _handover(mps, error, 0, stretch.start)
    last = _handover(mps, error, stretch.apex, stretch.end)
    mps[last:] = _lasting(mps[last:], error[last:])
    braked_away = np.interp(range(len(mps) - first), (0, max(stretch.apex - first, 1)), (1, 0))
    mps[first:] -= _lasting(mps[first:], error[first:]) * braked_away
    return Deficit(stretch, quick, slow, good, mps, scatter, mps / error, first)


def middle(values: Floats) -> Floats:
    """The median of the rows. On so few, `np.median` takes ten times as long."""
    ordered, count = np.sort(values, axis=0), len(values)
    return np.asarray((ordered[(count - 1) // 2] + ordered[count // 2]) / 2)


def _grows(mps: Floats, step: int) -> bool:
    return bool(step > 0 and mps[step] > mps[step - 1] + _GROWING_MPS)


def _handover(mps: Floats, error: Floats, apex: int, cut: int) -> int:
    """Where one corner's deficit stops growing, or the next one's starts, if that spans the cut."""
    opened = cut
    while _grows(mps, opened) and mps[opened] > error[opened]:
        opened -= 1
    if opened > apex + steps(_THROTTLE_WITHIN_S):
        return opened
    while cut < len(mps) - 1 and _grows(mps, cut) and mps[cut] > SURE_SIGMAS * error[cut]:
        cut += 1
    return cut


def _lasting(mps: Floats, error: Floats) -> Floats:
    """What is left of the first step's deficit. Any growth has another cause."""
    sureness = np.minimum.accumulate(mps / error).clip(0) ** 2
    return np.asarray(np.minimum.accumulate(mps).clip(0) * sureness / (sureness + _FADED_SIGMAS**2))
