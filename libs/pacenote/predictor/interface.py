"""What every predictor offers."""

from typing import Any, Protocol

import numpy as np

from pacenote.features.layout import Car, Features
from pacenote.rows import FORECAST, Floats, Table

_NEEDS = np.array([Car.HAS_SPEED] * 3 + [Car.HAS_BRAKE, Car.HAS_THROTTLE])
"""The flag behind each field of `FORECAST`."""
_FLAGS = int(_NEEDS.max()) + 1
FIELDS = len(_NEEDS)


class Predictor(Protocol):
    """It keeps nothing about a car, so one serves them all, and a batch may mix them."""

    def predict(self, features: Features) -> Table:
        """A `FORECAST` row for each frame."""

    def info(self) -> dict[str, Any]:
        """Plain data, with at least `name`, `family` and `parameters`."""


def forecast_table(values: Floats, car: Floats) -> Table:
    """Takes frames x the fields of `FORECAST` x steps, and blanks what the car cannot measure."""
    has = car[:, :_FLAGS]
    if np.count_nonzero(has) < has.size:
        values[has.take(_NEEDS, axis=1) * has[:, :1] == 0] = np.nan
    return np.frombuffer(np.ascontiguousarray(values, np.float32), FORECAST)
