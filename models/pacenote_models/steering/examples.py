"""Training examples: an image and what came before it in, this label and later ones out."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pacenote_models.steering.frames import ABSENT, Frames, Split
from pacenote_models.steering.runner import CENTRE_DEG
from pacenote_models.steering.settings import FAMILIES, SteeringSettings

_MOTION_NOISE = 0.1
"""It keeps a network from knowing a frame by its exact rates."""


class Batch(NamedTuple):
    images: Tensor
    history_deg: Tensor
    motions: Tensor
    angles_deg: Tensor
    """A column for each horizon and then each recalled step. NaN outside the stretch."""
    throttle: Tensor
    is_mirrored: Tensor


def recorded_history_deg(frames: Frames) -> Tensor:
    """Straight ahead where a stretch has only just begun, as it is for the runner."""
    return torch.from_numpy(
        np.where(frames.past == ABSENT, np.float32(CENTRE_DEG), frames.angle_deg[frames.past])
    )


class Examples:
    """The frames of the training blocks. Randomness comes from torch's generator."""

    def __init__(self, frames: Frames, settings: SteeringSettings) -> None:
        self._settings = settings
        self._chosen = torch.from_numpy(np.flatnonzero(frames.split == Split.TRAINING))
        family = FAMILIES[settings.family]
        labelled = np.hstack([frames.future(family.horizons), frames.recent(family.recalls)])
        self._columns = (
            torch.from_numpy(frames.images),
            recorded_history_deg(frames),
            torch.from_numpy(frames.motions),
            torch.from_numpy(np.where(labelled == ABSENT, np.nan, frames.angle_deg[labelled])),
            torch.from_numpy(frames.throttle),
        )

        self.labels_deg = torch.from_numpy(frames.angle_deg)[self._chosen]

    def __len__(self) -> int:
        return len(self._chosen)

    def batch(self, indices: Tensor, dtype: torch.dtype = torch.float32) -> Batch:
        """With images as frame, RGB, row, column."""
        settings, count = self._settings, len(indices)
        images, history_deg, motions, angles_deg, throttle = (
            column.index_select(0, self._chosen[indices]) for column in self._columns
        )
        is_mirrored = torch.zeros(count, dtype=torch.bool)
        if settings.mirror:
            half = slice(count // 2)
            is_mirrored[half] = True
            images[half] = images[half].flip(2)
            history_deg[half] = 180 - history_deg[half]
            motions[half] *= -1
            angles_deg[half] = 180 - angles_deg[half]

        if reach := round(settings.hidden_fraction * images.shape[1] / 2):
            centres = (torch.rand(count, 2) * torch.tensor(images.shape[1:3])).long().tolist()
            for image, (v, u) in zip(images.numpy(), centres, strict=True):
                image[max(0, v - reach) : v + reach, max(0, u - reach) : u + reach] = 128

        images = images.permute(0, 3, 1, 2).to(dtype)
        if shift := settings.shift_px:
            down, right = torch.randint(-shift, shift + 1, (2,)).tolist()
            images = functional.pad(images, (right, -right, down, -down), mode="replicate")
        if settings.lighting:
            contrast, brightness = (2 * torch.rand(2, count, 1, 1, 1) - 1) * settings.lighting
            images = images * (1 + contrast).to(dtype) + (128 * (brightness - contrast)).to(dtype)

        # A history that is often wrong cannot be copied, so the network has to look.
        is_swapped = torch.rand(count, 1) < settings.history_dropout
        history_deg = torch.where(is_swapped, history_deg.roll(1, 0), history_deg)
        history_deg = history_deg + settings.history_noise_deg * torch.randn(count, 1)
        if FAMILIES[settings.family].reads_motion:
            motions += _MOTION_NOISE * torch.randn_like(motions)
        return Batch(images, history_deg.clamp(0, 180), motions, angles_deg, throttle, is_mirrored)
