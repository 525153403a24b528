"""What training minimises."""

import torch
from torch import Tensor
from torch.nn import functional

from pacenote_models.steering.pilot import Pilot
from pacenote_models.steering.runner import CENTRE_DEG
from pacenote_models.training.binned import horizon_weights

_REGRESSION_BETA = 0.1
"""Smooth L1 turns linear at 9 degrees. At torch's default of 1 it would be a squared error."""


def total_loss(pilot: Pilot, outputs: Tensor, angles_deg: Tensor, throttle: Tensor) -> Tensor:
    """`angles_deg` has a column for each output row. A NaN there or in `throttle` is left out."""
    settings, family, bins = pilot.settings, pilot.family, pilot.bins
    is_donkey = settings.family == "donkey-linear"
    steering, targets_deg = pilot.steering(outputs), angles_deg.nan_to_num(CENTRE_DEG)
    if family.has_classes:
        losses = bins.focal_loss(steering, targets_deg, pilot.class_weights, settings.focal_gamma)
        losses = losses + settings.offset_weight * bins.offset_loss(steering, targets_deg)
        losses = losses + settings.ordinal_weight * _ordinal_loss(pilot, steering, targets_deg)
    else:
        errors = steering[..., 0] - (targets_deg / CENTRE_DEG - 1)
        losses = errors.square() if is_donkey else _smooth_l1(errors, _REGRESSION_BETA)
    ahead = horizon_weights(family.horizons, settings.horizon_decay)
    recalled = ahead[0] * settings.horizon_decay ** torch.arange(1, family.recalls + 1)
    weights = torch.cat([ahead, recalled])
    loss = _known_mean(losses, angles_deg) @ (weights / weights.sum())
    if family.has_throttle and settings.throttle_weight:
        errors = outputs[:, -1] - throttle.nan_to_num(0)
        losses = errors.square() if is_donkey else _smooth_l1(errors, 1.0)
        loss = loss + settings.throttle_weight * _known_mean(losses, throttle)
    return loss


def _ordinal_loss(pilot: Pilot, steering: Tensor, targets_deg: Tensor) -> Tensor:
    """The ranked probability score, which sums over the edges the squared error of "the angle is
    below", plus the error of the expected angle in right angles.
    """
    is_below = (targets_deg[..., None] < pilot.bins.lower[1:]).float()
    ranked = (pilot.beliefs(steering).cumsum(-1)[..., :-1] - is_below).square().sum(-1)
    return ranked + (pilot.expected_deg(steering) - targets_deg).abs() / CENTRE_DEG


def _smooth_l1(errors: Tensor, beta: float) -> Tensor:
    return functional.smooth_l1_loss(errors, torch.zeros_like(errors), beta=beta, reduction="none")


def _known_mean(losses: Tensor, labels: Tensor) -> Tensor:
    is_known = ~labels.isnan()
    return (losses * is_known).sum(0) / is_known.sum(0).clamp(min=1)
