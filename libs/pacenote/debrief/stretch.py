"""The speeds of every pass from the apex before a section to the apex after it, in short steps.

A habit can begin before its section and last beyond it. Its cost is summed from these speeds, which
GPS measures far better than it measures position.
"""

from dataclasses import dataclass

import numpy as np

from pacenote.rows import Floats

STEP_S = 0.25


@dataclass(frozen=True, eq=False)
class Stretch:
    """The usual pass takes `STEP_S` over each step. `start`, `apex` and `end` are the section's."""

    speed_mps: Floats
    """A row for each pass, and a column for each step."""
    length_m: Floats
    start: int
    apex: int
    end: int

    @property
    def taken_s(self) -> Floats:
        return self.length_m / self.speed_mps


def steps(seconds: float) -> int:
    return round(seconds / STEP_S)


def stretch_of(speed_mps: Floats, start: int, apex: int, end: int, step_m: float) -> Stretch:
    """`start`, `apex` and `end` are columns of `speed_mps`, which are `step_m` apart."""
    taken_s = step_m / np.maximum(speed_mps, 1)
    usual_s = np.median(taken_s, axis=0).cumsum()
    firsts = np.unique(usual_s.searchsorted(np.arange(0, usual_s[-1], STEP_S)))
    length_m = np.diff(firsts, append=len(usual_s)) * step_m
    places = firsts.searchsorted((start, apex, end)).clip(max=len(firsts) - 1).tolist()
    speeds = length_m / np.add.reduceat(taken_s, firsts, axis=1)
    return Stretch(speeds, length_m, *places)
