"""Where maps come from: F1TENTH folders, Pacenote tracks, or the circuit generator."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import numpy as np

from pacenote.errors import PacenoteError
from pacenote.rows import Floats
from pacenote.simulator.circuit import generate_circuit
from pacenote_models.lidar.f1tenth import find_description, read_map
from pacenote_models.lidar.maps import (
    MODEL_SCALE,
    Map,
    from_centre_line,
    from_full_size,
    legs_stay_apart,
)

MapSet = dict[str, Callable[[], Map]]
"""By name. A map is made when it is called for, since that takes a third of a second."""

GENERATED_MAPS = 12
FIRST_TRAINING_SEED = 1000
"""Training never sees the generated maps that the other commands use."""
_LEG_GAP_M = 34.0
_MODEL_M_PER_TWIST = 45


def generated_map(seed: int) -> Map:
    """From tight and twisty to fast, with a width and a grid as varied as the F1TENTH maps'."""
    rng = np.random.default_rng([seed, 1])
    length_m, radius_m = rng.uniform(1500, 4000), rng.uniform(7, 18)
    circuit = generate_circuit(seed, length_m, clearance_m=_LEG_GAP_M, min_radius_m=radius_m)
    half_width_m, resolution_m = rng.uniform(0.92, 1.45), rng.uniform(0.045, 0.095)
    line = np.column_stack([circuit.x_m, circuit.y_m]) * MODEL_SCALE
    for _ in range(int(length_m * MODEL_SCALE / _MODEL_M_PER_TWIST)):
        twisted = _twist(line, rng)
        line = twisted if legs_stay_apart(twisted, half_width_m) else line
    return from_centre_line(f"generated-{seed}", line[:, 0], line[:, 1], half_width_m, resolution_m)


def _twist(line: Floats, rng: np.random.Generator) -> Floats:
    """Turns the ground round one point of the line, which makes a chicane as tight as real ones."""
    points = line[:, 0] + 1j * line[:, 1]
    centre, reach_m = rng.choice(points), rng.uniform(2.5, 6)
    turn_rad = rng.uniform(0.4, 1.5) * rng.choice((-1, 1))
    turns_rad = turn_rad * np.exp(-((np.abs(points - centre) / reach_m) ** 2))
    points = centre + (points - centre) * np.exp(1j * turns_rad)
    return np.column_stack([points.real, points.imag])


def read_track(path: Path) -> Map:
    """A circuit as `pacenote tracks export` writes it."""
    from pacenote.track.geojson import from_geojson

    try:
        track = from_geojson(path.read_text("utf-8-sig"))
    except (PacenoteError, UnicodeError) as error:
        raise PacenoteError(f"{path}: {error}") from error
    return from_full_size(path.stem, track.x_m, track.y_m, track.plane)


def find_maps(path: Path | None) -> MapSet:
    """One map folder or GeoJSON file, a folder of those, or with no path the generated maps."""
    if path is None:
        seeds = range(1, GENERATED_MAPS + 1)
        return {f"generated-{seed}": partial(generated_map, seed) for seed in seeds}
    if not path.exists():
        raise PacenoteError(f"{path} does not exist")
    if path.is_file() and path == find_description(path.parent):
        path = path.parent
    if path.is_file():
        return {path.stem: partial(read_track, path)}
    maps: MapSet = {}
    for entry in sorted(path.iterdir()):
        if entry.is_dir() and find_description(entry):
            maps[entry.name] = partial(read_map, entry)
        elif entry.suffix.lower() == ".geojson":
            maps[entry.stem] = partial(read_track, entry)
    if not maps and find_description(path):
        return {path.resolve().name: partial(read_map, path)}
    if not maps:
        raise PacenoteError(f"{path} holds no F1TENTH map folder and no .geojson track")
    return maps


def choose(maps: MapSet, names: Iterable[str]) -> MapSet:
    """Names match in any letter case."""
    known = {name.lower(): name for name in maps}
    chosen: MapSet = {}
    for name in filter(None, (name.strip() for name in names)):
        if name.lower() not in known:
            raise PacenoteError(f"there is no track {name!r}; there are {', '.join(maps)}")
        chosen[known[name.lower()]] = maps[known[name.lower()]]
    if not chosen:
        raise PacenoteError(f"no track is named; there are {', '.join(maps)}")
    return chosen
