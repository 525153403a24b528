"""Opens a file and picks its format from the content."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from pacenote.logs.log import Log, LogError

if TYPE_CHECKING:
    from pacenote.logs.profile import Profile
    from pacenote.logs.sheet import Sheet

MCAP_MAGIC = b"\x89MCAP0\r\n"
_SNIFF_BYTES = 2**16
_CONTROL = re.compile(rb"[\x01-\x08\x0e-\x19\x1c-\x1f]")
_OTHER_FILES = {
    b"PK\x03\x04": "it is a zip archive or a workbook: unpack it, or save it as CSV",
    b"\xd0\xcf\x11\xe0": "it is an Excel workbook: save it as CSV",
}


def read_log(
    path: Path | str, profile: Profile | Path | str | None = None, *, need_position: bool = True
) -> Log:
    """Reads any supported log. `profile` is a car profile or the path of one.

    With `need_position` off, a table needs only a time column: a simulator's lap distance is then
    in `extra`.
    """
    from pacenote.logs.assemble import assemble
    from pacenote.logs.source import unpacked

    path = Path(path)
    if isinstance(profile, Path | str):
        from pacenote.logs.profile import load_profile

        profile = load_profile(Path(profile))
    try:
        if not is_recording(path):
            # Corrupt cells overflow, and become unknown.
            with path.open("rb") as file, np.errstate(all="ignore"):
                return assemble(_read_sheet(unpacked(file)), profile, need_position)
    except LogError as error:
        raise LogError(f"{path}: {error}") from error
    except OSError as error:
        raise LogError(f"{path}: {error.strerror or error}") from error
    from pacenote.store.recording import read_recording

    return read_recording(path).log


def is_recording(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(MCAP_MAGIC)) == MCAP_MAGIC


def _read_sheet(pieces: Iterator[bytes]) -> Sheet:
    from pacenote.logs import aim, delimited, nmea, source, vbo

    start = next(pieces, b"")
    if aim.is_aim(start):
        return aim.read_aim(start, pieces)
    if cause := _OTHER_FILES.get(start[:4]):
        raise LogError(cause)
    if start and not start[:_SNIFF_BYTES].strip(b"\0"):
        raise LogError("it is a binary file of zeros")
    lines = source.whole_lines(chain([start], pieces))
    first = next(lines, b"")
    head = first[:_SNIFF_BYTES]
    if not first or first.isspace():
        raise LogError("it is empty")
    if vbo.SIGNATURE.search(head):
        return vbo.read_vbo(first, lines)
    if nmea.SIGNATURE.search(head):  # Receivers mix binary messages in with the sentences.
        return nmea.read_nmea(chain([first], lines))
    if len(_CONTROL.findall(head)) > len(head) / 100:
        raise LogError("it is a binary file in no known log format")
    return delimited.read_delimited(first, lines)
