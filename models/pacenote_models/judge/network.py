"""The judge's network: it follows a pass against each other pass, and pools what it finds."""

import torch
from torch import Tensor, nn

from pacenote.coach.judge import SLOW_AHEAD
from pacenote.coach.profile import Channel

_WIDTH, _HEAD_WIDTH = 32, 64


class JudgeNetwork(nn.Module):
    def __init__(self, outline: int, driver: int) -> None:
        super().__init__()
        channels = len(Channel)
        self.gain = nn.Linear(driver, channels)
        self.pair = nn.Linear(channels, _WIDTH, bias=False)
        self.standing = nn.Linear(2, _WIDTH, bias=False)
        self.shared = nn.Linear(
            3 * channels - Channel.BRAKING + outline + driver, _WIDTH + _HEAD_WIDTH
        )
        self.follow = nn.LSTM(_WIDTH, _WIDTH)
        self.pooled = nn.Linear(3 * _WIDTH, _HEAD_WIDTH, bias=False)
        self.head = nn.Sequential(
            nn.ReLU(),
            nn.Linear(_HEAD_WIDTH, _HEAD_WIDTH),
            nn.ReLU(),
            nn.Linear(_HEAD_WIDTH, SLOW_AHEAD + 1),
        )
        nn.init.zeros_(self.gain.weight)

    def forward(
        self, passes: Tensor, others: Tensor, times_s: Tensor, outline: Tensor, driver: Tensor
    ) -> Tensor:
        """Batch x stations x `Verdict`, and then the two losses of time, as logits.

        A station depends on no later one.
        """
        gaps = _squashed((passes[:, None] - others) * self.gain(driver).exp()[:, None, None])
        mean = gaps.mean(1)
        spread = (gaps - mean[:, None]).abs().mean(1)
        everywhere = driver[:, None].expand(-1, passes.shape[1], -1)
        # Speeds count only against the other passes: the circuit's usual ones may be a dry day's.
        pedals = _squashed(passes[..., int(Channel.BRAKING) :])
        shared = self.shared(torch.cat([mean, spread, pedals, outline, everywhere], -1))
        behind = [times_s - times_s.amin(1, keepdim=True), times_s - times_s.mean(1, keepdim=True)]
        standing = self.standing(_squashed(torch.stack(behind, -1) / 0.3))
        pairs = self.pair(gaps) + standing[:, :, None] + shared[:, None, :, :_WIDTH]
        found = self.follow(pairs.flatten(0, 1).transpose(0, 1).tanh())[0]
        found = found.reshape(-1, *others.shape[:2], _WIDTH)
        pooled = torch.cat([found.mean(2), found.amax(2), found.amin(2)], -1).transpose(0, 1)
        logits: Tensor = self.head(self.pooled(pooled) + shared[..., _WIDTH:])
        return logits


def _squashed(values: Tensor) -> Tensor:
    return 4 * torch.tanh(values / 4)
