"""Simulated sections as the debrief would have measured them, with each pass's true mistake."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from pacenote import simulator
from pacenote.debrief.passes import measure
from pacenote.debrief.reviewer import CLEAN, HELD_UP, MISTAKES
from pacenote.debrief.sections import Section, find_sections
from pacenote.debrief.traces import Trace, grid_of, traces_of
from pacenote.laps import Lap
from pacenote.rows import Floats, Ints, Table
from pacenote.track.model import Track
from pacenote_models.reviewer.variety import kinds_at, roughened, spoiled
from pacenote_models.training.sessions import LAPS

_VERDICTS = {kind: verdict for verdict, kind in MISTAKES.items()}
_VARIED_SESSIONS, _DRAWN_ON = 0.35, 0.65
"""The share that is used a second time, and the share of its free sections that get a habit."""


class Example(NamedTuple):
    """One section. All but `outline` have a row for each pass."""

    readings: Floats
    outline: Floats
    verdicts: Ints
    cost_s: Floats
    is_habit: Table


class _Event(NamedTuple):
    point: float
    """Of the grid, counting on from lap to lap."""
    verdict: int
    cost_s: float = 0.0
    is_habit: bool = False


def examples_of(
    track: Track, laps: Sequence[Lap], truth: Sequence[simulator.Pass]
) -> list[Example]:
    """None from a session in which a lap was not taken for a flying one."""
    traces = [each for each in traces_of(0, laps, track) if each.lap.kind == "flying"]
    if len(traces) != LAPS:
        return []
    clock_s = np.concatenate([each.lap.start_s + each.elapsed_s[:-1] for each in traces])
    events = []
    for each in truth:
        point = float(np.interp(each.apex_s, clock_s, np.arange(len(clock_s)), np.nan, np.nan))
        if mistake := each.mistake:
            events.append(_Event(point, _VERDICTS[mistake.kind], mistake.cost_s, mistake.habit))
        elif each.traffic:
            events.append(_Event(point, HELD_UP))
    examples = _examples(track, traces, events)
    random = np.random.default_rng(round(1000 * clock_s[-1]))
    if random.random() < _VARIED_SESSIONS:
        examples += _examples(track, *_varied(track, traces, events, random))
    return examples


def _varied(
    track: Track, traces: list[Trace], events: list[_Event], random: Generator
) -> tuple[list[Trace], list[_Event]]:
    """With more scatter, and habits of other shapes in some sections that had none."""
    step_m, line, events = float(grid_of(track)[1]), len(grid_of(track)) - 1, events.copy()
    sections = find_sections(track, traces)
    traces = roughened(traces, step_m, random)
    usual_mps = np.median([each.speed_mps for each in traces], axis=0)
    for section in sections:
        kinds, labels = kinds_at(section, usual_mps), _labels(section, events, line)
        if not kinds or any(each.is_habit for each in labels) or random.random() > _DRAWN_ON:
            continue
        kind, size, shape = kinds[random.integers(len(kinds))], *random.uniform((0.4, 0), (1.6, 1))
        for row in random.permutation(LAPS)[: random.integers(4, LAPS - 1)]:
            if labels[row].verdict == CLEAN:
                before_s, this_time = traces[row].elapsed_s[-1], size * random.uniform(0.8, 1.2)
                traces[row] = spoiled(traces[row], section, kind, this_time, shape, step_m)
                cost_s = traces[row].elapsed_s[-1] - before_s
                events.append(_Event(row * line + section.apex, _VERDICTS[kind], cost_s, True))
    return traces, events


def _examples(track: Track, traces: list[Trace], events: list[_Event]) -> list[Example]:
    examples, line = [], len(grid_of(track)) - 1
    for passes in measure(find_sections(track, traces), traces, track):
        _, *labels = map(np.array, zip(*_labels(passes.section, events, line), strict=True))
        examples.append(Example(passes.stations.readings, passes.stations.outline, *labels))
    return examples


def _labels(section: Section, events: list[_Event], line: int) -> list[_Event]:
    """For each lap. A section can hold several corners: traffic counts first, then the cost."""
    labels = []
    for row in range(LAPS):
        inside = (each for each in events if section.start <= each.point - row * line < section.end)
        worst = max(inside, key=lambda each: (each.verdict == HELD_UP, each.cost_s), default=None)
        labels.append(worst or _Event(row * line + section.apex, CLEAN))
    return labels
