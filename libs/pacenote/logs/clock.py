"""From a logger's time column to seconds that start at 0 and never go back."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pacenote.logs.channels import SCALES
from pacenote.logs.log import LogError
from pacenote.logs.sheet import Column
from pacenote.logs.table import OPENING_ROWS
from pacenote.rows import Floats
from pacenote.units import DAY_S

MAX_DURATION_S = 3 * DAY_S
MAX_RATE_HZ = 5000
_MAX_BREAKS = 150_000
_SHUFFLED = "its rows are not in time order: sort them by time"
_STEP_S = 2.0
"""A longer step between rows is believed only if the rows after it agree."""
_LONE_STEP_S = 30.0
_BURST_ROWS = 5
"""More rows than this that agree with each other are not corruption."""
_UNIX_S = (6e8, 4.2e9)
_SPREADSHEET_DAYS = (25569.0, 73050.0)
"""The serial numbers of 1970 and 2100."""


class Reading(NamedTuple):
    seconds: Floats
    """NaN where a row has no usable time."""
    kind: str
    """`unix`, `day` (since midnight) or `elapsed`."""


def read_clock(column: Column, unit: str) -> Reading:
    values = np.where(np.abs(column.values) < 1e20, column.values, np.nan)
    if ":" in column.text:
        return Reading(values, "day" if column.text.count(":") > 1 else "elapsed")
    if unit == "hhmmss":
        return Reading(_unpack(values), "day")
    opening = _opening(values)
    if not len(opening):
        return Reading(values, "elapsed")
    size, steps = _middle(opening), np.diff(opening)
    step = _middle(steps[steps > 0]) if (steps > 0).any() else 0.0
    for scale in (1.0, 1e-3, 1e-6, 1e-9):
        # A count of milliseconds since boot can be as large as a count of seconds since 1970.
        if _UNIX_S[0] < size * scale < _UNIX_S[1] and step * scale < 5:
            return Reading(values * scale, "unix")
    if unit in SCALES["time"] and unit != "s":
        return Reading(values * SCALES["time"][unit], "elapsed")
    if not unit and _SPREADSHEET_DAYS[0] < size < _SPREADSHEET_DAYS[1] and 0 < step < 5e-5:
        return Reading(np.round((values - _SPREADSHEET_DAYS[0]) * DAY_S, 3) + 0.0, "unix")
    if not unit and step >= 5:  # No use could be made of a log with a row every 5 s.
        return Reading(values * (1e-3 if step < 5000 else 1e-6), "elapsed")
    if _is_packed(values, "utc" in column.name.lower()):
        return Reading(_unpack(values), "day")
    return Reading(values, "elapsed")


def _opening(values: Floats) -> Floats:
    head = values[: 100 * OPENING_ROWS]
    return np.extract(np.isfinite(head) & (head != 0), head)[:OPENING_ROWS]


def _middle(values: Floats) -> float:
    return float(np.sort(values)[len(values) // 2])


def _unpack(packed: Floats) -> Floats:
    hours = np.floor(packed / 10000)
    minutes = np.floor(packed / 100) - hours * 100
    seconds = packed - hours * 10000 - minutes * 100
    valid = (packed >= 0) & (hours < 24) & (minutes < 60) & (seconds < 61)
    return np.where(valid, hours * 3600 + minutes * 60 + seconds, np.nan)


def _is_packed(values: Floats, named_utc: bool) -> bool:
    """HHMMSS skips from 59 to 100. Until a minute ends, both readings give the same steps."""
    values = values[np.isfinite(values)]
    seconds = values % 100
    if np.count_nonzero((seconds >= 61) | (values >= 240000)) > max(2, len(values) / 50):
        return False
    skips = (seconds[:-1] >= 58) & (seconds[1:] <= 2)
    return bool(skips.any()) or named_utc


def ticks(reading: Reading) -> float:
    """The share of the opening rows that tell a later time than the row before."""
    steps = np.diff(reading.seconds[:OPENING_ROWS])
    return int(np.count_nonzero(steps > 0)) / max(len(steps), 1)


def steady(reading: Reading, notes: list[str]) -> tuple[Floats, NDArray[np.intp] | slice]:
    """The times of the rows to keep, on the first row's clock, and which rows those are."""
    times = reading.seconds
    rows: NDArray[np.intp] | slice = slice(None)
    if reading.kind != "elapsed" and (unset := times == 0).any():
        # A receiver without a fix reports time 0. At a true midnight the next time is close by.
        set_rows = np.flatnonzero(times > 0)
        following = np.append(times[set_rows], np.inf)[set_rows.searchsorted(np.flatnonzero(unset))]
        times = times.copy()
        times[unset] = np.where(following <= _STEP_S, 0, np.nan)
    opening = np.diff(times[:OPENING_ROWS])
    if len(opening) > 1 and (opening < 0).all():  # Sorted with the newest row first.
        rows = slice(None, None, -1)
        times = times[rows]
    steps = np.diff(times)
    if not (np.isfinite(times[:1]).all() and ((steps >= 0) & (steps <= _STEP_S)).all()):
        count, timed = len(times), np.isfinite(times)
        times, kept = _mend(times[timed], reading.kind == "day", notes)
        if 2 * np.count_nonzero(kept) < len(kept) > OPENING_ROWS:
            raise LogError(_SHUFFLED)
        times, rows = times[kept], np.arange(count)[rows][timed][kept]
        if count > len(times):
            notes.append(f"Rows dropped for a missing or corrupt time: {count - len(times)}.")
    if not len(times):
        raise LogError("no row has a readable time")
    if len(times) > OPENING_ROWS and times[-1] - times[0] < len(times) / MAX_RATE_HZ:
        raise LogError(
            f"its time stands still, or it has more than the limit of {MAX_RATE_HZ} rows a second: "
            "a spreadsheet may have rounded the time column"
        )
    if times[-1] - times[0] > MAX_DURATION_S:
        hours = (times[-1] - times[0]) / 3600
        raise LogError(f"it spans {hours:.0f} hours, and the limit is {MAX_DURATION_S / 3600:.0f}")
    return _spread(times), rows


def _ahead(later: Floats, earlier: Floats, daily: bool) -> Floats:
    step = later - earlier
    return step - DAY_S * np.round(step / DAY_S) if daily else step


def in_order(times_s: Floats, daily: bool = False) -> NDArray[np.bool_]:
    """False for each time that is not between two neighbours which agree with each other."""
    kept = np.ones(len(times_s), bool)
    across = _ahead(times_s[2:], times_s[:-2], daily)
    back = _ahead(times_s[1:], times_s[:-1], daily) < 0
    kept[1:-1] = ~((back[:-1] | back[1:]) & (across >= 0) & (across <= 2 * _STEP_S))
    return kept


def _mend(times: Floats, daily: bool, notes: list[str]) -> tuple[Floats, NDArray[np.bool_]]:
    """Cuts the times into steady runs, drops brief ones that disagree, and joins the rest."""
    ahead = partial(_ahead, daily=daily)
    rows = np.flatnonzero(in_order(times, daily))
    raw = times[rows]
    steps = np.diff(raw)
    edges = [0, *(np.flatnonzero((steps < 0) | (steps > _STEP_S)) + 1), len(raw)]
    if len(edges) > _MAX_BREAKS:
        raise LogError(_SHUFFLED)
    mended = np.full(len(raw), np.nan)
    last, shift, usual, restarts = -1, 0.0, 0.0, 0
    for run, (begin, end) in enumerate(zip(edges, edges[1:] if len(raw) else [], strict=False)):
        brief = end - begin <= _BURST_ROWS
        following = raw[[edge for edge in edges[run + 1 : run + 7] if edge < len(raw)]]
        onward = ahead(following, raw[end - 1 : end])
        if last < 0:
            if brief and len(onward) and not 0 <= onward[0] <= _LONE_STEP_S:
                continue
        else:
            step = float(ahead(raw[begin : begin + 1], raw[last : last + 1])[0])
            returns = (onward < 0) & (ahead(following, raw[last : last + 1]) >= 0)
            unproved = step > _LONE_STEP_S and not len(onward)
            if brief and (step < 0 or (step > _STEP_S and returns.any()) or unproved):
                continue
            if step < -_STEP_S or step > DAY_S:
                step, restarts = usual, restarts + 1
            shift = mended[last] + step - raw[begin]
        mended[begin:end] = raw[begin:end] + shift
        last = end - 1
        usual = raw[last] - raw[last - 1] if end - begin > 1 else usual
    if restarts > max(len(raw) / 50, 2):
        raise LogError(_SHUFFLED)
    if restarts:
        notes.append(f"The logger's clock restarted or was set, and was joined up: {restarts}.")
    times = np.full(len(times), np.nan)
    times[rows] = mended
    return times, times >= np.fmax.accumulate(times)


def _spread(times: Floats) -> Floats:
    """Rows of a fast logger that stamps whole seconds are spaced as in its first whole second."""
    head = times[: 20 * OPENING_ROWS]
    ticks = np.flatnonzero(np.diff(head)) + 1
    if len(ticks) < 2 or ticks[1] - ticks[0] < 2 or (head[: ticks[1] + 1] % 1).any():
        return times
    rate = ticks[1] - ticks[0]
    place = np.arange(len(times)) - times.searchsorted(times)
    place[: ticks[0]] += max(rate - ticks[0], 0)
    spread: Floats = times + np.minimum(place, rate - 0.5) / rate
    return spread
