"""The lap memory: what this driver did from this spot on earlier laps.

Frames on the circuit are kept in one long history, with a progress that never falls and grows by
one lap's length per lap. The pass k laps ago is then wherever progress was k lengths less.
"""

from math import nan
from struct import Struct

import numpy as np

from pacenote.features.layout import PASS_CHANNELS, PASS_FRAMES, PASSES, Car, Channel, Pass
from pacenote.features.motion import MOVING_MPS, Frames
from pacenote.rows import FRAME_S, Floats

LAPS_KEPT = 24
_STALE_MPS_PER_LAP = 0.08
"""Passes are chosen by how close their speed was to the present one; age counts this much."""
_BACKWARDS_M = 50.0
"""A smaller step back is noise or a spin. A larger one is a new start, most of a lap on."""
_JUMP_M = 15.0
_MAX_ROWS = 400_000
"""Eleven hours of frames: only a car that circles without getting round the lap fills it."""

_LAPS_AGO = np.arange(1.0, LAPS_KEPT + 1)
_STALE_MPS = _STALE_MPS_PER_LAP * _LAPS_AGO
_FRAMES = np.array(PASS_FRAMES)
_BEFORE, _AFTER = -PASS_FRAMES[0], PASS_FRAMES[-1] + 1
_MARKS, _PROGRESS, _INDEX = 6, 0, 5
_pack = Struct(f"{_MARKS}d").pack
_NO_SPOT = _pack(*[0.0] * _MARKS)


class LapMemory:
    def __init__(self, length_m: float) -> None:
        self._length_m = length_m
        self._back_m = _LAPS_AGO * length_m
        self._rows = np.zeros((1, PASS_CHANNELS), np.float32)
        self._marks = np.zeros((_MARKS, 1))
        """Per row: progress, the unbroken frames that end there, speed, offset, pedals, index."""
        self._marks[_PROGRESS] = self._progress_m = -2 * length_m
        self._size = 1
        self._run = 0
        self._time_s = nan

    def add(self, time_s: Floats, distance_m: Floats, offset_m: Floats, frames: Frames) -> Floats:
        """Keeps the frames that have a distance. Returns each one's own marks, for `passes`."""
        self._make_room(len(time_s))
        length_m, progress_m = self._length_m, self._progress_m
        run, last_s, size = self._run, self._time_s, self._size
        kept, marks, spots = [], [], []
        pedals = frames.car[:, Car.HAS_BRAKE] + frames.car[:, Car.HAS_THROTTLE]
        columns = (time_s, distance_m, offset_m, frames.rows[:, Channel.SPEED_MPS], pedals)
        rows = zip(*[column.tolist() for column in columns], strict=True)
        for frame, (now_s, distance, offset, speed, pedal_count) in enumerate(rows):
            if distance != distance or speed < MOVING_MPS:
                spots.append(_NO_SPOT)
                continue
            step_m = (distance - progress_m + _BACKWARDS_M) % length_m - _BACKWARDS_M
            next_frame = 0 < now_s - last_s < 1.5 * FRAME_S
            run = run + 1 if next_frame and abs(step_m - speed * FRAME_S) < _JUMP_M else 1
            offset = offset if offset == offset else 0.0
            spots.append(_pack(progress_m + step_m, run, speed, offset, pedal_count, size))
            if step_m > 0:
                progress_m += step_m
            kept.append(frame)
            marks.append(_pack(progress_m, run, speed, offset, pedal_count, size))
            last_s = now_s
            size += 1
        if kept:
            self._rows[self._size : size] = frames.rows.take(kept, axis=0)[:, :PASS_CHANNELS]
            self._marks.T[self._size : size] = _unpacked(marks)
        self._progress_m, self._run, self._time_s, self._size = progress_m, run, last_s, size
        return _unpacked(spots)

    def passes(self, spots: Floats, car: Floats) -> tuple[Floats, Floats]:
        """The `memory` and `passes` tensors. A pass reads no row later than its frame's own.

        A silent pedal reads as a released one. So a pass is left out if it lacks a pedal that the
        car has now, and loses the channels that the car now lacks.
        """
        own_m, _, own_speed, own_offset, own_pedals, own_row = spots.T[..., None]
        progress, run, speed, offset, pedals, index = self._marks[:, : self._size]
        earlier_m = own_m - self._back_m
        at = np.interp(earlier_m, progress, index)
        end = at.astype(np.intp) + _AFTER
        whole = (run.take(end, mode="clip") > _BEFORE + _AFTER) & (end <= own_row)
        whole &= pedals.take(end, mode="clip") >= own_pedals
        mismatch = np.abs(np.interp(earlier_m, progress, speed) - own_speed) + _STALE_MPS
        best = np.where(whole, mismatch, np.inf).argsort(axis=1, kind="stable")[:, :PASSES]
        chosen = best + np.arange(0, whole.size, LAPS_KEPT)[:, None]
        filled = whole.take(chosen)
        at = at.take(chosen)
        row = at.astype(np.intp)

        passes = np.empty((len(spots), PASSES, len(Pass)), np.float32)
        passes[..., Pass.LAPS_AGO] = (best + 1) * filled
        passes[..., Pass.OFFSET_M] = (own_offset - offset.take(row)) * filled

        # Row 0 is all zeros, and every index of an empty slot is clipped to it.
        window = np.where(filled, row, -2 * _AFTER)[..., None] + _FRAMES
        memory = self._rows.take(window, axis=0, mode="clip")
        change = self._rows.take(window + 1, axis=0, mode="clip")
        change -= memory
        change *= (at - row).astype(np.float32)[..., None, None]
        memory += change
        has = car[:, :PASS_CHANNELS]
        if np.count_nonzero(has) < has.size:
            memory *= has[:, None, None]
        return memory, passes

    def _make_room(self, count: int) -> None:
        """Drops the rows that no pass can reach, and grows if that is not enough."""
        size = self._size
        if size + count <= len(self._rows):
            return
        oldest_m = self._progress_m - self._back_m[-1] - _BACKWARDS_M
        first = int(np.searchsorted(self._marks[_PROGRESS, :size], oldest_m)) - _BEFORE - 1
        first = max(first, size - _MAX_ROWS, 1)
        self._size = 1 + size - first
        capacity = self._size + count + max(self._size // 4, 2048)
        rows, marks = np.zeros((capacity, PASS_CHANNELS), np.float32), np.zeros((_MARKS, capacity))
        rows[1 : self._size] = self._rows[first:size]
        marks[:, 0] = self._marks[:, 0]
        marks[:, 1 : self._size] = self._marks[:, first:size]
        marks[_INDEX] = np.arange(capacity)
        self._rows, self._marks = rows, marks


def _unpacked(marks: list[bytes]) -> Floats:
    return np.frombuffer(b"".join(marks)).reshape(-1, _MARKS)
