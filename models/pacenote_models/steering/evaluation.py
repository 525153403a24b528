"""Scores on recorded frames."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from pacenote_models.steering.examples import recorded_history_deg
from pacenote_models.steering.frames import ABSENT, Frames
from pacenote_models.steering.pilot import EDGES_DEG, Pilot
from pacenote_models.steering.runner import CENTRE_DEG
from pacenote_models.training.binned import Bins

STRAIGHT = 4
_BATCH = 128


@torch.no_grad()
def predict(pilot: Pilot, frames: Frames, fed_back: bool = True) -> Tensor:
    """Degrees. A history model reads its own outputs or, without `fed_back`, the driver's."""
    images, motions = torch.from_numpy(frames.images), torch.from_numpy(frames.motions)
    features = torch.cat(
        [
            pilot.network.look(images[part].permute(0, 3, 1, 2).float(), motions[part])
            for part in torch.split(torch.arange(len(frames)), _BATCH)
        ]
    )
    if not (pilot.family.reads_history and fed_back):
        outputs = pilot.network.decide(features, recorded_history_deg(frames))
        return torch.cat([pilot.decode(part) for part in torch.split(outputs, _BATCH)])

    # All stretches advance together. The spare last entry is what ABSENT points at.
    angles_deg = torch.full((len(frames) - ABSENT,), CENTRE_DEG)
    past = torch.from_numpy(frames.past)
    _, starts, lengths = np.unique(frames.stretch, return_index=True, return_counts=True)
    for step in range(lengths.max()):
        now = torch.from_numpy(starts[lengths > step] + step)
        angles_deg[now] = pilot.decode(pilot.network.decide(features[now], angles_deg[past[now]]))
    return angles_deg[:ABSENT]


def score(predicted_deg: Tensor, true_deg: Tensor) -> dict[str, Any]:
    """Balanced recall is the mean over the classes that occur. Turn recall is the share of frames
    outside the straight class that get their exact class. A positive error is to the right.
    """
    bins = Bins(EDGES_DEG)
    pairs = bins.encode(true_deg)[0] * bins.count + bins.encode(predicted_deg)[0]
    confusion = torch.bincount(pairs, minlength=bins.count**2).reshape(bins.count, bins.count)
    hits, counts = confusion.diagonal().double(), confusion.sum(1)
    is_turn = torch.arange(bins.count) != STRAIGHT
    errors_deg = (predicted_deg - true_deg).double()
    return {
        "mae_deg": errors_deg.abs().mean().item(),
        "signed_error_deg": errors_deg.mean().item(),
        "balanced_recall": (hits / counts).nanmean().item(),
        "turn_recall": (hits[is_turn].sum() / counts[is_turn].sum()).item(),
        "straight_recall": (hits[STRAIGHT] / counts[STRAIGHT]).item(),
        "confusion": confusion.tolist(),
    }


def evaluate(pilot: Pilot, frames: Frames) -> dict[str, Any]:
    """The model's scores, with those to judge them by under "beside"."""
    true_deg = torch.from_numpy(frames.angle_deg)
    others = {
        "always_straight": torch.full_like(true_deg, CENTRE_DEG),
        "hold_last": recorded_history_deg(frames)[:, 0],
    }
    if pilot.family.reads_history:
        others["given_recorded_history"] = predict(pilot, frames, fed_back=False)
    beside = {name: score(angles_deg, true_deg) for name, angles_deg in others.items()}
    for scores in beside.values():
        del scores["confusion"]
    return {
        "family": pilot.settings.family,
        "frames": len(frames),
        **score(predict(pilot, frames), true_deg),
        "beside": beside,
    }
