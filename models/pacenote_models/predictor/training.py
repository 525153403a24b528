"""Sessions in, a trained model file out."""

import json
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from pacenote.errors import PacenoteError
from pacenote.features import layout, published
from pacenote.features.layout import Car, Channel
from pacenote.predictor.network import METADATA_KEY
from pacenote.rows import Floats
from pacenote.units import KMH_PER_MPS
from pacenote_models.predictor.forecaster import Family, Forecaster, Settings
from pacenote_models.predictor.network import LapAttention
from pacenote_models.predictor.published import V1, V2, V3
from pacenote_models.predictor.session import Mask, Session
from pacenote_models.training.checkpoint import load_checkpoint, save_checkpoint
from pacenote_models.training.export import export_onnx
from pacenote_models.training.loop import History, fit

Examples = dict[str, Tensor]
REPORTED_STEPS = {"0.5 s": 4, "1 s": 9, "2 s": 19}
_PUBLISHED: dict[Family, Callable[[], Forecaster]] = {"v1": V1, "v2": V2, "v3": V3}
_KIND = "predictor"
_BEST_PASSES = 0.2
"""The share of corner passes that v1 and v2 learn from."""
_VALIDATION_BATCH = 2048


def settings_for(family: Family, **changes: Any) -> Settings:
    """The published family keeps its published recipe. A change of None is no change."""
    recipe: dict[str, Any] = {
        "batch_size": 128,
        "learning_rate": 8e-4,
        "epochs": 100,
        "patience": 20,
    }
    if family == "pacenote":
        recipe = {
            "batch_size": 512,
            "learning_rate": 3e-3,
            "weight_decay": 0.3,
            "epochs": 10,
            "average_epochs": 0.3,
        }
    recipe |= {name: value for name, value in changes.items() if value is not None}
    return Settings(family=family, **recipe)


def build(settings: Settings) -> Forecaster:
    if settings.family == "pacenote":
        return LapAttention(settings)
    return _PUBLISHED[settings.family]()


def frame_weights(session: Session, family: Family) -> Floats:
    """How much each frame teaches this family."""
    weights = session.learnable().astype(np.float32)
    if family == "pacenote":
        return weights
    quality = session.pass_quality()
    if family == "v3" or not quality.any():
        return weights * quality
    return weights * (quality >= np.quantile(quality[quality > 0], 1 - _BEST_PASSES))


def examples_of(network: Forecaster, session: Session, weights: Floats) -> list[Examples]:
    parts = []
    for rows, features in session.features(weights > 0):
        target = session.outcome[rows].copy()
        target[:, 0] -= features["recent"][:, -1, Channel.SPEED_MPS, None]
        target[:, 1] /= features["car"][:, Car.BRAKE_SCALE, None]
        target[:, 2] /= 100
        # Before the first firm press the scale means nothing.
        target[:, 1] = target[:, 1].clip(max=4)
        target[features["car"][:, Car.HAS_BRAKE] == 0, 1] = np.nan
        target[features["car"][:, Car.HAS_THROTTLE] == 0, 2] = np.nan
        labels = {
            "target": torch.from_numpy(target).half(),
            "weight": torch.from_numpy(weights[rows]),
        }
        parts.append(network.examples(features) | labels)
    return parts


def gather(
    network: Forecaster,
    family: Family,
    sessions: Iterable[tuple[Session, Mask | None]],
    share: float,
    random: Generator,
) -> Examples:
    """Draws a share of the frames, within each session's mask: neighbours teach much the same."""
    parts = []
    for session, mask in sessions:
        weights = frame_weights(session, family) * (random.random(len(session.outcome)) < share)
        parts += examples_of(network, session, weights if mask is None else weights * mask)
    if not parts:
        needs = "a moving car" if family == "pacenote" else "laps with corners"
        raise PacenoteError(f"these logs have nothing to learn from: {family} needs {needs}")
    count = sum(len(part["weight"]) for part in parts)
    examples = {name: each.new_empty((count, *each.shape[1:])) for name, each in parts[0].items()}
    while parts:  # Letting go of each part halves the peak of memory.
        part = parts.pop()
        count -= len(part["weight"])
        for name, each in part.items():
            examples[name][count : count + len(each)] = each
    return examples


def train(
    network: Forecaster,
    settings: Settings,
    training: Examples,
    validation: Examples,
    on_step: Callable[[float], None] | None = None,
) -> History:
    history = fit(
        network,
        settings,
        examples=len(training["weight"]),
        loss=lambda net, rows: net.loss(
            {name: each.index_select(0, rows) for name, each in training.items()}
        ),
        validate=lambda net: validation_figures(net, validation),
        on_step=on_step,
    )
    stride = 1 + len(validation["weight"]) // (2 * _VALIDATION_BATCH)
    with torch.no_grad():
        network.calibrate({name: each[::stride] for name, each in validation.items()})
    return history


@torch.no_grad()
def validation_figures(network: Forecaster, examples: Examples) -> dict[str, float]:
    batches = zip(
        *(torch.split(each, _VALIDATION_BATCH) for each in examples.values()), strict=True
    )
    estimate = torch.cat(
        [network.estimate(dict(zip(examples, each, strict=True))) for each in batches]
    )
    speed, brake, throttle = examples["target"].float().unbind(1)
    error_kmh = (estimate[:, 0] - speed).abs().mean(0) * KMH_PER_MPS
    second = REPORTED_STEPS["1 s"]
    pedals = {
        "brake at 1 s, firm presses": (estimate[:, 3].relu() - brake)[:, second].abs().nanmean(),
        "throttle at 1 s, share": (estimate[:, 4].clamp(0, 1) - throttle)[:, second]
        .abs()
        .nanmean(),
    }
    figures = {
        "score": error_kmh.mean() + torch.stack([*pedals.values()]).nansum(),
        **{f"speed at {name}, km/h": error_kmh[step] for name, step in REPORTED_STEPS.items()},
        **pedals,
        "share in the band": ((estimate[:, 1] <= speed) & (speed <= estimate[:, 2])).float().mean(),
    }
    return {name: float(figure) for name, figure in figures.items()}


def save(network: Forecaster, settings: Settings, path: Path, notes: Mapping[str, Any]) -> None:
    """Writes `path` to serve, and beside it the weights that training can go on from.

    A running service never sees half a file.
    """
    description = {
        "family": settings.family,
        "features": layout.VERSION,
        "parameters": sum(each.numel() for each in network.parameters()),
        "seed": settings.seed,
        **notes,
    }
    shapes = layout.SHAPES | published.SHAPES
    inputs = {name: torch.ones(2, *shapes[name]) for name in network.INPUTS}
    save_checkpoint(path.with_suffix(".safetensors"), _KIND, network, settings, description)
    export_onnx(network, inputs, ["forecast"], path, {METADATA_KEY: json.dumps(description)})


def restore(path: Path) -> tuple[Forecaster, Settings]:
    checkpoint = load_checkpoint(path.with_suffix(".safetensors"), _KIND, Settings)
    network = build(checkpoint.settings)
    checkpoint.restore(network)
    return network, checkpoint.settings
