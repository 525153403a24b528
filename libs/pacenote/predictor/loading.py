"""Finding a predictor by its name or its path."""

from functools import lru_cache
from pathlib import Path

from pacenote.errors import PacenoteError
from pacenote.home import models_folder
from pacenote.predictor.interface import Predictor
from pacenote.predictor.recall import Recall

SHIPPED = Path(__file__).parent / "weights"


def named_models() -> dict[str, Path]:
    """The user's own models and the shipped ones, whose names cannot be taken."""
    folders = (models_folder(), SHIPPED)
    return {path.stem: path for folder in folders for path in sorted(folder.glob("*.onnx"))}


def model_names() -> list[str]:
    return sorted({"recall", *named_models()})


def model_path(name_or_path: str | Path) -> Path:
    if name_or_path == "recall":
        raise PacenoteError("recall has no weights: name a trained model")
    path = named_models().get(str(name_or_path), Path(name_or_path))
    if not path.is_file():
        names = ", ".join(model_names())
        raise PacenoteError(f"no model {str(name_or_path)!r}: give an ONNX file or one of {names}")
    return path


def load_predictor(name_or_path: str | Path) -> Predictor:
    """Takes one of `model_names`, or an ONNX file. A file is read again only once it changes."""
    if name_or_path == "recall":
        return Recall()
    path = model_path(name_or_path)
    status = path.stat()
    return _network(path.resolve(), status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=16)
def _network(path: Path, _changed_ns: int, _size: int) -> Predictor:
    from pacenote.predictor.network import Network  # ONNX Runtime is slow to import.

    return Network(path, path.stem)
