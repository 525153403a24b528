"""Why one group of passes is slower than another: the first thing that goes wrong."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from pacenote.debrief.deficit import LIKELY_SIGMAS, SURE_SIGMAS, Deficit, middle
from pacenote.debrief.opening import EXIT_S, opening_of
from pacenote.debrief.passes import Passes
from pacenote.debrief.stretch import steps
from pacenote.rows import Floats, Ints

Kind = Literal[
    "coast",
    "hot",
    "brake_late",
    "brake_early",
    "lift",
    "slow_entry",
    "over_slow",
    "brake_long",
    "late_throttle",
    "later_bends",
    "slow_exit",
    "line",
]

_OVERSHOOT_S = 0.004
"""Seconds late on the brake, times the share of speed in hand after it. Scatter gives half this."""
_LINE_SHARE = 0.4
"""Of an overshoot's time that speed does not explain, this much is running wide and not GPS."""


@dataclass(frozen=True, eq=False)
class Cause:
    kind: Kind
    amount: float
    """How far the slow passes are from the reference, in the SI unit of what the kind names."""
    deficit_mps: float
    """The most speed that they lack on the way out."""
    example: int
    """The row of a typical slow pass."""
    reference: int
    """The row of a quick pass without the fault."""


def faults(passes: Passes) -> dict[Kind, Floats]:
    """Each is larger on a pass that has more of the fault."""
    return {
        "coast": passes.coast_before_s,
        "hot": passes.approach_mps,
        "brake_late": passes.brake_m,
        "brake_early": -passes.brake_m,
        "lift": -passes.lift_m,
        "slow_entry": -passes.entry_mps,
        "over_slow": -passes.min_mps,
        "brake_long": passes.braked_m,
        "late_throttle": passes.throttle_m,
        "later_bends": -passes.speed_mps[:, passes.apex :].mean(axis=1),
        "slow_exit": -passes.exit_mps,
        "line": passes.section_s,
    }


def describe(passes: Passes, deficit: Deficit, kind: Kind) -> Cause:
    """Each pass is typical of its group in shape and in time, so the picture shows the gain."""
    fault, stretch, apex = faults(passes)[kind], passes.stretch, passes.stretch.apex
    taken_s = stretch.taken_s[:, stretch.start : stretch.end]
    quick, slow = (rows[np.isfinite(fault[rows])] for rows in (deficit.quick, deficit.slow))

    def typical(group: Ints, among: Floats) -> int:
        rows = group[among <= middle(among)]
        off_s = taken_s[rows] - taken_s[group].mean(axis=0)
        return int(rows[(np.abs(off_s).sum(axis=1) + 2 * np.abs(off_s.sum(axis=1))).argmin()])

    reference = typical(quick, fault[quick])
    example = typical(slow, np.abs(fault[slow] - middle(fault[slow])))
    amount = float(middle(fault[slow]) - fault[reference])
    lacking_mps = float(deficit.mps[apex : apex + steps(EXIT_S) + 1].max())
    return Cause(kind, amount, lacking_mps, example, reference)


def diagnose(passes: Passes, deficit: Deficit) -> Kind | None:
    """The cause of the episode. None if it is not the driver's.

    Where and how the deficit opens names the cause, if the cause's own measure agrees.
    """
    if not deficit.episode.stop:
        return None
    opening, more, apex = opening_of(deficit), _excesses(passes, deficit), deficit.stretch.apex
    place, fast_mps, slow_mps = opening.place, *deficit.good_mps[[opening.peak, apex]]
    on_entry, on_exit, in_corner = place == "entry", place == "exit", place != "straight"
    overshoot_s = opening.surplus * more["brake_late"] / fast_mps
    bends_follow = passes.section.corners[-1:] not in ((), (passes.section.corner.number,))
    verdicts: dict[Kind, bool] = {
        "coast": on_entry and more["coast"] > max(0.3, 3 * more["brake_early"] / fast_mps),
        "brake_early": on_entry and more["brake_early"] > max(0.05 * fast_mps, 1.5),
        "lift": on_entry and more["lift"] > 0.15 * fast_mps,
        "slow_entry": on_entry and more["slow_entry"] > 0.2,
        "hot": in_corner and not on_entry and opening.towed is not None and more["hot"] > 0,
        "brake_late": place in ("release", "exit") and overshoot_s > _OVERSHOOT_S,
        "brake_long": place == "release" and more["brake_long"] > 0.1 * slow_mps,
        "late_throttle": on_exit and more["late_throttle"] > max(0.08 * slow_mps, 1.5),
        "slow_exit": on_exit and not opening.by_the_apex and more["slow_exit"] > 0.2,
        "over_slow": in_corner and more["over_slow"] > 0.1,
        "later_bends": bends_follow and opening.deepest > apex and more["later_bends"] > 0.1,
        # A deficit that opens on a straight is the wind's, or another car's.
        "line": in_corner and more["line"] > 0,
    }
    return next((kind for kind, found in verdicts.items() if found), None)


def is_borne_out(passes: Passes, deficit: Deficit, kind: Kind) -> bool:
    """The slow passes have more of the fault, so it can be put in numbers."""
    return _excesses(passes, deficit)[kind] > 0


def line_loss_s(passes: Passes, deficit: Deficit) -> float:
    return float(passes.line_s[deficit.slow].mean() - passes.line_s[deficit.quick].mean())


def _excesses(passes: Passes, deficit: Deficit) -> dict[Kind, float]:
    """How much more of each fault the slow passes have; NaN where most passes do not show it."""

    def usual(values: Floats) -> float:
        known = values[np.isfinite(values)]
        return float(middle(known)) if 2 * len(known) >= len(values) else np.nan

    measures = faults(passes).items()
    return {kind: usual(each[deficit.slow]) - usual(each[deficit.quick]) for kind, each in measures}


def measured_cost_s(passes: Passes, deficit: Deficit, kind: Kind) -> float:
    """Of a slow pass, over only the steps that the cause acts on: the others add only scatter."""
    opening = opening_of(deficit)
    lost_s, sigmas, apex = deficit.lost_s, deficit.sigmas, deficit.stretch.apex
    if opening.place == "entry":
        closed = deficit.episode.stop
        regained_s = (lost_s * (sigmas < -SURE_SIGMAS))[closed : apex + steps(EXIT_S)]
        return float(lost_s[deficit.first : closed].sum() + regained_s.sum())
    if kind in ("hot", "brake_late"):
        # Net of the gain on the way in, where brake points scatter, so chance is discounted.
        sureness = sigmas**2 / (sigmas**2 + LIKELY_SIGMAS**2)
        sureness[max(apex - steps(0.5), 0) :] = 1
        began = opening.towed if kind == "hot" else opening.peak
        wide_s = _LINE_SHARE * line_loss_s(passes, deficit)
        return float((lost_s * sureness)[began:].sum() + wide_s)
    began = opening.peak if kind == "over_slow" else deficit.onset(opening.opens)
    return float(lost_s[began:].sum())
