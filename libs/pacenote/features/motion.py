"""Each frame as a row of numbers, the last five seconds of them, and what they say of the car."""

from operator import itemgetter
from struct import Struct
from typing import NamedTuple

import numpy as np

from pacenote.features.layout import RECENT_FRAMES, Car, Channel
from pacenote.rows import FRAME_HZ, FRAME_S, Floats, Ints, Signals, Table, values_of
from pacenote.units import GRAVITY_MPS2

MOVING_MPS = 3.0
"""Slower frames teach nothing: a driver stands on the brake in the paddock."""
_NEW_SAMPLE_S = 0.02
"""Samples closer than this give a slope that is mostly noise."""
_MAX_CARRY_S = 0.5
_MAX_ACCELERATION_MPS2 = 50.0
_MAX_GAP_FRAMES = 15
"""After a longer silence the past says nothing of the present, and the window starts afresh."""
_WINDOW = np.arange(RECENT_FRAMES)
_COLUMNS = (
    "time_s",
    "speed_mps",
    "speed_age_s",
    "brake",
    "throttle_pct",
    "g_lat",
    "g_long",
    "steering_deg",
    "rpm",
    "yaw_rate_dps",
    "gps_lag_s",
)
_wanted = itemgetter(*map(Signals._fields.index, _COLUMNS))
_CHANNELS = len(Channel)
_ROW = Struct(f"{_CHANNELS + len(Car)}f")
_TINY = 1e-3


class Frames(NamedTuple):
    rows: Floats
    """A `Channel` row for each frame."""
    car: Floats


class Motion:
    def __init__(self) -> None:
        self._sample = (-np.inf, 0.0, 0.0, FRAME_S)
        """The last speed sample's time, its value, and the slope and period that led to it."""
        self._sums = (_TINY, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)

    def add(self, signals: Table) -> Frames:
        """Takes `Signals`, or a `TRACE`, which begins with them."""
        sampled_s, sampled_mps, slope, period_s = self._sample
        count, pressed, pressed2, slowed, steered, revs, went, surged, jerked, erred = self._sums
        out = []
        columns = map(_wanted, values_of(signals))
        for time_s, speed, age_s, brake, throttle, lat, long, steering, rpm, yaw, lag_s in columns:
            # Only NaN differs from itself, and this loop is too hot for a call to isnan.
            has_speed, has_brake, has_throttle = (
                speed == speed,
                brake == brake,
                throttle == throttle,
            )
            has_lat, has_long = lat == lat, long == long
            brake = brake if brake > 0 else 0.0
            long = long if has_long else 0.0
            steering = steering if steering == steering else 0.0
            rpm = rpm if rpm > 0 else 0.0
            age_s = age_s if age_s > 0 else 0.0
            jerk = 0.0
            if not has_speed:
                speed, age_s, slope = sampled_mps, _MAX_CARRY_S, 0.0
            elif (step_s := time_s - age_s - sampled_s) > _NEW_SAMPLE_S or step_s < -1:
                jerk = slope
                slope = (speed - sampled_mps) / step_s
                if (
                    not 0 < step_s < _MAX_GAP_FRAMES * FRAME_S
                    or abs(slope) > _MAX_ACCELERATION_MPS2
                ):
                    slope = 0.0
                else:
                    period_s += 0.05 * (step_s - period_s)
                jerk = abs(slope - jerk)
                sampled_s, sampled_mps = time_s - age_s, speed
            speed += slope * (age_s if age_s < _MAX_CARRY_S else _MAX_CARRY_S)
            if has_speed and speed > MOVING_MPS:
                count += 1
                pressed += brake
                pressed2 += brake * brake
                slowed -= brake * slope
                steered += abs(steering)
                revs += rpm
                went += speed
                surged += abs(slope)
                jerked += jerk
                erred += abs(long * GRAVITY_MPS2 - slope)
            firm = pressed2 / pressed if pressed else 0.0
            out.append(
                _ROW.pack(
                    speed if speed > 0 else 0.0,
                    brake,
                    throttle if has_throttle else 0.0,
                    lat if has_lat else 0.0,
                    long,
                    steering,
                    rpm,
                    yaw if yaw == yaw else 0.0,
                    slope,
                    age_s,
                    has_speed,
                    has_brake,
                    has_throttle,
                    has_lat,
                    has_long,
                    (firm if 4 * firm > brake else brake / 4) + _TINY,
                    steered / count + _TINY,
                    revs / count + _TINY,
                    slowed / (pressed + _TINY) if has_brake else 0.0,
                    went / count,
                    surged / count,
                    jerked / count * period_s * FRAME_HZ,
                    erred / count,
                    period_s,
                    lag_s if lag_s == lag_s else 0.0,
                )
            )
        self._sample = (sampled_s, sampled_mps, slope, period_s)
        self._sums = (count, pressed, pressed2, slowed, steered, revs, went, surged, jerked, erred)
        table = np.frombuffer(bytearray().join(out), np.float32).reshape(-1, _ROW.size // 4)
        return Frames(table[:, :_CHANNELS], table[:, _CHANNELS:])


class Recent:
    """The window that ends at each frame. Missing frames repeat the one that follows them."""

    def __init__(self) -> None:
        self._rows: Floats = np.zeros((RECENT_FRAMES, _CHANNELS), np.float32)
        self._sequence = -RECENT_FRAMES - _MAX_GAP_FRAMES
        self._blind = 0
        """Frames since there was a speed."""

    def add(self, sequence: Ints, frames: Frames) -> Floats:
        repeats = []
        has_speed = frames.car[:, Car.HAS_SPEED].tolist()
        for frame, seeing in zip(sequence.tolist(), has_speed, strict=True):
            step = frame - self._sequence
            afresh = not 0 < step <= _MAX_GAP_FRAMES or (seeing and self._blind > _MAX_GAP_FRAMES)
            repeats.append(RECENT_FRAMES if afresh else step)
            self._sequence, self._blind = frame, 0 if seeing else self._blind + step
        if repeats == [1]:  # Nearly every live block.
            self._rows = np.concatenate((self._rows[1:], frames.rows))
            return self._rows[None].copy()
        counts = np.array(repeats, np.intp)
        rows = np.concatenate((self._rows, frames.rows.repeat(counts, axis=0)))
        self._rows = rows[-RECENT_FRAMES:]
        windows: Floats = rows.take(counts.cumsum()[:, None] + _WINDOW, axis=0)
        return windows
