"""The simulated sessions that coaches are scored on, and the sum of their scores."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pacenote.session import KnownTrack
from pacenote.simulator import (
    CARS,
    MISTAKE_KINDS,
    Car,
    Circuit,
    Driver,
    Outing,
    Sensors,
    Simulated,
    circuit_for,
    random_driver,
    random_habits,
    simulate,
)
from pacenote_services.bench.coach_obeying import count_obeying
from pacenote_services.bench.coach_runs import Coaches, run_coaches, share, start_of
from pacenote_services.bench.coach_truth import count_false_cues, count_mistakes

LAPS, CLEAN_LAPS, OBEYING_LAPS, HABITS = 12, 10, 8, 2
_OBEYING_EVERY = 3
"""Circuits. A driver in the loop takes several times as long to simulate."""
_RAIN_GRIP = 0.7
_SENSORS = (
    Sensors(),
    Sensors(rate_hz=25),
    Sensors(gps_only=True),
    Sensors(lag_s=0.1, brake_unit="psi"),
    Sensors(gps_rate_hz=5, wander_m=1.0, brake_unit="%"),
)


@dataclass(frozen=True, eq=False)
class Entrant:
    """One seed's circuit, car, sensors and driver, from a novice to a professional."""

    seed: int
    car: Car
    circuit: Circuit
    driver: Driver
    sensors: Sensors

    @classmethod
    def of(cls, seed: int, scatter: float | None = None) -> "Entrant":
        car = list(CARS.values())[seed % len(CARS)]
        driver = random_driver(np.random.default_rng([seed, 99]))
        driver = replace(driver, scatter=scatter or driver.scatter)
        return cls(seed, car, circuit_for(seed, car), driver, _SENSORS[seed % len(_SENSORS)])

    def with_mistakes(self) -> Simulated:
        return self._simulate(self.seed, LAPS, self.driver, HABITS)

    def clean(self) -> Simulated:
        return self._simulate(
            self.seed + 10**6, CLEAN_LAPS, replace(self.driver, mistake_rate=0), 0
        )

    def outing(self, grip: float) -> Outing:
        return Outing(
            self.seed + 2 * 10**6,
            self.circuit,
            self.car,
            driver=self.driver,
            habits=random_habits(self.seed, self.circuit, self.car, HABITS),
            sensors=replace(self.sensors, offset_m=(1.5, -1.0)),
            grip=grip,
        )

    def _simulate(self, seed: int, laps: int, driver: Driver, habits: int) -> Simulated:
        return simulate(
            seed,
            laps,
            self.car,
            circuit=self.circuit,
            driver=driver,
            habits=habits,
            sensors=self.sensors,
        )


class Scorecard:
    def __init__(self, coaches: Coaches, model: str, scatter: float | None) -> None:
        self._coaches, self._model, self._scatter = coaches, model, scatter
        self._counts = {name: Counter[str]() for name in coaches}

    def add_circuit(self, seed: int) -> None:
        entrant = Entrant.of(seed, self._scatter)
        for session, count in (
            (entrant.with_mistakes(), count_mistakes),
            (entrant.clean(), count_false_cues),
        ):
            ran, blocks = run_coaches(session.log, self._coaches, self._model)
            for name, block in blocks.items():
                self._counts[name].update(count(session.truth, block))
        if seed % _OBEYING_EVERY or ran.survey.track is None:
            return
        # The clean session was yesterday's, in the dry.
        flying = (lap for lap in ran.survey.laps if lap.kind == "flying")
        best = sorted(flying, key=lambda lap: lap.time_s)[:3]
        known = KnownTrack(ran.survey.track, tuple(replace(lap, session="dry") for lap in best))
        start = start_of(ran.log, self._model, (known,))
        for name, coach in self._coaches.items():
            if not self._counts[name]["calls"]:
                continue
            for weather, grip in (("dry", 1.0), ("rain", _RAIN_GRIP)):
                counts = count_obeying(partial(entrant.outing, grip), start, coach, OBEYING_LAPS)
                self._counts[name].update({f"{weather}_{key}": n for key, n in counts.items()})

    def figures(self) -> dict[str, dict[str, float]]:
        return {name: figures_of(counts) for name, counts in self._counts.items()}


def figures_of(counts: Counter[str]) -> dict[str, float]:
    figures: dict[str, float] = {}
    for group in ("mistakes", "one_offs", "habits", *MISTAKE_KINDS):
        figures[group] = counts[group]
        figures[f"{group}_cued_pct"] = 100 * share(counts[f"{group}_cued"], counts[group])
    for group in ("hot_approaches", "missed_points"):
        figures[group] = counts[group]
        figures[f"{group}_warned_pct"] = 100 * share(counts[f"{group}_warned"], counts[group])
    figures |= {
        "overshoots_urged_pct": 100 * share(counts["overshoots_urged"], counts["overshoots"]),
        "calls": counts["calls"],
        "calls_naming_the_habit_pct": 100 * share(counts["right_calls"], counts["calls"]),
        "clean_laps": counts["clean_laps"],
        "false_cues_a_clean_lap": share(counts["false_cues"], counts["clean_laps"]),
        "unearned_cues_a_clean_lap": share(counts["unearned_cues"], counts["clean_laps"]),
    }
    for weather in ("dry", "rain"):
        gained_s = counts[f"{weather}_gained_ms"] / 1000
        figures |= {
            f"obeying_{weather}_calls": counts[f"{weather}_calls"],
            f"obeying_{weather}_gain_s_a_lap": share(gained_s, counts[f"{weather}_laps"]),
            f"obeying_{weather}_slides_caused": counts[f"{weather}_slides"],
        }
    return figures
