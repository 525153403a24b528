"""Metres east and north of a point, for an area the size of a circuit."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar, overload

from pacenote.rows import Floats
from pacenote.track.line import Points

Value = TypeVar("Value", float, Floats)

_WGS84_RADIUS_M = 6_378_137.0
_WGS84_ECCENTRICITY2 = 6.69437999014e-3


@dataclass(frozen=True)
class Plane:
    """A linear map with the ellipsoid's scale at the origin: 0.1% true within 5 km below 50°.

    It is two multiplications, so that it can run on every live fix.
    """

    latitude_deg: float
    longitude_deg: float

    @cached_property
    def _m_per_deg(self) -> tuple[float, float]:
        latitude = math.radians(self.latitude_deg)
        flattening = 1 - _WGS84_ECCENTRICITY2 * math.sin(latitude) ** 2
        across = math.radians(_WGS84_RADIUS_M / math.sqrt(flattening))
        return across * math.cos(latitude), across * (1 - _WGS84_ECCENTRICITY2) / flattening

    def to_xy(self, latitude_deg: Value, longitude_deg: Value) -> tuple[Value, Value]:
        east, north = self._m_per_deg
        turn_deg = (longitude_deg - self.longitude_deg + 180) % 360 - 180
        return turn_deg * east, (latitude_deg - self.latitude_deg) * north

    @overload
    def to_point(self, latitude_deg: Floats, longitude_deg: Floats) -> Points: ...
    @overload
    def to_point(self, latitude_deg: float, longitude_deg: float) -> complex: ...
    def to_point(self, latitude_deg: Any, longitude_deg: Any) -> Any:
        """As `Line` takes them: east + north * 1j."""
        x_m, y_m = self.to_xy(latitude_deg, longitude_deg)
        return x_m + 1j * y_m

    def to_degrees(self, x_m: Value, y_m: Value) -> tuple[Value, Value]:
        """Latitude, then longitude."""
        east, north = self._m_per_deg
        return self.latitude_deg + y_m / north, (self.longitude_deg + x_m / east + 180) % 360 - 180
