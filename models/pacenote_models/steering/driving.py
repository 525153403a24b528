"""The closed loop: what the driver does now decides what it sees next."""

import copy
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from pacenote.rows import Floats
from pacenote_models.lidar import vehicle
from pacenote_models.lidar.circuits import MapSet
from pacenote_models.lidar.maps import LINE_STEP_M, Map
from pacenote_models.lidar.vehicle import YAW, X, Y
from pacenote_models.steering.camera import Camera, Road
from pacenote_models.steering.runner import CENTRE_DEG, Runner

FRAME_S = 0.05
SPEED_MPS = 4.0
_LOOK_AHEAD_POINTS = round(1.4 / LINE_STEP_M)
_RUN_UP_POINTS = round(7 / LINE_STEP_M)
_NEARBY_POINTS = np.arange(-3, 9)
_TIME_ALLOWED = 1.5
"""Of the time that the centre line takes."""


class Outing:
    """A car that sets off from a point of the centre line, one way round or the other."""

    def __init__(
        self,
        course: Map,
        road: Road,
        rng: np.random.Generator,
        is_reversed: bool = False,
        before_a_bend: bool = False,
    ) -> None:
        line = course.centre_line[:: -1 if is_reversed else 1]
        start = _before_a_bend(line[:, 2], rng) if before_a_bend else rng.integers(len(line))
        line = np.roll(line, -start, axis=0)
        self._line_m, self._road = line[:, :2], road
        self._point = 0
        self.car = vehicle.new_car(line[0, 0], line[0, 1], line[0, 2] + math.pi * is_reversed)
        self.camera = Camera(road, rng)
        self.time_s = 0.0
        self.length_m = len(line) * LINE_STEP_M

    @property
    def progress(self) -> float:
        """In laps."""
        return self._point / len(self._line_m)

    def is_on_road(self) -> bool:
        return self._road.depth_under_m(self.car) > vehicle.WIDTH_M / 2

    def expert_deg(self) -> float:
        """Pure pursuit of the centre line."""
        target_m = self._line_m[(self._point + _LOOK_AHEAD_POINTS) % len(self._line_m)]
        east_m, north_m = target_m - self.car[[X, Y]]
        left_m = north_m * math.cos(self.car[YAW]) - east_m * math.sin(self.car[YAW])
        left_rad = math.atan(2 * vehicle.WHEELBASE_M * left_m / (east_m**2 + north_m**2))
        return CENTRE_DEG * (1 - min(1.0, max(-1.0, left_rad / vehicle.MAX_STEERING_RAD)))

    def held_deg(self, hold_s: float) -> float:
        """The mean of what the expert would steer over this time. Holding its angle of the moment
        instead makes every label late, and models then run wide in chicanes.
        """
        rehearsal, angles_deg = copy.copy(self), []
        rehearsal.car = self.car.copy()
        for _ in range(max(1, math.ceil(hold_s / FRAME_S))):
            angles_deg.append(rehearsal.expert_deg())
            rehearsal.advance(angles_deg[-1], SPEED_MPS)
        return float(np.mean(angles_deg))

    def advance(self, angle_deg: float, speed_mps: float) -> None:
        """By one frame."""
        left_rad = (1 - angle_deg / CENTRE_DEG) * vehicle.MAX_STEERING_RAD
        for _ in range(round(FRAME_S / vehicle.STEP_S)):
            vehicle.step_car(self.car, left_rad, speed_mps)
        self.time_s += FRAME_S
        nearby = self._point + _NEARBY_POINTS
        offsets_m = self._line_m[nearby % len(self._line_m)] - self.car[[X, Y]]
        self._point = int(nearby[np.hypot(*offsets_m.T).argmin()])


def _before_a_bend(headings_rad: Floats, rng: np.random.Generator) -> int:
    """A point of the line. The tighter the bend that follows, the likelier."""
    tightness = 1 - np.cos(headings_rad - np.roll(headings_rad, 1))
    return int(rng.choice(len(tightness), p=tightness / tightness.sum())) - _RUN_UP_POINTS


def drive_lap(outing: Outing, runner: Runner | None, speed_mps: float) -> dict[str, Any]:
    """Until the lap is done, the car touches the road's edge, or time is up. None is the expert."""
    if runner:
        runner.reset()
    angles_deg = [CENTRE_DEG]
    allowed_s = _TIME_ALLOWED * outing.length_m / speed_mps
    while outing.progress < 1 and outing.is_on_road() and outing.time_s < allowed_s:
        if runner:
            angles_deg.append(runner.steer(outing.camera.view(outing.car), outing.time_s)[0])
        else:
            angles_deg.append(outing.expert_deg())
        outing.advance(angles_deg[-1], speed_mps)
    return {
        "finished": outing.progress >= 1,
        "progress": min(1.0, max(0.0, outing.progress)),
        "time_s": round(outing.time_s, 2),
        "change_deg": float(np.abs(np.diff(angles_deg)).sum() / max(1, len(angles_deg) - 1)),
    }


def drive(
    maps: MapSet,
    runners: list[Runner | None],
    laps: int = 2,
    speed_mps: float = SPEED_MPS,
    seed: int = 0,
    on_progress: Callable[[float], None] | None = None,
) -> list[dict[str, Any]]:
    """A result for each runner. All get the same starts and light; laps alternate direction."""
    results: list[list[dict[str, Any]]] = [[] for _ in runners]
    for name, course, road in _roads(maps):
        for lap in range(laps):
            for runner, driven in zip(runners, results, strict=True):
                rng = np.random.default_rng([seed, lap, *name.encode()])
                outing = Outing(course, road, rng, is_reversed=lap % 2 == 1)
                driven.append({"track": name, **drive_lap(outing, runner, speed_mps)})
                if on_progress:
                    on_progress(1 / (len(maps) * laps * len(runners)))
    return [
        {
            "laps": len(driven),
            "finished": sum(lap["finished"] for lap in driven),
            "completion_rate": float(np.mean([lap["finished"] for lap in driven])),
            "mean_progress": float(np.mean([lap["progress"] for lap in driven])),
            "change_deg": float(np.mean([lap["change_deg"] for lap in driven])),
            "each_lap": driven,
        }
        for driven in results
    ]


def _roads(maps: MapSet) -> Iterator[tuple[str, Map, Road]]:
    for name, make in maps.items():
        course = make()
        yield name, course, Road(course)
