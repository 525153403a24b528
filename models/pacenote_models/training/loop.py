"""The one training loop: AdamW, a cosine schedule, clipping, validation and the best weights."""

import copy
import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from pacenote.errors import PacenoteError
from pacenote_models.training.settings import TrainingSettings

Network = TypeVar("Network", bound=nn.Module)
_MUON_FROM = 16
"""Rows and columns. A narrower matrix is an input or an output layer."""


@dataclass(frozen=True)
class Epoch:
    number: int
    loss: float
    gradient_norm: float
    """The mean over the epoch's steps, before clipping."""
    peak_gradient_norm: float
    learning_rate: float
    validation: dict[str, float]
    cpu_s: float
    """Since training began."""


@dataclass(frozen=True)
class History:
    epochs: list[Epoch]
    best: Epoch


def seed_everything(seed: int) -> np.random.Generator:
    """Call before building the network, whose first weights come from torch's generator."""
    torch.manual_seed(seed)
    return np.random.default_rng(seed)


def has_fast_bfloat16() -> bool:
    """Whether this CPU multiplies bfloat16 itself. Emulated, it is slower than float32."""
    return bool(torch.cpu._is_avx512_bf16_supported())


def fit(
    network: Network,
    settings: TrainingSettings,
    *,
    examples: int,
    loss: Callable[[Network, Tensor], Tensor],
    validate: Callable[[Network], Mapping[str, float]],
    on_step: Callable[[float], None] | None = None,
    muon: bool = False,
) -> History:
    """Trains `network` and leaves it in evaluation mode, holding its best weights.

    An epoch shuffles `range(examples)` and hands each batch of indices to `loss`. `validate`
    returns named figures, of which the lowest "score" wins. `on_step` is given the fraction of
    the whole run that the step was. With `muon`, that optimiser takes over the larger matrices.
    """
    batches = max(1, examples // settings.batch_size)
    steps = batches * settings.epochs
    parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
    optimizers = _optimizers(parameters, settings, muon)
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda step: _cosine(step, steps, settings.warmup_fraction)
        )
        for optimizer in optimizers
    ]
    judged = copy.deepcopy(network) if settings.average_epochs else network
    order = torch.Generator().manual_seed(settings.seed)
    epochs: list[Epoch] = []
    best, best_weights = None, {}
    started = time.process_time()

    for number in range(1, settings.epochs + 1):
        network.train()
        losses: list[float] = []
        norms: list[float] = []
        learning_rate = float(schedules[0].get_last_lr()[0])
        shuffled = torch.randperm(examples, generator=order)
        for indices in torch.split(shuffled, settings.batch_size)[:batches]:
            network.zero_grad()
            value = loss(network, indices)
            torch.autograd.backward(value)
            norm = nn.utils.clip_grad_norm_(parameters, settings.max_gradient_norm, foreach=True)
            if not norm.isfinite():
                raise PacenoteError(f"training diverged in epoch {number}: lower the learning rate")
            for schedule in schedules:
                schedule.optimizer.step()
                schedule.step()
            losses.append(value.item())
            norms.append(norm.item())
            if judged is not network:
                # Early on the average is short, so that it forgets the random first weights.
                span = min(settings.average_epochs * batches, schedules[0].last_epoch / 4)
                _blend(judged, network, 1 / max(1.0, span))
            if on_step:
                on_step(1 / steps)

        judged.eval()
        with torch.no_grad():
            figures = {name: float(figure) for name, figure in validate(judged).items()}
        epoch = Epoch(
            number=number,
            loss=float(np.mean(losses)),
            gradient_norm=float(np.mean(norms)),
            peak_gradient_norm=max(norms),
            learning_rate=learning_rate,
            validation=figures,
            cpu_s=time.process_time() - started,
        )
        epochs.append(epoch)
        if best is None or _rank(epoch) < _rank(best):
            best, best_weights = epoch, copy.deepcopy(judged.state_dict())
        if settings.patience and number - best.number >= settings.patience:
            break

    assert best is not None
    network.load_state_dict(best_weights)
    network.eval()
    return History(epochs, best)


def _optimizers(
    parameters: list[nn.Parameter], settings: TrainingSettings, muon: bool
) -> list[torch.optim.Optimizer]:
    matrices = {p: None for p in parameters if muon and p.ndim == 2 and min(p.shape) >= _MUON_FROM}
    others = [parameter for parameter in parameters if parameter not in matrices]
    rate, decay = settings.learning_rate, settings.weight_decay
    adam = torch.optim.AdamW(others, rate, weight_decay=decay, fused=True)
    if not matrices:
        return [adam]
    return [adam, torch.optim.Muon(list(matrices), rate, decay, adjust_lr_fn="match_rms_adamw")]


def _rank(epoch: Epoch) -> float:
    score = epoch.validation["score"]
    return math.inf if math.isnan(score) else score


def _cosine(step: int, steps: int, warmup_fraction: float) -> float:
    warmup = min(1.0, (step + 1) / max(1.0, warmup_fraction * steps))
    return warmup * (1 + math.cos(math.pi * step / steps)) / 2


@torch.no_grad()
def _blend(average: nn.Module, network: nn.Module, weight: float) -> None:
    for mean, value in zip(average.parameters(), network.parameters(), strict=True):
        mean.lerp_(value, weight)
    for mean_buffer, buffer in zip(average.buffers(), network.buffers(), strict=True):
        if buffer.is_floating_point():
            mean_buffer.lerp_(buffer, weight)
