"""The one table reader: rows of delimited text in, a column of numbers per field out."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.csv

from pacenote.logs.channels import is_unit, unit_of
from pacenote.logs.log import LogError
from pacenote.logs.sheet import Column
from pacenote.logs.source import MAX_LINE_BYTES, decode
from pacenote.rows import Floats

MAX_COLUMNS = 2000
MAX_CELLS = 150_000_000
"""1.2 GB as numbers: 24 hours of 69 channels at 25 Hz."""
OPENING_ROWS = 20
"""Choices rest on these rows alone, so that cutting a log short changes none of them."""
_PLAIN = {
    mark: re.compile(rf"[+-]?(\d+[{mark}]?\d*|[{mark}]\d+)(e[+-]?\d+)?|nan|null|n/a|", re.I)
    for mark in ".,"
}
_COMMENT = re.compile(rb'\n"?#[^\n]*')
LINE = re.compile(rb"[^\r\n]+")


def split(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        return line.split()
    if '"' in line and len(line) < csv.field_size_limit():
        return [c.strip() for c in next(csv.reader([line], delimiter=delimiter))]
    return [cell.strip() for cell in line.split(delimiter)]


def floats_of(column: pa.ChunkedArray) -> Floats:
    """Null becomes NaN. This goes by the buffers because `to_numpy` imports pandas."""
    parts = [np.empty(0)]
    for chunk in filter(len, column.chunks):
        present, data = chunk.buffers()
        values = np.frombuffer(data, np.float64, len(chunk), chunk.offset * 8)
        if chunk.null_count:
            bits = np.unpackbits(np.frombuffer(present, np.uint8), bitorder="little")
            values = np.where(bits[chunk.offset :][: len(chunk)], values, np.nan)
        parts.append(values)
    return np.concatenate(parts)


@dataclass
class _Layout:
    delimiter: str
    width: int
    padded_width: int
    """With the empty fields after a trailing delimiter."""
    decimal: str
    texts: list[str]
    """For each column that opens with something other than numbers, the first such cell."""
    damaged_rows: int = 0


def read_table(
    first: bytes,
    start: int,
    rest: Iterator[bytes],
    delimiter: str,
    headers: list[tuple[str, str]],
    notes: list[str],
) -> list[Column]:
    """The rows are in `first` from `start` on, then in `rest`. `headers` are names and units."""
    if len(headers) > MAX_COLUMNS:
        raise LogError(f"it has {len(headers)} columns, and the limit is {MAX_COLUMNS}")
    layout = _layout_of(first, start, delimiter, len(headers))
    parts: list[list[Floats]] = [[] for _ in range(layout.width)]
    cells = 0
    for piece in chain([first], rest):
        for part, values in zip(parts, _parse(piece, start, layout), strict=True):
            part.append(values)
            cells += len(values)
        start = 0
        if cells > MAX_CELLS:
            raise LogError(f"it has more than the limit of {MAX_CELLS:,} cells: split it")
    if layout.width != len(headers):
        notes.append(f"Rows have {layout.width} cells under {len(headers)} names: paired in order.")
    if layout.damaged_rows:
        notes.append(f"Rows dropped as cut off or damaged: {layout.damaged_rows}.")
    columns = []
    for (name, unit), part, text in zip(headers, parts, layout.texts, strict=False):
        in_cell = unit_of(text.lstrip("+-.,0123456789"))
        unit = unit or (in_cell if is_unit(in_cell) and not text.isupper() else "")
        columns.append(Column(name, unit, np.concatenate(part) if part[1:] else part[0], text))
        part.clear()
    return columns


def _layout_of(piece: bytes, start: int, delimiter: str, named: int) -> _Layout:
    rows, widths = [], Counter[int]()
    for match in LINE.finditer(piece, start):
        line = decode(match[0])
        cells = split(line, delimiter)
        if any(cells) and not cells[0].startswith("#"):
            rows.append(cells)
            widths[line.count(" ") + 1 if delimiter == " " else len(cells)] += 1
        if len(rows) == OPENING_ROWS:
            break
    if not rows:
        raise LogError("it has a header but no data rows")
    width = named
    usual = Counter(map(len, rows)).most_common(1)[0][0]
    if delimiter == " ":
        width = usual
    elif 2 * sum(any(row[named:]) for row in rows) > len(rows):
        if delimiter == "," and not any("." in cell for cell in rows[0]):
            raise LogError(
                f"its rows have {usual} cells under {named} names: with decimal commas, "
                "save it with semicolons between the cells"
            )
        width = max(usual, named)
    decimal = _decimal_mark("\n".join(chain.from_iterable(rows)))
    is_plain = _PLAIN[decimal].fullmatch
    texts = [""] * width
    for index, column in zip(range(width), zip_longest(*rows, fillvalue=""), strict=False):
        cells = list(filter(None, column))
        if not all(map(is_plain, cells[::7])):
            odd = [cell for cell in cells if not is_plain(cell)]
            texts[index] = odd[0] if 2 * len(odd) > len(cells) else ""
    return _Layout(delimiter, width, max(width, widths.most_common(1)[0][0]), decimal, texts)


def _decimal_mark(cells: str) -> str:
    """A mark before exactly three digits may be grouping thousands, so it only breaks a tie."""
    if "," not in cells:
        return "."
    sure = Counter(re.findall(r"(?m)\d([.,])(?:\d{1,2}|\d{4,})(?:[eE ].*)?$", cells))
    return max(".,", key=lambda mark: (sure[mark], cells.count(mark)))


def _parse(piece: bytes, start: int, layout: _Layout) -> list[Floats]:
    """Clean rows go straight to Arrow. Only a piece that it refuses is tidied."""
    if piece.find(b"#", start) >= 0:
        piece, start = _COMMENT.sub(b"", b"\n" + piece[start:]), 0
    rows: bytes | memoryview = memoryview(piece)[start:]
    if not piece.endswith((b"\n", b"\r")) and _ends_mid_row(bytes(rows[-(2**16) :]), layout):
        layout.damaged_rows += 1
        rows = memoryview(piece)[start : piece.rfind(b"\n") + 1]
    is_text = [bool(text) for text in layout.texts]
    with suppress(pa.ArrowInvalid):
        return _convert(rows, layout, layout.delimiter, layout.padded_width, is_text)
    if layout.delimiter == " ":
        rows = _squeeze(bytes(rows))
        with suppress(pa.ArrowInvalid):
            return _convert(rows, layout, " ", layout.width, is_text)
    rows = _tidy(bytes(rows), layout)
    if not rows:
        return [np.empty(0)] * layout.width
    with suppress(pa.ArrowInvalid):
        return _convert(rows, layout, "\t", layout.width, is_text)
    try:
        return _convert(rows, layout, "\t", layout.width, [True] * layout.width)
    except pa.ArrowInvalid as error:
        raise LogError(f"its rows cannot be read ({str(error)[:100]})") from error


def _ends_mid_row(tail: bytes, layout: _Layout) -> bool:
    """Whether a last row with no line end lacks cells, or digits that the rows before all have."""
    lines = tail.splitlines()[-OPENING_ROWS:]
    *before, last = [split(decode(line), layout.delimiter) for line in lines] or [[]]
    if len(last) < layout.width:
        return any(last)

    def shape(row: list[str]) -> tuple[bool, int]:
        cell = row[layout.width - 1]
        return bool(cell), len(cell.partition(layout.decimal)[2])

    shapes = {shape(row) for row in before if len(row) >= layout.width}
    return len(shapes) == 1 and shape(last) < shapes.pop()


def _squeeze(piece: bytes) -> bytes:
    """Columns padded to line up, with one space between them."""
    piece = piece.translate(bytes.maketrans(b"\t\r", b" \n"))
    while b"  " in piece:
        piece = piece.replace(b"  ", b" ")
    return piece.replace(b" \n", b"\n").replace(b"\n ", b"\n").strip()


def _tidy(piece: bytes, layout: _Layout) -> bytes:
    """The same rows as UTF-8, separated by tabs, unquoted, and all of one width."""
    rows = []
    for line in piece.splitlines():
        cells = split(decode(line), layout.delimiter)
        missing = layout.width - len(cells)
        if not any(cells):
            continue
        # Some writers leave out a row's last empty cells, but none that separates by spaces.
        if any(cells[layout.width :]) or (missing > 0 and layout.delimiter == " "):
            layout.damaged_rows += 1
            continue
        row = "\0".join(cells[: layout.width]) + "\0" * missing
        rows.append(row.replace("\t", " ").replace("\0", "\t").replace('"', " "))
    return "\n".join(rows).encode()


def _convert(
    rows: bytes | memoryview, layout: _Layout, delimiter: str, width: int, is_text: list[bool]
) -> list[Floats]:
    names = [str(index) for index in range(width)]
    types = [pa.string() if text else pa.float64() for text in is_text]
    types += [pa.null()] * (width - layout.width)
    table = pyarrow.csv.read_csv(
        pa.BufferReader(rows),
        pyarrow.csv.ReadOptions(column_names=names, block_size=MAX_LINE_BYTES),
        pyarrow.csv.ParseOptions(delimiter=delimiter),
        pyarrow.csv.ConvertOptions(
            column_types=dict(zip(names, types, strict=True)), decimal_point=layout.decimal
        ),
    )
    if not any(is_text):
        return [floats_of(column) for column in table.columns[: layout.width]]
    from pacenote.logs.cells import numbers_of  # Arrow's string kernels take 50 ms to import.

    return [
        numbers_of(column, layout.decimal) if text else floats_of(column)
        for column, text in zip(table.columns, is_text, strict=False)
    ]
