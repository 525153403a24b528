"""The places where a lap's speed falls and rises again, which are its corners to a driver."""

from pacenote.track.model import Corner, Track


def turning_points(speeds: list[float], share: float) -> tuple[list[int], list[int]]:
    """The alternating peaks and dips of a lap that starts and ends at its slowest point.

    That point is not listed. A fall or rise of less than `share` is passed over.
    """
    peaks: list[int] = []
    dips: list[int] = []
    extreme = 0
    for point, speed in enumerate(speeds):
        rising = len(peaks) == len(dips)
        change = (speed / speeds[extreme] - 1) * (1 if rising else -1)
        if change > 0:
            extreme = point
        elif change < -share:
            (peaks if rising else dips).append(extreme)
            extreme = point
    return peaks, dips


def corner_at(track: Track, at_m: float) -> Corner:
    """The bend that a place is in, or else the one with the nearest apex. It must have one."""

    def apart(corner: Corner) -> tuple[bool, float]:
        past_m = (at_m - corner.entry_m) % track.length_m
        outside = past_m > (corner.exit_m - corner.entry_m) % track.length_m
        half_m = track.length_m / 2
        return outside, abs((corner.apex_m - at_m + half_m) % track.length_m - half_m)

    return min(track.corners, key=apart)
