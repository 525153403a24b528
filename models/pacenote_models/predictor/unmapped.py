"""Places a car that has a lap distance and no position. The circuit's shape stays unknown."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.signal import find_peaks

from pacenote.blocks import Block, TrackChange
from pacenote.laps import TRACE, Lap
from pacenote.rows import FRAME_HZ, Floats, Place, Running, Signals, Table, dtype_of
from pacenote.track.model import Corner, Track
from pacenote.track.plane import Plane
from pacenote_models.predictor.drive import Drive

_POINTS = 1000
_CORNER_DEPTH_MPS = 2.0
_FLYING_PACE = 1.15
"""A flying lap takes at most this many times the best one."""


def place_unmapped(drive: Drive, block: Block) -> tuple[Block, list[Lap]]:
    """Does the track stage's work on a whole session. Corners are the dips in the usual speed."""
    assert drive.lap_share is not None
    samples, signals = drive.log.samples, block.signals
    seen = np.isfinite(drive.lap_share) & np.isfinite(samples["speed_mps"])
    time_s, share, speed_mps = (
        samples["time_s"][seen],
        drive.lap_share[seen],
        samples["speed_mps"][seen],
    )
    length_m = _length_m(time_s, share, speed_mps)
    latest = np.maximum(np.searchsorted(time_s, signals["time_s"] + 1e-4) - 1, 0)
    age_s = signals["time_s"] - time_s[latest]
    place = np.zeros(len(signals), dtype_of(Place))
    place["running"] = np.where(age_s < 1.5, Running.FLYING, Running.PIT)
    place["lap_distance_m"] = (share[latest] * length_m + speed_mps[latest] * age_s) % length_m
    track = _track(drive.circuit, length_m, share, speed_mps, samples["steering_deg"][seen])
    change = TrackChange(0, 1, track, (), False, (), np.empty(0, TRACE))
    return replace(block, place=place, events=(change,)), _laps(signals, place, length_m)


def _length_m(time_s: Floats, share: Floats, speed_mps: Floats) -> float:
    gone = np.diff(share)
    steady = (gone > 0) & (gone < 0.05) & (np.diff(time_s) < 1.5)
    return max(
        float((speed_mps[1:] * np.diff(time_s))[steady].sum() / (gone[steady].sum() + 1e-9)), 100.0
    )


def _laps(signals: Table, place: Table, length_m: float) -> list[Lap]:
    distance_m = place["lap_distance_m"]
    crossings = np.flatnonzero(np.diff(distance_m) < -0.9 * length_m) + 1
    trace = np.empty(len(signals), TRACE)
    for name in TRACE.names or ():
        trace[name] = (signals if name in Signals._fields else place)[name]
    spans = [
        (first, last)
        for first, last in pairwise([0, *crossings.tolist()])
        if distance_m[first] < 30
        and np.abs(np.diff(distance_m[first:last])).max(initial=0) < 60
        and last - first > 100
    ]
    best = min((last - first for first, last in spans), default=0)
    return [
        Lap(
            number,
            first / FRAME_HZ,
            (last - first) / FRAME_HZ,
            "flying" if last - first <= _FLYING_PACE * best else "slow",
            0,
            (),
            trace[first:last],
        )
        for number, (first, last) in enumerate(spans, start=1)
    ]


def _track(name: str, length_m: float, share: Floats, speed_mps: Floats, steering: Floats) -> Track:
    point = (share * _POINTS).astype(int) % _POINTS
    count = np.bincount(point, speed_mps, _POINTS)
    visited = np.flatnonzero(count > 0)

    def usual(values: Floats) -> Floats:
        """Weighted by speed, so that stops hardly count."""
        mean = (
            np.bincount(point, speed_mps * np.nan_to_num(values), _POINTS)[visited] / count[visited]
        )
        filled = np.interp(np.arange(-5, _POINTS + 5), visited, mean, period=_POINTS)
        return np.convolve(filled, np.ones(11) / 11, "valid")

    usual_mps, turn = usual(speed_mps), usual(steering)
    step_m = length_m / _POINTS
    dips, shape = find_peaks(
        -np.tile(usual_mps, 3), prominence=_CORNER_DEPTH_MPS, width=1, rel_height=0.3
    )
    peaks, _ = find_peaks(np.tile(usual_mps, 3), prominence=_CORNER_DEPTH_MPS)
    corners: list[Corner] = []
    for dip, entry, exit_ in zip(dips, shape["left_ips"], shape["right_ips"], strict=True):
        if _POINTS <= dip < 2 * _POINTS:
            apex = dip - _POINTS
            entry_m, apex_m, exit_m, brake_m = (
                float(at * step_m % length_m)
                for at in (entry, dip, exit_, peaks[peaks < dip].max(initial=0))
            )
            severity = int(np.clip(np.ceil(7 * (1 - usual_mps[apex] / usual_mps.max())), 1, 6))
            corners.append(
                Corner(
                    len(corners) + 1,
                    "right" if turn[apex] > 0 else "left",
                    entry_m,
                    apex_m,
                    exit_m,
                    severity,
                    brake_m,
                )
            )
    unknown = np.full(_POINTS, np.nan)
    return Track(
        name,
        name,
        Plane(0, 0),
        length_m,
        unknown,
        unknown,
        unknown,
        unknown,
        usual_mps,
        tuple(corners),
        (),
    )
