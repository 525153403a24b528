"""The features stage: signals and places in, the tensors of `layout` out."""

from itertools import pairwise

import numpy as np

from pacenote.blocks import Block, TrackChange
from pacenote.features.circuit import CircuitTables
from pacenote.features.fit import SessionFit
from pacenote.features.layout import RECENT_FRAMES, SHAPES, Car, Channel, Context, Features
from pacenote.features.memory import LapMemory
from pacenote.features.motion import Frames, Motion, Recent
from pacenote.rows import FRAME_HZ, Floats, Ints, Running, Table
from pacenote.session import Start

_PIT, _HAS_SPEED = Running.PIT.value, Car.HAS_SPEED.value
_CHUNK_FRAMES = 512
"""Working arrays of this many frames stay in the processor's cache."""


class FeatureStage:
    def __init__(self, start: Start | None = None) -> None:
        self._motion = Motion()
        self._recent = Recent()
        self._fit = SessionFit()
        self._circuit: tuple[CircuitTables, LapMemory] | None = None

    def process(self, block: Block) -> Block:
        sequence, signals, place = block.sequence, block.signals, block.place
        changes = [event for event in block.events if isinstance(event, TrackChange)]
        if not changes and len(sequence) <= _CHUNK_FRAMES:
            block.features = self._features(sequence, signals, place)
            return block

        rows = np.searchsorted(sequence, [change.sequence for change in changes]).tolist()
        change_at = dict(zip(rows, changes, strict=True))
        count = len(sequence)
        features = {name: np.empty((count, *shape), np.float32) for name, shape in SHAPES.items()}
        for first, last in pairwise(sorted({*range(0, count, _CHUNK_FRAMES), *rows, count})):
            if first in change_at:
                self._start_again(change_at[first])
            cut = slice(first, last)
            part = self._features(
                sequence[cut], signals[cut], None if place is None else place[cut]
            )
            for name, tensor in part.items():
                features[name][cut] = tensor
        if count in change_at:
            self._start_again(change_at[count])
        block.features = features
        return block

    def _features(self, sequence: Ints, signals: Table, place: Table | None) -> Features:
        frames = self._motion.add(signals)
        features = {"recent": self._recent.add(sequence, frames), "car": frames.car}
        if self._circuit is None or place is None:
            for name in ("memory", "passes", "fit", "ahead", "context"):
                features[name] = np.zeros((len(sequence), *SHAPES[name]), np.float32)
            features["context"][:, Context.DISTANCE_IN_CORNER] = -1
            return features
        tables, memory = self._circuit
        usable = np.logical_and(place["running"] > _PIT, frames.car[:, _HAS_SPEED])
        distance_m = np.where(usable, place["lap_distance_m"], np.nan)
        spots = memory.add(signals["time_s"], distance_m, place["offset_m"], frames)
        features["memory"], features["passes"] = memory.passes(spots, frames.car)
        features["fit"] = self._fit.add(sequence, features)
        speed_mps = frames.rows[:, Channel.SPEED_MPS]
        features["ahead"], features["context"] = tables.at(distance_m, speed_mps)
        return features

    def _start_again(self, change: TrackChange) -> None:
        """Drives through the change's laps, the best of the earlier days' last among those."""
        earlier = [lap.trace for lap in reversed(change.references)]
        today = [*(lap.trace for lap in change.laps), change.current]
        trace = np.concatenate(earlier + today)
        self._motion = Motion()
        frames = self._motion.add(trace)
        memory = LapMemory(change.track.length_m)
        distance_m = np.where(frames.car[:, _HAS_SPEED], trace["lap_distance_m"], np.nan)
        memory.add(_joined_time_s(earlier, today), distance_m, trace["offset_m"], frames)
        self._circuit = CircuitTables(change.track), memory
        if count := min(sum(map(len, today)), RECENT_FRAMES):
            self._recent = Recent()
            sequence = np.rint(trace["time_s"][-count:] * FRAME_HZ).astype(np.int64)
            self._recent.add(sequence, Frames(frames.rows[-count:], frames.car[-count:]))


def _joined_time_s(earlier: list[Table], today: list[Table]) -> Floats:
    """Earlier days' laps run into one another, so that they also serve across the line."""
    before = np.arange(-sum(map(len, earlier)), 0) / FRAME_HZ - 1
    return np.concatenate([before, *(trace["time_s"] for trace in today)])
