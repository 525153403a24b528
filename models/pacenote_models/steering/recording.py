"""Records the simulated expert as a Donkeycar v2 tub."""

import json
import math
from collections.abc import Callable, Iterator
from itertools import count, islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pacenote.errors import PacenoteError
from pacenote_models.lidar.circuits import FIRST_TRAINING_SEED, generated_map
from pacenote_models.steering.camera import Road
from pacenote_models.steering.driving import FRAME_S, SPEED_MPS, Outing
from pacenote_models.steering.runner import CENTRE_DEG

_OUTINGS_PER_CIRCUIT, _OUTING_FRAMES = 12, 80
"""Short outings that aim at bends. Whole laps hold too few chicanes to learn them from."""
_PUSH_S = 0.6
"""How long a random push on the steering lasts."""
_THROTTLE = 0.4
_COLUMNS = {
    "cam/image_array": "image_array",
    "user/angle": "float",
    "user/throttle": "float",
    "user/mode": "str",
}
_CATALOG_RECORDS = 1000


def record(
    folder: Path,
    frames: int,
    seed: int,
    push_deg: float,
    hold_s: float,
    on_progress: Callable[[float], None] | None = None,
) -> None:
    """Random pushes of about `push_deg` move the car but not the label, so it shows recoveries.

    The expert holds each angle for `hold_s` on average, as a thumb on a stick does. Then the last
    label is usually also the next, which is what tempts a history model to copy it.
    """
    if folder.exists() and any(folder.iterdir()):
        raise PacenoteError(f"{folder} is not empty")
    (folder / "images").mkdir(parents=True)
    lines, views = [], _expert(seed, push_deg, hold_s)
    for index, (run, angle_deg, image) in enumerate(islice(views, frames)):
        name = f"{index}_cam_image_array_.jpg"
        Image.fromarray(image).save(folder / "images" / name)
        values = name, angle_deg / CENTRE_DEG - 1, _THROTTLE, "user"
        stamp = {"_index": index, "_session_id": run, "_timestamp_ms": round(index * FRAME_S * 1e3)}
        lines.append(_line(stamp | dict(zip(_COLUMNS, values, strict=True))))
        if on_progress:
            on_progress(1 / frames)
    _write_manifests(folder, lines)


def _expert(
    seed: int, push_deg: float, hold_s: float
) -> Iterator[tuple[str, float, NDArray[np.uint8]]]:
    rng = np.random.default_rng(seed)
    fade = math.exp(-FRAME_S / _PUSH_S)
    for circuit in count():
        course = generated_map(FIRST_TRAINING_SEED + int(rng.integers(2**31)))
        road = Road(course)
        for number in range(_OUTINGS_PER_CIRCUIT):
            outing = Outing(course, road, rng, is_reversed=number % 2 == 1, before_a_bend=True)
            push = held_until_s = 0.0
            for _ in range(_OUTING_FRAMES):
                if not outing.is_on_road():
                    break
                if outing.time_s >= held_until_s:
                    span_s = rng.uniform(0, 2 * hold_s)
                    angle_deg, held_until_s = outing.held_deg(span_s), outing.time_s + span_s
                yield f"circuit-{circuit}_{number}", angle_deg, outing.camera.view(outing.car)
                push = fade * push + math.sqrt(1 - fade**2) * rng.normal()
                outing.advance(angle_deg + push * push_deg, SPEED_MPS)


def _write_manifests(folder: Path, lines: list[bytes]) -> None:
    paths = []
    for number, start in enumerate(range(0, len(lines), _CATALOG_RECORDS)):
        part, name = lines[start : start + _CATALOG_RECORDS], f"catalog_{number}.catalog"
        (folder / name).write_bytes(b"".join(part))
        lengths = [len(line) for line in part]
        (folder / f"{name}_manifest").write_bytes(
            _line({"path": f"{name}_manifest", "start_index": start, "line_lengths": lengths})
        )
        paths.append(name)
    catalogs = {
        "paths": paths,
        "current_index": len(lines),
        "max_len": _CATALOG_RECORDS,
        "deleted_indexes": [],
    }
    manifest = [list(_COLUMNS), list(_COLUMNS.values()), {"source": "simulation"}, {}, catalogs]
    (folder / "manifest.json").write_bytes(b"".join(map(_line, manifest)))


def _line(value: Any) -> bytes:
    return f"{json.dumps(value)}\n".encode()
