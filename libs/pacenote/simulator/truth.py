"""What really happened in a simulated session."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from pacenote.rows import Floats, Ints
from pacenote.simulator.circuit import Circuit
from pacenote.simulator.course import TrueCorner
from pacenote.simulator.driver import MistakeKind
from pacenote.track.plane import Plane

TrueLapKind = Literal["flying", "out", "in", "slow"]


@dataclass(frozen=True)
class TrueLap:
    number: int
    start_s: float
    time_s: float
    kind: TrueLapKind


@dataclass(frozen=True)
class Mistake:
    lap: int
    corner: int
    kind: MistakeKind
    habit: bool
    time_s: float
    """When it first showed in the car's speed."""
    cost_s: float
    """Against the same pass without it, up to the end of the next pass."""


@dataclass(frozen=True)
class Pass:
    """One corner on one lap: from the straight before it to the straight after."""

    lap: int
    corner: int
    start_s: float
    apex_s: float
    end_s: float
    brake_s: float
    """When the brake went on; NaN, like `brake_m`, if it did not."""
    brake_m: float
    min_speed_mps: float
    grip_used: float
    """The most that was asked of the tyres; above 1 the car left the grip envelope."""
    wide_m: float
    """The farthest from the intended line."""
    flying: bool
    traffic: bool
    mistake: Mistake | None
    scatter_cost_s: Callable[[], float] = field(compare=False, repr=False)
    """Works out what the driver's scatter alone cost, as `Mistake.cost_s` does for a mistake."""


@dataclass(frozen=True, eq=False)
class Truth:
    """The arrays have a value for each of `time_s`, which is on the log's clock."""

    circuit: Circuit
    plane: Plane
    corners: tuple[TrueCorner, ...]
    laps: tuple[TrueLap, ...]
    """Whole laps. Lap 0, from the pits to the line, is not one."""
    crossings_s: tuple[float, ...]
    """When the car crossed the line. GPS reports it later by the sensors' lag."""
    passes: tuple[Pass, ...]
    time_s: Floats
    distance_m: Floats
    """Along the circuit, counting on from lap to lap."""
    offset_m: Floats
    speed_mps: Floats
    grip_used: Floats

    @property
    def mistakes(self) -> tuple[Mistake, ...]:
        return tuple(each.mistake for each in self.passes if each.mistake)

    @property
    def start_finish(self) -> tuple[float, float]:
        return self.plane.to_degrees(float(self.circuit.x_m[0]), float(self.circuit.y_m[0]))

    def lap_at(self, time_s: Floats) -> Ints:
        return np.searchsorted(self.crossings_s, time_s, side="right")

    def lap_distance_at(self, time_s: Floats) -> Floats:
        return np.interp(time_s, self.time_s, self.distance_m) % self.circuit.length_m
