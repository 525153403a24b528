"""The simulated sessions that the coach's judge and the debrief's reviewer learn from."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from pacenote.laps import Lap
from pacenote.pipeline import survey_log
from pacenote.session import Start
from pacenote.simulator import (
    CARS,
    Pass,
    Sensors,
    Simulated,
    circuit_for,
    random_driver,
    random_habits,
    simulate,
)
from pacenote.track.model import Track

Example = TypeVar("Example")

FIRST_SEED = 2_000_000
"""Far from the seeds that the benchmarks draw their circuits from."""
LAPS = 12
_POOR_RECEIVER_EVERY, _POOR_WANDER = 8, 4
"""Sessions, and a multiple of the usual wander."""
_VALIDATED_EVERY = 25


def drive(
    count: int,
    examples_of: Callable[[Track, Sequence[Lap], Sequence[Pass]], list[Example]],
    on_session: Callable[[float], None],
) -> tuple[list[Example], list[Example]]:
    """The examples from `count` sessions: those to train on, and those to validate on."""
    training: list[Example] = []
    validation: list[Example] = []
    for number in range(count):
        driven = session(number)
        survey = survey_log(driven.log, Start(driven.log.info))
        if survey.track is not None:
            examples = examples_of(survey.track, survey.laps, driven.truth.passes)
            (training if number % _VALIDATED_EVERY else validation).extend(examples)
        on_session(1)
    return training, validation


def session(number: int) -> Simulated:
    """Cars, sensors, drivers and habits vary more than in the benchmarks."""
    seed = FIRST_SEED + number
    random = np.random.default_rng([seed, 5])
    car = CARS[str(random.choice(list(CARS)))]
    car = replace(
        car,
        grip_mps2=car.grip_mps2 * random.uniform(0.85, 1.15),
        power_w_per_kg=car.power_w_per_kg * random.uniform(0.65, 1.3),
    )
    sensors = Sensors(
        gps_rate_hz=float(random.choice([10, 10, 10, 5])),
        lag_s=float(random.choice([0, 0, random.uniform(0, 0.4)])),
        wander_m=random.uniform(0.3, 1.2) * (1 if number % _POOR_RECEIVER_EVERY else _POOR_WANDER),
        speed_noise_mps=random.uniform(0.03, 0.12),
        gps_only=random.random() < 0.15,
    )
    driver = replace(
        random_driver(random),
        mistake_rate=random.uniform(0.02, 0.1),
        scatter=random.triangular(0.4, 0.8, 2.2),
    )
    circuit = circuit_for(seed, car)
    habits = [
        replace(habit, cost_s=random.triangular(0.1, 0.35, 0.9), share=random.uniform(0.35, 0.85))
        for habit in random_habits(seed, circuit, car, int(random.integers(3, 7)))
    ]
    return simulate(
        seed,
        LAPS,
        car,
        circuit=circuit,
        driver=driver,
        habits=habits,
        sensors=sensors,
        traffic=0.03,
        in_lap=False,
    )
