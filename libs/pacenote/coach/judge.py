"""Tells a mistake from this driver's ordinary scatter, with a small network.

It reads a pass beside other passes of the same section, and nothing tells it which of those were
good. So it sees a habit as soon as one pass has been driven without it.
"""

from bisect import bisect_right
from collections.abc import Sequence
from enum import IntEnum, auto
from operator import attrgetter
from pathlib import Path

import numpy as np

from pacenote import shipped
from pacenote.coach.passes import Pass
from pacenote.coach.profile import READINGS, Channel, profile_of
from pacenote.coach.sections import Section
from pacenote.rows import Floats, Signals

WEIGHTS = Path(__file__).with_name("judge.onnx")
PEDALS = (
    [Channel.BRAKING, Channel.BRAKING_SO_FAR],
    [Channel.OPEN, Channel.THROTTLE, Channel.OPEN_SO_FAR, Channel.THROTTLE_SO_FAR],
)


class Verdict(IntEnum):
    """A mistake goes by the name of its cure."""

    CLEAN = 0
    HELD_UP = auto()
    """By traffic, a flag or the end of the run."""
    BRAKE_EARLIER = auto()
    BRAKE_LATER = auto()
    STOP_COASTING = auto()
    RELEASE_BRAKE = auto()
    CARRY_SPEED = auto()
    THROTTLE_SOONER = auto()


COSTLY, SLOW_AHEAD = len(Verdict), len(Verdict) + 1
"""After the verdicts' chances come two more: that the whole pass loses 0.2 s, and that it takes
longer than another pass over the road that usually takes the next `AHEAD_S`."""
AHEAD_S = 4.0
LEAST_LOSS_S = 0.1
"""A pass that loses less made no mistake worth a word."""
_CLEAN_ABOVE = 0.3
_readings_of = attrgetter(*READINGS)


def inputs_of(
    passes: Floats, others: Floats, times_s: Floats, outline: Floats, unsteadiness: Floats
) -> dict[str, Floats]:
    """Each has the batch first. `times_s` are the others' own, over the whole section.

    A pedal is left out of all the passes if any of them lacks it.
    """
    missing = np.isnan(passes[:, -1]) | np.isnan(others[:, :, -1]).any(axis=1)
    pedals = missing[:, [Channel.BRAKING_SO_FAR, Channel.THROTTLE_SO_FAR]]
    missing[:, PEDALS[0]], missing[:, PEDALS[1]] = pedals[:, :1], pedals[:, 1:]
    fewness = np.full((len(passes), 1), others.shape[1] ** -0.5)
    return {
        "passes": np.where(missing[:, None], np.float32(0), passes),
        "others": np.where(missing[:, None, None], np.float32(0), others),
        "times_s": times_s.astype(np.float32),
        "outline": outline,
        "driver": np.concatenate([np.log(unsteadiness), pedals, fewness], 1, dtype=np.float32),
    }


def judge(
    section: Section, profiles: Floats, others: Sequence[Sequence[Pass]], unsteadiness: Floats
) -> Floats:
    """The chance of each `Verdict` for each of `profiles`, at the last station that they reach."""
    batch, count, _ = profiles.shape
    inputs = inputs_of(
        profiles,
        np.array([[each.profile[:count] for each in row] for row in others]),
        np.array([[each.marks.time_s for each in row] for row in others]),
        section.outline[None, :count].repeat(batch, 0),
        unsteadiness[None].repeat(batch, 0),
    )
    chances: Floats = np.exp(shipped.network(WEIGHTS).run(None, inputs)[0][:, -1], dtype=float)
    chances[:, :COSTLY] /= chances[:, :COSTLY].sum(1, keepdims=True)
    chances[:, COSTLY:] /= 1 + chances[:, COSTLY:]
    return chances


def verdicts_on(
    section: Section, passes: Sequence[Pass], unsteadiness: Floats
) -> dict[Pass, Verdict]:
    """Each beside all the others. One that is nearly the quickest is clean, however it looks."""
    verdicts = dict.fromkeys(passes, Verdict.CLEAN)
    quickest_s = min((each.marks.time_s for each in passes), default=0.0)
    if slower := [each for each in passes if each.marks.time_s > quickest_s + LEAST_LOSS_S]:
        others = [[other for other in passes if other is not each] for each in slower]
        chances = judge(section, np.array([each.profile for each in slower]), others, unsteadiness)
        for each, row in zip(slower, chances, strict=True):
            if row[Verdict.CLEAN] < _CLEAN_ABOVE:
                verdicts[each] = Verdict(1 + row[1:COSTLY].argmax())
    return verdicts


class Watch:
    """Judges a pass in progress, at most once at each station and only when asked."""

    def __init__(self, section: Section, others: Sequence[Pass], unsteadiness: Floats) -> None:
        self._section, self._others, self._unsteadiness = section, others, unsteadiness
        self._stations_m = section.stations_m.tolist()
        self._readings: list[tuple[float, ...]] = []
        self._judged, self._chances = 1, [1.0] + [0.0] * SLOW_AHEAD

    def see(self, along_m: float, signals: Signals) -> None:
        self._readings.append((along_m, *_readings_of(signals)))

    def chances(self) -> list[float]:
        reached = bisect_right(self._stations_m, self._readings[-1][0])
        if reached > self._judged:
            self._judged = reached
            profile = profile_of(self._section, np.array(self._readings))[None]
            (chances,) = judge(self._section, profile, [self._others], self._unsteadiness)
            self._chances = chances.tolist()
        return self._chances
