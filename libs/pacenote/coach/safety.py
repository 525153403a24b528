"""The safety tones of one pass, decided frame by frame."""

from math import isnan, nan
from typing import Any

from pacenote.audio import shapes
from pacenote.coach.limits import Limit
from pacenote.coach.pacing import forecast_step, value_at
from pacenote.coach.passes import BRAKING_SHARE, LEAST_BRAKING_G, PEDAL_ON
from pacenote.coach.sections import Section
from pacenote.coach.targets import Target
from pacenote.rows import FRAME_S, Signals, Tone, ToneKind
from pacenote.units import KMH_PER_MPS

_HOT_MPS = 4.5 / KMH_PER_MPS
"""Just under 5 km/h, so that GPS noise does not hide an approach that fast."""
_HOT_FROM_S, _HOT_BY_S = 2.0, 1.0
"""Before the brake point: where an approach is judged."""
_LATE_HOT = 1.5
"""A warning that comes later than that is more of a shock, so it takes this much more speed."""
_NEAR_S = 0.6
_SHORT_APPROACH_SIGMAS, _SHORT_APPROACH_MPS = 4.5, 9 / KMH_PER_MPS
"""On a short straight, speed follows the last exit, and drivers allow for it."""
_BEYOND_FASTEST_MPS = 2 / KMH_PER_MPS
_ENTRY_SIGMAS, _OVER_SIGMAS = 5.0, 1.5
_MISSED_AFTER_S, _MISSED_SIGMAS, _MISSED_AGAIN_SIGMAS = 0.17, 1.9, 0.8
"""With the wait for the next frame, a steady driver is warned within 0.3 s."""
_WARNING_LEAD_S, _WARNING_SIGMAS = 0.8, 2.0
_SLOWED_SHARE = 0.9
"""Of the peak speed. Without a pedal, gentle braking shows only in the speed."""
_TOO_LATE_SHARE = 0.65
"""Of the braking zone. Beyond it a driver is committed, and a new tone only distracts."""
_SHORTEST_S, _LONGEST_S = 0.5, 2.5


class Safety:
    """Warns of an approach, a brake point or an entry beyond what the car has shown."""

    def __init__(
        self, section: Section, best: Target, limit: Limit, delay_s: float, overdriven: bool
    ) -> None:
        """Where the driver has been going in too fast, their scatter excuses less."""
        self._step_m, self._delay_s, self._limit = section.step_m, delay_s, limit
        self._usual, self._sigmas = best.usual_mps.tolist(), limit.sigma_mps.tolist()
        self._limits = limit.speed_mps.tolist()
        self._slowest_m = float(section.along_m[section.slowest])
        zone_m = self._slowest_m - limit.from_m
        self._too_late_point = (limit.from_m + _TOO_LATE_SHARE * zone_m) / section.step_m
        self._fastest = limit.fastest_mps.tolist()
        short_mps = max(_SHORT_APPROACH_MPS, _SHORT_APPROACH_SIGMAS * best.sigmas.arriving_mps)
        usual_mps = _HOT_MPS if section.long_approach else short_mps
        self._hot_above_mps = max(limit.excess_mps, usual_mps)
        late_sigmas = _MISSED_AGAIN_SIGMAS if overdriven else _MISSED_SIGMAS
        late_m = max(_MISSED_AFTER_S * limit.arriving_mps, late_sigmas * best.sigmas.brake_m)
        self._missed_m = limit.from_m + late_m if limit.real_stop else nan
        self._braking_g = max(BRAKING_SHARE * limit.braking_g, LEAST_BRAKING_G)
        self._braked, self._peak_mps, self._arrived_mps = False, 0.0, limit.arriving_mps
        self._tone: Tone | None = None
        self._since_s = nan
        self._spent: set[int] = set()
        self.reason = ""

    @property
    def warned(self) -> bool:
        return bool(self._spent)

    def _is_braking(self, signals: Signals) -> bool:
        """With neither a pedal nor g to go by, the car is taken to be braking."""
        if isnan(signals.brake_fraction):
            return not signals.g_long > -self._braking_g
        return signals.brake_fraction > PEDAL_ON

    def step(self, along_m: float, signals: Signals, forecast: Any, precise: bool) -> Tone | None:
        """`precise` says that GPS is good enough to place a brake point."""
        if along_m > self._slowest_m:
            return None
        point, speed, braking = along_m / self._step_m, signals.speed_mps, self._is_braking(signals)
        excess = speed - value_at(self._usual, point)
        to_go_s = (self._limit.from_m - along_m) / max(speed, 1.0)
        self._peak_mps = max(self._peak_mps, speed)
        slowed = isnan(signals.brake_fraction) and speed < _SLOWED_SHARE * self._peak_mps
        self._braked |= slowed or (braking and to_go_s < _NEAR_S)
        if to_go_s > 0:
            self._arrived_mps = speed

        tone, reason = None, ""
        # A car that coasted in has to be back above the usual speed to need its brakes.
        coasted_mps = max(self._limit.arriving_mps - self._arrived_mps - _HOT_MPS, 0.0)
        if precise and not (self._braked or braking) and excess > coasted_mps - _HOT_MPS / 2:
            tone, reason = self._brake_point(along_m, signals, forecast, to_go_s)
        if tone is None and excess > _HOT_MPS and self._is_hot(point, excess, to_go_s, braking):
            tone = shapes.hot(excess * KMH_PER_MPS)
            reason = f"{excess * KMH_PER_MPS:.0f} km/h faster than usual, beyond the braking shown"
        return self._held(tone, reason, signals.time_s, excess)

    def _brake_point(
        self, along_m: float, signals: Signals, forecast: Any, to_go_s: float
    ) -> tuple[Tone | None, str]:
        speed, limit = signals.speed_mps, self._limit
        here_m = along_m + speed * signals.speed_age_s
        slower_m = max(limit.arriving_mps**2 - self._arrived_mps**2, 0) / (2 * limit.braking_mps2)
        if here_m > self._missed_m + slower_m:
            return shapes.BRAKE, f"{here_m - limit.from_m:.0f} m past the usual brake point"
        lead = forecast_step(_WARNING_LEAD_S + self._delay_s)
        ahead_m = along_m + speed * (lead + 1) * FRAME_S
        if self._missed_m < ahead_m < self._slowest_m and to_go_s > 0:
            # The bottom of the forecast's band decides, so a doubtful forecast warns of nothing.
            point = ahead_m / self._step_m
            over = float(forecast["speed_low_mps"][lead]) - value_at(self._limits, point)
            fast = speed > value_at(self._usual, along_m / self._step_m) + self._hot_above_mps
            if fast and over > _WARNING_SIGMAS * value_at(self._sigmas, point):
                return shapes.WARNING, f"forecast {over * KMH_PER_MPS:.0f} km/h too fast to stop"
        return None, ""

    def _is_hot(self, point: float, excess: float, to_go_s: float, braking: bool) -> bool:
        if to_go_s > _HOT_FROM_S + self._delay_s:
            return False
        if to_go_s > 0:
            fastest = value_at(self._fastest, point) - value_at(self._usual, point)
            least_mps = max(self._hot_above_mps, fastest + _BEYOND_FASTEST_MPS)
            late = to_go_s < _HOT_BY_S + self._delay_s
            return not braking and excess > least_mps * (_LATE_HOT if late else 1.0)
        if point > self._too_late_point:
            return False
        sigma = value_at(self._sigmas, point)
        room = value_at(self._limits, point) - value_at(self._usual, point)
        return excess > max(_ENTRY_SIGMAS * sigma, room + _OVER_SIGMAS * sigma)

    def _held(self, tone: Tone | None, reason: str, time_s: float, excess: float) -> Tone | None:
        """Each kind sounds once in a pass, long enough to be heard and no longer than needed."""
        old = self._tone
        sounded_s = time_s - self._since_s
        if tone and tone.kind not in self._spent:
            if old is None or tone.kind != ToneKind.HOT or sounded_s > _SHORTEST_S:
                self._spent.add(tone.kind)
                self._tone, self._since_s, self.reason = tone, time_s, reason
        elif old is not None:
            still = excess > _HOT_MPS if old.kind == ToneKind.HOT else tone == old
            if sounded_s > (_LONGEST_S if still else _SHORTEST_S):
                self._tone = None
            elif old.kind == ToneKind.HOT:
                self._tone = shapes.hot(excess * KMH_PER_MPS)
        return self._tone
