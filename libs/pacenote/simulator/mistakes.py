"""What a mistake costs, found by driving the same pass with it and without."""

from dataclasses import dataclass

import numpy as np

from pacenote.simulator.course import Course, TrueCorner
from pacenote.simulator.driver import TYPICAL_SIZE, Intent, MistakeKind
from pacenote.simulator.motion import State, drive, time_at
from pacenote.simulator.plan import plan_pass

_VISIBLE_MPS = 0.15


def can_make(corner: TrueCorner, kind: MistakeKind) -> bool:
    """Mistakes on the approach need a straight to happen on and a real stop at its end."""
    straight_s = (corner.brake_m - corner.start_m) / corner.approach_mps
    stop = corner.one_stop and corner.apex_mps < 0.8 * corner.approach_mps
    room_to_recover = corner.end_m - corner.apex_m > 1.2 * corner.apex_mps
    if kind in ("brake_late", "hot") and not room_to_recover:
        return False
    needed_s = {"brake_early": 1.2, "brake_late": 0.5, "coast": 2.5, "hot": 3.5}.get(kind)
    return needed_s is None or (stop and straight_s > needed_s)


@dataclass(frozen=True, eq=False)
class Attempt:
    """A car about to start a pass."""

    course: Course
    corner: TrueCorner
    lap: int
    state: State
    before: Intent

    def states(self, intent: Intent) -> list[tuple[float, ...]]:
        line_m = self.lap * self.course.circuit.length_m
        plan = plan_pass(self.course, self.corner, line_m, intent, self.before)
        return drive(self.course, plan, self.state, line_m + self.corner.end_m) or [self.state]

    def next(self, intent: Intent, state: tuple[float, ...]) -> "Attempt":
        laps, index = divmod(self.corner.number, len(self.course.corners))
        corner = self.course.corners[index]
        return Attempt(self.course, corner, self.lap + laps, State._make(state), intent)

    def cost(self, clean: Intent, spoiled: Intent) -> tuple[float, float]:
        """The seconds lost by the end of the next pass, and the time at which the speeds part."""
        ends_s, speeds = [], []
        for intent in (clean, spoiled):
            states = self.states(intent)
            after = self.next(intent, states[-1])
            states += after.states(Intent())
            end_m = after.lap * self.course.circuit.length_m + after.corner.end_m
            ends_s.append(time_at(states, end_m))
            speeds.append(np.array(states)[:, :3].T)
        (_, clean_m, clean_mps), (time_s, along_m, speed_mps) = speeds
        apart = np.abs(speed_mps - np.interp(along_m, clean_m, clean_mps)) > _VISIBLE_MPS
        return ends_s[1] - ends_s[0], float(time_s[apart.argmax()])

    def scatter_cost_s(self, intent: Intent) -> float:
        return self.cost(Intent(coast_s=self.course.driver.lift_s), intent)[0]


def size_for_cost(course: Course, number: int, kind: MistakeKind, cost_s: float) -> float:
    """The size, up to three times the typical one, at which the usual pass loses `cost_s`."""
    earlier = course.corners[number - 2]
    speed_mps = float(course.at(course.speed_mps, np.array(earlier.start_m)))
    gear = int(np.searchsorted(course.car.gear_tops_mps[:-1], speed_mps / 0.97))
    rolling = State(0.0, earlier.start_m, speed_mps, throttle=1.0, gear=gear)
    usual = Intent()
    approach = Attempt(course, earlier, 0, rolling._replace(throttle_from_m=-np.inf), usual)
    attempt = approach.next(usual, approach.states(usual)[-1])
    low, high = 0.0, 3 * TYPICAL_SIZE[kind]
    for _ in range(7):
        size = (low + high) / 2
        cheap = attempt.cost(usual, usual.spoiled(kind, size))[0] < cost_s
        low, high = (size, high) if cheap else (low, size)
    return (low + high) / 2
