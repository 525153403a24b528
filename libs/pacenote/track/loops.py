"""Noticing that a car has come back round to where it has already been."""

from collections import defaultdict
from typing import NamedTuple

from pacenote.rows import Signals
from pacenote.track.plane import Plane

SHORTEST_M = 200.0
LONGEST_M = 30_000.0
"""The Nürburgring's longest layout is 25 km."""

_SPACING_M = 6.0
_NEAR_M = 10.0
_CELL_M = 2 * _NEAR_M
_SAME_WAY = 0.9
_CONFIRM_M = 60.0
"""A crossover or a neighbouring leg stays near and parallel for less than this."""
_SLOWEST_MEAN_MPS = 7.0
"""Slower loops are a paddock or a car park."""
_BREAK_S = 4.0
"""A stop or a loss of GPS this long breaks a loop."""
_MOVING_MPS = 1.5


class Loop(NamedTuple):
    start_s: float
    end_s: float
    length_m: float


class _Mark(NamedTuple):
    time_s: float
    point: complex
    unturn: complex
    driven_m: float


class LoopFinder:
    """Reports each loop once, so consecutive loops are about a lap apart."""

    def __init__(self, break_s: float = _BREAK_S) -> None:
        self._break_s = break_s
        self._plane: Plane | None = None
        self._cells: defaultdict[tuple[int, int], list[_Mark]] = defaultdict(list)
        self._last: _Mark | None = None
        self._matched_from_m: float | None = None
        self._oldest_m = 0.0
        self.since_s = 0.0
        """No loop will start before this."""

    def step(self, frame: Signals) -> Loop | None:
        if frame.latitude_deg != frame.latitude_deg or frame.speed_mps < _MOVING_MPS:
            return None
        time_s, last = frame.time_s - frame.fix_age_s, self._last
        if self._plane is None or last is None or self._is_broken(time_s, last):
            self._plane = Plane(frame.latitude_deg, frame.longitude_deg)
            self._cells.clear()
            self._last, self._matched_from_m = _Mark(time_s, 0j, 0j, 0.0), None
            self._oldest_m, self.since_s = 0.0, time_s
            return None
        point = self._plane.to_point(frame.latitude_deg, frame.longitude_deg)
        step = point - last.point
        step_m = abs(step)
        if step_m < _SPACING_M:
            return None
        # A 1 Hz receiver moves 50 m between fixes: marks are filled in along the way.
        unturn, count, loop = step.conjugate() / step_m, int(step_m // _SPACING_M), None
        for part in range(1, min(count, 100) + 1):
            share = part / count
            at_s = last.time_s + share * (time_s - last.time_s)
            mark = _Mark(at_s, last.point + share * step, unturn, last.driven_m + share * step_m)
            loop = self._visit(mark) or loop
        self._last = _Mark(time_s, point, unturn, last.driven_m + step_m)
        return loop

    def _is_broken(self, time_s: float, last: _Mark) -> bool:
        return (
            time_s - last.time_s > self._break_s or last.driven_m > 3 * LONGEST_M + self._oldest_m
        )

    def _visit(self, mark: _Mark) -> Loop | None:
        x, y = mark.point.real / _CELL_M, mark.point.imag / _CELL_M
        west, south = int((x - 0.5) // 1), int((y - 0.5) // 1)
        match, nearest_m = None, _NEAR_M
        for cell in ((west, south), (west + 1, south), (west, south + 1), (west + 1, south + 1)):
            for old in self._cells.get(cell, ()):
                if (
                    SHORTEST_M < mark.driven_m - old.driven_m < LONGEST_M
                    and (away_m := abs(mark.point - old.point)) < nearest_m
                    and (old.unturn / mark.unturn).real > _SAME_WAY
                ):
                    match, nearest_m = old, away_m
        self._cells[int(x // 1), int(y // 1)].append(mark)
        if match is None:
            self._matched_from_m = None
            return None
        if self._matched_from_m is None:
            self._matched_from_m = mark.driven_m
        if mark.driven_m - self._matched_from_m < _CONFIRM_M:
            return None
        self._cells.clear()
        self._matched_from_m, self._oldest_m, self.since_s = None, mark.driven_m, mark.time_s
        loop = Loop(match.time_s, mark.time_s, mark.driven_m - match.driven_m)
        return loop if loop.length_m > _SLOWEST_MEAN_MPS * (loop.end_s - loop.start_s) else None
