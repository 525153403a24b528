"""One drive through one section, measured from its frames."""

from dataclasses import dataclass
from math import nan
from typing import Any, NamedTuple

import numpy as np

from pacenote.coach.profile import READINGS, profile_of
from pacenote.coach.sections import Section
from pacenote.rows import FRAME_S, Floats, Table

PEDAL_ON = 0.08
"""Of the hardest press. A foot resting on the pedal stays under this."""
BRAKING_SHARE = 0.5
"""Without a pedal, braking is slowing at this share of the zone's hardest."""
LEAST_BRAKING_G = 0.15
AWAY_MPS = 0.8
STALE_S = 0.55
_OFF_TRACK = 1.3
"""Times the distance that counts as off the line."""
_OFF_TRACK_PACE = 0.85
_SPUN_BELOW = 0.45
"""Of the usual speed, after arriving at racing speed."""
_JUMP_M = 4.0
_IMPOSSIBLE_MPS2 = 50.0
_CUT_BELOW = 0.94
"""Distance driven, as a share of the section's length."""
_COUNTERSTEER_DEG = 25.0


class Marks(NamedTuple):
    """The few numbers that tell one way of driving a corner from another.

    Places are metres into the section. Each can be seen live, a moment after it happens.
    """

    slowing_m: float
    """Where speed first fell clearly below its peak."""
    brake_m: float
    """NaN, like `release_m`, without braking."""
    apex_mps: float
    """The lowest speed in the corner."""
    away_m: float
    """Where speed had clearly risen from its lowest."""
    release_m: float
    arriving_mps: float
    time_s: float
    """Plus what the exit speed will cost further on, less what the entry speed brought with it."""


@dataclass(frozen=True, eq=False)
class Pass:
    speed_mps: Floats
    """On the section's grid."""
    profile: Floats
    marks: Marks
    braking_g: float
    """The hardest that `g_long` showed."""
    braking_mps2: float
    """Held through the main part of the stop, from speed alone."""
    cornering_mps2: float


def slowed_below(peak_mps: Any) -> Any:
    """More than noise or a gear change takes off."""
    return 0.985 * peak_mps - 0.3


def own_time_s(section: Section, speed_mps: Floats) -> float:
    cost = section.cost_s_per_mps
    inside_s = (1 / speed_mps).sum() * section.step_m
    return float(inside_s + cost[0] * speed_mps[0] - cost[-1] * speed_mps[-1])


def speed_place_m(trace: Table) -> Floats:
    """Where each frame's speed was measured: a slow receiver's is up to 0.2 s old."""
    place: Floats = trace["lap_distance_m"] - trace["speed_mps"] * trace["speed_age_s"]
    return place.astype(float)


def had_incident(section: Section, frames: Table, along_m: Floats, off_line_m: float) -> bool:
    """An off, a spin or a slide that had to be caught."""
    speed, offset = frames["speed_mps"], frames["offset_m"]
    pace = speed / np.interp(along_m, section.along_m, section.usual_mps)
    if not pace[0] > 0.7:
        return False
    against = frames["steering_deg"] * np.sign(frames["g_lat"]) < -_COUNTERSTEER_DEG
    return bool(
        (
            (np.abs(offset) > _OFF_TRACK * off_line_m).sum() >= 3
            and pace.min() < _OFF_TRACK_PACE * pace[0]
        )
        or (pace < _SPUN_BELOW).sum() >= 3
        or (against & (np.abs(frames["g_lat"]) > 0.5)).sum() >= 3
    )


def measure(section: Section, frames: Table, along_m: Floats, off_line_m: float) -> Pass | None:
    """None unless the frames span the section, on the line and with a position to trust."""
    speed, time_s = frames["speed_mps"].astype(float), frames["time_s"]
    if len(frames) < 8 or not (along_m[0] <= 0 and along_m[-1] >= section.length_m):
        return None
    elapsed_s, moved_m = time_s[1:] - time_s[:-1], along_m[1:] - along_m[:-1]
    driven_m = (speed[1:] + speed[:-1]) / 2 * elapsed_s
    sound = (
        elapsed_s.max() < STALE_S
        and frames["fix_age_s"].max() < STALE_S
        and np.abs(frames["offset_m"]).max() < off_line_m
        and (np.abs(moved_m - driven_m) - 3 * driven_m * frames["speed_age_s"].max() / 0.2).max()
        < _JUMP_M
        and np.abs(speed[1:] - speed[:-1]).max() < _IMPOSSIBLE_MPS2 * 2 * FRAME_S
        and driven_m.sum() > _CUT_BELOW * (along_m[-1] - along_m[0])
        and speed.min() > 1
    )
    if not sound:
        return None

    fresh = np.append(True, moved_m > 0.3 * driven_m)
    on_grid = np.interp(section.along_m, np.maximum.accumulate(along_m[fresh]), speed[fresh])
    frame_m = along_m + speed * frames["speed_age_s"]
    slowest = max(int(np.searchsorted(along_m, section.along_m[section.slowest])), 2)
    brake_m, release_m, braking_g = _braking(frames, frame_m, slowest)
    way_in = on_grid[: section.slowest + 1]
    slowed = way_in < slowed_below(np.maximum.accumulate(way_in))
    slowed[-1] = True
    lowest = section.corner_from + int(on_grid[section.corner_from :].argmin())
    away = on_grid[lowest:] > on_grid[lowest] + AWAY_MPS
    away[-1] = True
    return Pass(
        speed_mps=on_grid,
        profile=profile_of(section, np.array([along_m, *(frames[name] for name in READINGS)]).T),
        marks=Marks(
            slowing_m=int(slowed.argmax()) * section.step_m,
            brake_m=brake_m,
            apex_mps=float(on_grid[lowest]),
            away_m=(lowest + int(away.argmax())) * section.step_m,
            release_m=release_m,
            arriving_mps=float(on_grid[section.peak // 2]),
            time_s=own_time_s(section, on_grid),
        ),
        braking_g=braking_g,
        braking_mps2=_held_braking_mps2(way_in[way_in.argmax() :], section.step_m),
        cornering_mps2=float((on_grid**2 * np.abs(section.curvature_per_m)).max()),
    )


def _braking(frames: Table, frame_m: Floats, slowest: int) -> tuple[float, float, float]:
    """The first real press before frame `slowest`, the last release, and the hardest g."""
    g_long = frames["g_long"]
    braking_g = float(-(g_long[: slowest - 1] + g_long[1:slowest]).min() / 2)
    effort, on = frames["brake_fraction"], PEDAL_ON
    if np.isnan(effort).any():
        effort, on = -g_long, max(BRAKING_SHARE * braking_g, LEAST_BRAKING_G)
    pressed = effort > on
    held = pressed[:-2] & pressed[1:-1] & pressed[2:]
    first = int(held.argmax())
    if not 0 < first < slowest:
        return nan, nan, braking_g
    last = int(np.flatnonzero(pressed[: slowest + 15])[-1])
    share = (on - effort[first - 1]) / (effort[first] - effort[first - 1])
    brake_m = frame_m[first - 1] + share * (frame_m[first] - frame_m[first - 1])
    return float(brake_m), float(frame_m[last]), braking_g


def _held_braking_mps2(speed: Floats, step_m: float) -> float:
    falling = np.minimum.accumulate(speed)
    high, low = (falling[0] - share * (falling[0] - falling[-1]) for share in (0.15, 0.65))
    first, last = np.interp((-high, -low), -falling, np.arange(len(speed)))
    return float((high**2 - low**2) / (2 * step_m * max(last - first, 1.0)))
