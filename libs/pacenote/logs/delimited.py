"""Finds the header of a delimited table, wherever its preamble ends."""

import re
from collections.abc import Iterator

from pacenote.logs.channels import is_unit, match, name_and_unit, unit_of
from pacenote.logs.dates import clock_in, day_in
from pacenote.logs.log import LogError
from pacenote.logs.sheet import Sheet
from pacenote.logs.source import decode
from pacenote.logs.table import LINE, MAX_COLUMNS, read_table, split
from pacenote.session import TimingLine

_HEAD_BYTES = 2**18
_MAX_TITLE_LINES = 500
_DELIMITERS = ",;\t| "
_WORD = re.compile(rb"[A-Za-z]{3}")
_DATUM = re.compile(r"[+-]?[.,]?\d[^A-Za-z]*([TZNSEWe][^A-Za-z]*){0,2}( ?[AP]M)?")
_WRITERS = {
    "pacenote csv": "pacenote-csv",
    "racechrono": "racechrono",
    "trackaddict": "trackaddict",
    "aim csv": "aim-csv",
    "motec csv": "motec-csv",
    "racebox": "racebox-csv",
    '|"ms"|': "racecapture",
    "interval|": "racecapture",
    "utc time,satellites": "circuit-tools",
}
_VENUE_KEYS = ("track name", "track", "venue", "circuit")
_DATE_KEYS = ("created", "date", "log date", "date utc", "started", "time", "log time")
_END_POINT = re.compile(r"(?i)# End Point: *(-?\d+[.,]\d+)\W+?(-?\d+[.,]\d+)")


def read_delimited(first: bytes, rest: Iterator[bytes]) -> Sheet:
    lines = LINE.finditer(first, 0, _HEAD_BYTES)
    header, delimiter = _find_header(lines)
    cells = split(decode(header[0]).lstrip("# "), delimiter)
    while not cells[-1]:
        cells.pop()
    headers = [name_and_unit(_as_typed(cell)) for cell in cells]
    devices, start = [""] * len(headers), len(first)
    for line in LINE.finditer(first, header.end()):
        cells = split(decode(line[0]), delimiter)
        filled = [cell for cell in cells if cell]
        if not filled or filled[0].startswith("#"):
            continue
        if 2 * sum(bool(_DATUM.fullmatch(cell[:60])) for cell in filled) >= min(len(filled), 4):
            start = line.start()
            break
        cells += [""] * len(headers)
        if any(map(is_unit, filled)):
            headers = [
                (n, u or unit_of(cell)) for (n, u), cell in zip(headers, cells, strict=False)
            ]
        else:
            devices = cells
        if line.end() > header.end() + _HEAD_BYTES:
            break
    preamble = [decode(line) for line in first[: header.start()].splitlines() if line.strip()]
    sheet = _describe(preamble, decode(header[0]), delimiter)
    sheet.columns = read_table(first, start, rest, delimiter, headers, sheet.notes)
    for column, device in zip(sheet.columns, devices, strict=False):
        column.device = device
    return sheet


def _as_typed(cell: str) -> str:
    """Takes off the apostrophe that keeps a spreadsheet from running a cell as a formula."""
    return cell[1:] if cell.startswith(("'=", "'+", "'-", "'@")) else cell


def _find_header(lines: Iterator[re.Match[bytes]]) -> tuple[re.Match[bytes], str]:
    """The first line that names time and position, else the one that names the most channels."""
    best, most, tried = None, 0, 0
    for line in lines:
        if not _WORD.search(line[0]):
            continue
        text = decode(line[0]).lstrip("# ")
        for delimiter in filter(text.__contains__, _DELIMITERS):
            cells = split(text, delimiter)[: MAX_COLUMNS + 1]
            matches = (match(*name_and_unit(cell)) for cell in cells)
            channels = {found.channel for found in matches if found}
            if channels >= {"time", "latitude_deg", "longitude_deg"}:
                return line, delimiter
            # Any row of names will do as a last resort: a car profile may give them a meaning.
            score = len(channels) * MAX_COLUMNS + len(cells) if delimiter != " " else 0
            if score > most:
                best, most = (line, delimiter), score
        if (tried := tried + 1) > _MAX_TITLE_LINES:
            break
    if best is None:
        raise LogError("it is not a log: no header row names time, latitude and longitude")
    return best


def _describe(preamble: list[str], header: str, delimiter: str) -> Sheet:
    text = "\n".join([*preamble, ",".join(split(header, delimiter))]).lower()
    writer = next((name for mark, name in _WRITERS.items() if mark in text), "csv")
    facts = {}
    for line in preamble:
        key, *values = split(line, delimiter) or [""]
        key, _, value = key.lstrip("# ").partition(":")
        facts[key.lower()] = " ".join([value, *values]).strip()
    when = " ".join(facts.get(key, "") for key in _DATE_KEYS)
    keys = (*_VENUE_KEYS, "session") if writer == "aim-csv" else _VENUE_KEYS
    venue = next((facts[key] for key in keys if facts.get(key)), "")
    day = day_in(when, day_first=True if writer in ("racechrono", "motec-csv") else None)
    lines = _timing_lines(preamble, delimiter)
    return Sheet(writer, [], day, clock_in(when), _as_typed(venue), lines)


def _timing_lines(preamble: list[str], delimiter: str) -> tuple[TimingLine, ...]:
    """TrackAddict gives its line as one point. Pacenote's exports give both."""
    lines = []
    for line in preamble:
        if point := _END_POINT.search(line):
            where = float(point[1].replace(",", ".")), float(point[2].replace(",", "."))
            lines.append(TimingLine("start", where, where))
        for kind in ("start", "split", "finish"):
            if line.lower().lstrip('"').startswith(f"{kind} line"):
                try:
                    cells = filter(None, split(line, delimiter)[1:])
                    a, b, c, d = (float(cell.replace(",", ".")) for cell in cells)
                except ValueError:
                    continue
                lines.append(TimingLine(kind, (a, b), (c, d)))
    return tuple(lines)
