"""What a forecast costs in CPU time, beside v3 in eager torch."""

import time
import timeit
from collections.abc import Callable

import numpy as np
import torch

from pacenote.features import FeatureStage
from pacenote.features.published import with_published
from pacenote.predictor import Predictor
from pacenote.simulator import simulate
from pacenote_models.predictor.drive import Drive
from pacenote_models.predictor.published import V3
from pacenote_models.predictor.session import frames_of, run_stages

_LIVE_FRAMES = 500
_ROUNDS = 5


def _best_us(work: Callable[[], object], frames: int) -> float:
    times_s = timeit.repeat(work, timer=time.process_time, repeat=_ROUNDS, number=1)
    return 1e6 * min(times_s) / frames


def measure_cost(predictor: Predictor) -> dict[str, float]:
    """Microseconds per frame on one thread, the best of five, on a simulated 12-lap session."""
    torch.set_num_threads(1)
    block = run_stages(Drive("", "", simulate(1, 12, "saloon").log)).block
    count = len(block.sequence)
    features = FeatureStage().process(block).features
    assert features is not None

    middle, live = count // 2, FeatureStage()
    live.process(frames_of(block, slice(0, middle)))
    later = range(middle, middle + _ROUNDS * _LIVE_FRAMES)
    frames = iter([frames_of(block, slice(at, at + 1)) for at in later])
    singles = [
        {name: each[at : at + 1] for name, each in features.items()} for at in later[:_LIVE_FRAMES]
    ]
    v3 = V3().eval()
    inputs = [
        torch.tensor(np.array(each)) for each in with_published(singles[0], V3.INPUTS).values()
    ]
    with torch.inference_mode():
        v3_us = _best_us(lambda: [v3(*inputs) for _ in range(100)], 100)
    return {
        "features_live_us": _best_us(
            lambda: [live.process(next(frames)) for _ in range(_LIVE_FRAMES)], _LIVE_FRAMES
        ),
        "features_file_us": _best_us(lambda: FeatureStage().process(block), count),
        "predict_live_us": _best_us(
            lambda: [predictor.predict(each) for each in singles], _LIVE_FRAMES
        ),
        "predict_file_us": _best_us(lambda: predictor.predict(features), count),
        "v3_eager_us": v3_us,
    }
