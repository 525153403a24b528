"""Deals passes for training, each beside a fresh choice of the other passes of its corner."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor

from pacenote.coach.judge import PEDALS, inputs_of
from pacenote.coach.sections import MOST_STATIONS
from pacenote.rows import Ints
from pacenote_models.judge.examples import UNKNOWN, Corner

MOST_OTHERS = 10
_COSTLY_S, _COSTLY_BLUR_S = 0.2, 0.06
_FEWEST_PASSES = 6
_WITHOUT_A_PEDAL = 0.15
_MISJUDGED_SCATTER = 0.15
"""A real driver can be steady in one respect and not in another."""


class Deck:
    def __init__(self, corners: Sequence[Corner]) -> None:
        corners = [each for each in corners if len(each.profiles) >= _FEWEST_PASSES]
        self._counts = np.array([len(each.profiles) for each in corners])
        self._firsts = np.cumsum(self._counts) - self._counts
        self._corner = np.repeat(np.arange(len(corners)), self._counts)
        self._outlines = np.concatenate([_padded(each.outline[None]) for each in corners])
        self._profiles = np.concatenate([_padded(each.profiles) for each in corners])
        self._times_s = np.concatenate([each.times_s - each.times_s.min() for each in corners])
        self._unsteadiness = np.concatenate([each.unsteadiness for each in corners])
        self.verdicts = np.concatenate([_padded(each.verdicts) for each in corners])
        lost_s = np.concatenate([each.lost_s for each in corners])
        costly = (1 + np.tanh((lost_s - _COSTLY_S) / _COSTLY_BLUR_S)) / 2
        self.beaten = np.concatenate([_padded(each.beaten) for each in corners])
        stations = np.array([len(each.outline) for each in corners])[self._corner]
        is_padding = np.arange(MOST_STATIONS) >= stations[:, None]
        self.verdicts[is_padding], self.beaten[is_padding] = UNKNOWN, np.nan
        self.costly = np.where(is_padding, np.nan, costly[:, None])

    def __len__(self) -> int:
        return len(self._corner)

    def deal(self, rows: Ints, others: int, random: Generator, vary: bool) -> dict[str, Tensor]:
        """A corner with too few passes repeats some."""
        corner = self._corner[rows]
        firsts, counts = self._firsts[corner, None], self._counts[corner, None]
        steps = 1 + random.random((len(rows), MOST_OTHERS)).argsort(1)[:, :others] % (counts - 1)
        chosen = firsts + (rows[:, None] - firsts + steps) % counts
        passes = self._profiles[rows]
        unsteadiness = self._unsteadiness[(firsts + np.minimum(others, counts) - 1)[:, 0]]
        if vary:
            unsteadiness *= random.lognormal(0, _MISJUDGED_SCATTER, unsteadiness.shape)
            for pedal in PEDALS:
                passes[random.random(len(rows)) < _WITHOUT_A_PEDAL, -1, pedal[-1]] = np.nan
        inputs = inputs_of(
            passes,
            self._profiles[chosen],
            self._times_s[chosen],
            self._outlines[corner],
            unsteadiness,
        )
        return {name: torch.from_numpy(values) for name, values in inputs.items()}


def _padded(values: NDArray[Any]) -> NDArray[Any]:
    """The last station is repeated."""
    return values[:, np.minimum(np.arange(MOST_STATIONS), values.shape[1] - 1)]
