"""Does the debrief put the costliest planted habit first, with the right cause and gain?

    python benchmarks/debrief_habits.py [--sessions 200] [--first-seed 20000] [--gps-only]

Each session has its own circuit and two or three habits, with one-off mistakes and traffic on top.
A habit's true gain is what it cost over the flying laps, divided by their number. Each column
is a share of all the sessions, and includes the columns before it. The gain must be within 25%.
"""

import argparse
from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np

from pacenote.debrief.analysis import analyse
from pacenote.debrief.traces import grid_of
from pacenote.ingest import IngestStage
from pacenote.session import Start
from pacenote.simulator import CARS, MISTAKE_KINDS, Sensors, circuit_for, random_habits, simulate
from pacenote.track.survey import survey

TOLERANCE = 0.25


@dataclass(frozen=True)
class Outcome:
    seed: int
    kind: str
    true_gain_s: float
    lead: float
    """The costliest habit's gain over the runner-up's."""
    right_corner: bool
    found_kind: str
    gain_s: float
    listed: bool

    @property
    def right(self) -> bool:
        return self.right_corner and self.found_kind == self.kind

    @property
    def error(self) -> float:
        return abs(self.gain_s / self.true_gain_s - 1)


def trial(seed: int, options: argparse.Namespace) -> Outcome:
    car, laps = list(CARS.values())[seed % len(CARS)], options.laps
    circuit = circuit_for(seed, car)
    habits = random_habits(seed, circuit, car, 2 + seed // 4 % 2, options.kinds)
    sensors = Sensors(gps_only=options.gps_only)
    session = simulate(
        seed, laps, car, circuit=circuit, habits=habits, traffic=0.02, sensors=sensors, in_lap=False
    )
    log, truth = session.log, session.truth
    gains: dict[tuple[int, str], float] = defaultdict(float)
    for mistake in truth.mistakes:
        if mistake.habit:
            gains[mistake.corner, mistake.kind] += mistake.cost_s / laps
    (corner, kind), *others = sorted(gains, key=lambda habit: -gains[habit])
    lead = gains[corner, kind] / max([gains[other] for other in others] + [1e-6])

    block = IngestStage(log.info).process(next(log.blocks(log.frame_count)))
    found = survey(block, Start(log.info))
    three, points = analyse(found.track, [found.laps]).opportunities, len(grid_of(found.track)) - 1
    apex = truth.corners[corner - 1].apex_m / truth.circuit.length_m * points
    sections = (each.passes.section for each in three)
    here = [(apex - each.start) % points < each.end - each.start for each in sections]
    listed = any(at and each.cause.kind == kind for at, each in zip(here, three, strict=True))
    first = three[0]
    return Outcome(
        seed, kind, gains[corner, kind], lead, here[0], first.cause.kind, first.gain_s, listed
    )


def report(label: str, outcomes: list[Outcome]) -> None:
    if not outcomes:
        return
    errors = np.array([each.error for each in outcomes if each.right])
    print(
        f"{label:<22}{len(outcomes):>9}{np.mean([each.right_corner for each in outcomes]):>9.1%}"
        f"{len(errors) / len(outcomes):>12.1%}{(errors <= TOLERANCE).sum() / len(outcomes):>13.1%}"
        f"{np.median(errors) if len(errors) else np.nan:>14.1%}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sessions", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=20_000)
    parser.add_argument("--laps", type=int, default=12)
    parser.add_argument("--gps-only", action="store_true")
    parser.add_argument("--kinds", nargs="+", choices=MISTAKE_KINDS, default=MISTAKE_KINDS)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.sessions)
    outcomes = [trial(seed, options) for seed in seeds]
    print(f"{'sessions':>31}{'corner':>9}{'and cause':>12}{'and gain':>13}{'median error':>14}")
    report("all", outcomes)
    for lead in (0.1, 0.25, 0.5):
        report(
            f"leads the next by {lead:.0%}", [each for each in outcomes if each.lead >= 1 + lead]
        )
    print(f"among the three, with its cause: {np.mean([each.listed for each in outcomes]):.1%}")
    for kind in sorted({each.kind for each in outcomes}):
        report(kind, [each for each in outcomes if each.kind == kind])
    wrong = Counter((e.kind, e.found_kind) for e in outcomes if e.right_corner and not e.right)
    for (kind, found), count in wrong.most_common():
        print(f"{kind} taken for {found}: {count}")


if __name__ == "__main__":
    main()
