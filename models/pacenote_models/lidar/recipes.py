"""A recipe is a clearance circuit in metres, radians and metres a second, apart from any policy."""

import math
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from pacenote.errors import PacenoteError
from pacenote.files import replacing
from pacenote.rows import Floats
from pacenote.validation import problems
from pacenote_models.lidar.policy import MIDDLE_RANGE_M, UNITS
from pacenote_models.lidar.scanner import BEAMS

_Beam = Annotated[int, Field(ge=0, lt=BEAMS)]
_Number = Annotated[float, Field(ge=-1000, le=1000)]
_BEST = Path(__file__).with_name("best.json")
_MAX_BYTES = 2**20
_FRONT_BEAMS = (520, 559)


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Probe(_Part):
    """A first-layer unit: tanh((the mean range of `beams`, ends included - middle_m) / width_m)."""

    beams: tuple[_Beam, _Beam]
    middle_m: _Number
    width_m: Annotated[float, Field(ge=0.01, le=1000)]

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.beams[0] > self.beams[1]:
            raise ValueError("the first beam comes after the last")
        return self

    def as_unit(self) -> tuple[Floats, float]:
        """Its weights on an observation, and its bias."""
        weights, (first, last) = np.zeros(BEAMS), self.beams
        weights[first : last + 1] = MIDDLE_RANGE_M / self.width_m / (last + 1 - first)
        return weights, (MIDDLE_RANGE_M - self.middle_m) / self.width_m


class Rule(_Part):
    """A second-layer unit: tanh(weighted probes + bias) times each amount is added."""

    weights: dict[str, _Number]
    bias: _Number = 0
    steering_rad: _Number = 0
    """Positive is to the left."""
    speed_mps: _Number = 0


class Recipe(_Part):
    version: Literal[1] = 1
    probes: Annotated[dict[str, Probe], Field(min_length=1, max_length=UNITS)]
    rules: Annotated[list[Rule], Field(min_length=1, max_length=UNITS)]
    steering_rad: _Number = 0
    speed_mps: _Number = 0
    """These two are added everywhere."""
    steering_gain: Annotated[float, Field(ge=0, le=2)] = 1
    """Multiplies the policy's own steering."""

    @model_validator(mode="after")
    def _rules_read_probes(self) -> Self:
        if unknown := {name for rule in self.rules for name in rule.weights} - set(self.probes):
            raise ValueError(f"no probe is named {min(unknown)!r}")
        return self


def forward_clearance(low_mps: float, high_mps: float) -> Recipe:
    """The two-neuron edit: `low_mps` faster with a wall close ahead, `high_mps` in the open."""
    return Recipe(
        probes={"front": Probe(beams=_FRONT_BEAMS, middle_m=15, width_m=3)},
        rules=[Rule(weights={"front": 2}, speed_mps=(high_mps - low_mps) / 2 / math.tanh(2))],
        speed_mps=(high_mps + low_mps) / 2,
    )


PUBLISHED = {"first": forward_clearance(0, 0.6), "cautious": forward_clearance(-0.6, 0.3)}


def load_recipe(name_or_path: str) -> Recipe:
    if name_or_path in PUBLISHED:
        return PUBLISHED[name_or_path]
    path = _BEST if name_or_path == "best" else Path(name_or_path)
    if not path.is_file():
        raise PacenoteError(f"the edit {name_or_path!r} is not first, cautious, best or a file")
    if path.stat().st_size > _MAX_BYTES:
        raise PacenoteError(f"{path} is not a recipe: it is over {_MAX_BYTES >> 20} MB")
    try:
        return Recipe.model_validate_json(path.read_text("utf-8-sig", errors="replace"))
    except ValidationError as error:
        raise PacenoteError(f"{path} is not a recipe: {problems(error)}") from None


def save_recipe(recipe: Recipe, path: Path) -> None:
    with replacing(path) as file:
        file.write(f"{recipe.model_dump_json(indent=2)}\n".encode())
