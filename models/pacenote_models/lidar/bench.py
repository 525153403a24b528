"""Whole steps against the scans of a plain marcher, on the poses of the same laps."""

import math
import time
import timeit
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numba import njit

from pacenote.rows import Floats
from pacenote_models.lidar.episodes import Episode, run_episodes, watch
from pacenote_models.lidar.policy import Actor
from pacenote_models.lidar.race import Course
from pacenote_models.lidar.scanner import (
    BEAM_ANGLES_RAD,
    BEAMS,
    DIRECTIONS,
    MAX_RANGE_M,
    Field,
    scan,
)
from pacenote_models.lidar.vehicle import YAW, X, Y

_COSINES = np.cos(np.linspace(0, math.tau, DIRECTIONS))
_SINES = np.sin(np.linspace(0, math.tau, DIRECTIONS))
_SEED = 1
_REPEATS = 3


@njit(cache=True, error_model="numpy")
def plain_scan(field: Field, x_m: float, y_m: float, yaw_rad: float, ranges_m: Floats) -> None:
    """One ray at a time in float64, as the gym does it: the yardstick for speed and for truth."""
    rows, columns = field.strides.shape
    first = (yaw_rad + BEAM_ANGLES_RAD[0]) % math.tau
    for beam in range(BEAMS):
        angle = first + BEAM_ANGLES_RAD[beam] - BEAM_ANGLES_RAD[0]
        direction = int(angle * (DIRECTIONS / math.tau)) % DIRECTIONS
        x = (x_m - field.west_m) / field.resolution_m
        y = (y_m - field.south_m) / field.resolution_m
        gone_m, stride = 0.0, 1.0
        while stride > 0 and gone_m <= MAX_RANGE_M:
            if not (0 <= x < columns and 1 <= y < rows):
                gone_m = MAX_RANGE_M
                break
            stride = field.strides[int(y), int(x)]
            x += stride * _COSINES[direction]
            y += stride * _SINES[direction]
            gone_m += stride * field.resolution_m
        ranges_m[beam] = min(gone_m, MAX_RANGE_M)


@njit(cache=True)
def _scan_all(field: Field, poses: Floats, plain: bool) -> None:
    single, double = np.empty(BEAMS, np.float32), np.empty(BEAMS)
    for x_m, y_m, yaw_rad in poses:
        if plain:
            plain_scan(field, x_m, y_m, yaw_rad, double)
        else:
            scan(field, x_m, y_m, yaw_rad, single)


def benchmark(courses: Iterable[Course], actor: Actor) -> dict[str, Any]:
    """One lap of each map, on one core. A step draws its own noise, which `compare` shares."""
    steps, spent_s = 0, np.zeros(3)
    for course in courses:
        count, times_s = _time_lap(Episode(course, actor, _SEED))
        steps, spent_s = steps + count, spent_s + times_s
    whole, ours, plain = (steps / spent_s).tolist()
    return {
        "steps": steps,
        "steps_per_cpu_s": round(whole),
        "scans_per_cpu_s": round(ours),
        "plain_scans_per_cpu_s": round(plain),
        "steps_per_plain_scan": round(whole / plain, 2),
    }


def _time_lap(episode: Episode) -> tuple[int, list[float]]:
    field = episode.course.field
    poses = np.array([race.car[[X, Y, YAW]] for race in watch(episode, 1)][1:])
    return len(poses), [
        _least_cpu_s(lambda: run_episodes([episode])),
        _least_cpu_s(lambda: _scan_all(field, poses, False)),
        _least_cpu_s(lambda: _scan_all(field, poses, True)),
    ]


def _least_cpu_s(work: Callable[[], object]) -> float:
    """The least of a few runs leaves out compiling."""
    return max(min(timeit.repeat(work, timer=time.process_time, repeat=_REPEATS, number=1)), 1e-9)
