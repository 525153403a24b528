"""Scores predictors through the causal stages, against the logger's own samples."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from pacenote.errors import PacenoteError
from pacenote.features import Features
from pacenote.features.blend import acceleration_mps2
from pacenote.features.layout import Channel
from pacenote.predictor import Predictor, load_predictor
from pacenote.predictor.interface import forecast_table
from pacenote.predictor.recall import AHEAD_S
from pacenote.rows import FORECAST, FRAME_S, Floats, Ints, Table
from pacenote.units import KMH_PER_MPS
from pacenote_models.predictor.session import Mask, Session

HORIZONS_S = (0.5, 1.0, 2.0)
FIRST_LAP = 3
SPEED_MEASURES = ("speed_kmh", "bias_kmh", "in_band")
PEDALS = ("brake", "throttle_pct")

Errors = dict[str, list[Floats]]
"""By measure, then by horizon: a value for each frame, NaN where no sample falls there."""


class Extrapolation:
    """Holds the pedals, and either the speed or its slope over the last 0.4 s."""

    def __init__(self, accelerating: bool) -> None:
        self._accelerating = accelerating

    def predict(self, features: Features) -> Table:
        recent = features["recent"]
        fields = [Channel.SPEED_MPS] * 3 + [Channel.BRAKE, Channel.THROTTLE_PCT]
        values = recent[:, -1, fields, None].repeat(len(AHEAD_S), axis=2)
        values[:, :3] += self._accelerating * acceleration_mps2(recent)[:, None, None] * AHEAD_S
        values[:, 1:3] = np.nan
        return forecast_table(np.ascontiguousarray(values.clip(min=0)), features["car"])

    def info(self) -> dict[str, Any]:
        return {"name": "extrapolation", "family": "extrapolation", "parameters": 0}


def baselines() -> dict[str, Predictor]:
    return {
        "persistence": Extrapolation(False),
        "constant acceleration": Extrapolation(True),
        "recall": load_predictor("recall"),
    }


def frame_errors(
    session: Session, predictors: Mapping[str, Predictor], chosen: Mask, memory: bool = True
) -> dict[str, Errors]:
    forecasts = {name: np.empty(len(chosen), FORECAST) for name in predictors}
    for rows, features in session.features(chosen, memory):
        for name, predictor in predictors.items():
            forecasts[name][rows] = predictor.predict(features)
    rows = np.flatnonzero(chosen)
    return {name: _errors(session, rows, forecast[rows]) for name, forecast in forecasts.items()}


def _errors(session: Session, rows: Ints, forecast: Table) -> Errors:
    errors: Errors = defaultdict(list)
    for horizon_s in HORIZONS_S:
        step, truth = _sample_at(session, "speed_mps", rows, horizon_s)
        low, middle, high = (
            _at(forecast[name], step) for name in ("speed_low_mps", "speed_mps", "speed_high_mps")
        )
        errors["speed_kmh"].append(np.abs(middle - truth) * KMH_PER_MPS)
        errors["bias_kmh"].append((middle - truth) * KMH_PER_MPS)
        errors["in_band"].append(
            np.where(np.isnan(low + truth), np.nan, (low <= truth) & (truth <= high))
        )
        for pedal in PEDALS:
            step, truth = _sample_at(session, pedal, rows, horizon_s)
            errors[pedal].append(np.abs(_at(forecast[pedal], step) - truth))
    return errors


def _sample_at(
    session: Session, target: str, rows: Ints, horizon_s: float
) -> tuple[Floats, Floats]:
    """The sample within half a frame of the horizon: its fractional step, and its value."""
    time_s, values = session.samples(target)
    if len(time_s) < 2:
        return np.zeros(len(rows)), np.full(len(rows), np.nan)
    wanted_s = rows * FRAME_S + horizon_s
    nearest = np.searchsorted((time_s[1:] + time_s[:-1]) / 2, wanted_s)
    late_s = time_s[nearest] - wanted_s
    near = np.abs(late_s) <= FRAME_S / 2
    return (horizon_s + late_s * near) / FRAME_S - 1, np.where(near, values[nearest], np.nan)


def _at(steps: Floats, step: Floats) -> Floats:
    before = np.minimum(step.astype(np.intp), steps.shape[1] - 2)
    first, second = np.take_along_axis(steps, before[:, None] + np.arange(2), axis=1).T
    return np.asarray(first + (second - first) * (step - before))


def _known_mean(values: Floats) -> float:
    return float(values[np.isfinite(values)].mean()) if np.isfinite(values).any() else np.nan


def evaluate(
    sessions: Iterable[Session],
    predictors: Mapping[str, Predictor],
    memory: bool = True,
    advance: Callable[[float], None] = lambda _: None,
) -> dict[str, Any]:
    """Figures by frames ("all" or "corners"), by predictor and by measure, for each horizon.

    Frames are those of flying laps from the third on. Speed figures are the mean over circuits of
    each circuit's mean. Pedals stay apart by file, since each has its own unit.
    """
    files: dict[str, Any] = {}
    for session in sessions:
        chosen = session.on_laps(session.flying_laps(FIRST_LAP))
        advance(1)
        if not chosen.any():
            continue
        errors = frame_errors(session, predictors, chosen, memory)
        subsets = {"all": chosen[chosen], "corners": session.pass_quality()[chosen] > 0}
        files[session.drive.name] = {
            "circuit": session.drive.circuit,
            "brake_unit": session.drive.log.info.brake_unit,
            "frames": int(chosen.sum()),
        } | {
            subset: {
                name: {
                    measure: [_known_mean(each[rows]) for each in values]
                    for measure, values in of.items()
                }
                for name, of in errors.items()
            }
            for subset, rows in subsets.items()
        }
    if not files:
        raise PacenoteError(f"nothing to score: no log has a flying lap after lap {FIRST_LAP - 1}")
    circuits = defaultdict(list)
    for figures in files.values():
        circuits[figures["circuit"]].append(figures)

    def overall(subset: str, name: str, measure: str) -> list[float]:
        means = [
            np.average(
                [each[subset][name][measure] for each in group],
                0,
                [each["frames"] for each in group],
            )
            for group in circuits.values()
        ]
        return [_known_mean(at_horizon) for at_horizon in np.transpose(means)]

    return {"horizons_s": HORIZONS_S, "files": files} | {
        subset: {
            name: {measure: overall(subset, name, measure) for measure in SPEED_MEASURES}
            for name in predictors
        }
        for subset in ("all", "corners")
    }
