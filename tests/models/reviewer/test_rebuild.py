import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pacenote import shipped
from pacenote.debrief.reviewer import CLEAN, MISTAKES, PEDALS, WEIGHTS, inputs_of, review
from pacenote.debrief.sections import find_sections
from pacenote.debrief.stations import Stations
from pacenote.debrief.traces import grid_of, traces_of
from pacenote.pipeline import survey_log
from pacenote.session import Start
from pacenote.simulator import MISTAKE_KINDS, Driver, Habit, simulate
from pacenote_models.reviewer.examples import examples_of
from pacenote_models.reviewer.variety import kinds_at, spoiled


@pytest.fixture(scope="module")
def driven():
    habits, driver = [Habit(2, "over_slow", 0.4, 0.5)], Driver(mistake_rate=0)
    session = simulate(3, 12, "kart", driver=driver, habits=habits, in_lap=False)
    return survey_log(session.log, Start(session.log.info)), session.truth


@pytest.fixture(scope="module")
def habit(driven):
    survey, truth = driven
    return next(e for e in examples_of(survey.track, survey.laps, truth.passes) if e.is_habit.any())


def test_every_simulated_mistake_is_a_verdict():
    assert sorted(MISTAKES.values()) == sorted(MISTAKE_KINDS)


def test_a_habit_is_labelled_on_its_laps_with_its_cost(driven, habit):
    mistakes = driven[1].mistakes
    assert (np.flatnonzero(habit.verdicts != CLEAN) + 1).tolist() == [m.lap for m in mistakes]
    assert {MISTAKES[each] for each in habit.verdicts[habit.is_habit]} == {"over_slow"}
    assert habit.cost_s[habit.is_habit].tolist() == [each.cost_s for each in mistakes]


@settings(max_examples=20, derandomize=True, deadline=None)
@given(size=st.floats(0.4, 1.6), shape=st.floats(0, 1))
def test_a_drawn_habit_only_ever_slows_the_lap(driven, size, shape):
    track = driven[0].track
    traces, step_m = traces_of(0, driven[0].laps[1:5], track), grid_of(track)[1]
    for section in find_sections(track, traces):
        for kind in kinds_at(section, traces[0].speed_mps):
            slow = spoiled(traces[0], section, kind, size, shape, step_m)
            assert (slow.speed_mps <= traces[0].speed_mps + 1e-6).all()
            assert slow.elapsed_s[-1] > traces[0].elapsed_s[-1]


def test_neither_the_order_of_the_passes_nor_many_more_of_them_changes_a_review(habit):
    stations, rows = Stations(habit.readings, habit.outline), np.arange(12)
    plain, turned, long = (review(stations, each) for each in (rows, rows[::-1], np.tile(rows, 10)))
    assert turned.cost_s[::-1] == pytest.approx(plain.cost_s, abs=1e-4)
    assert long.chances.argmax(1)[:12].tolist() == habit.verdicts.tolist()
    assert long.cost_s[:12] @ habit.is_habit == pytest.approx(habit.cost_s.sum(), rel=0.25)


def test_a_throttle_that_drops_out_of_one_pass_is_not_taken_for_a_closed_one(habit):
    readings = habit.readings.copy()
    readings[habit.verdicts.argmin(), 30:, PEDALS[1]] = np.nan
    chances, _ = review(Stations(readings, habit.outline), np.arange(12))
    assert chances.argmax(1).tolist() == habit.verdicts.tolist()


def test_the_command_writes_a_network_that_fits_in_the_shipped_ones_place(cli, tmp_path, habit):
    out = tmp_path / "reviewer.onnx"
    cli("reviewer", "--out", out, "--sessions", 2, "--epochs", 1)
    inputs = inputs_of(habit.readings[None, :5], habit.outline[None])
    new, old = (shipped.network(path).run(None, inputs) for path in (out, WEIGHTS))
    assert [each.shape for each in new] == [each.shape for each in old]
    assert all(np.isfinite(each).all() for each in new)
