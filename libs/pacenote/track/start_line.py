"""Choosing a circuit's start line, and measuring the circuit from it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pacenote.errors import PacenoteError
from pacenote.session import Point, SessionInfo, TimingLine
from pacenote.track.corners import find_splits, numbered
from pacenote.track.model import Track

ON_TRACK_M = 30.0
"""A line further than this from the driven path belongs to another circuit."""
_CHOSEN_ON_TRACK_M = 100.0
"""A point picked off a map can be on the pit wall or the pit building."""
_ON_THE_ROAD_M = 5.0
_SLOWNESS_COST = 0.3
"""In laps of distance from the paddock. Real lines are on a fast straight, where timing is best."""


def with_start_line(track: Track, info: SessionInfo, paddock: Point | None) -> Track:
    """The user's line, else the logger's, else the straight nearest the paddock.

    A stored circuit is given no paddock, and keeps its line and its corner numbers.
    """
    distance_m = None
    if info.start_finish is not None:
        distance_m = _distance_of(track, _point(track, info.start_finish), _CHOSEN_ON_TRACK_M)
    if distance_m is None and not track.pinned:
        distance_m = next(_logged(track, info, "start", "finish"), None)
    if distance_m is None and paddock is not None:
        distance_m = _straight_near(track, _point(track, paddock))
    if distance_m is not None:
        track = _measured_from(track, distance_m)
    if paddock is not None:
        track = replace(track, corners=numbered(list(track.corners)))
    splits_m = sorted(m for m in _logged(track, info, "split") if 10 < m < track.length_m - 10)
    return replace(track, splits_m=tuple(splits_m)) if splits_m else track


def moved_to(track: Track, point: Point) -> Track:
    """The same circuit, measured from the line through this point."""
    distance_m = _distance_of(track, _point(track, point), _CHOSEN_ON_TRACK_M)
    if distance_m is None:
        away_m = track.line.nearest(_point(track, point))[1]
        raise PacenoteError(
            f"the start/finish {point[0]},{point[1]} is {away_m:,.0f} m from the circuit; "
            f"give LAT,LON within {_CHOSEN_ON_TRACK_M:.0f} m of it, south and west negative"
        )
    return _measured_from(track, distance_m)


def with_line_at(track: Track, point: Point) -> Track:
    """`moved_to`, with the corners numbered afresh from the new line."""
    track = moved_to(track, point)
    return replace(track, corners=numbered(list(track.corners)))


def _point(track: Track, point: Point) -> complex:
    return track.plane.to_point(*point)


def _distance_of(track: Track, point: complex, limit_m: float) -> float | None:
    guess_m, away_m = track.line.nearest(point)
    if away_m > limit_m:
        return None
    return float(track.line.project(np.array([point]), np.array([guess_m]))[0][0]) % track.length_m


def _logged(track: Track, info: SessionInfo, *kinds: str) -> Iterator[float]:
    lines = (line for kind in kinds for line in info.lines if line.kind == kind)
    return (m for line in lines if (m := _crossing(track, line)) is not None)


def _crossing(track: Track, line: TimingLine) -> float | None:
    first, second = _point(track, line.first), _point(track, line.second)
    middle, span = (first + second) / 2, second - first
    guess_m, away_m = track.line.nearest(middle)
    local = span * track.line.at(guess_m, track.line.unturn)
    spans_track = abs(local.imag) > abs(local.real) and away_m < abs(span) / 2 + 5
    if spans_track and away_m < track.line.nearest(first)[1]:
        return _distance_of(track, middle, ON_TRACK_M)
    return _distance_of(track, first, ON_TRACK_M)


def _straight_near(track: Track, point: complex) -> float:
    busy = np.zeros(len(track.x_m), bool)
    for corner in track.corners:
        first_m = corner.entry_m if corner.brake_m is None else corner.brake_m
        span_m = (corner.exit_m - first_m) % track.length_m
        busy |= (track.distance_m - first_m) % track.length_m <= span_m
    # A log cut out of a longer one starts on the line itself.
    exact_m = _distance_of(track, point, _ON_THE_ROAD_M)
    if exact_m is not None and not busy[int(exact_m / track.step_m) % len(busy)]:
        return exact_m
    slowness = 1 - track.speed_mps / track.speed_mps.max()
    cost_m = np.abs(track.line.points - point) + _SLOWNESS_COST * track.length_m * (slowness + busy)
    return float(cost_m.argmin() * track.step_m)


def _measured_from(track: Track, start_m: float) -> Track:
    at_m = track.distance_m + start_m

    def moved(distance_m: float) -> float:
        return (distance_m - start_m) % track.length_m

    corners = (
        replace(
            corner,
            entry_m=moved(corner.entry_m),
            apex_m=moved(corner.apex_m),
            exit_m=moved(corner.exit_m),
            brake_m=None if corner.brake_m is None else moved(corner.brake_m),
        )
        for corner in track.corners
    )
    speed_mps = track.line.at(at_m, track.speed_mps)
    barely = min(start_m, track.length_m - start_m) < ON_TRACK_M
    return replace(
        track,
        x_m=track.line.at(at_m, track.x_m),
        y_m=track.line.at(at_m, track.y_m),
        elevation_m=track.line.at(at_m, track.elevation_m),
        curvature_per_m=track.line.at(at_m, track.curvature_per_m),
        speed_mps=speed_mps,
        corners=tuple(sorted(corners, key=lambda corner: corner.apex_m)),
        splits_m=tuple(sorted(map(moved, track.splits_m)))
        if barely
        else find_splits(speed_mps, track.step_m),
    )
