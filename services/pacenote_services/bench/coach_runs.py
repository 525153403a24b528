"""Running several coaches over one log."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from pacenote.blocks import Block, Cue
from pacenote.coach import make_coach
from pacenote.logs.log import Log
from pacenote.pipeline import Run, run
from pacenote.session import KnownTrack, Start

Coaches = Mapping[str, str | Path]

NOT_ADVICE = ("ready", "gps_lost", "gps_back", "lap")
WARNINGS = ("hot", "warning", "brake", "brake_earlier")


def start_of(log: Log, model: str, known: tuple[KnownTrack, ...] = ()) -> Start:
    """Named, so that every reference reaches the coach, even a dry one in the rain."""
    settings = replace(log.info.settings, model=model)
    return Start(replace(log.info, driver="bench", car="bench", settings=settings), known)


def run_coaches(log: Log, coaches: Coaches, model: str) -> tuple[Run, dict[str, Block]]:
    """The stages before the coach run once."""
    start = start_of(log, model)
    ran = run(log, start, coach="sonic")
    return ran, {
        name: make_coach(coach, start).process(replace(ran.block, tones=None, cues=()))
        for name, coach in coaches.items()
    }


def is_urging(cue: Cue) -> bool:
    return cue.kind not in (*NOT_ADVICE, *WARNINGS, "praise")


def share(part: float, whole: float) -> float:
    return float(part / whole) if whole else float("nan")
