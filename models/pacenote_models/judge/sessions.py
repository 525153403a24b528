"""The simulated sessions that the judge learns from."""

from dataclasses import replace

import numpy as np

from pacenote.simulator import CARS, Sensors, Simulated, random_driver, simulate

FIRST_SEED = 1_000_000
"""Far from the seeds that `pacenote bench coach` draws its circuits from."""
_LAPS = 11


def session(number: int) -> Simulated:
    """Cars, sensors and drivers vary more than the bench's, and mistakes are more common."""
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
        wander_m=random.uniform(0.3, 1.2),
        speed_noise_mps=random.uniform(0.03, 0.12),
        gps_only=random.random() < 0.3,
    )
    driver = replace(random_driver(random), mistake_rate=random.uniform(0.05, 0.2))
    steadier = random.choice([1, 1, 1, random.uniform(0.4, 1.2)])
    driver = replace(driver, scatter=driver.scatter * steadier)
    habits = int(random.integers(1, 5))
    return simulate(seed, _LAPS, car, driver=driver, habits=habits, sensors=sensors, traffic=0.03)
