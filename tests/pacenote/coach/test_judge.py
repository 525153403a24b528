from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pacenote.blocks import TrackChange
from pacenote.coach.judge import COSTLY, PEDALS, SLOW_AHEAD, Verdict, judge
from pacenote.coach.memory import Memory
from pacenote.coach.profile import profile_of
from pacenote.laps import TRACE
from pacenote.simulator import Adjustment


@pytest.fixture(scope="module")
def habit(coached, corner):
    """Four of six passes are over-slowed, so the usual one is the mistake."""
    slow = {corner: Adjustment(mistake=("over_slow", 0.4))}
    survey = coached(6, dict.fromkeys((1, 2, 4, 6), slow)).ran.survey
    memory = Memory(TrackChange(0, 1, survey.track, (), False, survey.laps, np.empty(0, TRACE)))
    index = np.argmax([np.std([p.marks.time_s for p in each.stint]) for each in memory.histories])
    return memory.sections[index], list(memory.histories[index].stint), memory.scatter.unsteadiness


def chances_of(habit, lap, change=lambda each: each):
    section, passes, unsteadiness = habit
    done, others = passes[lap - 1], passes[: lap - 1] + passes[lap:]
    return judge(section, change(done).profile[None], [others], unsteadiness)[0]


def test_a_habit_is_told_from_the_good_passes_though_they_are_fewer(habit):
    for lap in range(1, 7):
        chances = chances_of(habit, lap)
        assert (chances[Verdict.CARRY_SPEED] > 0.5) == (lap not in (3, 5))
        assert (chances[COSTLY] > 0.5) == (lap not in (3, 5))


def test_at_the_apex_it_knows_which_passes_will_lose_time_ahead(habit):
    section = habit[0]
    reached = section.stations_m.searchsorted(section.along_m[section.slowest]) + 1

    def so_far(done):
        return replace(done, profile=done.profile[:reached])

    slow = [chances_of(habit, lap, so_far)[SLOW_AHEAD] > 0.8 for lap in range(1, 7)]
    assert slow == [True, True, False, True, False, True]


def test_a_throttle_that_drops_out_is_not_taken_for_a_closed_one(habit):
    def dead(done):
        profile = done.profile.copy()
        profile[5:, PEDALS[1]] = np.nan
        return replace(done, profile=profile)

    assert chances_of(habit, 5, dead)[Verdict.CLEAN] > 0.8


def test_the_order_of_the_other_passes_does_not_matter(habit):
    section, (done, *others), unsteadiness = habit
    both = judge(section, np.array([done.profile] * 2), [others, others[::-1]], unsteadiness)
    assert both[0] == pytest.approx(both[1], abs=1e-5)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(seed=st.integers(0, 2**32), frames=st.integers(2, 90))
def test_later_readings_never_change_a_station(habit, seed, frames):
    section, random = habit[0], np.random.default_rng(seed)
    along_m = np.linspace(-1, section.length_m + 1, 90)
    readings = np.column_stack(
        [along_m, np.arange(90) / 10, random.random((90, 4)) * (0.1, 30, 1, 100) + (0, 5, 0, 0)]
    )
    early = profile_of(section, readings[:frames])
    assert early == pytest.approx(profile_of(section, readings)[: len(early)], abs=1e-5)
