"""Picks the take of a phrase that a speech recogniser follows best through noise.

Piper speaks a phrase differently each time, and some takes swallow a consonant.
"""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.signal import resample_poly
from transformers import pipeline

from pacenote.audio.shapes import SAMPLE_HZ
from pacenote.rows import Floats
from pacenote_models.voice.phrases import spelt_out

MODEL = "facebook/wav2vec2-base-960h"
"""It spells what it hears, with no language model to guess from."""
_RATE_HZ = 16_000
_NOISE = 0.02


class Listener:
    def __init__(self) -> None:
        recogniser = pipeline("automatic-speech-recognition", MODEL, device="cpu")
        self._model, self._tokenizer = recogniser.model, recogniser.tokenizer

    @torch.no_grad()
    def clearest(self, phrase: str, takes: Sequence[Floats]) -> Floats:
        letters = torch.tensor([self._tokenizer(spelt_out(phrase).rstrip(".").upper()).input_ids])

        def doubt(take: Floats) -> float:
            sound = np.pad(resample_poly(take, _RATE_HZ, SAMPLE_HZ), _RATE_HZ // 4)
            sound += np.random.default_rng(0).normal(0, _NOISE, len(sound))
            heard = torch.from_numpy(sound / sound.std()).float()[None]
            return float(self._model(heard, labels=letters).loss)

        return min(takes, key=doubt)
