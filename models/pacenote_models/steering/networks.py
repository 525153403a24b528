"""The networks: the full-size one, a preset for CPUs, and Donkeycar's `linear`."""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn

from pacenote_models.steering.runner import HISTORY, MOTIONS
from pacenote_models.steering.settings import Family

_KNOT_STEP_DEG = 7.5
_KNOTS_DEG = torch.arange(0, 181, _KNOT_STEP_DEG)
_HISTORY_GAIN = 8.0
"""Each earlier angle is shared between its two nearest knots, on the scale of the image features.
Given as three plain numbers, history was all but ignored: the model lost to holding the last label.
"""
_GYRO_WIDTH = 64
_BOTTLENECK, _BOTTLENECK_NOISE = 12, 0.3
"""Beside motion, the picture is cut to this few noisy numbers, too few to know a frame by."""


class Shape(NamedTuple):
    size: tuple[int, int]
    """The input's width and height."""
    convolutions: tuple[tuple[int, int, int], ...]
    """Channels, kernel and stride."""
    dense: tuple[int, ...]
    ignored_rows: int = 0
    """At the top, where a camera sees the room and not the road."""


SHAPES = {
    "full": Shape(
        (320, 180),
        ((32, 5, 2), (48, 5, 2), (64, 5, 2), (96, 3, 2), (128, 3, 1), (160, 3, 1)),
        (512, 256, 64),
    ),
    "cpu": Shape(
        (80, 60), ((16, 5, 2), (32, 3, 2), (48, 3, 2), (48, 3, 1), (64, 3, 2)), (256, 128), 12
    ),
    "donkey": Shape(
        (160, 120), ((24, 5, 2), (32, 5, 2), (64, 5, 2), (64, 3, 1), (64, 3, 1)), (100, 50)
    ),
}


class Dropout(nn.Dropout):
    """Draws a byte for each value. torch's own spends half of Donkeycar's training step drawing."""

    def forward(self, input: Tensor) -> Tensor:
        if not self.training:
            return input
        words = torch.empty(input.numel() // 8 + 1, dtype=torch.int64).random_(-(2**63), None)
        draws = words.view(torch.uint8).as_strided(input.shape, input.stride())
        kept = max(1, round(256 * (1 - self.p)))
        mask = draws.clamp_(min=255 - kept, max=256 - kept).sub_(255 - kept) if kept < 256 else 1
        return input * (mask * torch.tensor(256 / kept, dtype=input.dtype))


class _Noise(nn.Module):
    def forward(self, values: Tensor) -> Tensor:
        return values + _BOTTLENECK_NOISE * torch.randn_like(values) if self.training else values


class Network(nn.Module):
    """In two halves, so that a history model can be fed back without seeing each image again."""

    def __init__(self, name: str, outputs: int, family: Family, dropout: float) -> None:
        super().__init__()
        shape, is_donkey = SHAPES[name], name == "donkey"
        activation = nn.ELU if name == "full" else nn.ReLU
        layers: list[nn.Module] = []
        channels = 3
        for width, kernel, stride in shape.convolutions:
            padding = 0 if is_donkey else kernel // 2
            layers.append(nn.Conv2d(channels, width, kernel, stride, padding, bias=name != "cpu"))
            if is_donkey:
                layers += [activation(inplace=True), Dropout(dropout)]
            else:
                layers += [nn.BatchNorm2d(width), activation(inplace=True)]
            channels = width
        if name == "full":
            layers.append(nn.AvgPool2d(2))  # From 12 x 20 to 6 x 10.
        self._rows = slice(shape.ignored_rows, None)
        with torch.no_grad():
            blank = torch.zeros(1, 3, *shape.size[::-1])[:, :, self._rows]
            features = nn.Sequential(*layers).eval()(blank).numel()
        layers += [nn.Flatten(), *([] if is_donkey else [nn.Dropout(dropout)])]
        width, self.gyro = shape.dense[0], None
        if family.reads_motion:
            layers += [nn.Linear(features, _BOTTLENECK), nn.BatchNorm1d(_BOTTLENECK, affine=False)]
            layers += [_Noise(), nn.Linear(_BOTTLENECK, width)]
            self.gyro = nn.Sequential(
                nn.Linear(MOTIONS, _GYRO_WIDTH), activation(), nn.Linear(_GYRO_WIDTH, width)
            )
        else:
            layers += [nn.Linear(features, width), activation()]
        self.eye = nn.Sequential(*layers)

        self._reads_history = family.reads_history
        remembered = family.reads_history * HISTORY * len(_KNOTS_DEG)
        widths = [width + remembered, *shape.dense[1:], outputs]
        self.head = nn.Sequential()
        if family.reads_motion:
            self.head.extend([activation(), nn.Linear(width, width), nn.SiLU()])
        for before, after in pairwise(widths):
            if is_donkey:
                self.head.append(nn.Dropout(dropout))
            self.head.extend([nn.Linear(before, after), activation()])
        del self.head[-1]

        self._middle = 0.0 if is_donkey else 0.5
        if is_donkey:
            self.apply(_initialise_like_keras)
        self.train()

    def look(self, images: Tensor, motions: Tensor) -> Tensor:
        """From frame, RGB, row, column, with values from 0 to 255."""
        features: Tensor = self.eye(images[:, :, self._rows] * (1 / 255) - self._middle)
        return features + self.gyro(motions) if self.gyro else features

    def decide(self, features: Tensor, history_deg: Tensor) -> Tensor:
        if self._reads_history:
            nearness = (1 - (history_deg[:, :, None] - _KNOTS_DEG).abs() / _KNOT_STEP_DEG).relu()
            features = torch.cat([features, _HISTORY_GAIN * nearness.flatten(1)], dim=1)
        outputs: Tensor = self.head(features)
        return outputs.float()


def _initialise_like_keras(layer: nn.Module) -> None:
    if isinstance(layer, nn.Conv2d | nn.Linear) and layer.bias is not None:
        nn.init.xavier_uniform_(layer.weight)
        nn.init.zeros_(layer.bias)
