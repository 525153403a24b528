"""What the training loop needs of a family of networks."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar, Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from pacenote.features import Features
from pacenote.features.layout import Car
from pacenote_models.training.settings import TrainingSettings

Batch = Mapping[str, Tensor]
"""Examples, with `target` (as `Forecaster.estimate` gives, NaN where unknown) and `weight`."""
Family = Literal["pacenote", "v1", "v2", "v3"]


class Settings(TrainingSettings):
    family: Family = "pacenote"
    pass_width: int = Field(default=64, ge=1, le=1024)
    trunk_width: int = Field(default=128, ge=1, le=4096)
    dropout: float = Field(default=0.0, ge=0, lt=1)


class Forecaster(nn.Module, ABC):
    """`forward` takes `INPUTS`, and gives frames x the fields of `FORECAST` x steps."""

    INPUTS: ClassVar[tuple[str, ...]]

    @abstractmethod
    def examples(self, features: Features) -> dict[str, Tensor]:
        """What to keep of these frames for training."""

    @abstractmethod
    def estimate(self, batch: Batch) -> Tensor:
        """Frames x 5 x steps, in the order of `FORECAST`.

        Speeds are changes from now in m/s, brake is in firm presses, and throttle is from 0 to 1.
        """

    @abstractmethod
    def loss(self, batch: Batch) -> Tensor: ...

    def calibrate(self, batch: Batch) -> None:
        """Called once, after training, with validation examples."""


def in_units(estimate: Tensor, speed_mps: Tensor, car: Tensor) -> Tensor:
    """Turns `estimate`'s answer into a forecast, in few enough operations for the live path."""
    is_speed = torch.tensor([1.0, 1, 1, 0, 0])[:, None]
    to_unit = torch.zeros(len(Car), 5)
    to_unit[Car.BRAKE_SCALE, 3] = 1
    unit = torch.addmm(torch.tensor([1.0, 1, 1, 0, 100]), car, to_unit)
    most = torch.tensor([200.0, 200, 200, 1e9, 100])[:, None]
    return torch.minimum(
        (estimate * unit[..., None] + speed_mps[..., None] * is_speed).relu(), most
    )
