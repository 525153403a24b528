"""Trains the reviewer on simulated sections, and writes it as ONNX."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from pacenote.debrief.reviewer import HELD_UP, PEDALS, VERDICTS, inputs_of
from pacenote_models.reviewer.examples import Example
from pacenote_models.reviewer.network import ReviewerNetwork
from pacenote_models.training.export import export_onnx
from pacenote_models.training.loop import History, fit, has_fast_bfloat16, seed_everything
from pacenote_models.training.sessions import LAPS
from pacenote_models.training.settings import TrainingSettings

_PASSES = (4, 6, 8, 10, 11, LAPS, LAPS)
_WITHOUT_PEDALS, _WITHOUT_ONE_PEDAL = 0.2, 0.04
_PLAIN_IN_A_BATCH = 6
"""Beside `_BATCH` sections with a habit, which teach more."""
_SMALL_COST_S = 0.15
"""Errors are shares of the true cost plus this."""
_HABIT_WEIGHT = 8.0
_BATCH = 16
_FREE_AXES = {name: {1: "passes"} for name in ("readings", "chances", "cost_s")}


def train(
    training: Sequence[Example],
    validation: Sequence[Example],
    epochs: int,
    path: Path,
    on_step: Callable[[float], None],
) -> History:
    settings = TrainingSettings(
        epochs=epochs, batch_size=_BATCH, learning_rate=8e-3, weight_decay=0.04, average_epochs=1
    )
    random, half = seed_everything(settings.seed), has_fast_bfloat16()
    habitual = [each for each in training if each.is_habit.any()]
    plain = [each for each in training if not each.is_habit.any()]
    network = ReviewerNetwork(training[0].outline.shape[-1])

    def loss(network: ReviewerNetwork, indices: Tensor) -> Tensor:
        chosen = [habitual[index] for index in indices.tolist()]
        chosen += [plain[index] for index in random.integers(len(plain), size=_PLAIN_IN_A_BATCH)]
        return _loss(network, _varied(chosen, random), half)

    def validate(network: ReviewerNetwork) -> dict[str, float]:
        parts = [validation[at : at + _BATCH] for at in range(0, len(validation), _BATCH)]
        return {"score": float(np.mean([_loss(network, _stacked(part), half) for part in parts]))}

    history = fit(
        network,
        settings,
        examples=len(habitual),
        loss=loss,
        validate=validate,
        on_step=on_step,
        muon=True,
    )
    example = _inputs(_stacked(training[:2]))
    export_onnx(network, example, ["chances", "cost_s"], path, free_axes=_FREE_AXES)
    return history


def _stacked(examples: Sequence[Example]) -> Example:
    return Example(*map(np.array, zip(*examples, strict=True)))


def _varied(examples: Sequence[Example], random: Generator) -> Example:
    """With some of the passes, and some of the pedals."""
    readings, outline, *labels = _stacked(examples)
    count = len(examples)
    kept = random.random((count, LAPS)).argsort(1)[:, : random.choice(_PASSES)]
    readings, *labels = (each[np.arange(count)[:, None], kept] for each in (readings, *labels))
    gps_only = random.random(count) < _WITHOUT_PEDALS
    for pedal in PEDALS:
        lacking = np.flatnonzero(gps_only | (random.random(count) < _WITHOUT_ONE_PEDAL))
        readings[lacking[:, None], :, :, pedal] = np.nan
    return Example(readings, outline, *labels)


def _inputs(batch: Example) -> dict[str, Tensor]:
    inputs = inputs_of(batch.readings, batch.outline)
    return {name: torch.from_numpy(values) for name, values in inputs.items()}


def _loss(network: ReviewerNetwork, batch: Example, half: bool) -> Tensor:
    """Of the verdicts, of each mistake's cost, and of each kind's cost over all the passes."""
    first, logits, cost_s = network.study(**_inputs(batch), half=half)
    verdicts, true_s = torch.from_numpy(batch.verdicts), torch.from_numpy(batch.cost_s).float()
    named = functional.cross_entropy(logits.transpose(1, 2), verdicts)
    named += functional.cross_entropy(first.transpose(1, 2), verdicts) / 2
    errors_s, scales_s = cost_s - true_s, true_s.clamp(min=0) + _SMALL_COST_S
    is_mistake = verdicts > HELD_UP
    each = (_smooth(errors_s / scales_s) * is_mistake).sum() / is_mistake.sum().clamp(min=1)
    found_s = logits.softmax(-1) * cost_s[..., None]
    made_s = functional.one_hot(verdicts, VERDICTS) * true_s[..., None]
    totals = (found_s - made_s)[..., HELD_UP + 1 :].sum(1) / scales_s.sum(1, True)
    return named + each + _HABIT_WEIGHT * _smooth(totals).sum(1).mean()


def _smooth(errors: Tensor) -> Tensor:
    return functional.smooth_l1_loss(errors, torch.zeros_like(errors), beta=0.03, reduction="none")
