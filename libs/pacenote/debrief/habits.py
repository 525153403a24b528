"""What a driver does on many passes through a section, and not on their quicker ones."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pacenote.debrief.causes import (
    Cause,
    Kind,
    describe,
    diagnose,
    is_borne_out,
    line_loss_s,
    measured_cost_s,
)
from pacenote.debrief.deficit import Deficit, deficit_between, middle
from pacenote.debrief.groups import distinct_splits, fewest_slow, settled
from pacenote.debrief.passes import Passes
from pacenote.debrief.reviewer import CLEAN, MISTAKES, review
from pacenote.debrief.stretch import Stretch
from pacenote.rows import Ints

ENOUGH_PASSES = 4
"""With fewer, a habit cannot be told from a one-off."""
_OFF_THE_PACE = 0.1
_HELD_UP = 0.8
"""A car that ends a straight under this share of its usual speed was behind another."""
_SMALLEST_GAIN_S = 0.01
_NOT_BY_CHANCE = 100
_CLEAREST_SIGMAS = 10.0
_MOST_OF_IT = 0.6
_SURE_OF_EACH_PASS = 0.95


@dataclass(frozen=True, eq=False)
class Finding:
    passes: Passes
    slow: Ints
    """Rows of `passes`."""
    judged: int
    """How many passes could have shown it."""
    cost_s: float
    """Of one slow pass."""
    cause: Cause
    cured: bool = False
    """Every slow pass came before every quick one."""

    @property
    def gain_s(self) -> float:
        """On an average lap."""
        return self.cost_s * len(self.slow) / self.judged


def clean_rows(passes: Passes, source: int = 0) -> Ints:
    """One session's passes, less those spoiled by traffic, an off or a large one-off mistake."""
    rows = np.flatnonzero(passes.sound & [trace.source == source for trace in passes.traces])
    if len(rows) < 2:
        return rows
    time_s = passes.section_s[rows]
    if len(rows) < ENOUGH_PASSES:
        return np.asarray(rows[time_s < (1 + _OFF_THE_PACE) * time_s.min()])
    arrival_mps = passes.speed_mps[rows, 0]
    held_up = arrival_mps < _HELD_UP * middle(arrival_mps)
    low, high = np.percentile(time_s, (20, 70))
    spread_s = max(high - low, 0.08)
    # Only a pass that is quick beyond belief is left out at that end: the best are the targets.
    believable = time_s > low - 2 * spread_s - 1.0
    return np.asarray(rows[believable & ~held_up & (time_s < high + 2 * spread_s)])


def find_habits(sections: Sequence[Passes]) -> list[Finding | None]:
    """For each, a mistake made again and again if it explains most of the loss; else what the
    slower half of the passes lose.
    """
    cleaned = [(passes, clean_rows(passes)) for passes in sections]
    repeated = [_reviewed_habit(*each) or _distinct_habit(*each) for each in cleaned]
    following = repeated[1:] + repeated[:1]
    findings = []
    for (passes, rows), habit, after in zip(cleaned, repeated, following, strict=True):
        # A tow into the next corner starts on this straight, and the passes without it look slow.
        towed = after is not None and after.cause.kind == "hot"
        scatter = None if towed else _slower_half(passes, rows)
        explained = habit and (not scatter or habit.gain_s >= _MOST_OF_IT * scatter.gain_s)
        findings.append(habit if explained else scatter)
    return findings


def find_gap(passes: Passes, source: int) -> Finding | None:
    """What the debriefed session loses to the quicker half of another's passes."""
    own, others = clean_rows(passes), clean_rows(passes, source)
    if not len(own) or not len(others):
        return None
    quick = _quickest_first(passes.stretch, others)[: (len(others) + 1) // 2]
    deficit = deficit_between(passes.stretch, quick, own)
    speed_s, line_s = deficit.own_s, line_loss_s(passes, deficit)
    found = diagnose(passes, deficit)
    kind = "line" if line_s > 2 * abs(speed_s) or not found else found
    cause = describe(passes, deficit, kind)
    worth_saying = speed_s + line_s >= _SMALLEST_GAIN_S and cause.amount > 0
    return Finding(passes, own, len(own), speed_s + line_s, cause) if worth_saying else None


def _quickest_first(stretch: Stretch, rows: Ints) -> Ints:
    taken_s = stretch.taken_s[rows, stretch.start : stretch.end]
    return np.asarray(rows[taken_s.sum(axis=1).argsort()])


def _slower_half(passes: Passes, rows: Ints) -> Finding | None:
    if len(rows) < 2:
        return None
    halves = np.split(_quickest_first(passes.stretch, rows), [len(rows) // 2])
    deficit = deficit_between(passes.stretch, *halves)
    if not (kind := diagnose(passes, deficit)):
        return None
    # What a hot arrival gains lies before the section, and only its own cost allows for that.
    cost_s = measured_cost_s(passes, deficit, kind) if kind == "hot" else deficit.own_s
    return _finding(passes, deficit, kind, cost_s)


def _reviewed_habit(passes: Passes, clean: Ints) -> Finding | None:
    """The costliest that the reviewer finds on enough passes, if their own marks bear it out."""
    rows = np.flatnonzero(passes.sound)
    if len(rows) < ENOUGH_PASSES:
        return None
    chances, costs_s = review(passes.stations, rows)
    verdicts, totals_s = chances.argmax(axis=1), costs_s @ chances
    common = [each for each in MISTAKES if (verdicts == each).sum() >= fewest_slow(len(rows))]
    if not common or CLEAN not in verdicts:
        return None
    verdict = max(common, key=lambda each: totals_s[each])
    deficit = deficit_between(passes.stretch, rows[verdicts == CLEAN], rows[verdicts == verdict])
    if chances.max(axis=1).mean() < _SURE_OF_EACH_PASS:
        deficit = settled(deficit, clean) or deficit
    kind, cost_s = MISTAKES[verdict], float(totals_s[verdict] / chances[:, verdict].sum())
    if not is_borne_out(passes, deficit, kind):
        return None
    if deficit.episode.stop:
        # The two err differently: the reviewer understates unfamiliar habits, and the
        # measurement takes in scatter.
        cost_s = (cost_s + measured_cost_s(passes, deficit, kind)) / 2
    return _finding(passes, deficit, kind, cost_s)


def _distinct_habit(passes: Passes, rows: Ints) -> Finding | None:
    """The costliest, of any shape, preferring a clear split with several quick passes."""
    if len(rows) < ENOUGH_PASSES:
        return None
    best, best_merit = None, 0.0
    for deficit in distinct_splits(passes.stretch, rows):
        kind = diagnose(passes, deficit)
        finding = kind and _finding(passes, deficit, kind, measured_cost_s(passes, deficit, kind))
        if finding:
            sigmas = min(deficit.over_episode(deficit.sigmas), _CLEAREST_SIGMAS)
            if (merit := finding.gain_s * sigmas * math.sqrt(len(deficit.quick))) > best_merit:
                best, best_merit = finding, merit
    return best


def _finding(passes: Passes, deficit: Deficit, kind: Kind, cost_s: float) -> Finding | None:
    quick, slow = deficit.quick, deficit.slow
    orders = math.comb(len(quick) + len(slow), len(slow))
    cured = bool(slow.max() < quick.min() and orders >= _NOT_BY_CHANCE)
    judged = int(passes.sound.sum())
    finding = Finding(passes, slow, judged, cost_s, describe(passes, deficit, kind), cured)
    return finding if finding.gain_s >= _SMALLEST_GAIN_S else None
