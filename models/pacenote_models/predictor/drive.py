"""One session to learn from: a logger's file, or a racing game's telemetry."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pacenote.errors import PacenoteError
from pacenote.logs import read_log
from pacenote.logs.log import Log
from pacenote.rows import Floats
from pacenote.session import SessionInfo

_LAP_PLACE = re.compile(r"lap[ _]?(dist|permille)", re.IGNORECASE)
_YAW_RATE = re.compile(r"yaw[ _]?rate[ _]?radps", re.IGNORECASE)
_FULL_STEERING_DEG = 150.0
"""A game's steering has no unit, so its usual extreme is taken as this."""
_PAUSE_S = 5.0
YAW_RATE = "yaw_rate_radps"


@dataclass(frozen=True, eq=False)
class Drive:
    name: str
    circuit: str
    log: Log
    lap_share: Floats | None = None
    """For a log without positions: how far round the lap each sample is, from 0 to 1."""


def read_drive(path: Path, circuit: str | None = None) -> Drive:
    """Reads any log, or a table that has a lap distance in place of positions."""
    drive = Drive(str(path), circuit or str(path), read_log(path, need_position=False))
    return drive if np.nan_to_num(drive.log.samples["latitude_deg"]).any() else _unmapped(drive)


def _column(log: Log, name: re.Pattern[str]) -> Floats | None:
    return next((values for each, values in log.extra.items() if name.match(each)), None)


def _unmapped(drive: Drive) -> Drive:
    log = drive.log
    place = _column(log, _LAP_PLACE)
    if place is None or "speed_mps" not in log.info.sources:
        raise PacenoteError(
            f"{drive.name}: it has no positions, so it needs columns of speed and lap distance"
        )
    rows = np.flatnonzero(np.isfinite(place) & (np.diff(log.samples["time_s"], prepend=-1) > 0))
    if len(rows) < 2 or np.ptp(place[rows]) == 0:
        raise PacenoteError(f"{drive.name}: the car never moves round the lap")
    samples = log.samples[rows]
    samples["time_s"] -= samples["time_s"][0]
    for control in ("brake", "throttle_pct", "steering_deg", "rpm"):
        if not np.nan_to_num(samples[control]).any():
            samples[control] = np.nan
    steering = np.abs(samples["steering_deg"])
    if np.isfinite(steering).any():
        samples["steering_deg"] *= _FULL_STEERING_DEG / max(np.nanpercentile(steering, 99), 1e-6)
    yaw_radps = _column(log, _YAW_RATE)
    extra = {} if yaw_radps is None else {YAW_RATE: yaw_radps[rows]}
    info = SessionInfo(format="game", brake_unit=log.info.brake_unit)
    return replace(
        drive, log=Log(info, samples, extra), lap_share=place[rows] / place[rows].max() % 1
    )


def joined(drives: Sequence[Drive]) -> Drive:
    """Runs without positions, of one driver and car, as one session with a pause after each."""
    parts, start_s = [], 0.0
    for drive in drives:
        parts.append(drive.log.samples.copy())
        parts[-1]["time_s"] += start_s
        start_s += drive.log.duration_s + _PAUSE_S
    first = drives[0]
    extra = {
        name: np.concatenate([drive.log.extra[name] for drive in drives])
        for name in first.log.extra
    }
    shares = np.concatenate([drive.lap_share for drive in drives if drive.lap_share is not None])
    return replace(first, log=Log(first.log.info, np.concatenate(parts), extra), lap_share=shares)


def in_pieces(drive: Drive, count: int) -> list[Drive]:
    """Cuts a run without positions into equal parts, to be `joined` in another order."""
    assert drive.lap_share is not None
    log, pieces = drive.log, []
    for rows in np.array_split(np.arange(len(log.samples)), count):
        samples = log.samples[rows]
        samples["time_s"] -= samples["time_s"][0]
        extra = {name: values[rows] for name, values in log.extra.items()}
        pieces.append(
            replace(drive, log=Log(log.info, samples, extra), lap_share=drive.lap_share[rows])
        )
    return pieces
