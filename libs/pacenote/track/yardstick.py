"""The laps that the present one is measured against."""

from math import nan

import numpy as np

from pacenote.laps import Lap
from pacenote.track.align import clock
from pacenote.track.model import Track


class Yardstick:
    def __init__(self, track: Track) -> None:
        self._track = track
        self._reference_s: list[float] = []
        self._chosen = False
        self.bests: dict[int, Lap] = {}
        """By stint: the session's best lap, and the latest stint's."""
        self.speed_mps: list[float] = track.speed_mps.tolist()
        """At each point of the line: the latest stint's best lap's, or else the circuit's own."""

    def compare_with(self, lap: Lap, *, chosen: bool) -> None:
        """Sets the delta's reference. The session's best replaces it unless it was chosen."""
        if chosen or not self._chosen:
            grid_m = np.append(self._track.distance_m, self._track.length_m)
            self._reference_s = clock(lap, self._track.length_m, grid_m).tolist()
            self._chosen = chosen

    def add(self, lap: Lap) -> None:
        best = self.bests.get(lap.stint)
        if lap.kind != "flying" or (best is not None and best.time_s <= lap.time_s):
            return
        fastest = min((*self.bests.values(), lap), key=lambda other: other.time_s)
        self.bests = {fastest.stint: fastest, lap.stint: lap}
        if fastest is lap:
            self.compare_with(lap, chosen=False)
        trace = lap.trace[np.isfinite(lap.trace["speed_mps"])]
        if len(trace):
            speeds = np.interp(self._track.distance_m, trace["lap_distance_m"], trace["speed_mps"])
            self.speed_mps = np.maximum(speeds, 1.0).tolist()

    def time_at(self, distance_m: float) -> float:
        """The reference lap's running time."""
        reference_s = self._reference_s
        if not reference_s:
            return nan
        at, last = distance_m / self._track.step_m, len(reference_s) - 2
        index = 0 if at < 0 else int(at) if at < last else last
        before_s = reference_s[index]
        return before_s + (at - index) * (reference_s[index + 1] - before_s)
