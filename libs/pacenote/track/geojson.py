"""A circuit as GeoJSON: the line, a point for the start and a point for each corner."""

import json
from dataclasses import asdict, replace
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from pacenote.errors import PacenoteError
from pacenote.track.build import track_along
from pacenote.track.line import odometer
from pacenote.track.loops import LONGEST_M, SHORTEST_M
from pacenote.track.model import Corner, Track
from pacenote.track.plane import Plane
from pacenote.track.start_line import moved_to
from pacenote.validation import problems

VERSION = 1
LARGEST_BYTES = 10_000_000
_ENDS_MEET_M = 100.0


class _Geometry(BaseModel):
    type: str
    coordinates: Any = None


class _Feature(BaseModel):
    geometry: _Geometry | None
    properties: dict[str, Any] | None = None


class _Collection(BaseModel):
    features: list[_Feature]


class _Circuit(BaseModel):
    coordinates: list[list[FiniteFloat]] = Field(min_length=8)
    pacenote: Literal[1] | None = None
    name: str | None = None
    length_m: FiniteFloat | None = None
    speed_mps: list[FiniteFloat] | None = None
    splits_m: list[FiniteFloat] = []


class _Corner(BaseModel):
    corner: Corner


def to_geojson(track: Track) -> str:
    def position(distance_m: Any) -> Any:
        x_m, y_m = track.line.at(distance_m, track.x_m), track.line.at(distance_m, track.y_m)
        latitude, longitude = track.plane.to_degrees(x_m, y_m)
        axes = [np.round(longitude, 8), np.round(latitude, 8)]
        if np.isfinite(track.elevation_m).all():
            axes.append(np.round(track.line.at(distance_m, track.elevation_m), 2))
        return np.stack(axes, axis=-1).tolist()

    def feature(shape: str, distance_m: Any, **properties: Any) -> dict[str, Any]:
        geometry = {"type": shape, "coordinates": position(distance_m)}
        return {"type": "Feature", "properties": properties, "geometry": geometry}

    closed_m = np.append(track.distance_m, 0.0)
    circuit = feature(
        "LineString",
        closed_m,
        kind="circuit",
        pacenote=VERSION,
        name=track.name,
        length_m=round(track.length_m, 2),
        splits_m=list(track.splits_m),
        speed_mps=np.round(track.line.at(closed_m, track.speed_mps), 2).tolist(),
    )
    corners = (feature("Point", c.apex_m, kind="corner", **asdict(c)) for c in track.corners)
    features = [circuit, feature("Point", 0.0, kind="start_finish"), *corners]
    return json.dumps({"type": "FeatureCollection", "features": features})


def from_geojson(text: str | bytes) -> Track:
    """Ours, or any closed LineString drawn in the direction of travel from the start line."""
    if len(text) > LARGEST_BYTES:
        raise PacenoteError(f"a circuit's GeoJSON can be {LARGEST_BYTES:,} bytes at most")
    try:
        return _track(_features(json.loads(text)))
    except ValidationError as error:
        raise PacenoteError(f"not a circuit in GeoJSON: {problems(error)}") from error
    except (ValueError, TypeError, RecursionError) as error:
        raise PacenoteError(f"not a circuit in GeoJSON: {error}") from error


def _features(document: Any) -> list[_Feature]:
    if isinstance(document, dict) and "features" not in document:
        document = {"features": [document if "geometry" in document else {"geometry": document}]}
    return _Collection.model_validate(document).features


def _track(features: list[_Feature]) -> Track:
    shapes = [(each.geometry, each.properties or {}) for each in features if each.geometry]
    lines = [(shape, about) for shape, about in shapes if shape.type == "LineString"]
    if not lines:
        raise ValueError("it has no LineString")
    shape, about = max(lines, key=lambda line: len(line[0].coordinates))
    circuit = _Circuit.model_validate({**about, "coordinates": shape.coordinates})
    longitude, latitude, *altitude = np.array(circuit.coordinates).T
    plane = Plane(float(latitude[0]), float(longitude[0]))
    points = plane.to_point(latitude, longitude)
    length_m = odometer(points)[-1]
    if np.abs(latitude).max() > 90 or not SHORTEST_M < length_m < LONGEST_M:
        raise ValueError(f"its line must be {SHORTEST_M:.0f} to {LONGEST_M:,.0f} m long")
    if abs(points[-1]) > _ENDS_MEET_M:
        raise ValueError(f"its line ends {abs(points[-1]):.0f} m from where it starts")
    speed_mps = None if circuit.speed_mps is None else np.array(circuit.speed_mps)
    if speed_mps is not None and (len(speed_mps) != len(points) or speed_mps.min() <= 0):
        raise ValueError("speed_mps needs a positive value for each point")
    altitude_m = altitude[0] if altitude else np.full(len(points), np.nan)
    track = track_along(plane, points, altitude_m, speed_mps, circuit.name or "")
    track = replace(moved_to(track, (plane.latitude_deg, plane.longitude_deg)), pinned=True)
    if circuit.pacenote is None:
        return track
    if circuit.length_m is None or abs(circuit.length_m / track.length_m - 1) > 0.1:
        raise ValueError(f"length_m does not fit its line, which is {track.length_m:.0f} m long")
    track = replace(track, length_m=circuit.length_m)
    given = (about for _, about in shapes if about.get("kind") == "corner")
    corners = [_Corner.model_validate({"corner": about}).corner for about in given]
    distances_m = [m for c in corners for m in (c.entry_m, c.apex_m, c.exit_m, c.brake_m or 0)]
    if not all(0 <= m < track.length_m + 5 for m in (*distances_m, *circuit.splits_m)):
        raise ValueError("a corner or a split lies beyond the end of the lap")
    ordered = tuple(sorted(corners, key=lambda corner: corner.apex_m))
    return replace(track, corners=ordered, splits_m=tuple(sorted(circuit.splits_m)))
