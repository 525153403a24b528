"""Takes a log that arrives in pieces."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from pacenote.errors import PacenoteError
from pacenote.names import checked_name, printable
from pacenote.v1.store_pb2 import LogPiece

MAX_UPLOAD_BYTES = 2**30
"""A VBOX HD2 with 33 channels writes 0.8 GiB in 24 hours at 25 Hz."""
TOO_LARGE = f"the limit is {MAX_UPLOAD_BYTES // 2**30} GiB: compress it with gzip, or split it"
_LONGEST_FILE_NAME = 255
_STALLED_S = 60


class Upload(NamedTuple):
    name: str
    """Only ever shown: it is never part of a path."""
    driver: str
    car: str


class _TooLargeError(PacenoteError):
    """Refused at once, since the rest has no bound."""


@asynccontextmanager
async def heard_out(pieces: AsyncIterator[LogPiece]) -> AsyncIterator[None]:
    """Holds back a refusal until the rest of the upload has come, and been dropped.

    A grpc.aio client that is refused in mid-write can report INTERNAL in place of the reason.
    """
    try:
        yield
    except _TooLargeError:
        raise
    except (PacenoteError, OSError):
        dropped_bytes = 0
        with suppress(PacenoteError):
            while dropped_bytes <= MAX_UPLOAD_BYTES and (piece := await _next(pieces)) is not None:
                dropped_bytes += len(piece.data)
        raise


async def receive(pieces: AsyncIterator[LogPiece], path: Path) -> Upload:
    """A broken stream looks like a short file, which the log readers would accept."""
    piece = await _next(pieces)
    first = piece or LogPiece()
    name = printable(first.name[:_LONGEST_FILE_NAME]) or "the log"
    if first.size_bytes > MAX_UPLOAD_BYTES:
        raise _TooLargeError(f"{name}: {TOO_LARGE}")
    with path.open("wb") as file:
        while piece is not None and file.tell() <= first.size_bytes:
            await asyncio.to_thread(file.write, piece.data)
            piece = await _next(pieces)
        if file.tell() != first.size_bytes:
            raise PacenoteError(f"{name}: {file.tell()} bytes came, not {first.size_bytes}")
    return Upload(name, checked_name(first.driver), checked_name(first.car))


async def _next(pieces: AsyncIterator[LogPiece]) -> LogPiece | None:
    try:
        async with asyncio.timeout(_STALLED_S):
            return await anext(pieces, None)
    except TimeoutError:
        raise PacenoteError(f"the upload stalled for {_STALLED_S} s") from None
