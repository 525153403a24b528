"""A simulated driver who does what the calls say, beside a twin who cannot hear them."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from pacenote.blocks import Cue, RawBlock, frame_of
from pacenote.coach.targets import STEP_M, STEP_MPS
from pacenote.pipeline import Pipeline
from pacenote.rows import FRAME_HZ, Table
from pacenote.session import Start
from pacenote.simulator import CURE_FOR, Adjustment, Outing, Pass
from pacenote_services.bench.coach_truth import FIRST_LAP

_KEPT_AFTER_A_CALL = 0.6
"""The share of a habit that is left each time that its own call is heard."""
_REACTION_FRAMES = 5


def count_obeying(
    new_outing: Callable[[], Outing], start: Start, coach: str | Path, laps: int
) -> Counter[str]:
    deaf = new_outing()
    twin = [each for _ in range(laps + 1) for each in deaf.drive_lap()]
    passes, called = _drive(new_outing(), Pipeline(start, coach), len(twin))
    first = FIRST_LAP * len(deaf.corners)

    def taken_ms(driven: list[Pass]) -> int:
        return round(1000 * (driven[-1].end_s - driven[first].start_s))

    return Counter(
        sessions=1,
        laps=laps + 1 - FIRST_LAP,
        calls=len(called),
        gained_ms=taken_ms(twin) - taken_ms(passes),
        slides=sum(passes[index].grip_used > 1 >= twin[index].grip_used for index in called),
    )


def _drive(outing: Outing, pipeline: Pipeline, count: int) -> tuple[list[Pass], list[int]]:
    """Drives ahead, listens, and on a call goes back to drive that corner again."""
    corners = len(outing.corners)
    passes: list[Pass] = []
    called: list[int] = []
    habits = dict.fromkeys(range(corners), 1.0)
    frame = 0
    while True:
        while len(passes) < count:
            passes.append(
                outing.drive_corner(Adjustment(habit_scale=habits[len(passes) % corners]))
            )
            if len(passes) % corners == 0:
                break
        samples = outing.result().log.samples
        call, frame = _listen(pipeline, samples, frame, int(passes[-1].apex_s * FRAME_HZ))
        if call is None:
            if len(passes) == count:
                return passes, called
            continue
        index = min(sum(each.apex_s < call.time_s for each in passes), len(passes) - 1)
        if index < corners:
            continue
        called.append(index)
        while len(passes) > index:
            passes.pop()
            outing.undo()
        last = passes[index - corners]
        if last.mistake and last.mistake.habit and CURE_FOR[last.mistake.kind] == call.kind:
            habits[index % corners] *= _KEPT_AFTER_A_CALL
        passes.append(_obey(outing, call.kind, last, habits[index % corners]))


def _obey(outing: Outing, kind: str, last: Pass, habit_scale: float) -> Pass:
    """Goes at least one whole step beyond the last pass, whether or not the grip is there."""
    plain = Adjustment(habit_scale=habit_scale)
    would = outing.drive_corner(plain)
    outing.undo()
    later_m = float(np.nan_to_num(last.brake_m - would.brake_m))
    match kind:
        case "brake_later":
            plain = replace(plain, brake_later_m=max(later_m + STEP_M, 0.0))
        case "brake_earlier":
            plain = replace(plain, brake_later_m=min(later_m - STEP_M, 0.0))
        case "carry_speed":
            carry_mps = last.min_speed_mps + STEP_MPS - would.min_speed_mps
            plain = replace(plain, carry_mps=max(carry_mps, 0.0))
        case "throttle_sooner":
            plain = replace(plain, throttle_sooner_m=STEP_M)
    return outing.drive_corner(plain)


def _listen(pipeline: Pipeline, samples: Table, frame: int, until: int) -> tuple[Cue | None, int]:
    """Coaches from `frame` up to the next call. Returns it, and the frame to go on from."""
    frames = frame_of(samples["time_s"])
    while frame < until:
        first, frame = frame, min(frame + _REACTION_FRAMES, until)
        begin, end = frames.searchsorted((first, frame))
        block = pipeline.process(RawBlock(np.arange(first, frame), samples[begin:end]))
        for cue in block.cues:
            if cue.kind in CURE_FOR.values():
                return cue, frame
    return None, frame
