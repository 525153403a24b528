"""The PPO run behind both a new policy and a searched edit."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box
from gymnasium.wrappers import TimeLimit, TransformObservation
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from pacenote_models.lidar.circuits import FIRST_TRAINING_SEED, generated_map
from pacenote_models.lidar.environment import RaceEnv
from pacenote_models.lidar.episodes import Advance, on_all_cores
from pacenote_models.lidar.maps import LINE_STEP_M
from pacenote_models.lidar.policy import UNITS
from pacenote_models.lidar.race import POINTS_PASSED, Course, Outcome, course_of
from pacenote_models.lidar.scanner import BEAMS, Singles
from pacenote_models.lidar.vehicle import SPEED, Car, new_car

CARS = 32
ROLLOUT = 256
_STEPS_PER_ACTION = 3
"""Exploration that changes every 10 ms is averaged away by the steering servo."""
_EPISODE_ACTIONS = 140
"""Shorter than any lap, so that the critic need not foresee a finish that it cannot see."""
_DISCOUNT = 0.985
_REVISIT_SHARE = 0.6
_REMEMBERED_CRASHES = 500
_RUN_UP_M = (12, 24)
_SETTLED_STEPS = 100
"""An earlier crash is the fault of the scattered start."""

Crashes = deque[tuple[Course, int]]
"""Courses and rows, shared by all the cars of a run."""


class Practice(RaceEnv):
    """Starts anywhere across the track, askew and mostly moving. The line must be the centre.

    Nearly all of a lap is easy, so most episodes start just short of where some car crashed.
    """

    def __init__(self, courses: Sequence[Course], crashes: Crashes) -> None:
        super().__init__(courses, _STEPS_PER_ACTION)
        self._crashes = crashes

    def step(self, action: Singles) -> tuple[Singles, float, bool, bool, dict[str, Any]]:
        stepped = super().step(action)
        info = stepped[-1]
        if self.race and info["outcome"] is Outcome.CRASHED and info["steps"] > _SETTLED_STEPS:
            row = self.race.start_row + int(self.race.tally[POINTS_PASSED])
            self._crashes.append((self._course, row))
        return stepped

    def choose_start(self, seed: int) -> tuple[Course, int, Car]:
        course, row, _ = super().choose_start(seed)
        if self._crashes and self.np_random.random() < _REVISIT_SHARE:
            course, row = self._crashes[self.np_random.integers(len(self._crashes))]
            row -= int(self.np_random.uniform(*_RUN_UP_M) / LINE_STEP_M)
            row %= len(course.raceline)
        x_m, y_m, yaw_rad = course.raceline[row]
        left_m, turn_rad, speed_mps = self.np_random.uniform((-0.72, -0.2, -4), (0.72, 0.2, 6))
        x_m, y_m = x_m - left_m * math.sin(yaw_rad), y_m + left_m * math.cos(yaw_rad)
        car = new_car(x_m, y_m, yaw_rad + turn_rad)
        car[SPEED] = max(0.0, speed_mps)
        return course, row, car


def training_courses(count: int) -> list[Course]:
    seeds = range(FIRST_TRAINING_SEED, FIRST_TRAINING_SEED + count)
    return list(on_all_cores(lambda seed: course_of(generated_map(seed)), seeds))


def new_ppo(
    new_env: Callable[[Crashes], RaceEnv],
    features: Callable[[Singles], Singles],
    actor_layers: list[int],
    spread: tuple[float, float],
    learning_rate: float,
    seed: int,
) -> PPO:
    """PPO sees `features` of each observation, and first explores each action by `spread`."""
    torch.set_num_threads(1)  # The networks are too small to gain from more.
    space = Box(-np.inf, np.inf, features(np.zeros(BEAMS, np.float32)).shape)
    crashes: Crashes = deque(maxlen=_REMEMBERED_CRASHES)

    def wrapped() -> Any:
        return TransformObservation(TimeLimit(new_env(crashes), _EPISODE_ACTIONS), features, space)

    model = PPO(
        "MlpPolicy",
        VecNormalize(DummyVecEnv([wrapped] * CARS), norm_obs=False, gamma=_DISCOUNT),
        learning_rate=lambda left: learning_rate * max(left, 0.0),
        n_steps=ROLLOUT,
        batch_size=1024,
        n_epochs=5,
        gamma=_DISCOUNT,
        policy_kwargs={"net_arch": {"pi": actor_layers, "vf": [UNITS, UNITS]}},
        seed=seed,
        device="cpu",
    )
    model.set_logger(Logger(None, []))  # The default leaves a folder in the temporary one.
    model.policy.state_dict()["log_std"][:] = torch.tensor(spread).log()
    return model


def learn(model: PPO, actions: int, advance: Advance) -> tuple[dict[str, Singles], list[float]]:
    """Returns the weights, and each rollout's crashes per 1,000 actions."""
    progress = _Progress(advance)
    model.learn(actions, progress)
    weights = {name: value.numpy() for name, value in model.policy.state_dict().items()}
    return weights, progress.crash_rates


class _Progress(BaseCallback):
    def __init__(self, advance: Advance) -> None:
        super().__init__()
        self.crash_rates: list[float] = []
        self._advance, self._crashes = advance, 0

    def _on_step(self) -> bool:
        self._crashes += sum(info["outcome"] is Outcome.CRASHED for info in self.locals["infos"])
        return True

    def _on_rollout_end(self) -> None:
        self.crash_rates.append(1000 * self._crashes / (CARS * ROLLOUT))
        self._crashes = 0
        self._advance(CARS * ROLLOUT)
