"""Trains the judge on corners, and writes it as ONNX."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pacenote.coach.judge import COSTLY
from pacenote.rows import Ints
from pacenote_models.judge.deck import MOST_OTHERS, Deck
from pacenote_models.judge.examples import UNKNOWN
from pacenote_models.judge.network import JudgeNetwork
from pacenote_models.training.export import export_onnx
from pacenote_models.training.loop import History, fit, seed_everything
from pacenote_models.training.settings import TrainingSettings

_OTHERS = (1, 2, 2, 3, 3, 4, 4, 5, 6, 8, MOST_OTHERS)
"""The first laps are the hardest to judge, so they get most of the practice."""
_FREE_AXES = {
    "passes": {1: "stations"},
    "others": {1: "others", 2: "stations"},
    "times_s": {1: "others"},
    "outline": {1: "stations"},
    "logits": {1: "stations"},
}


def train(
    training: Deck, validation: Deck, epochs: int, path: Path, on_step: Callable[[float], None]
) -> History:
    settings = TrainingSettings(
        epochs=epochs, batch_size=128, learning_rate=8e-3, weight_decay=0.02
    )
    random = seed_everything(settings.seed)
    example = training.deal(np.arange(2), 3, random, vary=False)
    network = JudgeNetwork(example["outline"].shape[-1], example["driver"].shape[-1])

    def loss(network: JudgeNetwork, indices: Tensor) -> Tensor:
        rows = indices.numpy()
        inputs = training.deal(rows, int(random.choice(_OTHERS)), random, vary=True)
        return _loss(network(**inputs), training, rows)

    def validate(network: JudgeNetwork) -> dict[str, float]:
        same = np.random.default_rng(0)
        parts = np.array_split(same.permutation(len(validation)), len(_OTHERS))
        losses = [
            _loss(network(**validation.deal(rows, others, same, vary=False)), validation, rows)
            for rows, others in zip(parts, _OTHERS, strict=True)
        ]
        return {"score": float(np.mean(losses))}

    history = fit(
        network,
        settings,
        examples=len(training),
        loss=loss,
        validate=validate,
        on_step=on_step,
        muon=True,
    )
    export_onnx(network, example, ["logits"], path, free_axes=_FREE_AXES)
    return history


def _loss(logits: Tensor, deck: Deck, rows: Ints) -> Tensor:
    verdicts = torch.from_numpy(deck.verdicts[rows]).flatten()
    named = functional.cross_entropy(
        logits[..., :COSTLY].flatten(0, 1), verdicts, ignore_index=UNKNOWN
    )
    losses = torch.from_numpy(np.stack([deck.costly[rows], deck.beaten[rows]], -1)).float()
    known = losses.isfinite()
    timed = functional.binary_cross_entropy_with_logits(logits[..., COSTLY:][known], losses[known])
    return named + timed
