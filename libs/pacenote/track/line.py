"""Geometry of a closed line. Points are complex numbers: east + north * 1j, in metres."""

from functools import cached_property
from math import sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pacenote.rows import Floats

Points = NDArray[np.complexfloating[Any, Any]]

_SAME_WAY = 0.7
"""Cosine of the largest angle between a car's travel and the leg that it is on."""
_LANDMARK_SPACING_M = 60.0
_MOST_LANDMARKS = 48


def odometer(points: Points) -> Floats:
    return np.concatenate(([0.0], np.cumsum(np.abs(np.diff(points)))))


class Line:
    """Evenly spaced points, the last joining the first.

    A point's distance is where the line's normal passes through it. That is continuous across the
    width of the track, and is exactly zero on the start line.
    """

    def __init__(self, points: Points, length_m: float) -> None:
        self.points = points
        self.length_m = length_m
        self.step_m = length_m / len(points)
        chord = np.roll(points, -1) - np.roll(points, 1)
        self.unturn: Points = np.conj(chord / np.abs(chord))
        """Multiplying by it gives metres ahead (real) and to the left (imaginary)."""

    @cached_property
    def as_lists(self) -> tuple[list[complex], list[complex]]:
        """Points and `unturn`, for following one fix at a time: lists index ten times faster."""
        return self.points.tolist(), self.unturn.tolist()

    def at(self, distance_m: Floats | float, values: NDArray[Any]) -> Any:
        """Interpolates values given at each point of the line."""
        index, share = np.divmod(np.asarray(distance_m) / self.step_m, 1.0)
        low = index.astype(np.intp)
        before, after = values.take(low, mode="wrap"), values.take(low + 1, mode="wrap")
        return before + share * (after - before)

    def nearest(self, point: complex, travel: complex | None = None) -> tuple[float, float]:
        """The distance along the line and away from it, among legs that run the way of `travel`."""
        gap = self.points - point
        away_m2 = gap.real**2 + gap.imag**2  # Several times quicker than `abs`.
        if travel is not None:
            away_m2[(travel * self.unturn).real <= _SAME_WAY * abs(travel)] = np.inf
        index = int(away_m2.argmin())
        return index * self.step_m, sqrt(away_m2[index])

    def project(self, points: Points, guess_m: Floats) -> tuple[Floats, Floats]:
        """Distance (unwrapped like the guess, which picks the leg) and offset to the right."""

        def local(index: NDArray[np.intp]) -> Points:
            centre = self.points.take(index, mode="wrap")
            return np.asarray((points - centre) * self.unturn.take(index, mode="wrap"))

        index = np.floor(guess_m / self.step_m).astype(np.intp)
        for _ in range(6):
            index += np.floor(local(index).real / self.step_m).astype(np.intp)
        here, following = local(index), local(index + 1)
        share = np.clip(here.real / np.maximum(here.real - following.real, 1e-3), -1, 2)
        return (index + share) * self.step_m, -(here + share * (following - here)).imag

    def trace(self, path: Points) -> tuple[Floats, Floats]:
        """`project` for a whole path of about one lap, starting anywhere."""
        driven_m = odometer(path)
        count = int(np.clip(driven_m[-1] / _LANDMARK_SPACING_M, 8, _MOST_LANDMARKS))
        marks_m = np.linspace(0, driven_m[-1], count)
        before, after = (np.interp(marks_m + side, driven_m, path) for side in (-3.0, 3.0))
        found_m = np.array(
            [self.nearest((a + b) / 2, b - a)[0] for a, b in zip(before, after, strict=True)]
        )
        # A landmark can fall on a parallel leg, so only those that agree with the rest are used.
        slip = np.exp(2j * np.pi * (found_m - marks_m) / self.length_m)
        mean = slip.mean()
        slip_m = np.angle(slip / mean) / (2 * np.pi) * self.length_m
        spread_m = np.abs(slip_m - np.median(slip_m))
        agree = spread_m <= 4 * np.median(spread_m) + 10
        start_m = np.angle(mean) / (2 * np.pi) * self.length_m
        guess_m = driven_m + start_m + np.interp(driven_m, marks_m[agree], slip_m[agree])
        return self.project(path, guess_m)

    def drift(self, distance_m: Floats, offset_m: Floats) -> complex:
        """The one shift that best explains these offsets: a receiver's error on the day."""
        right = -1j * np.conj(self.at(distance_m, self.unturn))
        normals = np.column_stack((right.real, right.imag))
        shift = np.zeros(2)
        for _ in range(3):
            weights = 1 / (1 + ((offset_m - normals @ shift) / 2.0) ** 2)
            # A straight says nothing about a shift along it, so that is held towards zero.
            scatter = (normals.T * weights) @ normals + 0.005 * weights.sum() * np.eye(2)
            shift += np.linalg.solve(scatter, normals.T @ (weights * (offset_m - normals @ shift)))
        return complex(*shift)
