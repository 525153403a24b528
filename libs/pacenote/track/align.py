"""Comparing drives with a circuit: is it the same layout, and where was each frame on it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pacenote.laps import Lap
from pacenote.rows import Floats, Table
from pacenote.track.line import Points
from pacenote.track.model import Track
from pacenote.track.path import path_of

_SAME_ROAD_M = 12.0
_WIDEST_ROAD_M = 35.0
_NOISY_ROAD = 5.0
"""A poor receiver strays this many times its usual error."""
_MOST_STRAYING_M = 25.0
"""A lap can run wide for this long. A chicane that one layout has and another lacks is longer."""
_SAME_LENGTH = 0.03
_LARGEST_DRIFT_M = 25.0


def drift_from(track: Track, points: Points) -> complex | None:
    """The GPS offset of one lap's points, or None if they are another layout or direction."""
    if np.abs(points[0] - track.line.points).min() > 100:
        return None
    distance_m, offset_m = track.line.trace(points)
    drift = track.line.drift(distance_m, offset_m)
    distance_m, offset_m = track.line.project(points - drift, distance_m)
    steps_m, away_m = np.abs(np.diff(points)), np.abs(offset_m[1:])
    road_m = min(max(_SAME_ROAD_M, _NOISY_ROAD * np.percentile(away_m, 80)), _WIDEST_ROAD_M)
    same = (
        abs(drift) < _LARGEST_DRIFT_M
        and steps_m[away_m > road_m].sum() < _MOST_STRAYING_M
        and abs((distance_m[-1] - distance_m[0]) / track.length_m - 1) < _SAME_LENGTH
        and np.abs(np.diff(distance_m) - steps_m).max() < 2 * road_m
    )
    return drift if same else None


def same_layout(track: Track, other: Track) -> bool:
    points = track.plane.to_point(*other.plane.to_degrees(other.x_m, other.y_m))
    return drift_from(track, points) is not None


def fitted(track: Track, laps: Sequence[Table]) -> Track | None:
    """The circuit moved by the GPS offset of these laps, or None if none of them follows it."""
    drifts = [drift_from(track, path_of(lap, track.plane).points) for lap in laps]
    found = [drift for drift in drifts if drift is not None]
    return shifted(track, complex(np.mean(found))) if found else None


def shifted(track: Track, drift: complex) -> Track:
    return replace(track, x_m=track.x_m + drift.real, y_m=track.y_m + drift.imag)


def align(lap: Lap, track: Track) -> Lap:
    """Any session's complete lap, placed on this circuit with its GPS offset removed.

    If it was timed from another line, its two ends are swapped so that it runs from this one.
    """
    trace = lap.trace[np.isfinite(lap.trace["latitude_deg"])]
    points = track.plane.to_point(trace["latitude_deg"], trace["longitude_deg"])
    distance_m, offset_m = track.line.trace(points)
    points = points - track.line.drift(distance_m, offset_m)
    distance_m, trace["offset_m"] = track.line.project(points, distance_m)
    distance_m = distance_m + np.nan_to_num(trace["speed_mps"] * trace["fix_age_s"])
    distance_m = np.maximum.accumulate(distance_m)
    # The line is crossed once in the lap; frames before that are moved to its end.
    distance_m -= np.floor(distance_m[len(trace) // 2] / track.length_m) * track.length_m
    keep = distance_m < distance_m[0] + track.length_m
    trace, distance_m = trace[keep], distance_m[keep]
    turns = np.floor(distance_m / track.length_m)
    trace["lap_distance_m"] = distance_m - turns * track.length_m
    trace["time_s"] -= turns * lap.time_s
    trace["latitude_deg"], trace["longitude_deg"] = track.plane.to_degrees(
        points.real[keep], points.imag[keep]
    )
    trace = trace[np.argsort(trace["time_s"], kind="stable")]
    ends = trace[[-1, 0]]
    start_s = float(
        np.interp(
            0.0,
            ends["lap_distance_m"] - [track.length_m, 0],
            ends["time_s"] - [lap.time_s, 0],
        )
    )
    return with_splits(replace(lap, start_s=start_s, trace=trace), track)


def replaced(lap: Lap, old: Track, new: Track) -> Lap:
    """A lap of this session, moved onto a better fit of its circuit with the same start line."""
    points = new.plane.to_point(*old.plane.to_degrees(old.x_m, old.y_m))
    moved_m, aside_m = new.line.project(points, old.distance_m * new.length_m / old.length_m)
    moved_m = np.clip(np.maximum.accumulate(moved_m), 0, new.length_m - 0.005)
    trace = lap.trace.copy()
    was_m = lap.trace["lap_distance_m"]
    ends_m = np.r_[moved_m, new.length_m - 0.005]
    trace["lap_distance_m"] = np.interp(was_m, np.r_[old.distance_m, old.length_m], ends_m)
    trace["offset_m"] += np.interp(was_m, old.distance_m, aside_m)
    lap = replace(lap, trace=trace)
    return with_splits(lap, new) if lap.number else lap


def clock(lap: Lap, length_m: float, distance_m: Floats) -> Floats:
    """The lap's running time at each distance: exactly 0 and its lap time at the two ends."""
    trace = lap.trace[np.isfinite(lap.trace["lap_distance_m"])]
    reached_m = np.maximum.accumulate(trace["lap_distance_m"].astype(float))
    inside = (reached_m > 0) & (reached_m < length_m - 0.01)
    times_s = np.clip(trace["time_s"][inside] - lap.start_s, 0, lap.time_s)
    return np.asarray(
        np.interp(distance_m, np.r_[0, reached_m[inside], length_m], np.r_[0, times_s, lap.time_s])
    )


def with_splits(lap: Lap, track: Track) -> Lap:
    edges_m = np.array([0, *track.splits_m, track.length_m])
    return replace(lap, splits_s=tuple(np.diff(clock(lap, track.length_m, edges_m)).tolist()))
