"""A car profile: which column is which channel, where the names alone do not say."""

from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, FiniteFloat, ValidationError, model_validator

from pacenote.errors import PacenoteError
from pacenote.logs.channels import FIELDS, SCALES, unit_of
from pacenote.validation import problems, read_toml


class Override(BaseModel):
    """The value used is `column * scale + offset`, in `unit`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    column: str | None = None
    unit: str | None = None
    scale: FiniteFloat = 1.0
    offset: FiniteFloat = 0.0
    ignore: bool = False


class Profile(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    version: Literal[1] = 1
    channels: dict[str, Override]

    @model_validator(mode="after")
    def _check(self) -> Self:
        for name, override in self.channels.items():
            if name not in FIELDS:
                raise ValueError(f"{name!r} is not a channel: use {', '.join(FIELDS)}")
            if override.scale == 0:
                raise ValueError(f"the scale of {name} is 0: use ignore = true")
            units = [*SCALES.get(FIELDS[name], ()), *["hhmmss"] * (name == "time")]
            if units and name != "brake" and override.unit and unit_of(override.unit) not in units:
                raise ValueError(f"{name} cannot be in {override.unit!r}: use {', '.join(units)}")
        return self


def load_profile(path: Path) -> Profile:
    try:
        return Profile.model_validate(read_toml(path))
    except ValidationError as error:
        raise PacenoteError(f"{path}: {problems(error)}") from error
