"""How much this driver's passes differ when nothing goes wrong."""

from bisect import bisect
from collections import deque
from math import isnan

import numpy as np

from pacenote.coach.passes import Marks, Pass
from pacenote.coach.sections import Section
from pacenote.rows import Floats

_ASSUMED = Marks(0.14, 0.12, 0.018, 0.14, 0.15, 0.012, 0.1)
"""A fair amateur's sigmas, in seconds and in shares of speed."""
_ASSUMED_WEIGHT = 2
_LEAST = Marks(0.05, 0.03, 0.005, 0.09, 0.06, 0.003, 0.025)
"""What GPS and a 10 Hz frame can resolve."""
_QUARTILE_CHANGE, _MEAN_CHANGE = 0.45, 1.12
"""In sigmas, between two draws of a normal distribution."""
_MISTAKE_SIGMAS = 4.5
_USUAL_STAKE_S = 3.0
"""Seconds lost per share of apex speed. Before a long straight, the same slip costs more."""
_SHALLOW_ABOVE, _SHALLOW_SCATTER = 0.85, 1.7
"""A corner taken with a lift inherits the scatter of the exit before it."""
_LAPS_KEPT = 8
COMPARED_PASSES = 3
"""With only the one before, a habit made on every other lap would look like scatter."""


class Scatter:
    """Pooled over all corners, so two laps are enough and a habit at one does not widen it.

    Each sigma comes from the changes between passes of the same corner.
    """

    def __init__(self, sections: int) -> None:
        self._changes = [
            deque[float](maxlen=_LAPS_KEPT * COMPARED_PASSES * sections) for _ in _ASSUMED
        ]
        self._sigmas: Floats | None = None

    def add(self, section: Section, before: Pass, after: Pass) -> None:
        self._sigmas = None
        for kept, old, new, scale in zip(
            self._changes, before.marks, after.marks, _scales(section), strict=True
        ):
            if not isnan(new - old):
                kept.append(abs(new - old) / scale)

    def at(self, section: Section) -> Floats:
        """One sigma of each of the `Marks`, in its own unit."""
        return self.unsteadiness * _ASSUMED * _scales(section)

    @property
    def unsteadiness(self) -> Floats:
        """Each sigma as a multiple of a fair amateur's."""
        if self._sigmas is None:
            self._sigmas = np.maximum(list(map(_sigma, self._changes, _ASSUMED)), _LEAST)
        return self._sigmas / _ASSUMED


def _sigma(kept: deque[float], assumed: float) -> float:
    """Starts from the smallest changes, and takes in all that are of their kind."""
    changes = sorted(kept)
    count = len(changes)
    total = count * changes[count // 4] / _QUARTILE_CHANGE if changes else 0.0
    sigma = (total + _ASSUMED_WEIGHT * assumed) / (count + _ASSUMED_WEIGHT)
    for _ in range(2):
        count = bisect(changes, _MISTAKE_SIGMAS * sigma)
        total = sum(changes[:count]) / _MEAN_CHANGE
        sigma = (total + _ASSUMED_WEIGHT * assumed) / (count + _ASSUMED_WEIGHT)
    return sigma


def _scales(section: Section) -> Marks:
    fast, slow = float(section.usual_mps[section.peak]), float(section.usual_mps[section.slowest])
    stake = (float(section.cost_s_per_mps[section.slowest]) * slow / _USUAL_STAKE_S) ** 0.7
    loose = _SHALLOW_SCATTER if slow > _SHALLOW_ABOVE * fast else 1.0
    return Marks(fast * loose, fast, slow * loose, slow * loose, slow, fast, max(stake, 0.6))
