"""A network with its decoding: pixels and history in, degrees and throttle out."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from pacenote_models.steering.examples import Batch
from pacenote_models.steering.networks import SHAPES, Network
from pacenote_models.steering.runner import CENTRE_DEG, FORMAT, HISTORY, MOTIONS
from pacenote_models.steering.settings import FAMILIES, SteeringSettings
from pacenote_models.training.binned import Bins
from pacenote_models.training.checkpoint import load_checkpoint, save_checkpoint
from pacenote_models.training.export import export_onnx

EDGES_DEG = (0, 45, 60, 75, 85, 95, 105, 120, 135, 180)
CHECKPOINT_NAME = "model.safetensors"
_KIND = "steering"
_NEVER_SEEN = 1e12
"""Stands for the weight of a class without examples, which then gets no belief."""
_INSIDE_DEG = 0.1
"""An upper edge belongs to the next class."""
_LEAST_SHARE = 0.02
"""A class that is rarer counts as this common, or a stray thousandth of belief would win."""


class Pilot(nn.Module):
    """Outputs are a row of nine logits and nine offsets for each horizon and recalled step, or one
    angle from -1 to 1 without classes; then the throttle, in families that have one.
    """

    class_weights: Tensor
    class_shares: Tensor

    def __init__(self, settings: SteeringSettings) -> None:
        super().__init__()
        self.settings = settings
        self.family = family = FAMILIES[settings.family]
        self.size = SHAPES[settings.network].size
        self.bins = Bins(EDGES_DEG)
        self._per_horizon = 2 * self.bins.count if family.has_classes else 1
        outputs = self._per_horizon * (family.horizons + family.recalls) + family.has_throttle
        self.network = Network(settings.network, outputs, family, settings.dropout)
        width = SHAPES[settings.network].dense[0]
        self.mirror_mark = nn.Parameter(torch.zeros(width)) if settings.mirror else None
        self.register_buffer("class_weights", torch.ones(self.bins.count))
        self.register_buffer("class_shares", torch.ones(self.bins.count) / self.bins.count)

    def count_classes(self, angles_deg: Tensor) -> None:
        """Takes note of the training labels, which the loss and the decoding both depend on."""
        seen_deg = torch.cat([angles_deg, 180 - angles_deg]) if self.settings.mirror else angles_deg
        self.class_weights = self.bins.class_weights(seen_deg, self.settings.class_weight_power)
        counts = torch.bincount(self.bins.encode(angles_deg)[0], minlength=self.bins.count)
        self.class_shares = counts / len(angles_deg)

    def study(self, batch: Batch) -> Tensor:
        """Raw outputs. Mirror images are marked as such, so that a driver who keeps to the right
        lane does not also teach keeping to the left.
        """
        features = self.network.look(batch.images, batch.motions)
        if self.mirror_mark is not None:
            features = features + batch.is_mirrored[:, None] * self.mirror_mark
        return self.network.decide(features, batch.history_deg)

    def steering(self, outputs: Tensor) -> Tensor:
        """The outputs without the throttle, as frame, horizon, value."""
        width, rows = self._per_horizon, self.family.horizons + self.family.recalls
        return outputs[:, : width * rows].reshape(-1, rows, width)

    def beliefs(self, outputs: Tensor) -> Tensor:
        """Each class's probability, with the tilt that class weights gave it taken out."""
        tilt = torch.where(self.class_weights > 0, self.class_weights, _NEVER_SEEN).log()
        return (outputs[..., : self.bins.count] - tilt).softmax(-1)

    def expected_deg(self, outputs: Tensor) -> Tensor:
        return (self.beliefs(outputs) * self.bins.candidates(outputs)).sum(-1)

    def decode(self, outputs: Tensor) -> Tensor:
        """Degrees. Only the first horizon steers."""
        now = outputs[:, : self._per_horizon]
        if not self.family.has_classes:
            return (now[:, 0].clamp(-1, 1) + 1) * CENTRE_DEG
        if self.settings.decoding == "likeliest":
            return self.bins.decode(now)
        # Each class offers its angle nearest to the expected one. A guess adds most to balanced
        # recall where belief / share is highest, which is weighed against the distance moved.
        expected_deg = self.expected_deg(now)[:, None]
        lower, upper = self.bins.lower, self.bins.lower + self.bins.width
        offers_deg = expected_deg.maximum(lower + _INSIDE_DEG).minimum(upper - _INSIDE_DEG)
        lift = self.beliefs(now) / self.class_shares.clamp(min=_LEAST_SHARE)
        costs_deg = (offers_deg - expected_deg).abs() - self.settings.recall_weight_deg * lift
        return offers_deg.gather(1, costs_deg.argmin(1, keepdim=True))[:, 0]

    def forward(self, image: Tensor, history_deg: Tensor, motions: Tensor) -> tuple[Tensor, Tensor]:
        """`image` is bytes, as frame, row, column, RGB. A throttle that was not trained is 0."""
        features = self.network.look(image.permute(0, 3, 1, 2).float(), motions)
        outputs = self.network.decide(features, history_deg)
        angle_deg = self.decode(outputs)
        if self.family.has_throttle and self.settings.throttle_weight:
            return angle_deg, outputs[:, -1].clamp(-1, 1)
        return angle_deg, torch.zeros_like(angle_deg)

    def save(self, path: Path, notes: dict[str, Any]) -> None:
        save_checkpoint(path, _KIND, self, self.settings, notes)

    def export(self, path: Path) -> None:
        """The file has only the inputs that the family reads."""
        examples = {
            "image": torch.zeros(1, self.size[1], self.size[0], 3, dtype=torch.uint8),
            "history_deg": torch.full((1, HISTORY), CENTRE_DEG),
            "motions": torch.zeros(1, MOTIONS),
        }
        metadata = {"format": FORMAT, "settings": self.settings.model_dump_json()}
        export_onnx(self, examples, ["angle_deg", "throttle"], path, metadata)


def load_pilot(path: Path, decoding: str | None = None) -> Pilot:
    """From a checkpoint, or the folder that training wrote."""
    checkpoint = load_checkpoint(
        path / CHECKPOINT_NAME if path.is_dir() else path, _KIND, SteeringSettings
    )
    pilot = Pilot(checkpoint.settings.model_copy(update={"decoding": decoding} if decoding else {}))
    checkpoint.restore(pilot)
    return pilot
