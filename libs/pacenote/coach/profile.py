"""A pass as the judge reads it: a few numbers at each of a section's stations."""

from enum import IntEnum, auto

import numpy as np

from pacenote.coach.sections import Section
from pacenote.rows import Floats

READINGS = ("time_s", "speed_age_s", "speed_mps", "brake_fraction", "throttle_pct")
"""The columns of a pass's readings, after the metres into the section."""
_FIRM_BRAKE, _OPEN_THROTTLE_PCT = 0.16, 25.0


class Channel(IntEnum):
    """Each is scaled so that a mistake moves it by about 1. A missing pedal reads NaN."""

    SPEED_SHARE = 0
    SPEED = auto()
    ACCELERATION = auto()
    TIME = auto()
    """So far, and what the present speed will cost further on."""
    UNEXPLAINED = auto()
    """The stopwatch's time less that which speed accounts for: a longer line, or GPS error."""
    BRAKING = auto()
    OPEN = auto()
    THROTTLE = auto()
    BRAKING_SO_FAR = auto()
    OPEN_SO_FAR = auto()
    THROTTLE_SO_FAR = auto()


def profile_of(section: Section, readings: Floats) -> Floats:
    """Stations x `Channel`, as far as the readings have come.

    The three pedal channels are means since the station before, so they time a press within it.
    """
    along_m, time_s, age_s, speed, brake, throttle = readings.T
    count = int(section.stations_m.searchsorted(along_m[-1], "right"))
    stations_m, (usual_mps, cost) = section.stations_m[:count], section.at_stations[:, :count]
    # A slow receiver repeats its speed, and the place where that was measured.
    speed_m, pedal_m = np.maximum.accumulate((along_m, along_m + speed * age_s), axis=1)
    speed_mps = np.maximum(np.interp(stations_m, speed_m, speed), 1.0)
    gap_mps = speed_mps - usual_mps

    pressed = np.array((brake / _FIRM_BRAKE, throttle / _OPEN_THROTTLE_PCT, throttle / 100))
    pressed = np.minimum(pressed, 1.0)
    pressed_m = np.zeros_like(pressed)
    pressed_m[:, 1:] = (pressed[:, 1:] + pressed[:, :-1]) * (pedal_m[1:] - pedal_m[:-1])
    so_far_m = np.array([np.interp(stations_m, pedal_m, each) for each in pressed_m.cumsum(1)]) / 2

    profile = np.zeros((len(Channel), count), np.float32)
    steps_m = stations_m[1:] - stations_m[:-1]
    pedals = (so_far_m[:, 1:] - so_far_m[:, :-1]) / steps_m
    slower = gap_mps / (speed_mps * usual_mps)
    profile[Channel.SPEED_SHARE] = gap_mps / usual_mps / 0.06
    profile[Channel.SPEED] = gap_mps / 2
    profile[Channel.ACCELERATION, 1:] = (gap_mps[1:] - gap_mps[:-1]) / section.station_s / 2
    profile[Channel.TIME, 1:] = np.cumsum((slower[1:] + slower[:-1]) * steps_m) / -2
    profile[Channel.TIME] = (profile[Channel.TIME] + cost[0] * gap_mps[0] - cost * gap_mps) / 0.3
    clock_s = np.interp(stations_m, pedal_m, time_s)
    by_speed_s = np.cumsum(2 * steps_m / (speed_mps[1:] + speed_mps[:-1]))
    profile[Channel.UNEXPLAINED, 1:] = (clock_s[1:] - clock_s[:1] - by_speed_s) / 0.2
    profile[Channel.BRAKING : Channel.BRAKING_SO_FAR, 1:] = pedals
    profile[Channel.BRAKING_SO_FAR :, 1:] = np.cumsum(pedals, 1) * (section.station_s / 0.6)
    return profile.T
