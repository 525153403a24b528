"""Does the debrief find a habit that is drawn onto a person's real laps?

    python benchmarks/debrief_people.py LOG...

Each log's last twelve flying laps get one habit at a time, of each kind and at each corner where it
can be drawn. It is made on two laps in three, and costs about 0.5 s. The driver's own faults stay,
and can be the costlier, so this scores the finding at that corner and not its rank.
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

from pacenote.debrief.habits import find_habits
from pacenote.debrief.passes import measure
from pacenote.debrief.sections import find_sections
from pacenote.debrief.traces import grid_of, traces_of
from pacenote.logs import read_log
from pacenote.pipeline import survey_log
from pacenote.session import Start
from pacenote_models.reviewer.variety import kinds_at, spoiled

LAPS, SHARE, COST_S, TOLERANCE = 12, 2 / 3, 0.5, 0.25


def trials(path, random):
    """Each habit's kind, whether it was named, and the gain found as a share of the true one."""
    log = read_log(path)
    survey = survey_log(log, Start(log.info))
    track, step_m = survey.track, grid_of(survey.track)[1]
    traces = traces_of(0, [lap for lap in survey.laps if lap.kind == "flying"][-LAPS:], track)
    usual_mps = np.median([each.speed_mps for each in traces], axis=0)

    def drawn(rows, *habit):
        laps = [spoiled(t, *habit, step_m) if row in rows else t for row, t in enumerate(traces)]
        lost_s = [a.elapsed_s[-1] - b.elapsed_s[-1] for a, b in zip(laps, traces, strict=True)]
        return laps, np.mean(lost_s)

    for section in find_sections(track, traces):
        for kind in kinds_at(section, usual_mps):
            rows = random.permutation(len(traces))[: round(SHARE * len(traces))]
            shape = random.random()
            size = min(SHARE * COST_S / drawn(rows, section, kind, 1, shape)[1], 3)
            laps, gain_s = drawn(rows, section, kind, size, shape)
            findings = filter(None, find_habits(measure(find_sections(track, laps), laps, track)))
            here = (
                f for f in findings if f.passes.section.start <= section.apex < f.passes.section.end
            )
            found = next(here, None)
            yield (
                kind,
                bool(found and found.cause.kind == kind),
                found.gain_s / gain_s if found else 0,
            )


def main():
    random, outcomes = np.random.default_rng(0), defaultdict(list)
    for path in map(Path, sys.argv[1:]):
        for kind, *outcome in trials(path, random):
            for group in ("all", kind, path.name):
                outcomes[group].append(outcome)
    print(f"{'habits':>38}{'cause':>8}{'and gain':>10}{'median gain':>13}")
    for group, rows in sorted(outcomes.items()):
        named, share = np.array(rows).T
        right = named * (np.abs(share - 1) <= TOLERANCE)
        print(
            f"{group:<32}{len(rows):>6}{named.mean():>8.0%}{right.mean():>10.0%}{np.median(share):>13.0%}"
        )


if __name__ == "__main__":
    main()
