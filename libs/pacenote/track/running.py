"""Telling the pits and a slow lap from a lap at racing speed."""

from collections.abc import Sequence
from dataclasses import replace
from math import inf

from pacenote.laps import Lap
from pacenote.track.model import Track

_STOPPED_MPS = 2.0
_PIT_LIMIT_MPS = 23.5
"""Pit lanes are limited to 80 km/h at most."""
_PIT_OFFSET_M = 9.0
_PIT_PACE = 0.7
_PIT_AFTER_S = 3.0
_REJOINED_OFFSET_M = 6.0
_REJOINED_AFTER_S = 2.0
_PACE_MEMORY_S = 3.0
_SLOW_BELOW = 0.75
_RECOVERED_ABOVE = 0.85

SLOW_LAP = 1.15
"""Against the stint's best. Traffic costs up to about 11%."""
SLOW_STINT = 1.45
"""Against the session's best. Rain costs less."""


class PitWatch:
    """The pits are wherever the car stands, or runs slowly away from the racing line."""

    def __init__(self) -> None:
        self.inside = False
        self._held_s = 0.0

    def step(self, elapsed_s: float, speed_mps: float, usual_mps: float, offset_m: float) -> None:
        """The usual speed and the offset are NaN away from the circuit."""
        slow = speed_mps < _PIT_LIMIT_MPS and not speed_mps > _PIT_PACE * usual_mps
        if self.inside:
            on_line = abs(offset_m) < (_REJOINED_OFFSET_M if slow else 2 * _PIT_OFFSET_M)
            changing = on_line and speed_mps > 0.3 * usual_mps
        else:
            changing = speed_mps < _STOPPED_MPS or (slow and not abs(offset_m) < _PIT_OFFSET_M)
        self._held_s = self._held_s + elapsed_s if changing else 0.0
        if self._held_s >= (_REJOINED_AFTER_S if self.inside else _PIT_AFTER_S):
            self.inside, self._held_s = not self.inside, 0.0


class PaceWatch:
    """Compares the last few seconds' speed with the best lap's at the same places."""

    def __init__(self) -> None:
        self.slow = False
        self._pace = 1.0

    def step(self, elapsed_s: float, speed_mps: float, best_mps: float) -> None:
        """`elapsed_s` is a second at most."""
        pace = speed_mps / best_mps
        if pace == pace:
            self._pace += ((pace if pace < 1.1 else 1.1) - self._pace) * (
                elapsed_s / _PACE_MEMORY_S
            )
            self.slow = self._pace < (_RECOVERED_ABOVE if self.slow else _SLOW_BELOW)


def misses_the_line(track: Track, offset_m: float) -> bool:
    """A pit lane this far out divides two laps, but neither opens a session nor ends one.

    The line is as wide as the road: about 7 m each way for karts, and up to 20 m for cars.
    """
    return not abs(offset_m) < min(max(track.length_m / 180, 7.0), 20.0)


def judged(lap: Lap, others: Sequence[Lap]) -> Lap:
    """Marks a flying lap as slow if the other laps show that it was."""
    flying = [other for other in others if other.kind == "flying"]
    stint_s = min((other.time_s for other in flying if other.stint == lap.stint), default=inf)
    session_s = min((other.time_s for other in flying), default=inf)
    slow = lap.time_s > min(SLOW_LAP * stint_s, SLOW_STINT * session_s)
    return replace(lap, kind="slow") if lap.kind == "flying" and slow else lap
