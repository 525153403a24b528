"""The sessions in one debrief, with their laps placed on one circuit."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pacenote.debrief.traces import Trace
from pacenote.driver import classify_phases
from pacenote.errors import PacenoteError
from pacenote.laps import TRACE, Lap
from pacenote.pipeline import Run
from pacenote.rows import Floats, Ints, Table
from pacenote.track.align import align, same_layout
from pacenote.track.model import Track

MOST_SESSIONS = 20


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    laps: Sequence[Lap]
    rival: bool = False
    """What it does better can be an opportunity."""
    run: Run | None = None
    """None for laps from the store, which have only their own frames."""

    @cached_property
    def frames(self) -> Table:
        if self.run:
            return self.run.block.signals
        return np.concatenate([np.empty(0, TRACE), *(lap.trace for lap in self.laps)])

    @cached_property
    def phases(self) -> Ints:
        """A `Phase` for each of `frames`."""
        return classify_phases(self.frames)

    def moments_s(self, trace: Trace, elapsed_s: Floats) -> Floats:
        """The log's times for times into a lap, whose ends were swapped if it had another line."""
        laps = self.run.survey.laps if self.run else self.laps
        began_s = next((lap for lap in laps if lap.number == trace.lap.number), trace.lap).start_s
        shift_s = trace.lap.start_s - began_s
        if abs(shift_s) < 1:
            return np.asarray(trace.lap.start_s + elapsed_s)
        return np.asarray(began_s + (shift_s + elapsed_s) % trace.lap.time_s)


def check_count(sessions: int) -> None:
    if not 1 <= sessions <= MOST_SESSIONS:
        raise PacenoteError(f"a debrief takes 1 to {MOST_SESSIONS} sessions, not {sessions}")


def gather(runs: Sequence[Run], names: Sequence[str]) -> list[Source]:
    """The first run, the others, and then what the store knew of the circuit."""
    check_count(len(runs))
    names = [*names, *(f"Session {number + 1}" for number in range(len(names), len(runs)))]
    if len(set(names)) < len(names):
        names = [f"{name} ({number})" for number, name in enumerate(names, 1)]
    first, track = runs[0], runs[0].survey.track
    sources = [Source(names[0], first.survey.laps, run=first)]
    for name, run in zip(names[1:], runs[1:], strict=False):
        if track is None or run.survey.track is None:
            lapless = names[0] if track is None else name
            raise PacenoteError(f"{lapless} has no complete lap to compare")
        if not same_layout(track, run.survey.track):
            raise PacenoteError(f"{name} is not on the same circuit and layout as {names[0]}")
        same_car = run.log.info.car == first.log.info.car
        sources.append(Source(name, _placed(run.survey.laps, track), same_car, run))
    for known in first.start.known:
        if track is not None and known.rival and same_layout(track, known.track):
            sources.append(Source("the chosen rival", _placed([known.rival], track), True))
    if track is not None and first.references:
        sources.append(Source("the stored best", _placed(first.references[:1], track)))
    return sources


def _placed(laps: Sequence[Lap], track: Track) -> list[Lap]:
    """A lap through the pits or with a gap cannot be placed all the way round."""
    return [align(lap, track) for lap in laps if lap.kind in ("flying", "slow")]
