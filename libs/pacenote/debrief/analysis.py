"""From surveyed sessions to findings."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from pacenote.debrief.habits import Finding, find_gap, find_habits
from pacenote.debrief.ideal import IdealLap, ideal_lap
from pacenote.debrief.passes import Passes, measure
from pacenote.debrief.sections import Section, find_sections
from pacenote.debrief.traces import Trace, traces_of
from pacenote.laps import Lap
from pacenote.track.model import Track

OPPORTUNITIES = 3


@dataclass(frozen=True, eq=False)
class Analysis:
    track: Track | None = None
    traces: Sequence[Trace] = ()
    """Every lap of every source."""
    flying: Sequence[Trace] = ()
    """The debriefed session's laps that count."""
    sections: Sequence[Section] = ()
    passes: Sequence[Passes] = ()
    """Of the flying laps, for each section."""
    habits: Sequence[Finding] = ()
    """Costliest first, including those that the driver cured during the session."""
    opportunities: Sequence[Finding] = ()
    ideal: IdealLap | None = None

    @property
    def best(self) -> Trace | None:
        return min(self.flying, key=lambda trace: trace.lap.time_s, default=None)


def analyse(
    track: Track | None,
    sources: Sequence[Sequence[Lap]],
    rivals: Collection[int] = (),
    excluded: Collection[int] = (),
) -> Analysis:
    """`sources[0]` is debriefed, and `rivals` are the other sources that it can learn from.

    All laps are placed on `track`. `excluded` are numbers of laps that are shown but do not count.
    """
    if track is None:
        return Analysis()
    traces = [
        each for source, laps in enumerate(sources) for each in traces_of(source, laps, track)
    ]
    own = [trace for trace in traces if trace.source == 0 and trace.lap.number not in excluded]
    flying = [trace for trace in own if trace.lap.kind == "flying"]
    by_time = sorted((t for t in own if t.lap.kind != "gap"), key=lambda trace: trace.lap.time_s)
    sections = find_sections(track, flying or by_time[:1])
    passes = measure(sections, flying, track)

    # One flying lap can still be compared with the corners that the next best lap took at speed.
    judged = measure(sections, by_time[:2], track) if len(flying) == 1 else passes
    habits = _costliest_first(find_habits(judged))
    findings = [habit for habit in habits if not habit.cured]
    for source in rivals:
        theirs = [t for t in traces if t.source == source and t.lap.kind == "flying"]
        both = measure(sections, flying + theirs, track)
        findings += _costliest_first(find_gap(each, source) for each in both)
    by_section = {each.passes.section: each for each in _costliest_first(findings)[::-1]}
    opportunities = _costliest_first(by_section.values())[:OPPORTUNITIES]
    return Analysis(
        track, traces, flying, sections, passes, habits, opportunities, ideal_lap(passes)
    )


def _costliest_first(findings: Iterable[Finding | None]) -> list[Finding]:
    return sorted(filter(None, findings), key=lambda finding: -finding.gain_s)
