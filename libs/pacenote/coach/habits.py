"""Why the latest passes of a section lost time, and whether that is a habit worth a call."""

from dataclasses import dataclass
from math import isnan
from statistics import median

from pacenote.coach.judge import LEAST_LOSS_S, Verdict
from pacenote.coach.memory import Memory
from pacenote.coach.passes import Pass
from pacenote.coach.sections import Section
from pacenote.coach.targets import STEP_M, Target
from pacenote.units import KMH_PER_MPS

WORDS = {
    "brake_later": "Brake a little later",
    "brake_earlier": "Brake earlier",
    "release_brake": "Release the brake",
    "carry_speed": "Carry more speed",
    "throttle_sooner": "Throttle sooner",
    "stop_coasting": "Stop coasting",
}
BRAKE_POINT_CALLS = ("brake_later", "brake_earlier")
_RECENT_PASSES = 5
_OFF_THE_PACE_SHARE = 0.15
"""Of a section's time. Losing more than this is traffic or a flag, not technique."""


@dataclass(frozen=True)
class Loss:
    kind: str
    """A key of `WORDS`."""
    time_s: float
    evidence: str


def off_the_pace(section: Section, target: Target, done: Pass) -> bool:
    section_s = float((1 / target.speed_mps).sum()) * section.step_m
    return done.marks.time_s - target.time_s > max(_OFF_THE_PACE_SHARE * section_s, 1.0)


def recent_losses(memory: Memory, section: Section, target: Target) -> list[Loss | None]:
    """For each of the stint's latest passes, oldest first. None is a pass without a mistake."""
    recent = list(memory.histories[section.index].stint)[-_RECENT_PASSES:]
    verdicts = memory.verdicts(section)
    return [
        _loss(verdicts[each], target, each)
        if verdicts[each] > Verdict.HELD_UP and not off_the_pace(section, target, each)
        else None
        for each in recent
    ]


def _loss(verdict: Verdict, target: Target, done: Pass) -> Loss | None:
    """None unless the pass's own marks bear the verdict out."""
    marks, good = done.marks, target.quickest
    early_m = good.brake_m - marks.brake_m
    slow_kmh = (good.apex_mps - marks.apex_mps) * KMH_PER_MPS
    slow = f"was {slow_kmh:.0f} km/h slow at the apex"
    quick_in = (
        early_m < 0 or marks.slowing_m > good.slowing_m or marks.arriving_mps > good.arriving_mps
    )
    lifted_m = good.slowing_m - marks.slowing_m
    coast_s = (lifted_m - (0 if isnan(early_m) else early_m)) / good.arriving_mps
    held_s = (marks.release_m - good.release_m) / good.apex_mps
    late_s = (marks.away_m - good.away_m) / good.apex_mps
    shown, evidence = {
        Verdict.BRAKE_EARLIER: (quick_in and slow_kmh > 1, f"went in too fast, and {slow}"),
        Verdict.BRAKE_LATER: (early_m >= STEP_M, f"braked {early_m:.0f} m early"),
        Verdict.STOP_COASTING: (coast_s > 0.1, f"coasted {coast_s:.1f} s longer on the way in"),
        Verdict.RELEASE_BRAKE: (held_s > 0.1, f"stayed on the brake {held_s:.1f} s longer"),
        Verdict.CARRY_SPEED: (slow_kmh > 1, slow),
        Verdict.THROTTLE_SOONER: (late_s > 0.1, f"picked up speed {late_s:.1f} s late"),
    }[verdict]
    lost_s = marks.time_s - target.time_s
    return Loss(verdict.name.lower(), lost_s, evidence) if shown and lost_s > LEAST_LOSS_S else None


def habit_in(recent: list[Loss | None]) -> Loss | None:
    """The loss that at least two of the latest passes made. Overdriving outranks any other."""
    losses = [loss for loss in recent if loss]
    kinds = [loss.kind for loss in reversed(losses)]
    kind = "brake_earlier" if "brake_earlier" in kinds else max(kinds, key=kinds.count, default="")
    alike = [loss for loss in losses if loss.kind == kind]
    if len(alike) < 2:
        return None
    lost_s = median(loss.time_s for loss in alike)
    often = f"{lost_s:.2f} s lost on {len(alike)} of the last {len(recent)} passes"
    return Loss(kind, lost_s, f"{often}: {alike[-1].evidence}")
