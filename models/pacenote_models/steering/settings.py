"""The model families, and everything that can be set about training one."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, Self

from pydantic import Field, ValidationError, model_validator

from pacenote.errors import PacenoteError
from pacenote_models.training.settings import TrainingSettings

FamilyName = Literal["regression", "hybrid", "pc", "cf", "pcf", "motion", "donkey-linear"]


class Family(NamedTuple):
    has_classes: bool
    has_throttle: bool
    reads_history: bool = False
    reads_motion: bool = False
    horizons: int = 1
    recalls: int = 0
    """How many of the last angles it also learns to tell, which teaches it to read motion."""


FAMILIES: dict[str, Family] = {
    "regression": Family(has_classes=False, has_throttle=True),
    "hybrid": Family(has_classes=True, has_throttle=True),
    "pc": Family(has_classes=True, has_throttle=False, reads_history=True),
    "cf": Family(has_classes=True, has_throttle=False, horizons=4),
    "pcf": Family(has_classes=True, has_throttle=False, reads_history=True, horizons=4),
    "motion": Family(
        has_classes=True, has_throttle=False, reads_motion=True, horizons=4, recalls=4
    ),
    "donkey-linear": Family(has_classes=False, has_throttle=True),
}


class SteeringSettings(TrainingSettings):
    family: FamilyName
    network: Literal["cpu", "full", "donkey"] = "cpu"
    batch_size: int = Field(default=64, ge=2)
    learning_rate: float = Field(default=5e-3, gt=0)
    weight_decay: float = Field(default=0.2, ge=0)
    average_epochs: float = Field(default=2.0, ge=0)
    dropout: float = Field(default=0.2, ge=0, lt=1)

    class_weight_power: float = Field(default=0.5, ge=0, le=2)
    focal_gamma: float = Field(default=1.5, ge=0)
    offset_weight: float = Field(default=1.0, ge=0)
    throttle_weight: float = Field(default=0.0, ge=0)
    horizon_decay: float = Field(default=0.7, gt=0)
    ordinal_weight: float = Field(default=10.0, ge=0)
    """Of the term that charges a wrong class by how far it is from the right one."""

    mirror: bool = True
    shift_px: int = Field(default=2, ge=0, le=16)
    lighting: float = Field(default=0.2, ge=0, lt=1)
    """The largest random change of contrast and brightness."""
    hidden_fraction: float = Field(default=0.4, ge=0, le=1)
    """The side of a grey square at a random place, as a share of the image's height."""
    history_dropout: float = Field(default=0.5, ge=0, le=1)
    """The share of frames that train on another frame's history."""
    history_noise_deg: float = Field(default=15.0, ge=0)

    decoding: Literal["balanced", "likeliest"] = "balanced"
    recall_weight_deg: float = Field(default=50.0, ge=0)
    """The error that balanced decoding accepts for a class as likely as it is common."""

    @model_validator(mode="after")
    def _check_network(self) -> Self:
        if (self.network == "donkey") != (self.family == "donkey-linear"):
            raise ValueError("the donkey network and the donkey-linear family go only together")
        return self


_DONKEYCAR = {
    "network": "donkey",
    "learning_rate": 1e-3,
    "weight_decay": 0.0,
    "throttle_weight": 1.0,
    "mirror": False,
    "shift_px": 0,
    "lighting": 0.0,
    "hidden_fraction": 0.0,
}
"""Donkeycar's own training: Adam at 0.001 on both outputs, and no augmentation."""
_DEFAULTS: dict[str, Mapping[str, Any]] = {
    "donkey-linear": _DONKEYCAR,
    "hybrid": {"class_weight_power": 0.3},
}


def choose_settings(family: str, changes: Mapping[str, Any] | None = None) -> SteeringSettings:
    """The family's defaults, with `changes`."""
    defaults = _DEFAULTS.get(family, {})
    try:
        return SteeringSettings.model_validate({**defaults, **(changes or {}), "family": family})
    except ValidationError as error:
        fault = error.errors()[0]
        raise PacenoteError(": ".join([*map(str, fault["loc"]), fault["msg"]])) from error
