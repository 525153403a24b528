"""The car's time: the receiver's clock, carried between fixes by the computer's."""

import math
from collections import deque

from pacenote.rows import FRAME_HZ
from pacenote.units import DAY_S

_JUMP_S = 1.0
"""A fix whose time is further than this from the clock's is not believed."""
_DOUBT_S = 1.0
"""Such fixes are believed once they have kept coming for this long."""
_WINDOW_S = 5.0


def within_a_day(difference_s: float) -> float:
    """A difference between two times of day, taken the short way round midnight."""
    return (difference_s + DAY_S / 2) % DAY_S - DAY_S / 2


class Clock:
    """Car time never jumps with UTC, and a tenth of a UTC second always falls on a frame.

    Cables and Bluetooth only ever delay a fix, so the quickest recent one sets the clock.
    """

    def __init__(self) -> None:
        self._ahead_of_monotonic_s = 0.0
        self._ahead_of_utc_s: float | None = None
        self._quickest: deque[tuple[float, float]] = deque()
        self._doubt_since_s = math.inf

    def at(self, monotonic_s: float) -> float:
        return monotonic_s + self._ahead_of_monotonic_s

    def monotonic_of(self, car_s: float) -> float:
        return car_s - self._ahead_of_monotonic_s

    def utc_of(self, car_s: float) -> float | None:
        """Seconds since midnight."""
        return None if self._ahead_of_utc_s is None else (car_s - self._ahead_of_utc_s) % DAY_S

    def place(self, utc_s: float, arrived_s: float) -> float | None:
        """The car time of a fix, or None if its time is wrong."""
        now_s = self.at(arrived_s)
        if self._ahead_of_utc_s is not None:
            lead_s = within_a_day(utc_s + self._ahead_of_utc_s - now_s)
            if abs(lead_s) <= _JUMP_S:
                return self._follow(now_s + lead_s, arrived_s)
            self._doubt_since_s = min(self._doubt_since_s, arrived_s)
            if arrived_s - self._doubt_since_s < _DOUBT_S:
                return None
        self._ahead_of_utc_s = math.ceil((now_s - utc_s) * FRAME_HZ) / FRAME_HZ
        self._quickest.clear()
        return self._follow(utc_s + self._ahead_of_utc_s, arrived_s)

    def _follow(self, car_s: float, arrived_s: float) -> float:
        self._doubt_since_s = math.inf
        quickest = self._quickest
        while quickest and quickest[-1][1] <= car_s - arrived_s:
            quickest.pop()
        quickest.append((arrived_s, car_s - arrived_s))
        while quickest[0][0] < arrived_s - _WINDOW_S:
            quickest.popleft()
        self._ahead_of_monotonic_s = quickest[0][1]
        return car_s
