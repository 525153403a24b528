"""Simulated passes whose mistakes are known, as the coach would have measured them."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pacenote import simulator
from pacenote.blocks import TrackChange
from pacenote.coach.judge import Verdict
from pacenote.coach.memory import Memory
from pacenote.laps import TRACE
from pacenote.pipeline import survey_log
from pacenote.rows import Floats, Ints
from pacenote.session import Start

UNKNOWN = -100
"""In place of a verdict: a station that teaches nothing."""
_NEAR_APEX_S, _EXIT_S = 1.0, 3.0
_MOST_CORNERS = 6
"""Of the simulator's, in or just before one section."""


@dataclass(frozen=True, eq=False)
class Corner:
    """Every pass of one section in one session."""

    outline: Floats
    profiles: Floats
    times_s: Floats
    verdicts: Ints
    """Passes x stations."""
    unsteadiness: Floats
    """As it was known after each pass."""

    @property
    def lost_s(self) -> Floats:
        """By each pass, against the mean of the clean ones. NaN where too few were clean."""
        clean_s = self.times_s[(self.verdicts == Verdict.CLEAN).all(1)]
        return self.times_s - (clean_s.mean() if len(clean_s) > 1 else np.nan)


def corners_of(session: simulator.Simulated) -> list[Corner]:
    survey = survey_log(session.log, Start(session.log.info))
    if survey.track is None:
        return []
    memory = Memory(TrackChange(0, 1, survey.track, (), False, (), np.empty(0, TRACE)))
    trace = np.concatenate([lap.trace for lap in survey.laps])
    found = defaultdict(list)
    for section, _, frames in memory.cut(trace, len(trace)):
        if done := memory.add(section, frames, flying=True):
            along_m = memory.along_m(section, frames)
            stations_s = np.interp(section.stations_m, along_m, frames["time_s"])
            verdicts = _verdicts(session.truth.passes, stations_s)
            row = (done.profile, done.marks.time_s, verdicts, memory.scatter.unsteadiness)
            found[section].append(row)
    return [
        Corner(section.outline, *map(np.array, zip(*rows, strict=True)))
        for section, rows in found.items()
    ]


def _verdicts(truth: Sequence[simulator.Pass], stations_s: Floats) -> Ints:
    """The simulator's corners need not be the coach's sections, so this goes by time."""
    verdicts = np.full(len(stations_s), Verdict.CLEAN.value)
    first = bisect_left(truth, stations_s[0] - _EXIT_S, key=lambda each: each.apex_s)
    for true in truth[first : first + _MOST_CORNERS]:
        if true.mistake:
            verdict = Verdict[simulator.CURE_FOR[true.mistake.kind].upper()]
            from_s = true.mistake.time_s
        elif true.traffic or not true.flying:
            verdict, from_s = Verdict.HELD_UP, true.start_s
        else:
            continue
        if max(from_s, true.apex_s - _NEAR_APEX_S) < stations_s[0]:
            verdicts[stations_s < true.apex_s + _EXIT_S] = UNKNOWN
        else:
            verdicts[stations_s > from_s] = verdict
    return verdicts
