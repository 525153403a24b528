"""Passes as the coach would have measured them, with what hindsight knows of each."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pacenote import simulator
from pacenote.blocks import TrackChange
from pacenote.coach.judge import AHEAD_S, LEAST_LOSS_S, Verdict
from pacenote.coach.memory import Memory
from pacenote.coach.sections import Section
from pacenote.laps import TRACE, Lap
from pacenote.rows import FRAME_HZ, Floats, Ints, Table
from pacenote.track.model import Track

UNKNOWN = -100
"""In place of a verdict: a station that teaches nothing."""
_NEAR_APEX_S, _EXIT_S = 1.0, 3.0
_MOST_CORNERS = 6
"""Of the simulator's, in or just before one section."""
_TIE_S = 0.03


@dataclass(frozen=True, eq=False)
class Corner:
    """Every pass of one section in one session."""

    outline: Floats
    is_simulated: bool
    profiles: Floats
    times_s: Floats
    ahead_s: Floats
    """Passes x stations: what the road that usually takes the next `AHEAD_S` took."""
    planted: Ints
    """Passes x stations, as a `Verdict`. Nobody knows a person's mistakes."""
    unsteadiness: Floats
    """As it was known after each pass."""

    @property
    def is_clean(self) -> Table:
        """A person's pass counts as clean if it is about as quick as their better ones."""
        if self.is_simulated:
            return np.asarray((self.planted == Verdict.CLEAN).all(1))
        return np.asarray(self.times_s < np.median(self.times_s) + LEAST_LOSS_S)

    @property
    def verdicts(self) -> Ints:
        if self.is_simulated:
            return self.planted
        return np.where(self.is_clean[:, None], Verdict.CLEAN.value, self.planted)

    @property
    def lost_s(self) -> Floats:
        """By each pass, against the mean of the clean ones. NaN where too few were clean."""
        clean_s = self.times_s[self.is_clean]
        return self.times_s - (clean_s.mean() if len(clean_s) > 1 else np.nan)

    @property
    def beaten(self) -> Floats:
        """Passes x stations: the share of the passes without a known mistake that were quicker
        over the road ahead. NaN where there are none.
        """
        rivals = self.is_clean if self.is_simulated else np.ones(len(self.times_s), bool)
        weights = rivals & ~np.eye(len(rivals), dtype=bool)
        wins = (1 + np.tanh((self.ahead_s[:, None] - self.ahead_s) / _TIE_S)) / 2
        counts = np.where(weights.any(1), weights.sum(1), np.nan)
        return np.asarray((wins * weights[..., None]).sum(1) / counts[:, None])


def corners_of(
    track: Track, laps: Sequence[Lap], truth: Sequence[simulator.Pass] = ()
) -> list[Corner]:
    """Without `truth`, a person drove, and only the flying laps are used."""
    memory = Memory(TrackChange(0, 1, track, (), False, (), np.empty(0, TRACE)))
    trace = np.concatenate([lap.trace for lap in laps])
    is_flying = np.concatenate([np.full(len(lap.trace), lap.kind == "flying") for lap in laps])
    found = defaultdict(list)
    for section, first, frames in memory.cut(trace, len(trace)):
        if done := memory.add(section, frames, flying=bool(truth or is_flying[first])):
            onward = trace[first - 1 : first + len(frames) + round(3 * AHEAD_S * FRAME_HZ)]
            stations_s, ahead_s = _clock(track, section, onward)
            row = (done.profile, done.marks.time_s, ahead_s, _planted(truth, stations_s))
            found[section].append((*row, memory.scatter.unsteadiness))
    return [
        Corner(section.outline, bool(truth), *map(np.array, zip(*rows, strict=True)))
        for section, rows in found.items()
    ]


def _clock(track: Track, section: Section, frames: Table) -> tuple[Floats, Floats]:
    """When the car reached each station, and how long the road ahead of it then took."""
    frames = frames[np.isfinite(frames["lap_distance_m"])]
    along_m = np.unwrap(frames["lap_distance_m"] - section.start_m, period=track.length_m)
    along_m = np.maximum.accumulate(along_m - round(along_m[0] / track.length_m) * track.length_m)
    usual_s = np.cumsum(track.step_m / np.maximum(np.tile(track.speed_mps, 3), 1))
    grid_m = np.arange(len(usual_s)) * track.step_m - section.start_m
    ends_m = np.interp(np.interp(section.stations_m, grid_m, usual_s) + AHEAD_S, usual_s, grid_m)
    from_s = np.interp(section.stations_m, along_m, frames["time_s"])
    return from_s, np.interp(ends_m, along_m, frames["time_s"], right=np.nan) - from_s


def _planted(truth: Sequence[simulator.Pass], stations_s: Floats) -> Ints:
    """The simulator's corners need not be the coach's sections, so this goes by time."""
    verdicts = np.full(len(stations_s), Verdict.CLEAN.value if truth else UNKNOWN)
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
