"""The published family: v1 (an MLP), v2 (a residual BiLSTM) and v3 (multi-scale, with corners)."""

from abc import abstractmethod
from itertools import pairwise
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from pacenote.features import Features
from pacenote.features.layout import Context
from pacenote.features.published import FIRM_BRAKE_BAR, FRAME_FEATURES, SHAPES, with_published
from pacenote.rows import HORIZON
from pacenote_models.predictor.forecaster import Batch, Forecaster, in_units

_TOP_MPS, _TOP_BAR = 60.0, 100.0
_TARGETS = [FRAME_FEATURES.index(name) for name in ("speed", "brake_pressure", "throttle")]
_SIDED = ("g_lat", "steering", "heading_rate", "steer_dot")
_MIRROR = torch.tensor([-1.0 if name in _SIDED else 1.0 for name in FRAME_FEATURES])
_MIRROR_TRACK = torch.tensor(
    [-1.0 if at == Context.CORNER_DIRECTION else 1.0 for at in range(Context.CORNER)]
)
_NOISE = 0.01
_TARGET_WEIGHTS = torch.tensor([2.0, 1.5, 1.0])[:, None]
_CORNERS = 20


class _Published(Forecaster):
    """`_predict` gives the published targets: speed / 60, bar / 100, and throttle."""

    IMPROVED: ClassVar[bool] = False
    """v3's training: all passes, relative throttle, mirroring, noise and horizon weights."""
    band_mps: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("band_mps", torch.zeros(2, HORIZON))

    @abstractmethod
    def _predict(self, batch: Batch) -> Tensor: ...

    def _latest(self, batch: Batch) -> Tensor:
        """The last frame as a target, for one step."""
        return self._as_target(batch[self.INPUTS[0]][:, -1, _TARGETS, None])

    def _as_target(self, plain: Tensor) -> Tensor:
        if not self.IMPROVED:
            return plain
        speed, brake, throttle = plain.unbind(1)
        return torch.stack([speed, brake, throttle / speed.clamp(min=0.1) / 3], 1)

    def forward(self, *inputs: Tensor) -> Tensor:
        batch = dict(zip(self.INPUTS, inputs, strict=True))
        return in_units(self._estimate(batch), self._latest(batch)[:, 0] * _TOP_MPS, batch["car"])

    def _estimate(self, batch: Batch) -> Tensor:
        speed, brake, throttle = self._predict(batch).unbind(1)
        if self.IMPROVED:
            throttle = throttle * 3 * speed.clamp(min=0.1)
        change = (speed - self._latest(batch)[:, 0]) * _TOP_MPS
        low, high = change + self.band_mps[0], change + self.band_mps[1]
        return torch.stack([change, low, high, brake * (_TOP_BAR / FIRM_BRAKE_BAR), throttle], 1)

    def examples(self, features: Features) -> dict[str, Tensor]:
        return {name: torch.from_numpy(features[name]) for name in ("recent", "car", "context")}

    def _inputs(self, batch: Batch) -> dict[str, Tensor]:
        features = {name: batch[name].numpy() for name in ("recent", "car", "context")}
        inputs = with_published(features, self.INPUTS)
        return {name: torch.from_numpy(np.ascontiguousarray(each)) for name, each in inputs.items()}

    def estimate(self, batch: Batch) -> Tensor:
        return self._estimate(self._inputs(batch))

    def loss(self, batch: Batch) -> Tensor:
        inputs = self._inputs(batch)
        change, brake, throttle = batch["target"].float().unbind(1)
        speed = self._latest(inputs)[:, 0] + change / _TOP_MPS
        target = self._as_target(
            torch.stack([speed, brake * (FIRM_BRAKE_BAR / _TOP_BAR), throttle], 1)
        )
        weights = target.isfinite() * _TARGET_WEIGHTS
        if self.IMPROVED:
            weights = weights * torch.linspace(1.5, 0.5, HORIZON) * batch["weight"][:, None, None]
            inputs = _augmented(inputs)
        error = nn.functional.smooth_l1_loss(
            self._predict(inputs), target.nan_to_num(), reduction="none"
        )
        return (error * weights).mean()

    def calibrate(self, batch: Batch) -> None:
        """The published models have no band, so they get the spread of their validation errors."""
        errors = batch["target"][:, 0].float() - self.estimate(batch)[:, 0]
        low, high = errors.quantile(torch.tensor([0.1, 0.9]), dim=0)
        self.band_mps = torch.stack([low.clamp(max=0), high.clamp(min=0)])


def _augmented(inputs: dict[str, Tensor]) -> dict[str, Tensor]:
    """Noise spares the last frame's targets, which the residual is added to."""
    mirrored = torch.rand(len(inputs["track"]), 1) < 0.5
    changed = {"track": inputs["track"] * torch.where(mirrored, _MIRROR_TRACK, 1.0)}
    for name in ("fine", "medium"):
        noise = _NOISE * torch.randn(inputs[name].shape)
        noise[:, -1, _TARGETS] = 0
        changed[name] = inputs[name] * torch.where(mirrored, _MIRROR, 1.0)[:, None] + noise
    return inputs | changed


def _layers(*widths: int) -> nn.Sequential:
    layers = [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


class _Attended(nn.Module):
    def __init__(self, features: int, hidden: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(features, hidden, 2, batch_first=True, bidirectional=True)
        self.attention = nn.Sequential(nn.Linear(2 * hidden, 48), nn.Tanh(), nn.Linear(48, 1))

    def forward(self, frames: Tensor) -> Tensor:
        states, _ = self.lstm(frames)
        pooled: Tensor = (states * self.attention(states).softmax(1)).sum(1)
        return pooled


class V1(_Published):
    INPUTS = ("history", "track", "car")

    def __init__(self) -> None:
        super().__init__()
        self.layers = _layers(30 * 8 + 5, 128, 64, 64, 3 * HORIZON)

    def _predict(self, batch: Batch) -> Tensor:
        flat = torch.cat([batch["history"][..., :8].flatten(1), batch["track"][:, :5]], 1)
        outputs: Tensor = self.layers(flat)
        return outputs.reshape(-1, 3, HORIZON)


class V2(_Published):
    INPUTS = ("history", "track", "car")

    def __init__(self) -> None:
        super().__init__()
        self.history = _Attended(16, 96)
        self.context = nn.Sequential(nn.Linear(Context.CORNER.value, 32), nn.ReLU())
        self.decoder = _layers(192 + 32, 192, 128, 3 * HORIZON)

    def _predict(self, batch: Batch) -> Tensor:
        parts = [self.history(batch["history"][..., :16]), self.context(batch["track"])]
        changes: Tensor = self.decoder(torch.cat(parts, 1))
        return self._latest(batch) + changes.reshape(-1, 3, HORIZON)


class V3(_Published):
    INPUTS = ("fine", "medium", "coarse", "track", "corner", "car")
    IMPROVED = True

    def __init__(self) -> None:
        super().__init__()
        self.fine = _Attended(len(FRAME_FEATURES), 64)
        self.medium = nn.LSTM(len(FRAME_FEATURES), 48, batch_first=True, bidirectional=True)
        self.coarse = nn.Sequential(
            nn.Flatten(), nn.Linear(int(np.prod(SHAPES["coarse"])), 32), nn.ReLU()
        )
        self.context = _layers(Context.CORNER.value, 48, 32)
        self.corner = nn.Embedding(_CORNERS + 1, 12)
        self.decoder = _layers(300, 192, 128, 3 * HORIZON)

    def _predict(self, batch: Batch) -> Tensor:
        corner = batch["corner"].long()
        parts = [
            self.fine(batch["fine"]),
            self.medium(batch["medium"])[0].mean(1),
            self.coarse(batch["coarse"]),
            self.context(batch["track"]),
            self.corner(corner * (corner <= _CORNERS)),
        ]
        changes: Tensor = self.decoder(torch.cat(parts, 1))
        return self._latest(batch) + changes.reshape(-1, 3, HORIZON).cumsum(2)
