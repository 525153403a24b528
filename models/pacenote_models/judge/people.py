"""People's laps in racing games, as a logger in a real car would have recorded them."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.random import Generator

from pacenote.logs.log import Log
from pacenote.pipeline import survey_log
from pacenote.session import Start
from pacenote.track.plane import Plane
from pacenote_models.judge.examples import Corner, corners_of
from pacenote_models.predictor.corpus import ENTRIES, HELD_OUT, read_entry
from pacenote_models.predictor.drive import Drive, joined
from pacenote_models.predictor.vary import vary

_RECORDINGS = 30
_POOR_RECEIVERS = 0.3
_POOR_WANDER_M, _POOR_WANDER_S = 6.0, 15.0
"""As much as the oldest real receiver that we have."""


def corners_in(folder: Path, on_run: Callable[[float], None]) -> list[Corner]:
    """No real car's log is used, so those stay fit to test on."""
    games = [e for e in ENTRIES if e.files.startswith("sim/") and e.circuit not in HELD_OUT]
    random, corners = np.random.default_rng(0), []
    for entry in games:
        runs = read_entry(folder, entry)
        run = joined(runs) if len(runs) > 1 else runs[0]
        for _ in range(_RECORDINGS):
            drive = vary(run, random)
            log = drive.log if drive.lap_share is None else _on_a_ring(drive, random)
            survey = survey_log(log, Start(log.info))
            if survey.track is not None:
                corners += corners_of(survey.track, survey.laps)
        on_run(1 / len(games))
    return corners


def _on_a_ring(drive: Drive, random: Generator) -> Log:
    """Most games give only the place on the lap. The judge reads no shape, so a circle will do."""
    assert drive.lap_share is not None
    samples = drive.log.samples.copy()
    time_s, angle = samples["time_s"], np.unwrap(2 * np.pi * drive.lap_share)
    radius_m = np.nanmedian(samples["speed_mps"][1:] * np.diff(time_s) / np.diff(angle))
    if random.random() < _POOR_RECEIVERS:
        knots = time_s / _POOR_WANDER_S
        errors_m = random.normal(0, random.uniform(0, _POOR_WANDER_M), int(knots[-1]) + 2)
        angle += np.interp(knots, np.arange(len(errors_m)), errors_m) / radius_m
    angle[np.isnan(samples["speed_mps"])] = np.nan
    samples["latitude_deg"], samples["longitude_deg"] = Plane(45.0, 10.0).to_degrees(
        radius_m * np.sin(angle), radius_m * np.cos(angle)
    )
    samples["heading_deg"] = (np.degrees(angle) + 90) % 360
    return replace(drive.log, samples=samples)
