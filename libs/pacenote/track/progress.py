"""How far round the lap a car is, and when it passes the line."""

from collections.abc import Sequence
from math import exp, inf, nan
from typing import NamedTuple

from pacenote.rows import Fix
from pacenote.track.follower import Follower
from pacenote.track.model import Track

_PIT_GATE_M = 120.0
"""How far to each side the line reaches for a car that has left the circuit."""
_NEARLY_ROUND = 0.7
_REVERSING = 0.15
"""A car found again less than this share of a lap back has not gone round."""
_SKIP_M = 40.0
"""Gaining this much more lap than was driven is a short cut."""
_GAP_S = 3.0
"""Loggers stall for up to about two seconds, which costs a lap nothing but a few frames."""
_BLEND_S = 1.0
"""Speed carries the distance along, and positions correct it over about this long."""
_BLEND_WITHIN_M = 15.0


class Crossing(NamedTuple):
    time_s: float
    guessed: bool = False
    """There were no fixes around the line."""


class Progress:
    """A lap is net progress round the whole line, so parking or reversing on it counts nothing."""

    def __init__(self, track: Track) -> None:
        self._track = track
        self._follower = Follower(track.line)
        self._gate, self._gate_unturn = (values[0] for values in track.line.as_lists)
        self._curvature: list[float] = track.curvature_per_m.tolist()
        self._point = self._from_gate = complex(nan, nan)
        self._crossed_s = self._measured_m = self._shown_m = nan
        self._placed_s = self.fix_s = -inf
        self.distance_m = nan
        """At `fix_s`. Negative if the car has backed over the line."""
        self.offset_m = nan
        """NaN while the car is away from the circuit."""
        self.speed_mps = nan
        self.missed = False
        """Part of the lap went unseen or was cut. The lap's owner resets it."""

    def start_at_line(self, time_s: float) -> None:
        self._measured_m, self._placed_s = 0.0, time_s
        self._follower.start_at_line(time_s)

    def advance(self, fixes: Sequence[Fix], speed_mps: float, stale_s: float) -> Crossing | None:
        length_m, before, before_s = self._track.length_m, self._point, self.fix_s
        for fix in fixes:
            self._watch_gate(fix, stale_s)
        driven_m, elapsed_s = abs(self._point - before), self.fix_s - before_s
        last_mps = self.speed_mps
        self.speed_mps = speed_mps if speed_mps == speed_mps else driven_m / elapsed_s
        self._follower.follow(self.fix_s, self._point)
        found_m, self.offset_m = self._follower.distance_m, self._follower.offset_m
        if found_m != found_m:
            self.distance_m = nan
            if self._crossed_s > before_s and self._measured_m > _NEARLY_ROUND * length_m:
                self._measured_m = 0.0
                return Crossing(self._crossed_s)
            return None
        unseen_s, self._placed_s = self.fix_s - self._placed_s, self.fix_s
        if self._measured_m != self._measured_m:
            self._measured_m = self.distance_m = found_m
            return None
        gained_m = (found_m - self._measured_m + _REVERSING * length_m) % length_m
        gained_m -= _REVERSING * length_m
        self.missed |= (unseen_s > _GAP_S and unseen_s > stale_s) or gained_m > driven_m + _SKIP_M
        self._measured_m += gained_m
        self._blend(elapsed_s, (self.speed_mps + last_mps) / 2)
        if self._measured_m < length_m:
            return None
        self._measured_m -= length_m
        self.distance_m -= length_m
        self._shown_m = nan
        if self._crossed_s > self.fix_s - unseen_s:
            return Crossing(self._crossed_s)
        return Crossing(self.fix_s - unseen_s * self._measured_m / gained_m, guessed=True)

    def carried_m(self, time_s: float) -> float:
        """The distance at a frame's own time. It waits at the line for the fix that crosses it."""
        length_m = self._track.length_m
        if self._measured_m < 0:
            return self._measured_m % length_m
        ahead_m = self.speed_mps * (time_s - self.fix_s) if self.speed_mps > 0 else 0.0
        carried_m = self.distance_m + ahead_m
        if not 0 <= carried_m <= length_m - 0.005:
            carried_m = min(max(carried_m, 0.0), length_m - 0.005)
        if not 0 < self._shown_m - carried_m < _SKIP_M:
            self._shown_m = carried_m
        return self._shown_m

    def line_passed_s(self) -> float:
        """When the nearer passing of the line was, or will be, at the present speed."""
        half_m = self._track.length_m / 2
        past_m = (self.distance_m + half_m) % self._track.length_m - half_m
        if past_m > 0 and self._crossed_s > 0:
            return self._crossed_s
        return self.fix_s - past_m / self.speed_mps if self.speed_mps > 0 else nan

    def _watch_gate(self, fix: Fix, stale_s: float) -> None:
        self._point = self._track.plane.to_point(fix.latitude_deg, fix.longitude_deg)
        local, elapsed_s = (self._point - self._gate) * self._gate_unturn, fix.time_s - self.fix_s
        crossed = self._from_gate.real < 0 <= local.real
        if crossed and abs(local.imag) < _PIT_GATE_M and elapsed_s <= stale_s:
            self._crossed_s = fix.time_s - elapsed_s * local.real / (local - self._from_gate).real
        self._from_gate, self.fix_s = local, fix.time_s

    def _blend(self, elapsed_s: float, speed_mps: float) -> None:
        index = int(self._measured_m / self._track.step_m) % len(self._curvature)
        inside = self._curvature[index] * self.offset_m
        inside = -0.5 if inside < -0.5 else 0.5 if inside > 0.5 else inside
        error_m = self.distance_m + speed_mps * elapsed_s / (1 - inside) - self._measured_m
        kept_m = error_m * exp(-elapsed_s / _BLEND_S) if abs(error_m) < _BLEND_WITHIN_M else 0.0
        self.distance_m = self._measured_m + kept_m
