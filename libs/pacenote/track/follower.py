"""Following one car along a line, a fix at a time."""

from math import inf, nan

from pacenote.track.line import Line

_FOUND_WITHIN_M = 15.0
_LOST_BEYOND_M = 45.0
"""Pit lanes run up to about 40 m from the racing line."""
_DOUBT_BEYOND_M = 10.0
_SEARCH_EVERY_S = 0.5
_TRAVEL_M = 4.0
"""Direction is taken over at least this far, which a parked receiver's wander does not reach."""
_CARRY_S = 3.0
_MOST_STEPS = 40


class Follower:
    """Stays on its leg by continuity, and searches by heading when it is lost or in doubt."""

    def __init__(self, line: Line) -> None:
        self._line = line
        self._points, self._unturn = line.as_lists
        self.distance_m = nan
        """NaN while the car is not near the line."""
        self.offset_m = nan
        self._time_s = -inf
        self._searched_s = -inf
        self._point = self._anchor = complex(nan, nan)
        self._travel: complex | None = None

    def start_at_line(self, time_s: float) -> None:
        self._time_s, self.distance_m, self.offset_m = time_s, 0.0, 0.0
        self._point = self._anchor = self._points[0]

    def follow(self, time_s: float, point: complex) -> None:
        step, fresh = point - self._point, time_s - self._time_s < _CARRY_S
        self._time_s, self._point = time_s, point
        if not fresh:
            self.distance_m, self._anchor, self._travel = nan, point, None
        elif abs(point - self._anchor) > _TRAVEL_M:
            self._anchor, self._travel = point, point - self._anchor
        wrong_way = False
        if self.distance_m == self.distance_m:
            unturn = self._unturn[int(self.distance_m / self._line.step_m) % len(self._points)]
            wrong_way = self._travel is not None and (self._travel * unturn).real < 0
            self._settle(point, self.distance_m + (step * unturn).real)
        sure = abs(self.offset_m) < _DOUBT_BEYOND_M and not wrong_way
        if sure and self.distance_m == self.distance_m:
            return
        if self._travel is not None and time_s - self._searched_s >= _SEARCH_EVERY_S:
            self._searched_s = time_s
            distance_m, away_m = self._line.nearest(point, self._travel)
            lost = self.distance_m != self.distance_m
            if away_m < (_FOUND_WITHIN_M if lost else _DOUBT_BEYOND_M / 2):
                self._settle(point, distance_m)

    def _settle(self, point: complex, guess_m: float) -> None:
        """One point of `Line.project`, in plain Python."""
        points, unturn, count = self._points, self._unturn, len(self._points)
        step_m = self._line.step_m
        index = int(guess_m // step_m)
        self.distance_m = self.offset_m = nan
        here = (point - points[index % count]) * unturn[index % count]
        for _ in range(_MOST_STEPS):
            index += -1 if here.real < 0 else 1
            before, here = here, (point - points[index % count]) * unturn[index % count]
            if here.real < 0 <= before.real:
                share = before.real / (before.real - here.real)
                offset_m = -(before + share * (here - before)).imag
                if abs(offset_m) < _LOST_BEYOND_M:
                    self.distance_m = (index - 1 + share) % count * step_m
                    self.offset_m = offset_m
                return
