"""A drive as the live stages see it, beside what really happened next."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pacenote.blocks import Block, TrackChange
from pacenote.errors import PacenoteError
from pacenote.features import Features, FeatureStage
from pacenote.features.motion import MOVING_MPS
from pacenote.ingest import IngestStage
from pacenote.ingest.report import with_true_speed
from pacenote.laps import Lap
from pacenote.rows import FRAME_HZ, FRAME_S, HORIZON, Floats, Ints, Table
from pacenote.session import Start
from pacenote.track.model import Track
from pacenote.track.stage import TrackStage
from pacenote.track.survey import survey
from pacenote_models.predictor.drive import Drive, read_drive
from pacenote_models.predictor.unmapped import place_unmapped

Mask = NDArray[np.bool_]
TARGETS = ("speed_mps", "brake", "throttle_pct")
_BLOCK_FRAMES = 2048
_GAP_S = 1.2
_MAX_ACCELERATION_MPS2 = 60.0
"""Beyond this the game has reset the car, or the receiver has lost its fix."""
_PASS_BEFORE_S, _PASS_AFTER_S = 5, 1


@dataclass(eq=False)
class Session:
    drive: Drive
    block: Block
    """The whole session after the track stage: causal."""

    @cached_property
    def hindsight(self) -> tuple[Track | None, Sequence[Lap], Table]:
        """The circuit, the laps and each frame's place. They only choose frames."""
        if self.drive.lap_share is None:
            found = survey(self.block, Start(self.drive.log.info))
            return found.track, found.laps, found.place
        block, laps = place_unmapped(self.drive, self.block)
        assert isinstance(block.events[0], TrackChange) and block.place is not None
        return block.events[0].track, laps, block.place

    def features(self, chosen: Mask, memory: bool = True) -> Iterator[tuple[Ints, Features]]:
        """The chosen frames' numbers and features, a block at a time."""
        stage, block = FeatureStage(), self.block
        for first in range(0, int(np.flatnonzero(chosen).max(initial=-1)) + 1, _BLOCK_FRAMES):
            cut = slice(first, first + _BLOCK_FRAMES)
            part = frames_of(block, cut)
            part.events = part.events if memory else ()
            features, rows = stage.process(part).features, np.flatnonzero(chosen[cut])
            assert features is not None
            if len(rows):
                yield first + rows, {name: tensor[rows] for name, tensor in features.items()}

    def samples(self, target: str) -> tuple[Floats, Floats]:
        """The logger's own times and values. Pedals are as ingest zeroed them, and speed is raw."""
        logged, signals = self.drive.log.samples, self.block.signals
        time_s = logged["time_s"][np.isfinite(logged[target])]
        values = logged[target][np.isfinite(logged[target])]
        if target == "speed_mps":
            return time_s, values
        latest = np.searchsorted(time_s, signals["time_s"] + 1e-4) - 1
        fresh = (np.diff(latest, prepend=-1) > 0) & np.isfinite(signals[target])
        return time_s[latest[fresh]], signals[target][fresh]

    @cached_property
    def outcome(self) -> Floats:
        """Frames x `TARGETS` x steps: the samples, interpolated to each step. NaN across a gap."""
        grid_s = np.arange(len(self.block.sequence) + HORIZON + 1) * FRAME_S
        grid = np.full((len(grid_s), len(TARGETS)), np.nan, np.float32)
        for column, target in enumerate(TARGETS):
            time_s, values = self.samples(target)
            if len(time_s) > 1:
                after = np.searchsorted(time_s, grid_s).clip(1, len(time_s) - 1)
                known = (time_s[after] - time_s[after - 1] < _GAP_S) & (grid_s <= time_s[-1])
                grid[known, column] = np.interp(grid_s[known], time_s, values)
        jumped = np.abs(np.diff(grid[:, 0], prepend=0)) > _MAX_ACCELERATION_MPS2 * FRAME_S
        grid[jumped] = np.nan
        return np.lib.stride_tricks.sliding_window_view(grid[1:-1], HORIZON, axis=0)

    def learnable(self) -> Mask:
        """Frames whose next two seconds are known: all of a moving car's, few of a parked one's."""
        speed_mps = self.block.signals["speed_mps"]
        wanted = speed_mps >= np.where(self.block.sequence % 5, MOVING_MPS, 0)
        return np.asarray(wanted & np.isfinite(self.outcome[:, 0]).all(axis=1))

    def on_laps(self, laps: Sequence[Lap]) -> Mask:
        time_s = self.block.signals["time_s"]
        chosen = np.zeros(len(time_s), bool)
        for lap in laps:
            chosen |= (time_s >= lap.start_s) & (time_s < lap.start_s + lap.time_s)
        return chosen

    def flying_laps(self, first: int = 1) -> list[Lap]:
        return [lap for lap in self.hindsight[1] if lap.kind == "flying" and lap.number >= first]

    def pass_quality(self) -> Floats:
        """Zero outside corner passes, which run from 5 s before the entry to 1 s after the exit.

        Inside, from 0.1 for the slowest pass of that corner to 1 for the fastest.
        """
        track, laps, place = self.hindsight
        quality = np.zeros(len(place), np.float32)
        timed = self.on_laps([lap for lap in laps if lap.kind != "pit"])
        for corner in track.corners if track else ():
            assert track is not None
            span_m = (corner.exit_m - corner.entry_m) % track.length_m
            inside = timed & ((place["lap_distance_m"] - corner.entry_m) % track.length_m < span_m)
            edges = np.flatnonzero(np.diff(inside, prepend=False, append=False)).reshape(-1, 2)
            covered_m = (
                place["lap_distance_m"][edges[:, 1] - 1] - place["lap_distance_m"][edges[:, 0]]
            ) % track.length_m
            edges = edges[covered_m > 0.8 * span_m - 15]
            frames = edges[:, 1] - edges[:, 0]
            for (entry, exit_), taken in zip(edges, frames, strict=True):
                score = 1 - 0.9 * (taken - frames.min()) / max(np.ptp(frames), 1)
                cut = slice(
                    max(entry - _PASS_BEFORE_S * FRAME_HZ, 0), exit_ + _PASS_AFTER_S * FRAME_HZ
                )
                quality[cut] = np.maximum(quality[cut], score)
        return quality


def frames_of(block: Block, cut: slice) -> Block:
    """Part of a whole session, as the feature stage takes it."""
    assert block.place is not None
    events = tuple(event for event in block.events if cut.start <= event.sequence < cut.stop)
    signals, place = block.signals[cut], block.place[cut]
    return Block(block.sequence[cut], signals, block.fixes, place=place, events=events)


def clean_frames(drive: Drive) -> Block:
    log = drive.log
    return IngestStage(log.info).process(next(log.blocks(log.frame_count)))


def run_stages(drive: Drive) -> Session:
    block = clean_frames(drive)
    if drive.lap_share is None:
        return Session(drive, TrackStage(Start(drive.log.info)).process(block))
    return Session(drive, place_unmapped(drive, block)[0])


def read_session(path: Path) -> Session:
    """The logger's speed is the truth that is learned and scored against, so it must be true."""
    drive = read_drive(path)
    session = run_stages(drive)
    assert session.block.health is not None
    speed = session.block.health["speed"]
    if speed.status == "repaired" and (log := with_true_speed(drive.log)) is not drive.log:
        return run_stages(replace(drive, log=log))
    if speed.status not in ("ok", "repaired"):
        raise PacenoteError(f"{path}: a model needs the logger's own speed ({speed.reason})")
    return session
