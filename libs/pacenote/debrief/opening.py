"""Where in the corner a deficit opens, and what the slow passes gained just before."""

from typing import Literal, NamedTuple

import numpy as np

from pacenote.debrief.deficit import LIKELY_SIGMAS, SURE_SIGMAS, Deficit
from pacenote.debrief.stretch import STEP_S, steps

Place = Literal["entry", "braking", "release", "exit", "straight"]

EXIT_S = 2.5
_ON_THE_BRAKE_MPS2 = 2.3
"""At an apex, a closed throttle slows a car by less than this."""
_BRAKING_HARD_MPS2 = 4.0
_TOW_MPS = 0.8


class Opening(NamedTuple):
    """The whole numbers are steps of the stretch."""

    place: Place
    peak: int
    """Where the quick passes begin to slow."""
    opens: int
    deepest: int
    by_the_apex: bool
    """Most of the deficit is there at the apex."""
    surplus: float
    """The share of their speed that the slow passes have in hand under braking."""
    towed: int | None
    """Where they began to be faster on the approach, if they were."""


def opening_of(deficit: Deficit) -> Opening:
    good, mps, episode = deficit.good_mps, deficit.mps, deficit.episode
    start, apex = deficit.stretch.start, deficit.stretch.apex
    peak = start + int(good[start : apex + 1].argmax())
    deepest = opens = episode.start + int((mps / good)[episode].argmax())
    while opens > deficit.first and mps[opens] > mps[deepest] / 4:
        opens -= 1
    slowing_mps2 = -np.diff((good - mps)[opens : deepest + 1]).min(initial=0) / STEP_S
    shed_mps = good[start : opens + 1].max(initial=0) - good[opens]
    slowing_done = shed_mps / max(good[peak] - good[apex], 0.1)
    by_the_apex = bool(mps[apex] >= 0.6 * mps[deepest])
    places: dict[Place, bool] = {
        "entry": deepest < apex and slowing_done < 0.2 and not by_the_apex,
        "braking": opens < apex and slowing_done < 0.85 and slowing_mps2 > _BRAKING_HARD_MPS2,
        "release": opens <= apex + steps(0.5) and slowing_mps2 > _ON_THE_BRAKE_MPS2,
        "exit": opens <= apex + steps(EXIT_S),
        "straight": True,
    }
    place = next(place for place, found in places.items() if found)
    surplus = max(-mps[peak : max(opens, peak) + 1].min() / good[peak], 0)
    return Opening(place, peak, opens, deepest, by_the_apex, surplus, _towed_from(deficit, peak))


def _towed_from(deficit: Deficit, peak: int) -> int | None:
    approach = slice(max(deficit.stretch.start - steps(2), 0), peak + 1)
    sigmas = deficit.sigmas[approach]
    if np.sort(sigmas)[: steps(1)].mean() > -SURE_SIGMAS or deficit.mps[approach].min() > -_TOW_MPS:
        return None
    step = approach.start + int(sigmas.argmin())
    while step > 0 and deficit.sigmas[step - 1] < -LIKELY_SIGMAS:
        step -= 1
    return step
