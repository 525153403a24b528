"""What a driver does on many passes through a section, and not on their quicker ones."""

import math
from dataclasses import dataclass

import numpy as np

from pacenote.debrief.causes import Cause, describe, diagnose, line_loss_s
from pacenote.debrief.deficit import Deficit, deficit_between, middle
from pacenote.debrief.groups import distinct_splits
from pacenote.debrief.passes import Passes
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


def find_habit(passes: Passes) -> Finding | None:
    """Two distinct groups of passes, if they explain most of the loss; else the slower half."""
    rows = clean_rows(passes)
    if len(rows) < 2:
        return None
    halves = np.split(_quickest_first(passes.stretch, rows), [len(rows) // 2])
    scatter = _finding(passes, deficit_between(passes.stretch, *halves), whole=True)
    habit = _distinct_habit(passes, rows) if len(rows) >= ENOUGH_PASSES else None
    if habit and scatter and habit.gain_s < _MOST_OF_IT * scatter.gain_s:
        return scatter
    return habit or scatter


def find_gap(passes: Passes, source: int) -> Finding | None:
    """What the debriefed session loses to the quicker half of another's passes."""
    own, others = clean_rows(passes), clean_rows(passes, source)
    if not len(own) or not len(others):
        return None
    quick = _quickest_first(passes.stretch, others)[: (len(others) + 1) // 2]
    deficit = deficit_between(passes.stretch, quick, own)
    speed_s, line_s = deficit.own_s, line_loss_s(passes, deficit)
    found = diagnose(passes, deficit)
    kind = "line" if line_s > 2 * abs(speed_s) or not found else found[0]
    cause = describe(passes, deficit, kind)
    worth_saying = speed_s + line_s >= _SMALLEST_GAIN_S and cause.amount > 0
    return Finding(passes, own, len(own), speed_s + line_s, cause) if worth_saying else None


def _quickest_first(stretch: Stretch, rows: Ints) -> Ints:
    taken_s = stretch.taken_s[rows, stretch.start : stretch.end]
    return np.asarray(rows[taken_s.sum(axis=1).argsort()])


def _finding(passes: Passes, deficit: Deficit, *, whole: bool = False) -> Finding | None:
    """`whole` counts the loss through all of the section, and not only the episode's."""
    if not (found := diagnose(passes, deficit)):
        return None
    (kind, cost_s), quick, slow = found, deficit.quick, deficit.slow
    # What a hot arrival gains lies before the section, and only its own cost allows for that.
    if whole and kind != "hot":
        cost_s = deficit.own_s
    orders = math.comb(len(quick) + len(slow), len(slow))
    cured = bool(slow.max() < quick.min() and orders >= _NOT_BY_CHANCE)
    judged = int(passes.sound.sum())
    finding = Finding(passes, slow, judged, cost_s, describe(passes, deficit, kind), cured)
    return finding if finding.gain_s >= _SMALLEST_GAIN_S else None


def _distinct_habit(passes: Passes, rows: Ints) -> Finding | None:
    """The costliest, preferring a clear split with several quick passes."""
    best, best_merit = None, 0.0
    for deficit in distinct_splits(passes.stretch, rows):
        if finding := _finding(passes, deficit):
            sigmas = min(deficit.over_episode(deficit.sigmas), _CLEAREST_SIGMAS)
            if (merit := finding.gain_s * sigmas * math.sqrt(len(deficit.quick))) > best_merit:
                best, best_merit = finding, merit
    return best
