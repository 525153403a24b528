"""What the driver has shown at each section: on earlier days, earlier today and in this stint."""

from collections import deque
from dataclasses import dataclass, field
from itertools import pairwise
from math import nan
from statistics import median

import numpy as np

from pacenote.blocks import TrackChange
from pacenote.coach.judge import Verdict, verdicts_on
from pacenote.coach.passes import Pass, had_incident, measure, speed_place_m
from pacenote.coach.scatter import COMPARED_PASSES, Scatter
from pacenote.coach.sections import Section, cut_sections
from pacenote.laps import Lap
from pacenote.rows import Table

_STINT_PASSES = 8
"""Older ones no longer say what the tyres and the road can do now."""
_EARLIER_PASSES = 3
_OFF_LINE_M, _MOST_OFF_LINE_M, _OFF_LINE_OFFSETS = 6.0, 18.0, 5.0
"""An older receiver wanders by 10 m within a session, so the limit grows with the usual offset."""
_SAME_GRIP_ABOVE = 0.98
"""Today's corner speeds, as a share of the earlier best's."""


@dataclass(eq=False)
class History:
    earlier: list[Pass] = field(default_factory=list)
    """The best from before this stint, fastest first."""
    stint: deque[Pass] = field(default_factory=deque)
    locked: Pass | None = None
    incident: bool = False
    """There was a slide or an off here in this stint."""
    best: Pass | None = None
    """The fastest of this stint."""
    verdicts: dict[Pass, Verdict] = field(default_factory=dict)

    def keep(self, *passes: Pass) -> None:
        self.earlier = sorted((*self.earlier, *passes), key=lambda p: p.marks.time_s)[
            :_EARLIER_PASSES
        ]


class Memory:
    def __init__(self, change: TrackChange) -> None:
        self.length_m = change.track.length_m
        self.sections = cut_sections(change.track)
        self.histories = [History() for _ in self.sections]
        self.scatter = Scatter(len(self.sections))
        self.stint = 0
        self.flying_laps = 0
        """Completed in this stint."""
        self._offsets_m = deque(map(_usual_offset_m, change.laps), maxlen=_STINT_PASSES)
        self.off_line_m = self._off_line_m()

        for reference in change.references:
            # Joined to itself, a lap also has a pass of the section that lies across the line.
            again = reference.trace.copy()
            again["time_s"] += len(again) / 10
            both = np.concatenate([reference.trace, again])
            for section, _, frames in self.cut(both, len(again)):
                if done := measure(section, frames, self.along_m(section, frames), self.off_line_m):
                    self.histories[section.index].keep(done)
                    if change.locked and reference is change.references[0]:
                        self.histories[section.index].locked = done

        traces = [*(lap.trace for lap in change.laps), change.current]
        ends = np.cumsum([len(trace) for trace in traces])
        for section, first, frames in self.cut(np.concatenate(traces), ends[-1]):
            if change.laps:
                index = int(np.searchsorted(ends, first + len(frames) - 3, side="right"))
                lap = change.laps[min(index, len(change.laps) - 1)]
                self.enter_stint(lap.stint)
                on_track = lap.kind != "in" if index == len(change.laps) else lap.kind != "out"
                self.add(section, frames, on_track and lap.number + index > 0)
        self.flying_laps = sum(
            lap.kind == "flying" and lap.stint == self.stint for lap in change.laps
        )

    def enter_stint(self, stint: int) -> None:
        if stint > self.stint:
            self.stint, self.flying_laps = stint, 0
            for history in self.histories:
                history.keep(*history.stint)
                history.stint.clear()
                history.incident, history.best = False, None

    def count(self, lap: Lap) -> None:
        self.enter_stint(lap.stint)
        self.flying_laps += lap.kind == "flying" and lap.stint == self.stint
        self._offsets_m.append(_usual_offset_m(lap))
        self.off_line_m = self._off_line_m()

    def add(self, section: Section, frames: Table, flying: bool) -> Pass | None:
        """`frames` are the section's and one on either side. The pass, if it is fit to keep."""
        if not flying:
            return None
        history, along_m = self.histories[section.index], self.along_m(section, frames)
        if had_incident(section, frames, along_m, self.off_line_m):
            history.incident = True
            return None
        done = measure(section, frames, along_m, self.off_line_m)
        if done is not None:
            for before in list(history.stint)[-COMPARED_PASSES:]:
                self.scatter.add(section, before, done)
            history.stint.append(done)
            if len(history.stint) > _STINT_PASSES:
                history.keep(history.stint.popleft())
            history.best = min(history.stint, key=lambda p: p.marks.time_s)
        return done

    def earlier_passes(self, section: Section) -> list[Pass]:
        """The locked one or the best from before this stint, unless there is less grip now."""
        history = self.histories[section.index]
        if self.flying_laps and history.stint and not self._same_grip():
            return []
        return [history.locked] if history.locked else history.earlier

    def company(self, section: Section) -> list[Pass]:
        """What a pass is judged beside."""
        return [*self.earlier_passes(section), *self.histories[section.index].stint]

    def verdicts(self, section: Section) -> dict[Pass, Verdict]:
        """On each of the `company`, beside the rest. A new pass can change any of them."""
        history, company = self.histories[section.index], self.company(section)
        if company != list(history.verdicts):
            history.verdicts = verdicts_on(section, company, self.scatter.unsteadiness)
        return history.verdicts

    def _same_grip(self) -> bool:
        """This stint's corner speeds are those of the earlier best. In rain they are not."""
        shares = [
            history.best.marks.apex_mps / history.earlier[0].marks.apex_mps
            for history in self.histories
            if history.best and history.earlier
        ]
        return bool(shares) and median(shares) >= _SAME_GRIP_ABOVE

    def best_elsewhere(self, section: Section) -> dict[Section, Pass]:
        """The best pass of each other section, from this stint where it has one."""
        return {
            other: best
            for other, history in zip(self.sections, self.histories, strict=True)
            if other is not section and (best := history.best or next(iter(history.earlier), None))
        }

    def _off_line_m(self) -> float:
        usual_m = median([each for each in self._offsets_m if each >= 0] or [0.0])
        return min(max(_OFF_LINE_M, _OFF_LINE_OFFSETS * usual_m), _MOST_OFF_LINE_M)

    def along_m(self, section: Section, frames: Table) -> Table:
        middle_m = section.length_m / 2
        from_middle_m = speed_place_m(frames) - section.start_m - middle_m
        return (from_middle_m + self.length_m / 2) % self.length_m - self.length_m / 2 + middle_m

    def cut(self, trace: Table, before: int) -> list[tuple[Section, int, Table]]:
        """Each finished pass that starts before frame `before`, in order, with its first frame."""
        if not self.sections or not len(trace):
            return []
        origin_m = self.sections[0].start_m
        starts_m = np.array([(each.start_m - origin_m) % self.length_m for each in self.sections])
        ends_m = starts_m + [each.length_m for each in self.sections]
        place_m = (speed_place_m(trace) - origin_m) % self.length_m
        index = np.searchsorted(starts_m, place_m, side="right") - 1
        index[~(place_m < ends_m[index])] = -1
        edges = (np.flatnonzero(index[1:] != index[:-1]) + 1).tolist()
        return [
            (self.sections[index[first]], first, trace[first - 1 : last + 1])
            for first, last in pairwise(edges)
            if index[first] >= 0 and first <= before
        ]


def _usual_offset_m(lap: Lap) -> float:
    offsets_m = np.abs(lap.trace["offset_m"][::5])
    offsets_m = offsets_m[offsets_m >= 0]
    return float(np.median(offsets_m)) if lap.kind == "flying" and len(offsets_m) else nan
