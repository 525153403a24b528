"""Recognising a stored circuit before the car has been all the way round it."""

from collections.abc import Sequence
from math import nan

import numpy as np

from pacenote.rows import Fix
from pacenote.session import KnownTrack
from pacenote.track.align import shifted
from pacenote.track.follower import Follower
from pacenote.track.model import Track

_ENOUGH_OF_A_LAP = 0.4
"""Enough corners to measure the day's GPS offset in both directions."""
_SPACING_M = 5.0
_USUAL_SCATTER_M = 4.0
_ON_THE_ROAD_M = 20.0


class _Candidate:
    def __init__(self, known: KnownTrack) -> None:
        self.known = known
        self._follower = Follower(known.track.line)
        self._marks: list[tuple[float, float]] = []
        self._followed_m = 0.0
        self._last_m = nan

    def step(self, fix: Fix) -> Track | None:
        track, follower = self.known.track, self._follower
        follower.follow(fix.time_s, track.plane.to_point(fix.latitude_deg, fix.longitude_deg))
        half_m = track.length_m / 2
        gained_m = (follower.distance_m - self._last_m + half_m) % track.length_m - half_m
        if not (-10 < gained_m < 120 and abs(follower.offset_m) < _ON_THE_ROAD_M):
            self._marks, self._followed_m, self._last_m = [], 0.0, follower.distance_m
        elif gained_m > _SPACING_M:
            self._marks.append((follower.distance_m, follower.offset_m))
            self._followed_m, self._last_m = self._followed_m + gained_m, follower.distance_m
        if self._followed_m < _ENOUGH_OF_A_LAP * track.length_m:
            return None
        distance_m, offset_m = np.array(self._marks).T
        self._marks, self._followed_m = [], 0.0
        drift = track.line.drift(distance_m, offset_m)
        left_m = offset_m + (drift * track.line.at(distance_m, track.line.unturn)).imag
        return shifted(track, drift) if np.median(np.abs(left_m)) < _USUAL_SCATTER_M else None


class Recogniser:
    """Layouts share most of their road, so the answer is provisional until a lap confirms it."""

    def __init__(self, known: Sequence[KnownTrack]) -> None:
        self._candidates = [_Candidate(each) for each in known]

    def step(self, fix: Fix) -> tuple[KnownTrack, Track] | None:
        """The stored circuit, and the same moved by today's GPS offset."""
        for candidate in self._candidates:
            if (track := candidate.step(fix)) is not None:
                return candidate.known, track
        return None
