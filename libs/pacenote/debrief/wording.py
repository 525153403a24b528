"""Findings in a driver's words and units."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from pacenote.debrief.analysis import Analysis
from pacenote.debrief.causes import Kind
from pacenote.debrief.habits import ENOUGH_PASSES, Finding, clean_rows
from pacenote.units import KMH_PER_MPS, M_PER_FOOT, MPS_PER_MPH, lap_clock

Units = Literal["metric", "imperial"]

# Nobody should try for a whole 30 m at once: these are the steps that the live coach allows too.
_STEP_M = 5.0
_STEP_MPS = 3 / KMH_PER_MPS

_PHRASES: dict[Kind, tuple[str, str, str]] = {
    "coast": (
        "Coasting before the brake",
        "Coasting {seconds} longer between throttle and brake than on {lap}",
        "Stay on the throttle right up to the brake point.",
    ),
    "hot": (
        "Arriving too fast",
        "Arriving {speed} faster than on {lap} and overshooting, then leaving {lost} slower",
        "When you arrive faster than usual, brake earlier and protect the exit.",
    ),
    "brake_late": (
        "Braking too late",
        "Braking {distance} later than on {lap}, then leaving {lost} slower",
        "Brake {distance} earlier, so that the car is settled at the apex.",
    ),
    "brake_early": (
        "Braking early",
        "Braking {distance} earlier than on {lap}",
        "Brake later, {step} at a time.",
    ),
    "lift": (
        "Lifting early",
        "Lifting off {distance} earlier than on {lap}",
        "Hold the throttle longer, {step} at a time.",
    ),
    "slow_entry": (
        "Slowing too soon",
        "{speed} slower than on {lap} halfway to the apex, from a similar brake point",
        "Keep the brake point, and spread the braking further towards the apex.",
    ),
    "over_slow": (
        "Too slow at the apex",
        "Minimum speed {speed} lower than on {lap}",
        "Ease off the brake as you turn in, and carry {speed_step} more at a time.",
    ),
    "brake_long": (
        "Holding the brake",
        "On the brake for {distance} longer than on {lap}, which loses {lost}",
        "Release the brake before the apex and let the car roll.",
    ),
    "late_throttle": (
        "Late on the throttle",
        "Throttle {distance} later than on {lap}, which loses {lost} on the way out",
        "Pick up the throttle sooner, {step} at a time, as you unwind the wheel.",
    ),
    "later_bends": (
        "Slow in the bends after it",
        "On average {speed} slower than on {lap} from here through turn {last}",
        "Treat these bends as one: look ahead, and keep the throttle building.",
    ),
    "slow_exit": (
        "Slow exit",
        "Exit speed {speed} lower than on {lap}",
        "Look to the exit early, and build the throttle without a pause.",
    ),
    "line": (
        "Slower line",
        "Taking {seconds} longer than on {lap}, at the same apex and exit speed",
        "Copy the line and the gear changes of {lap}.",
    ),
}


@dataclass(frozen=True)
class Words:
    title: str
    cause: str
    action: str


def distance(metres: float, units: Units) -> str:
    return f"{metres:.0f} m" if units == "metric" else f"{metres / M_PER_FOOT:.0f} ft"


def speed(mps: float, units: Units) -> str:
    value, unit = (mps * KMH_PER_MPS, "km/h") if units == "metric" else (mps / MPS_PER_MPH, "mph")
    return f"{value:.{int(value < 1.95)}f} {unit}"


def words_for(finding: Finding, lap: str, units: Units) -> Words:
    """`lap` names the reference, such as "lap 7"."""
    cause = finding.cause
    values = {
        "lap": lap,
        "last": str((0, *finding.passes.section.corners)[-1]),
        "seconds": f"{cause.amount:.{1 + (cause.amount < 0.3)}f} s",
        "distance": distance(cause.amount, units),
        "speed": speed(cause.amount, units),
        "lost": speed(max(cause.deficit_mps, 0), units),
        "step": distance(min(max(cause.amount, 1), _STEP_M), units),
        "speed_step": speed(min(cause.amount, _STEP_MPS), units),
    }
    title, why, action = (phrase.format(**values) for phrase in _PHRASES[cause.kind])
    return Words(title, why + ".", action)


def done_well(analysis: Analysis, units: Units) -> tuple[int | None, str] | None:
    """A corner and a sentence: a habit that was cured, else the steadiest corner, else the pace."""
    best = analysis.best
    if best is None:
        return None
    to_fix = {finding.passes.section for finding in analysis.opportunities}
    for habit in analysis.habits:
        section = habit.passes.section
        if habit.cured and section not in to_fix and habit.cost_s >= 0.1:
            lap = habit.passes.traces[habit.slow.max()].lap.number
            text = (
                f"You found {habit.cost_s:.2f} s at {section.label} after lap {lap}, and kept it."
            )
            return section.corner.number, text
    steady = [
        (float(passes.section_s[rows].std() / np.sqrt(passes.section_s[rows].mean())), index)
        for index, passes in enumerate(analysis.passes)
        if passes.section not in to_fix and len(rows := clean_rows(passes)) >= ENOUGH_PASSES
    ]
    if steady:
        passes = analysis.passes[min(steady)[1]]
        rows = clean_rows(passes)
        off_s = np.abs(passes.section_s[rows] - np.median(passes.section_s[rows]))
        within_s = max(float(np.ceil(np.percentile(off_s, 75, method="higher") * 100) / 100), 0.01)
        return passes.section.corner.number, (
            f"{passes.section.label} is your steadiest corner: {(off_s <= within_s).sum()} of "
            f"{len(passes.section_s)} passes within {within_s:.2f} s of your usual time, with "
            f"{speed(float(np.median(passes.min_mps[rows])), units)} at the apex."
        )
    top = speed(float(best.speed_mps.max()), units)
    return None, f"A clean {lap_clock(best.lap.time_s)} on lap {best.lap.number}, reaching {top}."
