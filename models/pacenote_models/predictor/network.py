"""The default network: it corrects each earlier pass for today, and attends over the passes."""

import numpy as np
import torch
from torch import Tensor, nn

from pacenote.features import Features
from pacenote.features.layout import FIT_ERROR_STEPS, Channel
from pacenote.predictor.recall import AHEAD_S
from pacenote.rows import HORIZON
from pacenote_models.predictor.forecaster import Batch, Forecaster, Settings, in_units
from pacenote_models.predictor.reading import FUTURE, NOW_INPUTS, PASS_INPUTS, Reader, Reading
from pacenote_models.training.loop import has_fast_bfloat16

_NOW_WIDTH = 128
_NOTES = 36
"""Learned values that a pass offers beside its future."""
_EMPTY_LOGIT = -12.0
_USUAL_ERROR_MPS = torch.tensor(0.1 + 0.4 * AHEAD_S)
"""Weights the loss, so that every horizon counts alike."""
_BAND_UNIT_MPS = 2 * _USUAL_ERROR_MPS
_BRAKE_WEIGHT, _THROTTLE_WEIGHT, _BAND_WEIGHT = 4.0, 3.0, 0.6
_BAND_GIVEN_UP, _BAND_PER_ERROR = 0.2, 0.3
"""A network is too sure of itself with an unfamiliar driver, so part of its band gives way to the
session's own errors: the least part that lifted every validation circuit's coverage to 75%."""
_FORGETFUL_SHARE = 0.5
"""Of training examples, which lose a random part of their passes."""


class LapAttention(Forecaster):
    INPUTS = ("recent", "car", "memory", "passes", "fit", "ahead")

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        width, trunk, offered = settings.pass_width, settings.trunk_width, FUTURE + _NOTES
        self.reader = Reader()
        self.now = nn.Sequential(nn.Linear(NOW_INPUTS, _NOW_WIDTH), nn.ReLU())
        self.pass_in = nn.Linear(PASS_INPUTS, width, bias=False)
        self.now_to_pass = nn.Linear(_NOW_WIDTH, width)
        self.pass_again = nn.Linear(width, width, bias=False)
        self.consensus = nn.Linear(width + _NOW_WIDTH, width)
        self.correction = nn.Linear(width, offered, bias=False)
        self.attention = nn.Linear(width, offered, bias=False)
        self.trunk = nn.Sequential(
            nn.Linear(_NOW_WIDTH + width + 2 * offered + FUTURE, trunk),
            nn.ReLU(),
            nn.Dropout(settings.dropout),
            nn.Linear(trunk, trunk),
            nn.ReLU(),
        )
        self.residual = nn.Linear(trunk, FUTURE)
        self.trust = nn.Linear(trunk, FUTURE)
        self.band = nn.Linear(trunk, 2 * HORIZON)
        with torch.no_grad():
            for layer in (self.correction, self.residual, self.trust):
                layer.weight *= 0.1
            self.trust.bias.fill_(-1)

        step = np.eye(HORIZON, dtype=np.float32)
        self._widen = torch.tensor(np.eye(FUTURE, offered, dtype=np.float32))
        self._reach = torch.cat([3 * _USUAL_ERROR_MPS, torch.full((2 * HORIZON,), 0.5)])
        """How far a unit of output moves each value."""
        errors = [
            np.interp(range(HORIZON), FIT_ERROR_STEPS, knot)
            for knot in np.eye(len(FIT_ERROR_STEPS))
        ]
        errors_mps = torch.tensor(np.array([*errors, np.zeros(HORIZON)]), dtype=torch.float32)
        self._band_from_errors = (_BAND_PER_ERROR * errors_mps / _BAND_UNIT_MPS).tile(2)
        self._band_given_up = torch.tensor([[0.0]] * len(errors) + [[-_BAND_GIVEN_UP]])
        self._to_fields = torch.tensor(
            np.block(
                [
                    [np.kron([[1, 1, 1, 0, 0], [0, 0, 0, 1, 0], [0, 0, 0, 0, 1]], step)],
                    [np.kron([[0, -1, 0, 0, 0], [0, 0, 1, 0, 0]], step * _BAND_UNIT_MPS.numpy())],
                ]
            ),
            dtype=torch.float32,
        )

    def forward(
        self,
        recent: Tensor,
        car: Tensor,
        memory: Tensor,
        passes: Tensor,
        fit: Tensor,
        ahead: Tensor,
    ) -> Tensor:
        estimate = self._think(self.reader(recent, car, memory, passes, fit, ahead))
        speed = Channel.SPEED_MPS.value
        return in_units(estimate, recent[:, -1, speed : speed + 1], car)

    def _think(self, reading: Reading) -> Tensor:
        filled = reading.filled
        now = self.now(reading.now)
        each = (self.pass_in(reading.passes) + self.now_to_pass(now)[:, None]).relu() * filled
        together = each.sum(1) / (filled.sum(1) + 0.5)
        shared = self.consensus(torch.cat([together, now], 1))
        each = (self.pass_again(each) + shared[:, None] + each).relu()

        offers = self.correction(each) + reading.future @ self._widen
        weights = (self.attention(each) - filled * _EMPTY_LOGIT).softmax(1)
        blend = (weights * offers).sum(1, keepdim=True)
        spread = (weights * (offers - blend).abs()).sum(1)
        blend = blend[:, 0]

        future = blend[:, :FUTURE].float()
        dissent = reading.plain - future
        trunk = self.trunk(
            torch.cat(
                [now, together, spread, torch.cat([blend, dissent / self._reach], 1).tanh()], 1
            )
        )
        future = future + self.trust(trunk).sigmoid() * dissent + self.residual(trunk) * self._reach
        band = nn.functional.softplus(self.band(trunk).float())
        if not self.training:
            own_share = torch.addmm(torch.ones(1), reading.record, self._band_given_up)
            band = torch.addmm(band * own_share, reading.record, self._band_from_errors)
        with torch.autocast("cpu", enabled=False):
            return (torch.cat([future, band], 1) @ self._to_fields).reshape(-1, 5, HORIZON)

    def examples(self, features: Features) -> dict[str, Tensor]:
        with torch.no_grad():
            reading = self.reader(*(torch.from_numpy(features[name]) for name in self.INPUTS))
        return {name: tensor.half() for name, tensor in reading._asdict().items()}

    def estimate(self, batch: Batch) -> Tensor:
        return self._think(Reading(*(batch[name].float() for name in Reading._fields)))

    def loss(self, batch: Batch) -> Tensor:
        fast = has_fast_bfloat16()
        reading = _forgetful(
            Reading(
                *(
                    batch[name].to(torch.bfloat16 if fast else torch.float32)
                    for name in Reading._fields
                )
            )
        )
        with torch.autocast("cpu", enabled=fast):
            estimate = self._think(reading)
        target = batch["target"].float()
        known = target.isfinite()
        speed, brake, throttle = target.nan_to_num().unbind(1)
        middle, low, high, pressed, opened = estimate.unbind(1)

        # The band is fitted around the forecast, and must not pull it about.
        low, high = (edge - middle + middle.detach() for edge in (low, high))
        band = _pinball(speed - low, 0.1) + _pinball(speed - high, 0.9)
        error = ((middle - speed).abs() + _BAND_WEIGHT * band) / _USUAL_ERROR_MPS
        error = error + _BRAKE_WEIGHT * known[:, 1] * _pedal_error(pressed, brake, 100.0)
        error = error + _THROTTLE_WEIGHT * known[:, 2] * _pedal_error(opened, throttle, 1.0)
        return (error.mean(1) * batch["weight"]).mean()


def _forgetful(reading: Reading) -> Reading:
    draw, loss_rate = torch.rand(2, len(reading.filled), 1, 1)
    kept = torch.rand(reading.filled.shape) >= loss_rate * (draw < _FORGETFUL_SHARE)
    kept[:, 0] |= ~(kept & (reading.filled > 0)).any(1)
    return reading._replace(future=reading.future * kept, filled=reading.filled * kept)


def _pinball(above: Tensor, quantile: float) -> Tensor:
    return torch.maximum(quantile * above, (quantile - 1) * above)


def _pedal_error(estimate: Tensor, target: Tensor, top: float) -> Tensor:
    """Going past a stop that the pedal rests on costs nothing: the forecast is clipped."""
    over = estimate - target
    return over.relu() * (target < top) + (-over).relu() * (target > 0)
