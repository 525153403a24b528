"""One session on the circuit, driven a corner or a lap at a time."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np

from pacenote.errors import PacenoteError
from pacenote.logs.log import Log
from pacenote.rows import table_of
from pacenote.session import SessionInfo
from pacenote.simulator.cars import Car
from pacenote.simulator.circuit import Circuit
from pacenote.simulator.course import Course, TrueCorner, plan_course
from pacenote.simulator.driver import (
    MISTAKE_KINDS,
    TYPICAL_SIZE,
    Adjustment,
    Driver,
    Habit,
    Intent,
    MistakeKind,
    draw_intent,
)
from pacenote.simulator.mistakes import Attempt, can_make, size_for_cost
from pacenote.simulator.motion import STEP_S, State, drive
from pacenote.simulator.pit_lane import PitLane
from pacenote.simulator.plan import plan_pass
from pacenote.simulator.sensors import Sensors, record
from pacenote.simulator.truth import Mistake, Pass, TrueLap, TrueLapKind, Truth
from pacenote.simulator.venue import plane_of, start_line

_PARKED_S = 4.0
_PACE = {"flying": 1.0, "out": 0.85, "in": 0.72, "slow": 0.62}
_BRAKE_ON = 0.05
_MORNING_UNIX_S = 1_780_135_200.0


@dataclass(frozen=True, eq=False)
class Simulated:
    log: Log
    truth: Truth


@dataclass(frozen=True, eq=False)
class _Driven:
    outcome: Pass
    intent: Intent
    states: list[tuple[float, ...]]


class Outing:
    """Starts parked in the pits, before lap 0.

    A pass's chances depend only on the seed, the lap and the corner. So two outings that differ in
    one adjustment are otherwise alike, and `result()` only adds to the log that it gave before.
    """

    def __init__(
        self,
        seed: int,
        circuit: Circuit,
        car: Car,
        *,
        driver: Driver = Driver(),  # noqa: B008
        habits: Sequence[Habit] = (),
        sensors: Sensors = Sensors(),  # noqa: B008
        grip: float = 1.0,
        traffic: float = 0.0,
        info: SessionInfo | None = None,
    ) -> None:
        self._seed, self._sensors, self._traffic, self._info = seed, sensors, traffic, info
        self.course: Course = plan_course(circuit, car, driver, grip)
        for habit in habits:
            if not 1 <= habit.corner <= len(self.corners):
                raise PacenoteError(f"corner {habit.corner} is not among 1 to {len(self.corners)}")
        self._habits = {
            habit: size_for_cost(self.course, habit.corner, habit.kind, habit.cost_s)
            for habit in habits
        }
        self._pit = PitLane.beside(circuit, car)
        self._kinds: dict[int, TrueLapKind] = {0: "out"}
        self._stops_s = {0: _PARKED_S}
        """For each lap that starts in the pit lane, how long the car stands in its box."""
        self._driven: list[_Driven] = []
        self._first = State(0.0, self._pit.box_m, offset_m=self._pit.offset_m)

    @property
    def corners(self) -> tuple[TrueCorner, ...]:
        return self.course.corners

    @property
    def lap(self) -> int:
        """The lap of the next pass."""
        return len(self._driven) // len(self.corners)

    @property
    def next_corner(self) -> TrueCorner:
        return self.corners[len(self._driven) % len(self.corners)]

    def set_grip(self, grip: float) -> None:
        """The weather changes, and the driver slows or speeds up to suit it."""
        self.course = plan_course(self.course.circuit, self.course.car, self.course.driver, grip)

    def slow_down(self) -> None:
        """Makes this lap a caution lap."""
        self._kinds[self.lap] = "slow"

    def come_in(self, stop_s: float = 20.0) -> None:
        """Makes this lap an in-lap and the next an out-lap; 0 s drives through without stopping."""
        self._kinds |= {self.lap: "in", self.lap + 1: "out"}
        self._stops_s[self.lap + 1] = stop_s

    def drive_lap(self, adjustments: Mapping[int, Adjustment] | None = None) -> list[Pass]:
        """Drives this lap's remaining corners, with adjustments by corner number."""
        return [
            self.drive_corner((adjustments or {}).get(corner.number))
            for corner in self.corners[self.next_corner.number - 1 :]
        ]

    def drive_corner(self, adjustment: Adjustment | None = None) -> Pass:
        adjustment = adjustment or Adjustment()
        lap, corner = self.lap, self.next_corner
        intent, traffic = self._intent(adjustment)
        flying = self._kinds.get(lap, "flying") == "flying"
        slip = self._slip(adjustment) if flying and not traffic else None
        attempt, mistake = Attempt(self.course, corner, lap, self._state, self._before), None
        scatter_cost_s = partial(attempt.scatter_cost_s, intent)
        if slip:
            kind, size, habit = slip
            cost_s, shown_s = attempt.cost(intent, intent.spoiled(kind, size))
            mistake = Mistake(lap, corner.number, kind, habit, shown_s, cost_s)
            intent = intent.spoiled(kind, size)
        states = self._drive(corner, lap, intent, lap * self._length_m + corner.end_m)
        outcome = self._describe(states, intent, flying, traffic, mistake, scatter_cost_s)
        self._driven.append(_Driven(outcome, intent, states))
        return outcome

    def undo(self) -> None:
        """Takes back the last pass, to drive it again after hearing a call on its approach."""
        self._driven.pop()

    def result(self) -> Simulated:
        """The session so far."""
        return self._record([])

    def finish(self) -> Simulated:
        """The session, run on past the line: into the box after an in-lap."""
        if self.next_corner.number != 1:
            self.drive_lap()
        lap, corner = self.lap, self.corners[0]
        line_m = lap * self._length_m
        intent = replace(Intent(), pace=self._before.pace)
        stopping = bool(self._stops_s.get(lap))
        end_m = line_m + (self._pit.box_m if stopping else corner.apex_m)
        return self._record(self._drive(corner, lap, intent, end_m), parked=stopping)

    @property
    def _length_m(self) -> float:
        return self.course.circuit.length_m

    @property
    def _state(self) -> State:
        return State._make(self._driven[-1].states[-1]) if self._driven else self._first

    @property
    def _before(self) -> Intent:
        return self._driven[-1].intent if self._driven else Intent(pace=_PACE["out"])

    def _chance(self, *keys: int) -> np.random.Generator:
        return np.random.default_rng([self._seed, 1, *keys])

    def _intent(self, adjustment: Adjustment) -> tuple[Intent, bool]:
        lap, corner, course = self.lap, self.next_corner, self.course
        form = sum(self._chance(0, lap + shift).standard_normal() for shift in (0, 1)) / 2**0.5
        rng = self._chance(1, lap, corner.number)
        intent = draw_intent(rng, course.driver, form, course.circuit.width_m)
        kind = self._kinds.get(lap, "flying")
        pace = _PACE[kind]
        if kind == "out":
            pace += (1 - pace) * (corner.number / len(self.corners)) ** 3
        traffic = kind == "flying" and rng.random() < self._traffic
        return replace(
            intent,
            pace=rng.uniform(0.8, 0.92) if traffic else pace,
            line_m=intent.line_m * (3 if traffic else 1),
            brake_early_s=intent.brake_early_s - adjustment.brake_later_m / corner.approach_mps,
            carry=intent.carry + adjustment.carry_mps / corner.apex_mps,
            throttle_late_s=intent.throttle_late_s - adjustment.throttle_sooner_m / corner.apex_mps,
        ), traffic

    def _slip(self, adjustment: Adjustment) -> tuple[MistakeKind, float, bool] | None:
        """This pass's mistake, its size, and whether it is a habit."""
        lap, corner = self.lap, self.next_corner
        if adjustment.mistake:
            kind, cost_s = adjustment.mistake
            return kind, size_for_cost(self.course, corner.number, kind, cost_s), False
        rng = self._chance(2, lap, corner.number)
        for index, (habit, size) in enumerate(self._habits.items()):
            due = (self._chance(3, index).random() + lap * habit.share) % 1 < habit.share
            if habit.corner == corner.number and due and adjustment.habit_scale > 0:
                return habit.kind, size * adjustment.habit_scale * rng.uniform(0.9, 1.1), True
        if rng.random() >= self.course.driver.mistake_rate:
            return None
        kinds = [kind for kind in MISTAKE_KINDS if can_make(corner, kind)]
        kind = kinds[rng.integers(len(kinds))]
        return kind, TYPICAL_SIZE[kind] * rng.uniform(0.7, 1.4), False

    def _drive(
        self, corner: TrueCorner, lap: int, intent: Intent, until_m: float
    ) -> list[tuple[float, ...]]:
        state, pit = self._state, self._pit
        states: list[tuple[float, ...]] = []
        visits = [each for each in (lap, lap + 1) if each in self._stops_s]

        def leg(state: State, end_m: float) -> None:
            plan = plan_pass(self.course, corner, lap * self._length_m, intent, self._before)
            for visit in visits:
                past_line_m = plan.distance_m - visit * self._length_m
                stopping = state.distance_m < visit * self._length_m + pit.box_m
                ceiling = pit.ceiling_mps(past_line_m, stopping and self._stops_s[visit] > 0)
                plan.target_mps = np.minimum(plan.target_mps, ceiling)
                plan.line_m += (pit.offset_m - plan.line_m) * pit.share(past_line_m + 10)
            states.extend(drive(self.course, plan, state, end_m))

        for visit in visits:
            box_m = visit * self._length_m + pit.box_m
            due = state.distance_m < box_m <= until_m or (visit == 0 and not self._driven)
            if due and self._stops_s[visit]:
                leg(state, box_m)
                last = State._make(states[-1]) if states else state
                for step in range(1, math.ceil(self._stops_s[visit] / STEP_S) + 1):
                    moment = last.time_s + step * STEP_S
                    state = State(moment, last.distance_m, 0.0, last.offset_m, last.heading_rad)
                    states.append(state)
        leg(state, until_m)
        return states or [state]

    def _describe(
        self,
        states: list[tuple[float, ...]],
        intent: Intent,
        flying: bool,
        traffic: bool,
        mistake: Mistake | None,
        scatter_cost_s: Callable[[], float],
    ) -> Pass:
        table, corner = table_of(State, states), self.next_corner
        time_s, along_m = table["time_s"], table["distance_m"] - self.lap * self._length_m
        braking = np.flatnonzero((table["brake"] > _BRAKE_ON) & (along_m < corner.apex_m))
        return Pass(
            lap=self.lap,
            corner=corner.number,
            start_s=self._state.time_s,
            apex_s=float(np.interp(corner.apex_m, along_m, time_s)),
            end_s=float(time_s[-1]),
            brake_s=float(time_s[braking[0]]) if len(braking) else math.nan,
            brake_m=float(along_m[braking[0]]) if len(braking) else math.nan,
            min_speed_mps=float(
                table["speed_mps"][along_m >= min(corner.brake_m, along_m[-1])].min()
            ),
            grip_used=float(table["grip_used"].max()),
            wide_m=float(np.abs(table["offset_m"] - intent.line_m).max()),
            flying=flying,
            traffic=traffic,
            mistake=mistake,
            scatter_cost_s=scatter_cost_s,
        )

    def _record(self, more: list[tuple[float, ...]], parked: bool = False) -> Simulated:
        driven = (state for each in self._driven for state in each.states)
        states = table_of(State, [self._first, *driven, *more])
        if parked:
            states = states[: np.flatnonzero(states["speed_mps"] == 0)[-1] + 1]
        circuit, time_s, along_m = self.course.circuit, states["time_s"], states["distance_m"]
        lines_m = np.arange(1, along_m[-1] // self._length_m + 1) * self._length_m
        crossings_s = np.interp(lines_m, along_m, time_s).tolist()
        truth = Truth(
            circuit=circuit,
            plane=plane_of(circuit),
            corners=self.corners,
            laps=tuple(
                TrueLap(number, start_s, end_s - start_s, self._kinds.get(number, "flying"))
                for number, (start_s, end_s) in enumerate(pairwise(crossings_s), 1)
            ),
            crossings_s=tuple(crossings_s),
            passes=tuple(each.outcome for each in self._driven),
            time_s=time_s,
            distance_m=along_m,
            offset_m=states["offset_m"],
            speed_mps=states["speed_mps"],
            grip_used=states["grip_used"],
        )
        info = self._info or SessionInfo(
            car=self.course.car.name,
            started_unix_s=_MORNING_UNIX_S,
            venue="Simulated circuit",
            lines=(start_line(circuit),),
        )
        info = replace(
            info,
            format="simulated",
            brake_unit="" if self._sensors.gps_only else self._sensors.brake_unit,
            sources=self._sensors.sources,
        )
        samples = record(states, self.course, truth.plane, self._sensors, self._seed)
        return Simulated(Log(info, samples, {}), truth)
