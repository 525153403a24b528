"""Turns a sheet of named columns into samples in SI units."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from pacenote.logs import clock, position
from pacenote.logs.channels import SCALES
from pacenote.logs.dates import day_in, midnight_unix_s, zone_s
from pacenote.logs.log import Log, LogError
from pacenote.logs.mapping import Candidates, candidates_of, first_change, names_of
from pacenote.logs.sheet import Column, Sheet
from pacenote.rows import Floats, Sample, Table, dtype_of
from pacenote.session import SessionInfo, Source
from pacenote.units import DAY_S

if TYPE_CHECKING:
    from pacenote.logs.profile import Profile

_POSITION = ("latitude_deg", "longitude_deg")
_RECEIVER = (*_POSITION, "altitude_m", "speed_mps", "heading_deg")
_BAR_PER = {"kPa": 0.01, "MPa": 10.0}
_AS_LOGGED = ("brake", "throttle_pct")
"""These keep the logger's unit, which the ingest stage is told."""
_STRETCH_ROWS = 4000
_GRACE_ROWS = 100
"""How long a lesser column must be alive before it stands in for a better one that is not."""


def assemble(sheet: Sheet, profile: Profile | None, need_position: bool) -> Log:
    candidates = candidates_of(sheet.columns, profile)
    has_position = all(name in candidates for name in _POSITION)
    if need_position and not has_position:
        raise LogError(
            f"it has no position: no latitude and longitude among {names_of(sheet.columns)}"
        )
    if "time" not in candidates:
        raise LogError(f"it has no time column among {names_of(sheet.columns)}")
    if not len(sheet.columns[0].values):
        raise LogError("it has a header but no whole data row")
    time, reading = _best_clock(candidates["time"])
    times, rows = clock.steady(reading, sheet.notes)
    values = {"time_s": np.round(times - times[0], 6)}
    started_unix_s = _started_unix_s(sheet, candidates, time, reading.kind, float(times[0]))
    for column in sheet.columns:
        column.values = column.values[rows]

    used = {"time_s": time}
    if has_position:
        used |= {name: candidates[name][0] for name in _POSITION}
        values |= _degrees(sheet, candidates)
    if (
        need_position
        and not (np.abs(values["latitude_deg"]) + np.abs(values["longitude_deg"]) > 0).any()
    ):
        raise LogError("it has no position: the receiver never had a fix")
    for name in Sample._fields[3:]:
        if name in candidates:
            values[name], used[name] = _channel(name, candidates[name])
    if has_position:
        _blank_stale_fixes(values, sheet, candidates)

    extra = _extra(sheet.columns, set(used.values()))
    brake_unit = used["brake"].unit if "brake" in used else ""
    info = SessionInfo(
        format=sheet.format,
        started_unix_s=started_unix_s,
        venue=sheet.venue,
        brake_unit="bar" if brake_unit in _BAR_PER else brake_unit,
        sources={name: Source(column.name, column.unit) for name, column in used.items()}
        | ({"video": sheet.video} if sheet.video else {}),
        extra_units={name: column.unit for name, column in extra.items()},
        lines=sheet.lines,
    )
    return Log(
        info, _samples(values), {name: c.values for name, c in extra.items()}, tuple(sheet.notes)
    )


def _samples(values: dict[str, Floats]) -> Table:
    """Turns columns into rows, in stretches that stay in the processor's cache."""
    samples = np.empty((len(values["time_s"]), len(Sample._fields)))
    stretch = np.full((len(Sample._fields), _STRETCH_ROWS), np.nan)
    for begin in range(0, len(samples), _STRETCH_ROWS):
        rows = samples[begin : begin + _STRETCH_ROWS]
        for name, column in values.items():
            stretch[Sample._fields.index(name), : len(rows)] = column[begin : begin + len(rows)]
        stretch[np.isinf(stretch)] = np.nan
        rows[:] = stretch[:, : len(rows)].T
    return samples.view(dtype_of(Sample))[:, 0]


def _best_clock(columns: list[Column]) -> tuple[Column, clock.Reading]:
    """The best-named time column, unless it is sparse or coarse and another is not."""
    readings = [clock.read_clock(column, column.unit) for column in columns]
    shares = [min(clock.ticks(reading), 0.6) for reading in readings]
    best = shares.index(max(shares))
    return columns[best], readings[best]


def _started_unix_s(
    sheet: Sheet, candidates: Candidates, time: Column, kind: str, first_s: float
) -> float | None:
    if kind == "unix":
        return first_s
    for column in candidates["time"]:
        if column is not time:
            seconds, other = clock.read_clock(
                replace(column, values=column.values[:99]), column.unit
            )
            if other == "unix":
                return float(seconds[seconds > 0][0])
    texts = [column.text for column in (*candidates["time"], *candidates.get("date", ()))]
    own_day = day_in(" ".join(texts))
    if (day := own_day or sheet.day) is None:
        return None
    if kind != "day":
        return midnight_unix_s(day) + (sheet.clock_s or 0.0)
    # The preamble's date may be local while rows are in UTC: take the day that puts them closest.
    days = 0 if own_day or sheet.clock_s is None else round((sheet.clock_s - first_s) / DAY_S)
    return midnight_unix_s(day) + days * DAY_S + first_s - zone_s(time.text)


def _degrees(sheet: Sheet, candidates: Candidates) -> dict[str, Floats]:
    racelogic = sheet.format == "circuit-tools" or any(
        column.name.lower() == "velocity" for column in sheet.columns
    )
    latitude, longitude = (candidates[name][0] for name in _POSITION)
    north, east = position.degrees_of(latitude, longitude, racelogic)
    for values, name in ((north, "north_south"), (east, "east_west")):
        for hemisphere in candidates.get(name, ())[:1]:
            np.negative(np.abs(values), out=values, where=hemisphere.values == 0)
    return dict(zip(_POSITION, (north, east), strict=True))


def _channel(name: str, columns: list[Column]) -> tuple[Floats, Column]:
    """Each row comes from the best column that has shown life by then.

    So a dead `latacc` gives way to `latacc-calc` without a look at any later row.
    """

    def scaled(column: Column) -> Floats:
        scales = _BAR_PER if name == "brake" else SCALES.get(name, {})
        assumed = 1.0 if name == "brake" else next(iter(scales.values()), 1.0)
        scale = scales.get(column.unit, assumed)
        return column.values if scale == 1 else column.values * scale

    if name in _AS_LOGGED:
        columns = _in_one_unit(columns)
    source, values = columns[0], scaled(columns[0])
    end = first_change(values) if columns[1:] else 0
    for column in columns[1:]:
        begin = first_change(column.values[:end]) + _GRACE_ROWS
        if begin < end:
            source = column if end == len(values) else source
            values = np.concatenate([values[:begin], scaled(column)[begin:end], values[end:]])
            end = begin
    return values, source


def _in_one_unit(columns: list[Column]) -> list[Column]:
    """The columns in the unit of the first to be used, since a session has only one.

    Until then the pedal is unknown in any unit, so cutting the log changes no earlier frame.
    """

    def unit(column: Column) -> str:
        return "bar" if column.unit in _BAR_PER else column.unit

    def used_from(column: Column) -> int:
        return first_change(column.values) + (0 if column is columns[0] else _GRACE_ROWS)

    first = min(columns, key=used_from)
    if unit(first) == unit(columns[0]):
        return [column for column in columns if unit(column) == unit(first)]
    first.values = np.where(np.arange(len(first.values)) < used_from(first), np.nan, first.values)
    return [first]


def _blank_stale_fixes(values: dict[str, Floats], sheet: Sheet, candidates: Candidates) -> None:
    """Where the file itself says that a row has no new fix, its GPS values are unknown."""
    stale = np.zeros(len(values["time_s"]), bool)
    for column in (*candidates.get("has_fix", ())[:1], *candidates.get("gps_update", ())):
        if "obd" not in column.name.lower():
            stale |= (column.values == 0) & np.logical_or.accumulate(column.values > 0)
    if sheet.format == "racechrono" and "speed_mps" in values:
        rounding = [(values[name], 1.5e-7) for name in _POSITION] + [(values["speed_mps"], 2e-5)]
        stale |= position.interpolated(values["time_s"], *rounding) & (values["speed_mps"] > 1)
    if stale.any():
        for name in filter(values.__contains__, _RECEIVER):
            values[name] = np.where(stale, np.nan, values[name])


def _extra(columns: list[Column], used: set[Column]) -> dict[str, Column]:
    extra: dict[str, Column] = {}
    for column in columns:
        if column in used or (column.text and np.isnan(column.values).all()):
            continue
        name, copy = column.name or "column", 1
        while name in extra:
            copy += 1
            name = f"{column.name or 'column'}_{copy}"
        extra[name] = column
    return extra
