"""Scores a coach on a real log, where nobody knows what the mistakes were."""

from collections import Counter
from collections.abc import Sequence
from math import nan

import numpy as np

from pacenote.blocks import Block
from pacenote.laps import Lap
from pacenote.logs.log import Log
from pacenote.rows import FRAME_HZ
from pacenote.track.align import clock
from pacenote.track.survey import Survey
from pacenote_services.bench.coach_runs import Coaches, is_urging, run_coaches, share

_AFTER_S = 4.0
"""How much of the road after a pace cue is timed."""
_PASS_S = 6.0
"""A pass drew a pace cue if one came within this long of the place."""


def score_log(log: Log, coaches: Coaches, model: str) -> dict[str, dict[str, float]]:
    ran, blocks = run_coaches(log, coaches, model)
    return {name: score_block(ran.survey, block) for name, block in blocks.items()}


def score_block(survey: Survey, block: Block) -> dict[str, float]:
    """Tones and pace cues are counted on flying laps, from the third lap on."""
    assert block.tones is not None
    sounding = block.tones["hz"] > 0
    flying = [lap for lap in survey.laps if lap.kind == "flying"]
    scored = [lap for lap in flying if lap.number >= 3]

    def tone_pct(laps: Sequence[Lap]) -> float:
        spans = [
            sounding[round(lap.start_s * FRAME_HZ) :][: round(lap.time_s * FRAME_HZ)]
            for lap in laps
        ]
        return 100 * share(sum(span.sum() for span in spans), sum(map(len, spans)))

    calls = Counter(survey.place["lap"][cue.sequence] for cue in block.cues if cue.text)
    paced = [cue.time_s for cue in block.cues if cue.kind == "pace"]
    return {
        "flying_laps": len(scored),
        "tone_pct": tone_pct(scored),
        "best_lap_tone_pct": tone_pct([survey.best] if survey.best else []),
        "most_calls_a_lap": max(calls.values(), default=0),
        "urging_outside_flying_laps": sum(
            is_urging(cue) and not any(_within(lap, cue.time_s) for lap in flying)
            for cue in block.cues
        ),
        "pace_cues": sum(_within(lap, time_s) for lap in scored for time_s in paced),
        "pace_auc": _pace_auc(survey, scored, paced),
    }


def _within(lap: Lap, time_s: float) -> bool:
    return lap.start_s <= time_s < lap.start_s + lap.time_s


def _pace_auc(survey: Survey, laps: Sequence[Lap], cues_s: Sequence[float]) -> float:
    """How often the road after a pace cue took longer than on a lap that drew none there."""
    if survey.track is None or not laps:
        return nan
    length_m = survey.track.length_m
    grid_m = np.linspace(0, length_m, len(survey.track.x_m))
    clocks_s = [lap.start_s + clock(lap, length_m, grid_m) for lap in laps]
    wins = []
    for lap, clock_s in zip(laps, clocks_s, strict=True):
        for cue_s in (time_s for time_s in cues_s if _within(lap, time_s)):
            span_m = np.interp((cue_s, cue_s + _AFTER_S), clock_s, grid_m)
            taken_s = np.ptp(np.interp(span_m, grid_m, clock_s))
            for other_s in clocks_s:
                from_s, until_s = np.interp(span_m, grid_m, other_s)
                if np.abs(np.array(cues_s) - from_s).min() > _PASS_S / 2:
                    wins.append(taken_s > until_s - from_s)
    return share(sum(wins), len(wins))
