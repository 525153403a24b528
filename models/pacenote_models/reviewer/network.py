"""The reviewer's network. It first sorts the passes, and then measures each beside the clean ones.

Tensors are batch x passes x stations x values. The order of the passes makes no difference.
"""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from pacenote.debrief.reviewer import CLEAN, VERDICTS
from pacenote.debrief.stations import APPROACH, STATIONS, Reading
from pacenote_models.training.sessions import LAPS

_WIDTH, _HEAD_WIDTH = 64, 64
_DILATIONS = (1, 3, 9)
_PARTS = (0, 12, 24, 38, STATIONS)
"""Stations: the approach, the braking, the corner and what follows."""
_GAPS = 13
_SLOWER, _UNEXPLAINED, _ASIDE, _BRAKING, _, _OPEN, _THROTTLE = map(int, Reading)
_PEDALS = len(Reading) - _BRAKING


class _Block(nn.Module):
    """Mixes a station with its neighbours, with the whole pass, and with the other passes."""

    def __init__(self, dilation: int) -> None:
        super().__init__()
        self._dilation = dilation
        self.near = nn.Linear(3 * _WIDTH, _WIDTH)
        self.others = nn.Linear(_WIDTH, _WIDTH, bias=False)
        self.whole = nn.Linear(_WIDTH, _WIDTH, bias=False)
        self.out = nn.Linear(_WIDTH, _WIDTH)
        self.out.weight.data *= 0.3

    def forward(self, seen: Tensor) -> Tensor:
        padded = functional.pad(seen, (0, 0, self._dilation, self._dilation))
        near = self.near(torch.cat([padded[:, :, :STATIONS], seen, padded[:, :, -STATIONS:]], -1))
        mixed = near + self.others(seen.mean(1, True)) + self.whole(seen.mean(2, True))
        change: Tensor = self.out(mixed.relu())
        return seen + change


class _Look(nn.Module):
    """Gives what it saw at each station, and each pass's verdicts as logits."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.read = nn.Linear(inputs, _WIDTH)
        self.blocks = nn.Sequential(*map(_Block, _DILATIONS))
        self.head = nn.Sequential(
            nn.Linear((len(_PARTS) - 1) * _WIDTH, _HEAD_WIDTH),
            nn.ReLU(),
            nn.Linear(_HEAD_WIDTH, VERDICTS),
        )

    def forward(self, values: Tensor, known: Tensor) -> tuple[Tensor, Tensor]:
        read = self.read(values)
        seen = self.blocks(read + known.to(read.dtype))
        parts = [seen[:, :, first:last].mean(2) for first, last in pairwise(_PARTS)]
        return seen, self.head(torch.cat(parts, -1)).float()


class ReviewerNetwork(nn.Module):
    def __init__(self, outline: int) -> None:
        super().__init__()
        self.place = nn.Parameter(0.1 * torch.randn(STATIONS, _WIDTH))
        self.road = nn.Linear(outline + 2, _WIDTH)
        self.sort = _Look(_GAPS + _PEDALS)
        self.trust = nn.Linear(_WIDTH, 1)
        self.group = nn.Linear(VERDICTS + 2, _WIDTH)
        self.compare = _Look(2 * _GAPS)
        self.blame = nn.Linear(_WIDTH, 4)
        self.blame.weight.data *= 0.1

    def study(
        self, readings: Tensor, outline: Tensor, has_pedals: Tensor, half: bool = False
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The logits of both looks, and each pass's cost. `half` mixes in bfloat16."""
        everywhere = has_pedals[:, None].expand(-1, STATIONS, -1)
        road = self.road(torch.cat([outline.tanh(), everywhere], -1)) + self.place
        gaps = _gaps(readings - readings.mean(1, True), outline)
        with torch.autocast("cpu", enabled=half):
            seen, first = self.sort(torch.cat([gaps, readings[..., _BRAKING:]], -1), road[:, None])
            trust = self.trust(seen).float()

        # A pass with a mistake can still be a good reference where the mistake does not act.
        chances = first.softmax(-1).detach()
        weights = (trust + first.log_softmax(-1)[..., CLEAN, None, None].detach()).softmax(1)
        own = readings - (weights * readings).sum(1, True)
        counts = chances.sum(1, True)
        alike = (chances * counts).sum(-1, True)
        shared = (chances @ (chances.transpose(1, 2) @ own.flatten(2)) / alike).view_as(own)
        sizes = torch.cat([alike, counts[..., CLEAN, None].expand_as(alike) + 0.5], -1)
        group = self.group(torch.cat([chances, sizes.clamp(max=LAPS).rsqrt()], -1))[:, :, None]
        gaps = torch.cat([_gaps(own, outline), _gaps(shared, outline)], -1)
        with torch.autocast("cpu", enabled=half):
            seen, second = self.compare(gaps, seen + group.to(seen.dtype))
            blame = self.blame(seen).float()

        # The cost is the time that was measured, weighed station by station, and a little more.
        lost = (shared[..., _SLOWER], (own - shared)[..., _SLOWER], shared[..., _UNEXPLAINED])
        lost_s = torch.stack(lost, -1) * outline[:, None, :, :1]
        cost_s = (blame[..., :3] * lost_s).sum(-1) + 0.3 * lost_s[..., 0] + 0.02 * blame[..., 3]
        return first, first + second, cost_s.sum(-1)

    def forward(
        self, readings: Tensor, outline: Tensor, has_pedals: Tensor
    ) -> tuple[Tensor, Tensor]:
        _, logits, cost_s = self.study(readings, outline, has_pedals)
        return logits.softmax(-1), cost_s


def _gaps(apart: Tensor, outline: Tensor) -> Tensor:
    """From differences of readings, scaled so that a mistake moves each by about 1."""
    seconds, speed, slower = outline[:, None, :, :1], outline[:, None, :, 1:2], apart[..., :1]
    slowing = functional.pad(slower[:, :, 1:] - slower[:, :, :-1], (0, 0, 1, 0))
    timed = apart[..., [_SLOWER, _UNEXPLAINED, _BRAKING, _OPEN, _THROTTLE]]
    so_far = (timed * seconds * torch.tensor([5, 5, 2.5, 2.5, 2.5])).cumsum(2)
    gaps = (
        20 * slower,
        20 * slower * speed,
        10 * slowing * speed / seconds.clamp(min=0.15),
        apart[..., _ASIDE, None] / 1.5,
        2 * apart[..., _BRAKING:],
        so_far - so_far[:, :, APPROACH - 1 : APPROACH],
    )
    return 4 * torch.tanh(torch.cat(gaps, -1) / 4)
