"""Names the mistake on each pass of a section, and what it cost, with a small network.

Unlike the coach's judge it has hindsight: it sees every pass at once, and to its end.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from pacenote import shipped
from pacenote.debrief.causes import Kind
from pacenote.debrief.stations import Reading, Stations
from pacenote.rows import Floats, Ints

WEIGHTS = Path(__file__).with_name("reviewer.onnx")
CLEAN, HELD_UP = 0, 1
MISTAKES: dict[int, Kind] = {
    2: "brake_early",
    3: "brake_late",
    4: "hot",
    5: "over_slow",
    6: "brake_long",
    7: "late_throttle",
    8: "coast",
}
"""By their column among the chances."""
VERDICTS = 2 + len(MISTAKES)
PEDALS = ([Reading.BRAKING, Reading.BRAKE], [Reading.OPEN, Reading.THROTTLE])


class Review(NamedTuple):
    chances: Floats
    """Passes x verdicts."""
    cost_s: Floats
    """Of each pass's mistake, if it made one."""


def inputs_of(readings: Floats, outline: Floats) -> dict[str, Floats]:
    """Each has the batch first. A pedal is left out of all the passes if any of them lacks it."""
    missing = np.asarray(np.isnan(readings).any(axis=(1, 2)))
    has_pedals = ~missing[:, [Reading.BRAKE, Reading.THROTTLE]]
    return {
        "readings": np.where(missing[:, None, None], 0, readings).astype(np.float32),
        "outline": outline,
        "has_pedals": has_pedals.astype(np.float32),
    }


def review(stations: Stations, rows: Ints) -> Review:
    inputs = inputs_of(stations.readings[None, rows], stations.outline[None])
    return Review(*(each[0].astype(float) for each in shipped.network(WEIGHTS).run(None, inputs)))
