"""The track stage: finds the circuit, places each frame on it and closes laps, all causally."""

from collections import deque
from dataclasses import replace

import numpy as np

from pacenote.blocks import Block, LapClosed, TrackChange
from pacenote.laps import Lap
from pacenote.rows import FRAME_HZ, Place, Running, Signals, Table, table_of
from pacenote.session import KnownTrack, Point, Start
from pacenote.track.align import align, drift_from, fitted, replaced, same_layout
from pacenote.track.choose import choose_track, paddock_after
from pacenote.track.frames import Frame, frames_of, frames_of_trace
from pacenote.track.likeness import drives_like
from pacenote.track.loops import Loop, LoopFinder
from pacenote.track.model import Track
from pacenote.track.path import path_of
from pacenote.track.recognise import Recogniser
from pacenote.track.start_line import moved_to, with_start_line
from pacenote.track.timer import LONGEST_TRACE, LapTimer
from pacenote.track.yardstick import Yardstick

_REFITS_AFTER_LAPS = (1, 3, 6)
"""The first loop is an out-lap. Flying laps then improve the line, and after six it stays."""
_KEPT_LAPS = 8
_MOST_FRAMES = 36_000
"""In the laps of one `TrackChange`, which has to fit in a message."""
_LEAD_IN_S = 120.0
_OTHER_LENGTH = 0.08
_NOWHERE = Place()


class TrackStage:
    def __init__(self, start: Start, resume: TrackChange | None = None) -> None:
        self._start = start
        self._timer: LapTimer | None = None
        self._known: KnownTrack | None = None
        self._offered: tuple[Lap, ...] = ()
        """The stored references, placed on the present circuit."""
        self._references: tuple[Lap, ...] = ()
        """Those of them that are in use."""
        self._lap = 0
        self._is_new_lap = False
        self._laps: list[Lap] = []
        self._flying = 0
        self._next_sequence = 0
        self._recogniser = Recogniser(start.known)
        self._finder: LoopFinder | None = LoopFinder()
        self._history: deque[Frame] = deque(maxlen=LONGEST_TRACE)
        self._paddock: Point | None = None
        self._strange: Loop | None = None
        self._resumed = resume is not None
        if resume is not None:
            self._resume(resume)

    def process(self, block: Block) -> Block:
        places: list[Place] = []
        events: list[TrackChange | LapClosed] = []
        if self._resumed and len(block.sequence):
            events.append(self._change(int(block.sequence[0])))
            self._resumed = False
        for frame in frames_of(block):
            sequence, signals, fixes = frame
            if self._finder is not None and self._search(self._finder, frame):
                events.append(self._change(sequence))
            if self._timer is None:
                places.append(_NOWHERE)
                continue
            if self._is_new_lap and self._review(self._timer):
                events.append(self._change(sequence))
            place, lap = self._timer.step(signals, fixes)
            if lap is not None:
                events.append(LapClosed(sequence, lap))
                if self._keep(lap):
                    self._refit(self._timer)
                    events.append(self._change(sequence))
                    place, _ = self._timer.step(signals, fixes)
            self._is_new_lap, self._lap = place.lap != self._lap, place.lap
            if place.running == Running.PIT and self._finder is None:
                self._finder = LoopFinder()
            places.append(place)
        if len(block.sequence):
            self._next_sequence = int(block.sequence[-1]) + 1
        block.place, block.events = table_of(Place, places), tuple(events)
        return block

    def snapshot(self) -> TrackChange | None:
        """The present state, from which a restarted stage can carry on."""
        return None if self._timer is None else self._change(self._next_sequence)

    def _change(self, sequence: int) -> TrackChange:
        assert self._timer is not None
        run_up = self._timer.run_up
        laps = [run_up] if run_up and len(run_up.trace) and len(self._laps) < 2 else []
        return TrackChange(
            sequence=sequence,
            revision=self._timer.revision,
            track=self._timer.track,
            references=self._references,
            locked=bool(self._known and self._known.locked and self._references),
            laps=(*laps, *self._laps),
            current=self._timer.current,
        )

    def _search(self, finder: LoopFinder, frame: Frame) -> bool:
        """Looks for a circuit, or for a better one than the present. True if it took one."""
        _, signals, fixes = frame
        self._paddock = paddock_after(signals, self._paddock)
        loop = finder.step(signals)
        found: tuple[KnownTrack | None, Track] | None = None
        if loop is not None:
            found = self._circuit_of(loop)
        elif fixes and self._timer is None and (seen := self._recogniser.step(fixes[-1])):
            found = seen[0], with_start_line(seen[1], self._start.info, None)
        if found is not None:
            self._known, self._laps, self._flying = found[0], [], 0
            timer = self._restart(found[1])
            for _, earlier, earlier_fixes in self._history:
                if (lap := timer.step(earlier, earlier_fixes)[1]) is not None:
                    self._keep(lap)
            self._use(timer, self._fitting(timer))
        if self._finder is not None:
            self._history.append(frame)
            while self._history[0][1].time_s < min(finder.since_s, signals.time_s) - _LEAD_IN_S:
                self._history.popleft()
        return found is not None

    def _circuit_of(self, loop: Loop) -> tuple[KnownTrack | None, Track] | None:
        rows = (row for _, row, _ in self._history if loop.start_s <= row.time_s)
        frames = table_of(Signals, rows)
        if self._paddock is None or len(frames) < 0.9 * FRAME_HZ * (loop.end_s - loop.start_s):
            return None
        if self._timer is not None:
            track, strange, self._strange = self._timer.track, self._strange, None
            if drift_from(track, path_of(frames, track.plane).points) is not None:
                return None
            if _has_pit_lane(frames):
                return None
            # One odd loop is a short cut or an off. Two alike are another layout.
            in_doubt = not self._flying and abs(loop.length_m / track.length_m - 1) > _OTHER_LENGTH
            if not (in_doubt or (strange and abs(strange.length_m / loop.length_m - 1) < 0.02)):
                self._strange = loop
                return None
        return choose_track([frames], self._start, self._paddock)

    def _keep(self, lap: Lap) -> bool:
        """True if the circuit is due to be fitted again."""
        laps = [*self._laps, lap]
        best = min(laps, key=lambda other: (other.kind != "flying", other.time_s))
        while len(laps) > 2 and (
            len(laps) > _KEPT_LAPS or sum(len(other.trace) for other in laps) > _MOST_FRAMES
        ):
            laps.pop(1 if laps[0] is best else 0)
        self._laps = laps
        if lap.kind != "flying":
            self._finder = self._finder or LoopFinder()
            return False
        self._flying += 1
        self._finder, self._strange, self._history = None, None, deque(maxlen=LONGEST_TRACE)
        return self._flying in _REFITS_AFTER_LAPS

    def _refit(self, timer: LapTimer) -> None:
        old = timer.track
        flying = sorted((lap for lap in self._laps if lap.kind == "flying"), key=lambda x: x.time_s)
        traces = [lap.trace for lap in flying]
        if self._known and self._flying == 1:
            # One lap that strays is not yet another layout.
            track = moved_to(fitted(self._known.track, traces) or old, old.start_finish)
        else:
            line = replace(self._start.info, start_finish=old.start_finish)
            start = replace(self._start, info=line)
            self._known, track = choose_track(traces, start, old.start_finish)
        run_up = timer.run_up
        self._laps = [replaced(lap, old, track) for lap in self._laps]
        timer = self._restart(track)
        timer.run_up = run_up and replaced(run_up, old, track)
        self._use(timer, self._fitting(timer))

    def _restart(self, track: Track, revision: int | None = None) -> LapTimer:
        revision = revision or (self._timer.revision + 1 if self._timer else 1)
        known, self._is_new_lap = self._known, False
        self._offered = tuple(align(lap, track) for lap in known.references) if known else ()
        self._timer = LapTimer(track, revision, self._laps)
        return self._timer

    def _fitting(self, timer: LapTimer) -> tuple[Lap, ...]:
        """Without names, a stored lap counts only once the car has driven like it."""
        if self._start.info.is_named or not self._offered:
            return self._offered
        if flying := [lap for lap in self._laps if lap.kind == "flying"]:
            driven = min(flying, key=lambda lap: lap.time_s).trace
        else:
            last = self._laps[-1] if self._laps else timer.run_up
            driven = np.concatenate([last.trace, timer.current]) if last else timer.current
        return tuple(lap for lap in self._offered if drives_like(driven, lap, timer.track.length_m))

    def _review(self, timer: LapTimer) -> bool:
        """True if the references changed. From the first flying lap on, each refit reviews them."""
        if self._flying or (fitting := self._fitting(timer)) == self._references:
            return False
        timer.revision += 1
        timer.yardstick = Yardstick(timer.track)
        self._use(timer, fitting)
        return True

    def _use(self, timer: LapTimer, references: tuple[Lap, ...]) -> None:
        known, self._references = self._known, references
        if known and known.rival:
            timer.yardstick.compare_with(align(known.rival, timer.track), chosen=True)
        elif known and references and (known.locked or not self._flying):
            timer.yardstick.compare_with(references[0], chosen=known.locked)

    def _resume(self, change: TrackChange) -> None:
        known = (each for each in self._start.known if same_layout(each.track, change.track))
        self._known = next(known, None)
        self._laps = [lap for lap in change.laps if lap.number]
        self._flying = sum(lap.kind == "flying" for lap in self._laps)
        self._next_sequence = change.sequence
        timer = self._restart(change.track, change.revision)
        used = {(lap.session, lap.number) for lap in change.references}
        self._use(timer, tuple(lap for lap in self._offered if (lap.session, lap.number) in used))
        run_up = [] if self._laps else [lap.trace for lap in change.laps]
        for _, signals, fixes in frames_of_trace(np.concatenate([*run_up, change.current])):
            self._lap = timer.step(signals, fixes)[0].lap


def _has_pit_lane(frames: Table) -> bool:
    """Six seconds at one low speed: no corner is like that."""
    speeds = np.lib.stride_tricks.sliding_window_view(frames["speed_mps"], 6 * FRAME_HZ)[::5]
    steady = np.ptp(speeds, axis=1) < 1.5
    return bool((steady & (speeds[:, 0] < 0.5 * np.nanmax(frames["speed_mps"]))).any())
