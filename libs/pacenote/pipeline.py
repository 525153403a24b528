"""The five stages chained in one process: how a file is coached, and how the car coaches itself."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from pacenote.blocks import Block, RawBlock, Stage, TrackChange
from pacenote.coach import coach_names, make_coach
from pacenote.features import FeatureStage
from pacenote.ingest import IngestStage
from pacenote.laps import Lap
from pacenote.logs.log import Log, LogError
from pacenote.predictor import PredictorStage, model_names
from pacenote.session import Settings, Start
from pacenote.track.stage import TrackStage
from pacenote.track.survey import Survey, survey

Progress = Callable[[float], None]

BLOCK_FRAMES = 1024
"""Features take 6 kB a frame, so this keeps a block in the processor's cache."""


class Pipeline:
    def __init__(
        self, start: Start, coach: str | Path | None = None, resume: TrackChange | None = None
    ) -> None:
        """`coach` overrides the session's setting, and is the only way to load one from a file."""
        self._ingest = IngestStage(start.info)
        self._track = TrackStage(start, resume)
        self._stages: tuple[Stage, ...] = (
            self._track,
            FeatureStage(start),
            PredictorStage(start),
            make_coach(coach or start.info.settings.coach, start),
        )

    def process(self, raw: RawBlock) -> Block:
        block = self._ingest.process(raw)
        for stage in self._stages:
            block = stage.process(block)
        block.features = None
        return block

    def snapshot(self) -> TrackChange | None:
        """What another pipeline can `resume` from. Later frames do not change it."""
        return self._track.snapshot()


@dataclass(frozen=True, eq=False)
class Run:
    log: Log
    start: Start
    block: Block
    """What the stages gave live, for the whole session."""
    survey: Survey
    """The circuit and the laps with hindsight."""

    @property
    def references(self) -> tuple[Lap, ...]:
        """The laps of earlier days that were targets by the end, fastest first."""
        changes = [event for event in self.block.events if isinstance(event, TrackChange)]
        return changes[-1].references if changes else ()


def run(
    log: Log,
    start: Start,
    on_progress: Progress | None = None,
    *,
    coach: str | Path | None = None,
    circuits: Start | None = None,
    block_frames: int = BLOCK_FRAMES,
) -> Run:
    """`on_progress` is given the number of frames in each finished block.

    `circuits` gives the survey other stored circuits than the live stages started from.
    """
    block = _through(Pipeline(start, coach).process, log, block_frames, on_progress)
    return Run(log, start, block, survey(block, circuits or start))


def survey_log(log: Log, start: Start, on_progress: Progress | None = None) -> Survey:
    """The circuit and the laps alone, without forecasting or coaching."""
    return survey(_through(IngestStage(start.info).process, log, BLOCK_FRAMES, on_progress), start)


def runnable(start: Start) -> Start:
    """With the defaults in place of a model or a coach that this machine does not have."""
    settings, usual = start.info.settings, Settings()
    settings = replace(
        settings,
        model=settings.model if settings.model in model_names() else usual.model,
        coach=settings.coach if settings.coach in coach_names() else usual.coach,
    )
    return replace(start, info=replace(start.info, settings=settings))


def _through(
    process: Callable[[RawBlock], Block], log: Log, block_frames: int, on_progress: Progress | None
) -> Block:
    blocks = []
    for raw in log.blocks(block_frames):
        blocks.append(process(raw))
        if on_progress is not None:
            on_progress(len(raw.sequence))
    if not blocks:
        raise LogError("the session has no samples")
    return joined(blocks)


def joined(blocks: Sequence[Block]) -> Block:
    """Consecutive blocks as one, without their features."""
    tables: dict[str, Any] = {
        name: np.concatenate([getattr(block, name) for block in blocks])
        for name in ("sequence", "signals", "fixes", "place", "forecast", "tones")
        if getattr(blocks[0], name) is not None
    }
    return Block(
        **tables,
        health=next((block.health for block in reversed(blocks) if block.health), None),
        events=tuple(event for block in blocks for event in block.events),
        cues=tuple(cue for block in blocks for cue in block.cues),
    )
