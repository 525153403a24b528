"""Scores cues against what a simulated driver really did, from the third flying lap on."""

from collections import Counter
from math import isnan, nan
from statistics import fmean

import numpy as np

from pacenote.blocks import Block, Cue
from pacenote.rows import FRAME_HZ, ToneKind
from pacenote.simulator import CURE_FOR, Pass, Truth
from pacenote.units import KMH_PER_MPS
from pacenote_services.bench.coach_runs import NOT_ADVICE, WARNINGS

FIRST_LAP = 3
COSTLY_S = 0.15
_HOT_KMH, _HOT_SEEN_S, _HOT_LEAD_S, _MISSED_WITHIN_S = 5.0, 2.0, 1.0, 0.3
_EXIT_S = 3.0


def count_mistakes(truth: Truth, block: Block) -> Counter[str]:
    """The right kind is a tone in the mistake's direction as it happens, or its own call before."""
    counts: Counter[str] = Counter()
    for before, each in zip(truth.passes, truth.passes[1:], strict=False):
        if each.lap < FIRST_LAP or not each.flying:
            continue
        calls = [c for c in block.cues if before.apex_s < c.time_s <= each.apex_s and c.text]
        calls = [cue for cue in calls if cue.kind in CURE_FOR.values()]
        earlier = [p for p in truth.passes if p.corner == each.corner and 0 < p.lap < each.lap]
        counts["calls"] += len(calls)
        habits = {CURE_FOR[p.mistake.kind] for p in earlier if p.mistake and p.mistake.habit}
        counts["right_calls"] += sum(cue.kind in habits for cue in calls)
        hot, missed, point_s = _approach(truth, each)
        if hot:
            counts["hot_approaches"] += 1
            counts["hot_approaches_warned"] += _warned(block, point_s - 3, point_s - _HOT_LEAD_S)
        if missed and each.mistake and each.mistake.kind == "brake_late":
            counts["missed_points"] += 1
            counts["missed_points_warned"] += _warned(
                block, point_s - 1, point_s + _MISSED_WITHIN_S
            )

        mistake = each.mistake
        if mistake is None or mistake.cost_s < COSTLY_S:
            continue
        too_fast = CURE_FOR[mistake.kind] == "brake_earlier"
        kinds = WARNINGS if too_fast else ("pace",)
        until_s = each.apex_s if too_fast else max(each.end_s, each.apex_s + _EXIT_S)
        cued = any(cue.kind == CURE_FOR[mistake.kind] for cue in calls) or any(
            cue.kind in kinds and mistake.time_s - 0.5 <= cue.time_s <= until_s
            for cue in block.cues
        )
        if too_fast:
            counts["overshoots"] += 1
            counts["overshoots_urged"] += any(
                cue.kind == "pace" and mistake.time_s <= cue.time_s <= each.apex_s + _EXIT_S
                for cue in block.cues
            )
        for group in ("mistakes", "habits" if mistake.habit else "one_offs", mistake.kind):
            counts[group] += 1
            counts[f"{group}_cued"] += cued
    return counts


def count_false_cues(truth: Truth, block: Block) -> Counter[str]:
    """Any advice in a session without mistakes is false, though scatter alone can earn a tone."""
    laps = [lap for lap in truth.laps if lap.kind == "flying" and lap.number >= FIRST_LAP]
    from_s, until_s = laps[0].start_s, laps[-1].start_s + laps[-1].time_s
    cues = [c for c in block.cues if from_s <= c.time_s < until_s and c.kind not in NOT_ADVICE]
    unearned = sum(not any(_earned(truth, each, cue) for each in truth.passes) for cue in cues)
    return Counter(clean_laps=len(laps), false_cues=len(cues), unearned_cues=unearned)


def _earned(truth: Truth, each: Pass, cue: Cue) -> bool:
    """By the same bars that a coach has to cue a planted mistake, or to warn."""
    if cue.text or not each.start_s <= cue.time_s <= max(each.end_s, each.apex_s + _EXIT_S):
        return False
    if cue.kind == "pace":
        return each.scatter_cost_s() >= COSTLY_S
    hot, missed, _ = _approach(truth, each)
    return cue.kind in WARNINGS and cue.time_s < each.apex_s and (hot or missed)


def _warned(block: Block, from_s: float, until_s: float) -> bool:
    assert block.tones is not None
    kinds = block.tones["kind"][int(from_s * FRAME_HZ) : int(until_s * FRAME_HZ) + 1]
    return bool(np.isin(kinds, (ToneKind.HOT, ToneKind.WARNING, ToneKind.BRAKE)).any())


def _approach(truth: Truth, each: Pass) -> tuple[bool, bool, float]:
    """Whether it was hot, whether it missed the brake point, and when it passed that point.

    The reference is the mean of this corner's earlier passes without a mistake.
    """
    earlier = (p for p in truth.passes if p.corner == each.corner and 0 < p.lap < each.lap)
    clean = [p for p in earlier if p.flying and not p.mistake]
    if len(clean) < 2 or isnan(brake_m := fmean(p.brake_m for p in clean)):
        return False, False, nan
    corner = truth.corners[each.corner - 1]

    def time_at(one: Pass, place_m: float) -> float:
        driven_m = one.lap * truth.circuit.length_m + place_m
        return float(np.interp(driven_m, truth.distance_m, truth.time_s))

    def speed_at(one: Pass, place_m: float) -> float:
        return float(np.interp(time_at(one, place_m), truth.time_s, truth.speed_mps))

    def braking_mps2(speed_mps: float, from_m: float, apex_mps: float) -> float:
        return (speed_mps**2 - apex_mps**2) / (2 * max(corner.apex_m - from_m, 1.0))

    point_s = time_at(each, brake_m)
    usual_mps = fmean(speed_at(p, brake_m) for p in clean)
    seen_m = brake_m - _HOT_SEEN_S * usual_mps
    excess_mps = speed_at(each, seen_m) - fmean(speed_at(p, seen_m) for p in clean)
    apex_mps = max(p.min_speed_mps for p in clean)
    shown = max(braking_mps2(speed_at(p, p.brake_m), p.brake_m, p.min_speed_mps) for p in clean)
    too_fast = braking_mps2(speed_at(each, brake_m), brake_m, apex_mps) > shown
    hot = excess_mps * KMH_PER_MPS >= _HOT_KMH and too_fast and seen_m > corner.start_m
    return hot, each.brake_s > point_s + _MISSED_WITHIN_S, point_s
