"""Timing laps on a known circuit, a frame at a time."""

from collections import deque
from collections.abc import Sequence
from math import inf, nan

import numpy as np

from pacenote.laps import TRACE, Lap, LapKind
from pacenote.rows import FRAME_HZ, Fix, Place, Running, Signals, Table, record_of
from pacenote.track.align import with_splits
from pacenote.track.model import Track
from pacenote.track.progress import Crossing, Progress
from pacenote.track.running import PaceWatch, PitWatch, judged, misses_the_line
from pacenote.track.yardstick import Yardstick

LONGEST_TRACE = 20 * 60 * FRAME_HZ
"""A lap with a longer stop in it keeps only its last frames."""

_TRACE_ROW = record_of(TRACE)
_UNPLACED, _PIT, _OUT, _FLYING, _SLOW = Running
"""Looking up an enum's member costs as much as ten sums, and this runs on every frame."""
_STALE_S, _STALE_FIXES = 1.5, 2.5
_EDGE_S = 0.25
"""A log cut to whole laps starts and ends this close to the line."""
_FINDING_S = 2.5
_PIT_VISIT_S = 8.0
"""Anything shorter is a spin or an off."""


class LapTimer:
    def __init__(self, track: Track, revision: int = 1, laps: Sequence[Lap] = ()) -> None:
        """With `laps`, the car is at the end of the last of them."""
        self.track, self.revision = track, revision
        self.yardstick = Yardstick(track)
        self.run_up: Lap | None = None
        """Lap 0, once the line has been crossed."""
        self._progress = Progress(track)
        self._pits, self._pace = PitWatch(), PaceWatch()
        self._frames: deque[bytes] = deque(maxlen=LONGEST_TRACE)
        self._number, self._stint = 0, 1
        self._kind: LapKind = "out"
        self._start_s, self._time_s, self._pits_since_s = nan, -inf, nan
        for lap in laps:
            self.yardstick.add(lap)
        if laps:
            last = laps[-1]
            self._number, self._stint = last.number + 1, last.stint
            self._start_s, self._kind = last.start_s + last.time_s, "flying"
            self._progress.start_at_line(self._start_s)

    @property
    def current(self) -> Table:
        return np.frombuffer(bytearray().join(self._frames), TRACE)

    def step(self, frame: Signals, fixes: Sequence[Fix]) -> tuple[Place, Lap | None]:
        """The frame's place, and the lap that ended just before it, if one did."""
        time_s, progress = frame.time_s, self._progress
        if self._start_s != self._start_s and fixes:
            self._start_s = fixes[0].time_s
            self._pits.inside = not frame.speed_mps > 0.5 * min(self.yardstick.speed_mps)
        elapsed_s, self._time_s = time_s - self._time_s, time_s
        elapsed_s, rate_hz = elapsed_s if elapsed_s < 1 else 1.0, frame.gps_rate_hz
        stale_s = _STALE_FIXES / rate_hz if 0 < rate_hz < _STALE_FIXES / _STALE_S else _STALE_S
        crossing = progress.advance(fixes, frame.speed_mps, stale_s) if fixes else None
        if not self._number and crossing is None and time_s - self._start_s < _FINDING_S:
            crossing = self._crossing_near(self._start_s)
        closed = None if crossing is None else self._close(crossing)
        running, distance_m, offset_m, delta_s = _UNPLACED, nan, nan, nan
        if time_s - progress.fix_s <= stale_s:
            offset_m = progress.offset_m
            distance_m = progress.carried_m(time_s) if offset_m == offset_m else nan
            running = self._running(elapsed_s, distance_m)
        if running >= _FLYING:
            delta_s = progress.fix_s - self._start_s - self.yardstick.time_at(progress.distance_m)
        self._frames.append(_TRACE_ROW.pack(*frame, distance_m, offset_m))
        number, lap_s = self._number, time_s - self._start_s if self._number else nan
        place = (self.revision, running, number, self._stint, lap_s, distance_m, offset_m, delta_s)
        return tuple.__new__(Place, place), closed

    def finish(self) -> Lap | None:
        """The lap in progress, if the log ended on the very point of completing it."""
        nearly = self._progress.distance_m > self.track.length_m / 2
        crossing = self._crossing_near(self._progress.fix_s) if nearly else None
        return crossing and self._close(crossing)

    def _crossing_near(self, time_s: float) -> Crossing | None:
        passed_s = self._progress.line_passed_s()
        return Crossing(max(passed_s, 0.0)) if abs(passed_s - time_s) < _EDGE_S else None

    def _running(self, elapsed_s: float, distance_m: float) -> Running:
        placed, speed_mps = distance_m == distance_m, self._progress.speed_mps
        usual_mps = self.yardstick.speed_mps[int(distance_m / self.track.step_m)] if placed else nan
        was_inside = self._pits.inside
        self._pits.step(elapsed_s, speed_mps, usual_mps, self._progress.offset_m)
        visited = self._time_s - self._pits_since_s > _PIT_VISIT_S
        if self._pits.inside:
            if not was_inside:
                self._pits_since_s = self._time_s
                self._kind = "slow" if self._kind == "flying" else self._kind
            elif visited and self._pits_since_s > self._start_s:
                self._kind = "pit"
            return _PIT
        if was_inside and self._number and (visited or self._pits_since_s < self._start_s):
            self._stint += 1
        if not placed:
            return _PIT
        if self.yardstick.bests:
            self._pace.step(elapsed_s, speed_mps, usual_mps)
        if self._kind in ("out", "pit"):
            return _OUT
        return _SLOW if self._pace.slow else _FLYING

    def _close(self, crossing: Crossing) -> Lap | None:
        offset_m = self._progress.offset_m
        in_pits = self._pits.inside or offset_m != offset_m
        if not self._number and in_pits and misses_the_line(self.track, offset_m):
            return None
        kind = self._kind
        if kind in ("flying", "slow") and (self._progress.missed or crossing.guessed):
            kind = "gap"
        trace, time_s = self.current, crossing.time_s - self._start_s
        lap = Lap(
            self._number, self._start_s, time_s, "pit" if in_pits else kind, self._stint, (), trace
        )
        self._frames.clear()
        self._number, self._start_s = self._number + 1, crossing.time_s
        self._kind, self._progress.missed = "out" if in_pits else "flying", crossing.guessed
        if not lap.number:
            self.run_up = Lap(0, lap.start_s, time_s, "out", lap.stint, (), trace)
            return None
        if lap.kind == "flying":
            _bridge(trace)
        lap = with_splits(judged(lap, list(self.yardstick.bests.values())), self.track)
        self.yardstick.add(lap)
        return lap


def _bridge(trace: Table) -> None:
    """Fills in the places of frames that a logger's stall left without one."""
    placed = trace[np.isfinite(trace["lap_distance_m"])]
    if 0 < len(placed) < len(trace):
        for name in ("lap_distance_m", "offset_m"):
            trace[name] = np.interp(trace["time_s"], placed["time_s"], placed[name])
