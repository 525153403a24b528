"""Whether a stored lap could be this car's, for sessions that do not say who drove what."""

import numpy as np

from pacenote.laps import Lap
from pacenote.rows import Table

_ON_THE_ROAD_M = 9.0
_LEAST_COVERED = 0.3
"""Of the lap, so that there are both corners and straights to compare."""
_IN_CORNERS, _ON_STRAIGHTS = (0.85, 1.08), (0.9, 1.05)
"""Today's speed as a share of the stored lap's. A brisk out-lap in the same car is about 0.9 in
corners and 0.95 on straights. Between a kart, a saloon and a GT car, one is off by 0.14 or more."""


def drives_like(driven: Table, stored: Lap, length_m: float) -> bool:
    """`driven` is a trace of today's, and `stored` a flying lap placed on the same circuit."""
    driven = driven[(np.abs(driven["offset_m"]) < _ON_THE_ROAD_M) & (driven["speed_mps"] > 0)]
    trace = stored.trace[stored.trace["speed_mps"] > 0]
    distance_m = driven["lap_distance_m"]
    covered = np.histogram(distance_m, 50, (0, length_m))[0] > 0
    if not len(trace) or covered.mean() < _LEAST_COVERED:
        return False
    then_mps = np.interp(distance_m, trace["lap_distance_m"], trace["speed_mps"])
    shares = (driven["speed_mps"] / then_mps)[then_mps.argsort()]
    quarter = len(shares) // 4
    corners, straights = np.median(shares[:quarter]), np.median(shares[-quarter:])
    return bool(
        _IN_CORNERS[0] < corners < _IN_CORNERS[1]
        and _ON_STRAIGHTS[0] < straights < _ON_STRAIGHTS[1]
    )
