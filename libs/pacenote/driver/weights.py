"""A small model's file: named arrays, with no pickles."""

from functools import lru_cache
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from pacenote.errors import PacenoteError
from pacenote.files import replacing
from pacenote.home import models_folder

VERSION = 1
SHIPPED = Path(__file__).parent / "shipped"
Arrays = dict[str, NDArray[Any]]


def load_weights(name: str) -> Arrays:
    """The user's own model of that name if they have trained one, and otherwise the shipped one."""
    personal = models_folder() / f"{name}.npz"
    path = personal if personal.is_file() else SHIPPED / f"{name}.npz"
    return _read(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=8)
def _read(path: Path, _changed_ns: int) -> Arrays:
    try:
        with path.open("rb") as file:
            arrays = dict(np.load(file, allow_pickle=False))
        version = arrays.pop("version")
    except (ValueError, KeyError, EOFError, TypeError, BadZipFile) as error:
        raise PacenoteError(f"{path}: not a model from `pacenote driver train`") from error
    if version != VERSION:
        raise PacenoteError(f"{path}: model version {version}, expected {VERSION}; train it again")
    return arrays


def save_weights(folder: Path, name: str, arrays: Arrays) -> Path:
    path = folder / f"{name}.npz"
    with replacing(path) as file:
        np.savez_compressed(file, allow_pickle=False, version=VERSION, **arrays)
    return path
