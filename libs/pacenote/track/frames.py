"""Walking frames together with the fixes that they carry."""

from collections.abc import Iterator, Sequence
from math import nan

from pacenote.blocks import Block
from pacenote.rows import FRAME_HZ, Fix, Signals, Table, rows_of

Frame = tuple[int, Signals, Sequence[Fix]]


def frames_of(block: Block) -> Iterator[Frame]:
    fixes = rows_of(Fix, block.fixes)
    fix = next(fixes, None)
    for sequence, frame in zip(
        block.sequence.tolist(), rows_of(Signals, block.signals), strict=True
    ):
        carried = []
        while fix is not None and fix.sequence <= sequence:
            carried.append(fix)
            fix = next(fixes, None)
        yield sequence, frame, carried


def frames_of_trace(trace: Table) -> Iterator[Frame]:
    """A trace has only each frame's latest fix: enough to place it, but not to time a lap."""
    latest_s = nan
    for values in trace.tolist():
        frame = Signals(*values[: len(Signals._fields)])
        sequence, fix_s = round(frame.time_s * FRAME_HZ), frame.time_s - frame.fix_age_s
        fixes = []
        if frame.latitude_deg == frame.latitude_deg and not fix_s < latest_s + 1e-3:
            latest_s = fix_s
            fixes.append(Fix(sequence, fix_s, frame.latitude_deg, frame.longitude_deg))
        yield sequence, frame, fixes
