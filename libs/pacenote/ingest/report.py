"""What a whole log holds, and what the ingest stage made of it."""

from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from math import isfinite, nan
from typing import Any

import numpy as np

from pacenote.ingest.stage import IngestStage
from pacenote.logs import Log
from pacenote.logs.channels import FIELDS
from pacenote.rows import Floats
from pacenote.session import Source
from pacenote.units import KMH_PER_MPS

_BLOCK_FRAMES = 6000
_FIELDS = FIELDS | {"position": "latitude_deg"}
"""The field of `Sample` and `Signals` behind each key of the stage's health."""
_TOP_FRAMES = 5
_UNIT_SETTLES_FRAMES = 18_000


def report(log: Log, advance: Callable[[float], None] = lambda frames: None) -> dict[str, Any]:
    """The document of `pacenote inspect --json`."""
    stage = IngestStage(log.info)
    known = dict.fromkeys(stage.health(), 0)
    places, fastest_mps, rates_hz, settled_s = [], nan, [], stage.speed_settled_s
    for raw in log.blocks(_BLOCK_FRAMES):
        block = stage.process(raw)
        for name in known:
            known[name] += int(np.isfinite(block.signals[_FIELDS[name]]).sum())
        places.append(np.stack([block.fixes["latitude_deg"], block.fixes["longitude_deg"]]))
        rates_hz.append(block.signals["gps_rate_hz"].copy())
        # Speeds from before a wrong unit was found out do not count.
        if stage.speed_settled_s > settled_s:
            fastest_mps, settled_s = nan, stage.speed_settled_s
        speeds = block.signals["speed_mps"][block.signals["time_s"] > settled_s]
        fastest_mps = float(np.fmax(fastest_mps, _top(speeds)))
        advance(len(raw.sequence))
    channels = {}
    for name, health in stage.health(whole_session=True).items():
        source = log.info.sources.get(_FIELDS[name])
        channels[name] = {
            "source": source.name if source else None,
            "unit": source.unit if source else None,
            "status": health.status,
            "reason": health.reason,
            "valid_pct": round(100 * known[name] / log.frame_count, 1),
        }
    latitudes, longitudes = np.concatenate(places, axis=1)
    started = log.info.started_unix_s
    return {
        "format": log.info.format,
        "venue": log.info.venue,
        "started": None if started is None else datetime.fromtimestamp(started, UTC).isoformat(),
        "duration_s": log.duration_s,
        "rows": len(log.samples),
        "latitude_deg": round(_median(latitudes), 7),
        "longitude_deg": round(_median(longitudes), 7),
        "max_speed_kmh": round(fastest_mps * KMH_PER_MPS, 2),
        "gps_rate_hz": round(_median(np.concatenate(rates_hz)), 1),
        "gps_lag_s": float(block.signals["gps_lag_s"][-1]),
        "position": channels.pop("position"),
        "channels": channels,
        "other_columns": {name: log.info.extra_units.get(name, "") for name in log.extra},
        "notes": list(log.notes),
    }


def with_true_speed(log: Log) -> Log:
    """The log with a mislabelled speed put right, so that an export does not repeat the label."""
    stage = IngestStage(log.info)
    stage.process(next(log.blocks(_UNIT_SETTLES_FRAMES)))
    if stage.speed_scale == 1 or not isfinite(stage.speed_scale):
        return log
    samples = log.samples.copy()
    samples["speed_mps"] *= stage.speed_scale
    sources = {**log.info.sources, "speed_mps": Source("speed", "m/s")}
    return replace(log, samples=samples, info=replace(log.info, sources=sources))


def _top(speeds: Floats) -> float:
    """The highest median of half a second of frames, so that a glitch sets no record."""
    known = speeds[np.isfinite(speeds)]
    if len(known) < _TOP_FRAMES:
        return _median(known)
    windows = np.lib.stride_tricks.sliding_window_view(known, _TOP_FRAMES)
    return float(np.sort(windows)[:, _TOP_FRAMES // 2].max())


def _median(values: Floats) -> float:
    known = np.sort(values[np.isfinite(values)])
    return float(known[len(known) // 2]) if len(known) else nan
