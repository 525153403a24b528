"""Conversions between the SI used inside and the units that drivers use."""

KMH_PER_MPS = 3.6
MPS_PER_MPH = 0.44704
MPS_PER_KNOT = 1852 / 3600
M_PER_FOOT = 0.3048
BAR_PER_PSI = 0.0689476
GRAVITY_MPS2 = 9.80665
DAY_S = 86_400.0


def lap_clock(time_s: float) -> str:
    """A lap time as a timing screen shows it: 1:54.960."""
    minutes, milliseconds = divmod(round(time_s * 1000), 60_000)
    return f"{minutes}:{milliseconds / 1000:06.3f}"
