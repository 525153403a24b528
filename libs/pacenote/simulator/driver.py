"""Who is driving: their style, their habits, and what they mean to do at one corner."""

from dataclasses import dataclass, replace
from typing import Literal, get_args

from numpy.random import Generator

MistakeKind = Literal[
    "brake_early", "brake_late", "hot", "over_slow", "brake_long", "late_throttle", "coast"
]
MISTAKE_KINDS: tuple[MistakeKind, ...] = get_args(MistakeKind)

TYPICAL_SIZE: dict[MistakeKind, float] = {
    "brake_early": 0.6,  # seconds of travel before the usual brake point
    "brake_late": 0.35,  # sets both the lateness and the slowing needed to recover
    "hot": 2.6,  # m/s gained in a tow, with the usual brake point
    "over_slow": 0.11,  # share of the apex speed
    "brake_long": 0.4,  # seconds on the brake past the apex
    "late_throttle": 0.8,  # seconds
    "coast": 2.0,  # seconds off the throttle before the brake point
}
CURE_FOR: dict[MistakeKind, str] = {
    "brake_early": "brake_later",
    "brake_late": "brake_earlier",
    "hot": "brake_earlier",
    "over_slow": "carry_speed",
    "brake_long": "release_brake",
    "late_throttle": "throttle_sooner",
    "coast": "stop_coasting",
}
"""The kind of call that a coach should make."""
_PLAINLY_LATE_S = 0.25


@dataclass(frozen=True)
class Driver:
    cornering: float = 0.88
    """The share of the grip used at an apex."""
    braking: float = 0.86
    trail: float = 0.55
    """How far the brake tapers towards the apex; 0 is a square pedal."""
    brake_rise_s: float = 0.1
    throttle_rise_s: float = 0.9
    """From closed to fully open."""
    lift_s: float = 0.0
    """Between leaving the throttle and reaching the brake."""
    scatter: float = 1.0
    """At 1, one sigma is 0.08 s at the brake, 1.2% at the apex and 0.1 s at the throttle."""
    mistake_rate: float = 0.04
    """The chance of a one-off mistake at each corner."""


def random_driver(rng: Generator) -> Driver:
    """Anyone from a novice to a professional."""
    skill = rng.random()
    return Driver(
        cornering=0.72 + 0.18 * skill + rng.uniform(0, 0.03),
        braking=0.6 + 0.26 * skill + rng.uniform(0, 0.08),
        trail=rng.uniform(0.25, 0.75),
        brake_rise_s=rng.uniform(0.07, 0.25),
        throttle_rise_s=rng.uniform(0.4, 1.8),
        lift_s=rng.uniform(0, 0.9) * (1 - skill),
        scatter=2.2 - 1.5 * skill,
        mistake_rate=0.08 - 0.06 * skill,
    )


@dataclass(frozen=True)
class Habit:
    corner: int
    kind: MistakeKind
    cost_s: float = 0.3
    """What one such pass should cost. The truth records what each really did."""
    share: float = 0.65
    """Of the flying passes. They are spread evenly, so a short session has its share too."""


@dataclass(frozen=True)
class Adjustment:
    """A change to one pass, made from outside: a driver obeying a call, or a scripted mistake."""

    brake_later_m: float = 0.0
    carry_mps: float = 0.0
    throttle_sooner_m: float = 0.0
    habit_scale: float = 1.0
    """Multiplies the size of this corner's habits; 0 cures them."""
    mistake: tuple[MistakeKind, float] | None = None
    """A mistake to make on this pass, and the seconds that it should cost."""


@dataclass(frozen=True)
class Intent:
    """One pass, as departures from the driver's usual one."""

    brake_early_s: float = 0.0
    brake_shape: float = 1.0
    carry: float = 1.0
    throttle_late_s: float = 0.0
    throttle_rise: float = 1.0
    line_m: float = 0.0
    pace: float = 1.0
    """Under 1 in traffic, under a caution and on out- and in-laps."""
    missed_s: float = 0.0
    tow_mps: float = 0.0
    recovery: float = 0.0
    """The share of the apex speed given up after arriving too fast."""
    brake_hold_s: float = 0.0
    coast_s: float = 0.0
    wobble: tuple[float, ...] = (0.0,)
    """The foot's error, evenly spaced along the pass."""

    def spoiled(self, kind: MistakeKind, size: float) -> "Intent":
        """`size` is in the unit of `TYPICAL_SIZE`."""
        match kind:
            case "brake_early":
                return replace(self, brake_early_s=self.brake_early_s + size)
            case "brake_late":
                return replace(self, missed_s=_PLAINLY_LATE_S + 0.2 * size, recovery=0.36 * size)
            case "hot":
                return replace(self, tow_mps=size, recovery=0.046 * size)
            case "over_slow":
                return replace(self, carry=self.carry * (1 - size))
            case "brake_long":
                return replace(self, brake_hold_s=size)
            case "late_throttle":
                return replace(self, throttle_late_s=self.throttle_late_s + size)
            case "coast":
                return replace(self, coast_s=self.coast_s + size)


def draw_intent(rng: Generator, driver: Driver, form: float, width_m: float) -> Intent:
    """`form` is how the lap is going, in standard deviations: it moves every corner together."""
    draw = (rng.standard_normal(7).clip(-2.2, 2.2) * driver.scatter).tolist()
    form *= driver.scatter
    return Intent(
        brake_early_s=0.075 * draw[0] - 0.025 * form,
        brake_shape=1 + 0.04 * draw[1],
        carry=1 + 0.011 * draw[2] + 0.005 * form,
        throttle_late_s=0.1 * draw[3],
        throttle_rise=1.2 ** draw[4],
        coast_s=driver.lift_s * 1.2 ** draw[6],
        line_m=0.04 * width_m * draw[5],
        wobble=tuple((rng.standard_normal(24) * 0.05 * driver.scatter).tolist()),
    )
