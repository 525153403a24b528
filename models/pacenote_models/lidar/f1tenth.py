"""F1TENTH map folders: NAME_map.yaml, its image, and NAME_raceline.csv or NAME_centerline.csv."""

import re
from pathlib import Path
from typing import Annotated

import numpy as np
import yaml
from PIL import Image
from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from pacenote.errors import PacenoteError
from pacenote.logs.log import LogError
from pacenote.logs.table import read_table, split
from pacenote.rows import Floats
from pacenote.validation import problems
from pacenote_models.lidar.maps import LINE_STEP_M, MAX_CELLS, Map, resample, with_heading

_LIGHTEST_WALL = 128
"""The gym's threshold. Like the gym, we ignore the thresholds in the YAML file."""
_MAX_LINE_M = 100_000
_NUMBER_CELL = re.compile(r"(^|[,;\t])\s*[-+]?\.?\d[-+.\deE]* *[,;\t]")


class _Description(BaseModel):
    image: str
    resolution: Annotated[float, Field(ge=0.001, le=1)]
    origin: tuple[FiniteFloat, FiniteFloat, FiniteFloat]
    negate: bool = False


def find_description(folder: Path) -> Path | None:
    found = sorted(folder.glob("*.yaml"), key=lambda path: (path.stem[-3:] != "map", path))
    return found[0] if found else None


def read_map(folder: Path) -> Map:
    path = find_description(folder)
    if path is None:
        raise PacenoteError(f"{folder} is not an F1TENTH map folder: it has no .yaml file")
    try:
        description = _Description.model_validate(yaml.safe_load(path.read_bytes()))
    except yaml.YAMLError as error:
        raise PacenoteError(f"{path} is not valid YAML: {error}") from error
    except ValidationError as error:
        raise PacenoteError(f"{path}: {problems(error)}") from None
    x_m, y_m, turn_rad = description.origin
    if turn_rad:
        raise PacenoteError(f"{path}: a rotated origin ({turn_rad} rad) is not supported")

    grey = _read_grey(folder / description.image)
    walls = (255 - grey if description.negate else grey)[::-1] <= _LIGHTEST_WALL
    if not walls.any():
        raise PacenoteError(f"{folder / description.image} shows no walls")

    centre = _read_line(folder, "centerline", {"x_m": 0, "y_m": 1})
    race = _read_line(folder, "raceline", {"x_m": 1, "y_m": 2, "psi_rad": 3})
    points = race if centre is None else centre
    if points is None:
        raise PacenoteError(f"{folder} has neither a *raceline.csv nor a *centerline.csv")
    centre_line = with_heading(resample(points[:, :2], LINE_STEP_M))
    raceline = centre_line if race is None else race
    cells = (raceline[:, :2] - (x_m, y_m)) / description.resolution
    if (cells < 0).any() or (cells >= walls.shape[::-1]).any():
        raise PacenoteError(f"{path}: the line leaves the image; check origin and resolution")
    name = folder.resolve().name
    return Map(name, walls, description.resolution, (x_m, y_m), centre_line, raceline)


def _read_grey(path: Path) -> np.typing.NDArray[np.uint8]:
    try:
        with Image.open(path) as image:
            if image.width * image.height > MAX_CELLS:
                raise ValueError(f"it has more than {MAX_CELLS:,} pixels")
            return np.asarray(image.convert("L"))
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise PacenoteError(f"{path} cannot be read as a map: {error}") from error


def _read_line(folder: Path, kind: str, columns: dict[str, int]) -> Floats | None:
    """`columns` are found by name, or at their usual places where the header does not name them."""
    path = min(folder.glob(f"*{kind}.csv"), default=None)
    if path is None:
        return None
    text = path.read_text("utf-8-sig", errors="replace").replace('"', "")
    lines = [line for line in text.splitlines() if line.strip(" ,;\t")]
    first = next((at for at, line in enumerate(lines) if _NUMBER_CELL.search(line)), len(lines))
    if len(lines) - first < 3:
        raise PacenoteError(f"{path} has fewer than three rows of numbers")
    separator = next(mark for mark in ";\t," if mark in lines[first])
    header = split(lines[first - 1].lower(), separator) if first else []
    names = [cell.lstrip("# ").replace(" ", "_") for cell in header]
    places = [*map(names.index, columns)] if columns.keys() <= set(names) else [*columns.values()]
    unnamed = [("", "")] * len(split(lines[first], separator))
    try:
        rows = "\n".join([*lines[first:], ""]).encode()
        table = read_table(rows, 0, iter(()), separator, unnamed, [])
        line = np.column_stack([table[place].values for place in places])
    except (LogError, IndexError) as error:
        raise PacenoteError(f"{path} is not a {kind}: it needs {', '.join(columns)}") from error
    if (unknown := ~np.isfinite(line).all(axis=1)).any():
        raise PacenoteError(f"{path}: point {unknown.argmax() + 1} is not finite numbers")
    if not 0 < np.abs(np.diff(line[:, :2].T)).sum() < _MAX_LINE_M:
        raise PacenoteError(f"{path} is not a line under {_MAX_LINE_M:,} m long")
    return line
