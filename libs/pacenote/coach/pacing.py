"""The pace tone of one pass, decided frame by frame."""

from collections import deque
from math import isnan, nan
from typing import Any

from pacenote.audio import shapes
from pacenote.coach.judge import COSTLY, SLOW_AHEAD, Verdict, Watch
from pacenote.coach.sections import Section
from pacenote.coach.targets import Target
from pacenote.rows import FRAME_HZ, HORIZON, Signals, Tone
from pacenote.units import KMH_PER_MPS

_LEAST_GAP_MPS, _CLOSED_GAP_MPS = 0.6, 0.15
_LEAST_LOSS_S, _LEAST_TO_SAVE_S = 0.08, 0.05
_FALLING_BEHIND_S = 0.04
_MISTAKE_WEIGHT, _COSTLY_WEIGHT, _AHEAD_WEIGHT = 0.2, 0.25, 0.55
_SURE, _SURE_WHEN_WARY = 0.745, 0.79
"""Of the judge's weighted chances."""
_MAYBE_OVERSHOT, _HELD_UP = 0.3, 0.8
_STILL_SHEDDING_MPS2 = 1.5
"""A driver who is still slowing this much harder than the target may have a reason."""
_SHEDDING_FRAMES = 3
_LEAD_S = 0.7
_DOUBTFUL_BAND_MPS = 1.0
"""A forecast whose band is this wide counts for half."""
_SHORTEST_S, _LONGEST_S = 0.8, 3.5
_BACKED_OFF_SHARE = 0.32
_ARRIVED_SLOW_SHARE = 0.15
_FINDINGS = {
    Verdict.BRAKE_LATER: "braked early",
    Verdict.STOP_COASTING: "coasting",
    Verdict.RELEASE_BRAKE: "still on the brake",
    Verdict.CARRY_SPEED: "slow in the corner",
    Verdict.THROTTLE_SOONER: "late on the throttle",
}


def value_at(values: list[float], point: float) -> float:
    whole = min(int(point), len(values) - 2)
    return values[whole] + (values[whole + 1] - values[whole]) * min(point - whole, 1.0)


def forecast_step(lead_s: float) -> int:
    return min(round(lead_s * FRAME_HZ), HORIZON) - 1


class Pacing:
    """Asks for more pace, once in a pass, when a mistake is going to cost time."""

    def __init__(
        self, section: Section, target: Target, watch: Watch, delay_s: float, wary: bool
    ) -> None:
        self._sure = _SURE_WHEN_WARY if wary else _SURE
        self._step_m, self._watch = section.step_m, watch
        self._speeds, self._costs = target.speed_mps.tolist(), section.cost_s_per_mps.tolist()
        self._lead = forecast_step(_LEAD_S + delay_s)

        self._last_m = nan
        self._lost_s = target.time_s - target.marks.time_s
        """So far, against a usual good pass."""
        self._target_s = 0.0
        self._behind_s: deque[float] = deque(maxlen=FRAME_HZ)
        self._recent: deque[tuple[float, float]] = deque(maxlen=_SHEDDING_FRAMES + 1)
        self._since_s: float | None = None
        self._over = False
        self.backed_off = False
        """The car is too slow for this to be a mistake."""
        self.reason = ""

    def step(self, along_m: float, signals: Signals, forecast: Any, allowed: bool) -> Tone | None:
        point, speed = along_m / self._step_m, signals.speed_mps
        target = value_at(self._speeds, point)
        gap = target - speed
        if isnan(self._last_m):
            self._lost_s -= self._costs[0] * gap
            self.backed_off = gap > _ARRIVED_SLOW_SHARE * target
        else:
            self._lost_s += (along_m - self._last_m) * (1 / max(speed, 1.0) - 1 / target)
        # The stopwatch is a second witness: it allows for the line, and for errors of speed.
        self._target_s += 0.0 if isnan(self._last_m) else (along_m - self._last_m) / target
        self._behind_s.append(signals.time_s - signals.speed_age_s - self._target_s)
        self._last_m = along_m
        self.backed_off |= gap > _BACKED_OFF_SHARE * target
        self._recent.append((speed, gap))
        if self._over or self.backed_off or not allowed:
            self._over |= self._since_s is not None
            return None

        if self._since_s is None:
            if not (finding := self._finding(along_m, speed, gap, forecast)):
                return None
            self._since_s = signals.time_s
            self.reason = f"{finding}: {gap * KMH_PER_MPS:.0f} km/h below the best passes"
        sounded_s = signals.time_s - self._since_s
        closed = gap < (0 if sounded_s < _SHORTEST_S else _CLOSED_GAP_MPS)
        self._over = closed or sounded_s > _LONGEST_S
        return None if self._over else shapes.pace(gap * KMH_PER_MPS)

    def _finding(self, along_m: float, speed: float, gap: float, forecast: Any) -> str:
        """The cheap tests come first, so that the judge is seldom asked."""
        if gap < _LEAST_GAP_MPS or self._behind_s[-1] - min(self._behind_s) < _FALLING_BEHIND_S:
            return ""
        to_lose_s = self._to_lose_s(along_m, speed, gap, forecast)
        if to_lose_s < max(_LEAST_TO_SAVE_S, _LEAST_LOSS_S - self._lost_s) or self._shedding():
            return ""
        chances = self._watch.chances()
        found = {words: chances[verdict] for verdict, words in _FINDINGS.items()}
        self._over = chances[Verdict.BRAKE_EARLIER] > _MAYBE_OVERSHOT
        sureness = _MISTAKE_WEIGHT * sum(found.values()) + _COSTLY_WEIGHT * chances[COSTLY]
        sureness += _AHEAD_WEIGHT * chances[SLOW_AHEAD]
        if self._over or sureness < self._sure or chances[Verdict.HELD_UP] > _HELD_UP:
            return ""
        return max(found, key=lambda words: found[words])

    def _shedding(self) -> bool:
        (speed_before, gap_before), (speed, gap) = self._recent[0], self._recent[-1]
        shed_mps = min(speed_before - speed, gap - gap_before)
        return shed_mps > _STILL_SHEDDING_MPS2 * _SHEDDING_FRAMES / FRAME_HZ

    def _to_lose_s(self, along_m: float, speed: float, gap: float, forecast: Any) -> float:
        """By the present gap, moved towards the forecast's as far as the forecast is sure."""
        now_s = gap * value_at(self._costs, along_m / self._step_m)
        lead = self._lead
        expected = float(forecast["speed_mps"][lead])
        band = float(forecast["speed_high_mps"][lead] - forecast["speed_low_mps"][lead])
        if not (expected > 1 and band >= 0):
            return now_s
        moved_m = (speed + expected) / 2 * (lead + 1) / FRAME_HZ
        point = (along_m + moved_m) / self._step_m
        if point >= len(self._speeds):
            return now_s
        then = value_at(self._speeds, point) - expected
        on_the_way_s = moved_m * (gap + then) / 2 / (speed * (speed + gap))
        trust = 1 / (1 + (band / _DOUBTFUL_BAND_MPS) ** 2)
        return now_s + trust * (on_the_way_s + then * value_at(self._costs, point) - now_s)
