"""Policies on disk: `.npz` weights and Stable-Baselines3 `.zip` checkpoints.

No pickled code is ever run. NumPy refuses pickles outright. Of a `.zip`, the JSON settings are read
as text, and torch's `weights_only` loader rebuilds tensors and nothing else.
"""

import io
import json
import pickle
import zipfile
import zlib
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from pacenote.errors import PacenoteError
from pacenote.files import replacing
from pacenote_models.lidar.policy import ACTOR_NAMES, ACTOR_SHAPES, Weights

if TYPE_CHECKING:
    from stable_baselines3 import PPO

SHIPPED_POLICY = Path(__file__).with_name("policy.npz")
MAX_UNPACKED_BYTES = 64 * 2**20
"""A checkpoint with its optimiser's state is 2 MB."""
_DAMAGED = (ValueError, EOFError, RuntimeError, MemoryError, zipfile.BadZipFile, zlib.error)


def load_weights(path: Path) -> Weights:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise ValueError(f"it unpacks to more than {MAX_UNPACKED_BYTES >> 20} MB")
            is_sb3 = {"policy.pth", "data"} <= set(archive.namelist())
            arrays = _read_sb3(archive) if is_sb3 else _read_npz(path)
        weights = {name: np.asarray(value, np.float32) for name, value in arrays.items()}
        _check_actor(weights)
    except pickle.UnpicklingError:
        raise PacenoteError(f"{path} holds pickled code, which is never run") from None
    except _DAMAGED as error:
        raise PacenoteError(f"{path} is not a 1080-64-64 policy (.npz or .zip): {error}") from error
    return weights


def _read_npz(path: Path) -> dict[str, Any]:
    with np.load(path, allow_pickle=False) as arrays:
        return dict(arrays)


def _read_sb3(archive: zipfile.ZipFile) -> dict[str, Any]:
    import torch

    settings = json.loads(archive.read("data"))
    if not isinstance(settings, dict):
        raise ValueError("its settings are not a JSON object")
    options = settings.get("policy_kwargs") or {}
    activation = str(options.get("activation_fn", ".Tanh'"))
    if ".Tanh'" not in activation:
        raise ValueError(f"its activation is {activation}, not tanh")
    if options.get("squash_output") or "features_extractor_class" in options:
        raise ValueError("it has a feature extractor of its own, or squashes its output")
    state = torch.load(io.BytesIO(archive.read("policy.pth")), "cpu", weights_only=True)
    if not isinstance(state, dict):
        raise ValueError("policy.pth is not a state dictionary")
    return state


def _check_actor(weights: Weights) -> None:
    for name, shape in zip(ACTOR_NAMES, ACTOR_SHAPES, strict=True):
        if name not in weights:
            raise ValueError(f"it has no {name}")
        if weights[name].shape != shape:
            raise ValueError(f"{name} is {weights[name].shape}, not {shape}")
        if not np.isfinite(weights[name]).all():
            raise ValueError(f"{name} is not finite")
    if any(".policy_net." in name and name not in ACTOR_NAMES for name in weights):
        raise ValueError("its actor has more than two hidden layers")


def save_weights(weights: Weights, path: Path) -> None:
    """A `.zip` is a checkpoint that `PPO.load` opens."""
    with replacing(path) as file:
        if path.suffix.lower() == ".zip":
            as_ppo(weights).save(cast(io.BufferedIOBase, file))
        else:
            np.savez_compressed(file, allow_pickle=False, **weights)


def as_ppo(weights: Weights) -> "PPO":
    """Weights that have no critic get a fresh one."""
    import torch
    from stable_baselines3 import PPO

    from pacenote_models.lidar.environment import RaceEnv

    model = PPO("MlpPolicy", RaceEnv([]), device="cpu")
    tensors = {name: torch.tensor(value) for name, value in weights.items()}
    try:
        model.policy.load_state_dict(tensors, strict=False)
    except RuntimeError as error:
        raise PacenoteError(f"the critic is not 1080-64-64, so write .npz: {error}") from error
    return model
