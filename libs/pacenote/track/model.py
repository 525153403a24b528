"""A circuit: one closed line in one direction, with its corners."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from pacenote.rows import Floats
from pacenote.track.line import Line
from pacenote.track.plane import Plane


@dataclass(frozen=True)
class Corner:
    """Distances are from the start line, in [0, length): a corner can lie across the line."""

    number: int
    direction: Literal["left", "right"]
    entry_m: float
    apex_m: float
    exit_m: float
    severity: int
    """1 is a flat-out kink and 6 a hairpin."""
    brake_m: float | None = None
    """Where the braking zone starts, if it has one. The zone ends at the apex."""
    name: str = ""

    @property
    def braking(self) -> bool:
        return self.brake_m is not None


@dataclass(frozen=True, eq=False)
class Track:
    """Point i of each array is `i * step_m` past the start line; the last joins the first."""

    id: str
    name: str
    plane: Plane
    length_m: float
    x_m: Floats
    y_m: Floats
    elevation_m: Floats
    """NaN where the log has no altitude."""
    curvature_per_m: Floats
    speed_mps: Floats
    """The usual speed on the laps that the circuit was built from."""
    corners: tuple[Corner, ...]
    splits_m: tuple[float, ...]
    """Where one timing sector ends and the next begins."""
    pinned: bool = False
    """The user placed the start line, so a logger's line does not move it."""

    @cached_property
    def step_m(self) -> float:
        return self.length_m / len(self.x_m)

    @cached_property
    def distance_m(self) -> Floats:
        return np.arange(len(self.x_m)) * self.step_m

    @cached_property
    def line(self) -> Line:
        return Line(self.x_m + 1j * self.y_m, self.length_m)

    @property
    def start_finish(self) -> tuple[float, float]:
        """Latitude and longitude."""
        return self.plane.to_degrees(float(self.x_m[0]), float(self.y_m[0]))
