"""A recording in memory: its images, its labels, its split and each frame's neighbours in time."""

import io
from collections.abc import Callable
from dataclasses import dataclass, fields
from enum import IntEnum
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pacenote.errors import PacenoteError
from pacenote.rows import Floats
from pacenote_models.steering.files import Files, UnreadableError, open_files
from pacenote_models.steering.records import Listing
from pacenote_models.steering.runner import (
    HISTORY,
    JITTER_S,
    MAX_GAP_S,
    MOTION_STEP_S,
    MOTIONS,
    STEP_S,
    MotionMeter,
    fit_image,
)
from pacenote_models.steering.table import read_table
from pacenote_models.steering.tubs import list_tubs

BLOCK_FRAMES = 100
BLOCKS_PER_CYCLE = 10
MAX_IMAGE_PIXELS = 4096 * 4096
MAX_MEMORY_BYTES = 8 * 2**30
ABSENT = -1

Indices = NDArray[np.intp]


class Split(IntEnum):
    TRAINING = 0
    VALIDATION = 1
    HELD_OUT = 2


@dataclass(frozen=True, eq=False)
class Frames:
    images: NDArray[np.uint8]
    """Frame, row, column, RGB."""
    angle_deg: NDArray[np.float32]
    throttle: NDArray[np.float32]
    time_s: Floats
    split: Indices
    stretch: Indices
    """Numbers the unbroken stretches. One ends with a split, a run or a gap in time."""

    def __len__(self) -> int:
        return len(self.angle_deg)

    def part(self, split: Split) -> "Frames":
        chosen = self.split == split
        return Frames(*(getattr(self, field.name)[chosen] for field in fields(self)))

    @cached_property
    def past(self) -> Indices:
        """For each frame, those about 0.1, 0.2 and 0.3 s earlier in its stretch, or ABSENT."""
        return self._neighbours(-np.arange(1, HISTORY + 1) * STEP_S + JITTER_S)

    @cached_property
    def motions(self) -> NDArray[np.float32]:
        """What the runner would measure at each frame, from the images of its stretch so far."""
        motions = np.empty((len(self), MOTIONS), np.float32)
        for members in self._stretches():
            meter = MotionMeter()
            motions[members] = [meter.measure(self.images[i], self.time_s[i]) for i in members]
        return motions

    def future(self, horizons: int) -> Indices:
        """Each frame itself, then those about 0.1 s, 0.2 s and so on later, or ABSENT."""
        later = self._neighbours(np.arange(1, horizons) * STEP_S - JITTER_S)
        return np.column_stack([np.arange(len(self)), later])

    def recent(self, count: int) -> Indices:
        """The frames about 0.05 s, 0.1 s and so on earlier, or ABSENT."""
        return self._neighbours(-np.arange(1, count + 1) * MOTION_STEP_S + JITTER_S)

    def _stretches(self) -> list[Indices]:
        return np.split(np.arange(len(self)), np.flatnonzero(np.diff(self.stretch)) + 1)

    def _neighbours(self, shifts_s: Floats) -> Indices:
        """The nearest frames that are at least these shifts away."""
        found = np.full((len(self), len(shifts_s)), ABSENT)
        for members in self._stretches():
            time_s = self.time_s[members]
            wanted_s = time_s[:, None] + shifts_s
            places = np.where(
                shifts_s < 0,
                np.searchsorted(time_s, wanted_s, "right") - 1,
                np.searchsorted(time_s, wanted_s, "left"),
            )
            found[members] = np.append(members, ABSENT)[places]
        return found


def read_frames(
    path: Path, size: tuple[int, int], on_progress: Callable[[float], None] | None = None
) -> tuple[Frames, list[str]]:
    """The usable frames at `size` (width, height), and a line for each one that was skipped."""
    with open_files(path) as files:
        try:
            is_table = path.is_file() and path.suffix.lower() != ".zip"
            listing = read_table(files, path.resolve().name) if is_table else list_tubs(files)
            return _load(files, listing, size, on_progress), listing.skipped
        except PacenoteError as error:
            raise PacenoteError(f"{path}: {error}") from error


def splits_of(count: int) -> Indices:
    """Every tenth block is held out, and the block halfway between validates.

    Under 1,000 frames, blocks shrink so that there are still ten.
    """
    block_frames = min(BLOCK_FRAMES, max(1, count // BLOCKS_PER_CYCLE))
    cycle = np.full(BLOCKS_PER_CYCLE, Split.TRAINING)
    cycle[BLOCKS_PER_CYCLE // 2 - 1], cycle[-1] = Split.VALIDATION, Split.HELD_OUT
    return cycle[np.arange(count) // block_frames % BLOCKS_PER_CYCLE]


def _load(
    files: Files,
    listing: Listing,
    size: tuple[int, int],
    on_progress: Callable[[float], None] | None,
) -> Frames:
    records = listing.records
    most = MAX_MEMORY_BYTES // (3 * size[0] * size[1])
    if len(records) > most:
        raise PacenoteError(
            f"{len(records):,} frames; at this network's size the limit is {most:,}"
        )
    images = np.empty((len(records), size[1], size[0], 3), np.uint8)
    kept: list[int] = []
    for index, record in enumerate(records):
        try:
            images[len(kept)] = _decode(files.read(record.image), size)
            kept.append(index)
        except UnreadableError as error:
            listing.skipped.append(f"{record.image}: {error}")
        if on_progress:
            on_progress(1 / len(records))
    if not kept:
        raise PacenoteError("; ".join(["no usable frame", *listing.skipped[:1]]))

    _, angle_deg, throttle, time_s, runs = zip(*(records[index] for index in kept), strict=True)
    # Blocks are counted before images are skipped, so that losing one moves no other frame.
    split = splits_of(len(records))[kept]
    steps_s = np.diff(time_s)
    is_break = (steps_s < 0) | (steps_s > MAX_GAP_S) | (np.diff(split) != 0)
    is_break |= np.array(runs[1:], object) != np.array(runs[:-1], object)
    return Frames(
        images[: len(kept)],
        np.array(angle_deg, np.float32),
        np.array(throttle, np.float32),
        np.array(time_s),
        split,
        np.append(0, is_break.cumsum()),
    )


def _decode(content: bytes, size: tuple[int, int]) -> NDArray[np.uint8]:
    try:
        with Image.open(io.BytesIO(content), formats=["JPEG", "PNG", "BMP", "WEBP"]) as image:
            if image.width * image.height > MAX_IMAGE_PIXELS:
                raise UnreadableError(f"more than the limit of {MAX_IMAGE_PIXELS:,} pixels")
            return fit_image(image, size)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise UnreadableError("corrupt, or not an image") from error
