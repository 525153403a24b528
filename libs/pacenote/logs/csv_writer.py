"""Writes a log as a table that a spreadsheet opens and `read_log` reads back."""

import csv
import io
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from pacenote.files import replacing
from pacenote.logs.log import Log
from pacenote.logs.output import ROWS_AT_ONCE, logged_unit, spare_name
from pacenote.rows import Floats
from pacenote.units import KMH_PER_MPS


def write_csv(log: Log, path: Path | str) -> None:
    """A row for each sample, under a few rows about the session. Unknown is an empty cell."""
    columns = _columns(log)
    head = io.StringIO()
    csv.writer(head).writerows([*_preamble(log), [as_text(name) for name, _, _ in columns]])
    row = ",".join(form for _, form, _ in columns) + "\r\n"
    with replacing(Path(path)) as file:
        file.write(head.getvalue().encode("utf-8-sig"))  # Excel needs the mark to read UTF-8.
        for begin in range(0, len(log.samples), ROWS_AT_ONCE):
            cells = [values[begin : begin + ROWS_AT_ONCE].tolist() for _, _, values in columns]
            text = "".join(row % numbers for numbers in zip(*cells, strict=True))
            file.write(text.replace("nan", "").encode())


def as_text(text: str) -> str:
    """One line that no spreadsheet runs as a formula, whichever separator it splits on."""
    text = " ".join(text.replace("|", " ").replace(";", " ").split())
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text


def _preamble(log: Log) -> list[list[str]]:
    rows = [["Format", "Pacenote CSV 1"]]
    if log.info.started_unix_s is not None:
        started = datetime.fromtimestamp(log.info.started_unix_s, UTC)
        rows.append(["Started", started.isoformat(timespec="milliseconds")])
    if log.info.venue:
        rows.append(["Venue", as_text(log.info.venue)])
    for line in log.info.lines:
        rows.append([f"{line.kind.title()} line", *(f"{x:.9f}" for x in line.first + line.second)])
    return [*rows, []]


def _columns(log: Log) -> list[tuple[str, str, Floats]]:
    samples = log.samples
    channels = [
        ("Time", "s", "%.4f", samples["time_s"]),
        ("Latitude", "deg", "%.9f", samples["latitude_deg"]),
        ("Longitude", "deg", "%.9f", samples["longitude_deg"]),
        ("Altitude", "m", "%.7g", samples["altitude_m"]),
        ("Satellites", "", "%.7g", samples["satellites"]),
        ("Speed", "km/h", "%.7g", samples["speed_mps"] * KMH_PER_MPS),
        ("Heading", "deg", "%.7g", samples["heading_deg"]),
        ("Brake", log.info.brake_unit, "%.7g", samples["brake"]),
        ("Throttle", logged_unit(log, "throttle_pct", "%"), "%.7g", samples["throttle_pct"]),
        ("Steering", logged_unit(log, "steering_deg", "deg"), "%.7g", samples["steering_deg"]),
        ("Engine speed", "rpm", "%.7g", samples["rpm"]),
        ("Lateral acceleration", "g", "%.5g", samples["g_lat"]),
        ("Longitudinal acceleration", "g", "%.5g", samples["g_long"]),
    ]
    channels = [channel for channel in channels if not np.isnan(channel[3]).all()]
    for name, values in log.extra.items():
        finite = np.where(np.isinf(values), np.nan, values)
        unit = log.info.extra_units.get(name, "")
        channels.append((spare_name(name, unit), unit, "%.14g", finite))
    return [
        (f"{n} ({unit})" if unit or n.endswith((")", "]")) else n, form, values)
        for n, unit, form, values in channels
    ]
