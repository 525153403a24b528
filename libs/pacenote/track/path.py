"""The path that a run of frames took."""

from typing import NamedTuple

import numpy as np

from pacenote.rows import Floats, Table
from pacenote.track.line import Points, odometer
from pacenote.track.plane import Plane

_DENSE_S = 0.1


class Path(NamedTuple):
    time_s: Floats
    points: Points
    altitude_m: Floats
    speed_mps: Floats

    @property
    def length_m(self) -> float:
        return float(odometer(self.points)[-1])


def path_of(frames: Table, plane: Plane) -> Path:
    """Each fix once, at its own time. A slow receiver's are joined by curves, not by chords."""
    frames = frames[np.isfinite(frames["latitude_deg"]) & np.isfinite(frames["fix_age_s"])]
    time_s = frames["time_s"] - frames["fix_age_s"]
    fresh = np.diff(time_s, prepend=-np.inf) > 1e-3
    frames, time_s = frames[fresh], time_s[fresh]
    points = plane.to_point(frames["latitude_deg"], frames["longitude_deg"])
    velocity = np.gradient(points, time_s)
    speed_mps = np.where(np.isfinite(frames["speed_mps"]), frames["speed_mps"], np.abs(velocity))
    dense_s = np.linspace(time_s[0], time_s[-1], round(np.ptp(time_s) / _DENSE_S) + 2)
    return Path(
        dense_s,
        _hermite(dense_s, time_s, points, velocity),
        np.interp(dense_s, time_s, frames["altitude_m"]),
        np.interp(dense_s, time_s, speed_mps),
    )


def _hermite(at_s: Floats, time_s: Floats, points: Points, velocity: Points) -> Points:
    i = np.clip(np.searchsorted(time_s, at_s) - 1, 0, len(time_s) - 2)
    span_s, chord = time_s[i + 1] - time_s[i], points[i + 1] - points[i]
    u = (at_s - time_s[i]) / span_s
    bend = (1 - u) * (velocity[i] * span_s - chord) - u * (velocity[i + 1] * span_s - chord)
    return np.asarray(points[i] + u * chord + u * (1 - u) * bend)
