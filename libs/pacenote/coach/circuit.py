"""Coaching on one circuit: following the car from pass to pass."""

from bisect import bisect_right

import numpy as np

from pacenote.blocks import TrackChange
from pacenote.coach.arbiter import Arbiter, Calm, Words
from pacenote.coach.attempt import Attempt, brief_for
from pacenote.coach.base import Frame
from pacenote.coach.calls import Call, Calls
from pacenote.coach.form import Form
from pacenote.coach.habits import BRAKE_POINT_CALLS
from pacenote.coach.memory import Memory
from pacenote.coach.receiver import is_precise
from pacenote.coach.sections import Section
from pacenote.laps import TRACE
from pacenote.rows import FORECAST, Running, Signals, Tone

FLYING_LAPS_BEFORE_URGING = 2
_PRAISE_WAIT_S = 6.0
_GAP_S = 1.5
"""After this long without a position, nobody knows what happened to the car on this lap."""
_MOST_FRAMES = 1200
_SPEED, _SPEED_AGE = (Signals._fields.index(name) for name in ("speed_mps", "speed_age_s"))

_NO_FORECAST = np.full(1, np.nan, FORECAST)[0]

_TraceRow = tuple[float, ...]


class Circuit:
    """Everything here is rebuilt from a `TrackChange`, so a restarted coach carries on."""

    def __init__(self, change: TrackChange, arbiter: Arbiter) -> None:
        memory = self.memory = Memory(change)
        self.calm = Calm(change.track)
        self._arbiter = arbiter
        self.calls = Calls(memory, self.calm, arbiter)
        self._origin_m = memory.sections[0].start_m if memory.sections else 0.0
        self._starts_m = [(s.start_m - self._origin_m) % memory.length_m for s in memory.sections]
        self._lengths_m = [section.length_m for section in memory.sections]
        self._form = Form()
        self._lap_is_whole = True
        self._gap_on_lap = -1
        for section in memory.sections:
            self.calls.plan(section, brief := brief_for(memory, section))
            if brief and (stint := memory.histories[section.index].stint):
                self._form.add(brief, stint[-1])
        self._form.backed_off = False

        # The pass in progress is taken up from its start.
        traces = [*(lap.trace[-_MOST_FRAMES:] for lap in change.laps[-1:]), change.current]
        recent = np.concatenate(traces)[-_MOST_FRAMES:]
        self._frames: list[_TraceRow] = recent[-1:].tolist()
        self.section = self._place(self._frames[0])[0] if self._frames else None
        while self.section and len(self._frames) < len(recent):
            self._frames.insert(0, recent[-len(self._frames) - 1].item())
            if self._place(self._frames[0])[0] is not self.section:
                break
        self._flying = memory.flying_laps > 0
        self._along_m = 0.0
        self._attempt = self._begin()
        if self._attempt is not None:
            for row in self._frames[1:]:
                self._attempt.step(self._place(row)[1], Signals(*row[:-2]), _NO_FORECAST, False)

    def follow(self, frame: Frame) -> None:
        """Ends and begins passes."""
        place, memory = frame.place, self.memory
        if place.stint > memory.stint:
            memory.enter_stint(place.stint)
            self.calls = Calls(memory, self.calm, self._arbiter)
            self._form, self._flying, self._attempt = Form(), False, None
        self._form.backed_off |= place.running != Running.FLYING
        if not frame.signals.fix_age_s < _GAP_S:
            self._gap_on_lap = place.lap
        self._lap_is_whole = place.lap != self._gap_on_lap
        row = (*frame.signals, place.lap_distance_m, place.offset_m)
        section, self._along_m = self._place(row)
        if section is self.section and section is not None:
            self._flying |= place.running == Running.FLYING
            if len(self._frames) < _MOST_FRAMES:
                self._frames.append(row)
            return
        if self.section is not None:
            self._end(self.section, [*self._frames, row], frame.signals.time_s)
        self.section, self._frames = section, [*self._frames[-1:], row]
        self._flying = place.running == Running.FLYING
        self._attempt = self._begin()

    def tone(self, frame: Frame) -> tuple[Tone | None, str]:
        if self._attempt is None:
            return None, ""
        may_urge = self._may_urge and self._arbiter.may_pace
        return self._attempt.step(self._along_m, frame.signals, frame.forecast, may_urge)

    def interrupt(self) -> None:
        """The frame cannot be coached from, so the rest of this pass is not urged."""
        if self._attempt is not None:
            self._attempt.interrupted = True

    def call(self, frame: Frame, calm_s: float) -> Call | None:
        due = self.calls.due(frame.place.lap_distance_m, frame.signals.speed_mps, calm_s)
        if due is None or not self._may_urge or (self._attempt and self._attempt.backed_off):
            return None
        return due if due.habit.kind not in BRAKE_POINT_CALLS or is_precise(frame.signals) else None

    @property
    def _may_urge(self) -> bool:
        warm = self.memory.flying_laps >= FLYING_LAPS_BEFORE_URGING
        return warm and self._lap_is_whole and self._form.on_the_pace

    def _begin(self) -> Attempt | None:
        section = self.section
        if not (section and self._flying):
            return None
        brief = brief_for(self.memory, section)
        if brief is None:
            return None
        attempt = Attempt(self.memory, brief, self._arbiter.delay_s, self._form.easing)
        # Like the passes that it is judged beside, this one starts a frame before its section.
        before = self._frames[0]
        along_m = self.memory.along_m(section, np.array([before], TRACE))[0]
        attempt.watch.see(along_m, Signals(*before[:-2]))
        return attempt

    def _place(self, row: _TraceRow) -> tuple[Section | None, float]:
        """The section that a frame's speed was measured in, and how far into it."""
        place_m = (row[-2] - row[_SPEED] * row[_SPEED_AGE] - self._origin_m) % self.memory.length_m
        if self._starts_m:
            index = bisect_right(self._starts_m, place_m) - 1
            along_m = place_m - self._starts_m[index]
            if along_m < self._lengths_m[index]:
                return self.memory.sections[index], along_m
        return None, 0.0

    def _end(self, section: Section, frames: list[_TraceRow], time_s: float) -> None:
        done = self.memory.add(section, np.array(frames, TRACE), self._flying)
        attempt = self._attempt
        self._form.backed_off = not self._flying or bool(attempt and attempt.backed_off)
        if done and attempt:
            self._form.add(attempt.brief, done)
            if not attempt.warned:
                self._praise(section, done.marks.time_s - attempt.brief.best.time_s, time_s)
        self.calls.plan(section, brief_for(self.memory, section) if done else None)

    def _praise(self, section: Section, lost_s: float, time_s: float) -> None:
        call = self.calls.made.get(section)
        if call and lost_s < call.habit.time_s / 2 and self._arbiter.talk.praise:
            reason = f"{call.habit.time_s - lost_s:.2f} s gained after the call"
            expires_s = time_s + _PRAISE_WAIT_S
            self._arbiter.wait_with(
                Words("praise", "That's better", reason, expires_s, section.corner)
            )
