"""Weights with the settings that trained them, as safetensors: loading one runs no code."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from pacenote.errors import PacenoteError
from pacenote.files import replacing
from pacenote_models.training.settings import TrainingSettings

FORMAT_VERSION = "1"

Settings = TypeVar("Settings", bound=TrainingSettings)


@dataclass(frozen=True)
class Checkpoint(Generic[Settings]):
    path: Path
    settings: Settings
    notes: dict[str, Any]
    weights: dict[str, Tensor]

    def restore(self, network: nn.Module) -> None:
        """Fills `network` and puts it in evaluation mode."""
        try:
            network.load_state_dict(self.weights)
        except RuntimeError as error:
            raise PacenoteError(f"{self.path}: its weights do not fit its settings") from error
        network.eval()


def save_checkpoint(
    path: Path,
    kind: str,
    network: nn.Module,
    settings: TrainingSettings,
    notes: Mapping[str, Any] | None = None,
) -> None:
    """`kind` names what the network is for; `notes` is anything that JSON can hold."""
    weights = {name: value.contiguous().clone() for name, value in network.state_dict().items()}
    header = {
        "version": FORMAT_VERSION,
        "kind": kind,
        "settings": settings.model_dump_json(),
        "notes": json.dumps(dict(notes or {})),
    }
    with replacing(path) as file:
        file.write(save(weights, header))


def load_checkpoint(path: Path, kind: str, settings: type[Settings]) -> Checkpoint[Settings]:
    if not path.is_file():
        raise PacenoteError(f"{path}: no such checkpoint")
    try:
        with safe_open(path, "pt") as file:
            header = file.metadata() or {}
            if header.get("kind") != kind:
                raise PacenoteError(f"{path}: not a {kind} checkpoint")
            if header["version"] != FORMAT_VERSION:
                raise PacenoteError(
                    f"{path}: checkpoint version {header['version']}, expected {FORMAT_VERSION}"
                )
            return Checkpoint(
                path,
                settings.model_validate_json(header["settings"]),
                json.loads(header["notes"]),
                {name: file.get_tensor(name) for name in file.offset_keys()},
            )
    except (SafetensorError, KeyError, ValueError) as error:
        raise PacenoteError(f"{path}: damaged, or not a {kind} checkpoint") from error
