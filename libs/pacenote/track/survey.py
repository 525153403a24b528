"""The circuit and the laps of a whole session, with hindsight."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from pacenote.blocks import Block
from pacenote.laps import Lap
from pacenote.rows import Place, Running, Signals, Table, rows_of, table_of
from pacenote.session import Point, Start
from pacenote.track.align import drift_from
from pacenote.track.build import MOST_LAPS, build_track
from pacenote.track.choose import choose_track, paddock_after
from pacenote.track.frames import frames_of
from pacenote.track.loops import LONGEST_M, SHORTEST_M, Loop, LoopFinder
from pacenote.track.model import Track
from pacenote.track.path import path_of
from pacenote.track.plane import Plane
from pacenote.track.running import SLOW_LAP, judged, misses_the_line
from pacenote.track.start_line import moved_to, with_line_at
from pacenote.track.timer import LapTimer

_PATIENT_BREAK_S = 60.0
_ENDS_MEET_M = 60.0


@dataclass(frozen=True, eq=False)
class Survey:
    track: Track | None
    """None where the car never completed a lap."""
    laps: tuple[Lap, ...]
    signals: Table
    place: Table

    @property
    def best(self) -> Lap | None:
        flying = (lap for lap in self.laps if lap.kind == "flying")
        return min(flying, key=lambda lap: lap.time_s, default=None)


def survey(block: Block, start: Start) -> Survey:
    """`block` is a whole session, from ingest."""
    nowhere = Survey(
        None, (), block.signals, np.tile(table_of(Place, [Place()]), len(block.signals))
    )
    loops, paddock = _loops(block, LoopFinder())
    if not loops:
        loops, paddock = _loops(block, LoopFinder(_PATIENT_BREAK_S))
    loops = loops or _whole_log(block.signals)
    if not loops or paddock is None:
        return nowhere
    laps = _typical(loops, block.signals)
    _, track = choose_track(laps, start, paddock)
    if start.info.start_finish is not None:
        track = moved_to(track, start.info.start_finish)
    found = _timed(block, track)
    if not found.laps and start.info.start_finish is None:
        # With barely more than one lap, only a line near the first loop's start is crossed twice.
        first = block.signals[block.signals["time_s"].searchsorted(loops[0].start_s)]
        found = _timed(block, with_line_at(track, (first["latitude_deg"], first["longitude_deg"])))
    return found if found.laps else nowhere


def _loops(block: Block, finder: LoopFinder) -> tuple[list[Loop], Point | None]:
    loops: list[Loop] = []
    paddock = None
    for frame in rows_of(Signals, block.signals):
        if not loops:
            paddock = paddock_after(frame, paddock)
        if (loop := finder.step(frame)) is not None:
            loops.append(loop)
    return loops, paddock


def _whole_log(signals: Table) -> list[Loop]:
    """A log cut to one lap ends where it began, with no overlap to find."""
    placed = signals[np.isfinite(signals["latitude_deg"])]
    if len(placed) < 100 or np.ptp(placed["time_s"] - placed["fix_age_s"]) < 10:
        return []
    first = Signals(*placed[0].tolist())
    path = path_of(placed, Plane(first.latitude_deg, first.longitude_deg))
    points = path.points
    same_way = ((points[5] - points[0]) * np.conj(points[-1] - points[-6])).real > 0
    moving = path.speed_mps[[0, -1]].min() > 5
    if (
        same_way
        and moving
        and abs(points[-1]) < _ENDS_MEET_M
        and SHORTEST_M < path.length_m < LONGEST_M
    ):
        return [Loop(first.time_s, float(placed["time_s"][-1]), path.length_m)]
    return []


def _typical(loops: list[Loop], signals: Table) -> list[Table]:
    """The quickest loops of the layout that was driven most."""

    def frames(loop: Loop) -> Table:
        low, high = np.searchsorted(signals["time_s"], (loop.start_s, loop.end_s + 0.05))
        return signals[low:high]

    left = sorted(loops, key=lambda loop: (loop.end_s - loop.start_s) / loop.length_m)
    most: list[Loop] = []
    while len(left) > len(most):
        draft = build_track([frames(left[0])])
        alike = {left[0]} | {
            loop
            for loop in left[1:]
            if drift_from(draft, path_of(frames(loop), draft.plane).points) is not None
        }
        if len(alike) > len(most):
            most = [loop for loop in left if loop in alike]
        left = [loop for loop in left if loop not in alike]
    quickest_s = most[0].end_s - most[0].start_s
    quick = [loop for loop in most if loop.end_s - loop.start_s < SLOW_LAP * quickest_s]
    return [frames(loop) for loop in quick[:MOST_LAPS]]


def _timed(block: Block, track: Track) -> Survey:
    timer = LapTimer(track)
    laps: list[Lap] = []

    def places() -> Iterator[Place]:
        for _, frame, fixes in frames_of(block):
            here, closed = timer.step(frame, fixes)
            if closed is not None:
                laps.append(closed)
            yield here

    place = table_of(Place, places())
    if (lap := timer.finish()) is not None:
        laps.append(lap)
    # Early laps are judged again, against the later ones.
    flying = sorted((lap for lap in laps if lap.kind == "flying"), key=lambda lap: -lap.time_s)
    bests = list({lap.stint: lap for lap in flying}.values())
    laps = [judged(lap, bests) for lap in laps]
    if laps and laps[-1].kind == "pit":
        after = place["running"][place["lap"] > laps[-1].number]
        if not (after > Running.PIT).any():
            last = replace(laps.pop(), kind="in")
            laps += [] if misses_the_line(track, last.trace["offset_m"][-1]) else [last]
    return Survey(track, tuple(laps), block.signals, place)
