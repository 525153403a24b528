import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pacenote.debrief import make_debrief
from pacenote.errors import PacenoteError
from pacenote.session import KnownTrack, SessionInfo, Start
from pacenote.simulator import (
    CARS,
    Adjustment,
    Driver,
    Habit,
    Outing,
    Sensors,
    circuit_for,
    simulate,
)

CIRCUIT = circuit_for(3, CARS["gt"])
STEADY = Driver(mistake_rate=0, scatter=0.7)


def session(seed=1, laps=8, **options):
    return simulate(seed, laps, circuit=CIRCUIT, in_lap=False, **{"driver": STEADY} | options)


def is_at(opportunity, corner):
    past_m = (corner.apex_m - opportunity["from_m"]) % CIRCUIT.length_m
    return past_m < opportunity["to_m"] - opportunity["from_m"]


@pytest.mark.parametrize(
    ("kind", "gps_only"),
    [
        ("brake_early", False),
        ("brake_late", False),
        ("over_slow", False),
        ("brake_long", False),
        ("late_throttle", False),
        ("coast", False),
        ("hot", False),
        ("brake_early", True),
        ("late_throttle", True),
    ],
)
def test_the_costliest_habit_comes_first_with_its_cause_and_gain(surveyed, kind, gps_only):
    habits = [Habit(1, kind, 0.5), Habit(3, "over_slow", 0.25)]
    driven = session(habits=habits, sensors=Sensors(gps_only=gps_only))
    made = [mistake for mistake in driven.truth.mistakes if mistake.corner == 1]
    first, second, *_ = make_debrief([surveyed(driven.log)]).document()["opportunities"]
    assert is_at(first, driven.truth.corners[0])
    assert first["kind"] == kind
    assert first["laps"] == [mistake.lap for mistake in made]
    assert first["gain_s"] == pytest.approx(sum(each.cost_s for each in made) / 8, rel=0.25)
    assert re.search(rf"\d.* than on lap {first['reference']['lap']}\b", first["cause"])
    assert is_at(second, driven.truth.corners[2])


def test_a_tow_is_not_blamed_on_the_corner_before_it(surveyed):
    driven = session(laps=10, habits=[Habit(1, "hot", 0.5)])
    first, *others = make_debrief([surveyed(driven.log)]).document()["opportunities"]
    assert (first["kind"], is_at(first, driven.truth.corners[0])) == ("hot", True)
    assert all(each["gain_s"] < 0.1 for each in others)


def test_a_late_throttle_that_runs_into_the_next_corner_is_counted_once(surveyed):
    circuit, chicane = circuit_for(362, CARS["gt"]), 5
    habits = [Habit(chicane, "late_throttle", 0.45)]
    driven = simulate(1, 8, circuit=circuit, driver=STEADY, habits=habits, in_lap=False)
    first, second, *_ = make_debrief([surveyed(driven.log)]).document()["opportunities"]
    true_s = sum(mistake.cost_s for mistake in driven.truth.mistakes) / 8
    assert (first["kind"], first["gain_s"]) == ("late_throttle", pytest.approx(true_s, rel=0.25))
    assert second["gain_s"] < true_s / 2


def test_traffic_and_one_off_mistakes_are_not_habits(surveyed):
    outing = Outing(
        2, CIRCUIT, CARS["gt"], driver=STEADY, traffic=0.04, habits=[Habit(3, "over_slow")]
    )
    for lap in range(11):
        outing.drive_lap({1: Adjustment(mistake=("late_throttle", 1.0))} if lap in (3, 7) else {})
    driven = outing.finish()
    assert any(each.traffic for each in driven.truth.passes)
    first, *others = make_debrief([surveyed(driven.log)]).document()["opportunities"]
    assert is_at(first, driven.truth.corners[2])
    assert all(each["gain_s"] < 0.13 for each in others)


def test_a_habit_that_was_cured_is_praised_and_not_advised(surveyed):
    outing = Outing(2, CIRCUIT, CARS["gt"], driver=STEADY)
    for lap in range(11):
        outing.drive_lap({1: Adjustment(mistake=("brake_early", 0.5))} if lap <= 5 else {})
    driven = outing.finish()
    document = make_debrief([surveyed(driven.log)]).document()
    assert "after lap 5" in document["done_well"]["text"]
    assert not any(is_at(each, driven.truth.corners[0]) for each in document["opportunities"])


@settings(max_examples=6)
@given(st.integers(0, 10**6), st.sampled_from(["kart", "saloon"]))
def test_losses_add_up_and_the_ideal_lap_can_be_driven(surveyed, seed, car):
    driver = Driver(scatter=2.5, mistake_rate=0.2)
    driven = simulate(seed, 5, car, driver=driver, traffic=0.05)
    debrief = make_debrief([surveyed(driven.log)])
    document = debrief.document()
    best_s = document["summary"]["best_s"]
    for lap in document["laps"]:
        assert sum(lap["losses_s"]) == pytest.approx(lap["time_s"] - best_s, abs=0.002)
    assert document["ideal_lap"]["time_s"] <= best_s + 1e-3
    ideal = debrief.analysis.ideal
    points = np.arange(ideal.edges[-1] + 1)
    speed = ideal.joined([part.speed_mps for part in ideal.parts], points)
    for edge, after in zip(ideal.edges[1:-1], ideal.parts[1:], strict=True):
        assert abs(speed[edge] - after.speed_mps[edge]) * 3.6 < 3


def test_a_gps_jump_is_not_part_of_the_ideal_lap(surveyed):
    driven = session(laps=5)
    clean_s = make_debrief([surveyed(driven.log)]).document()["ideal_lap"]["time_s"]
    samples, lap = driven.log.samples.copy(), driven.truth.laps[2]
    time_s = samples["time_s"]
    ahead_s = np.interp(time_s - lap.start_s, (15, 25, 45, 55), (0, 1.2, 1.2, 0))
    for name in ("latitude_deg", "longitude_deg"):
        samples[name] = np.interp(time_s + ahead_s, time_s, samples[name])
    document = make_debrief([surveyed(replace(driven.log, samples=samples))]).document()
    assert document["ideal_lap"]["time_s"] > clean_s - 0.3


def test_another_day_is_compared_without_its_gps_offset_or_its_start_line(surveyed):
    today = session(laps=2)
    elsewhere = today.truth.plane.to_degrees(float(CIRCUIT.x_m[1500]), float(CIRCUIT.y_m[1500]))
    info = SessionInfo(car="gt", start_finish=elsewhere)
    moved = session(laps=3, sensors=Sensors(offset_m=(6.0, -5.0)), info=info)
    laps = make_debrief([surveyed(today.log), surveyed(moved.log)]).document()["laps"]
    ours = [lap["sections_s"] for lap in laps if lap["session"] == 0]
    theirs = [lap["sections_s"] for lap in laps if lap["session"] == 1 and lap["kind"] == "flying"]
    gaps_s = np.abs(np.array(theirs)[:, None] - np.array(ours)).min(axis=(0, 1))
    assert np.sort(gaps_s)[-2] < 0.06


def test_a_quicker_driver_reveals_a_fault_made_on_every_lap(surveyed):
    always = session(laps=3, habits=[Habit(1, "brake_early", 0.5, share=1)])
    runs = [surveyed(always.log), surveyed(session(seed=2, laps=3).log)]
    first = make_debrief(runs, ["me.vbo", "pro.vbo"]).document()["opportunities"][0]
    assert (first["kind"], first["reference"]["session"]) == ("brake_early", 1)
    assert "of pro.vbo" in first["cause"]
    assert first["gain_s"] == pytest.approx(0.5, abs=0.2)


def test_a_stored_rival_is_compared_too(surveyed):
    quick = surveyed(session(seed=2, laps=2).log).survey
    slow = session(laps=2, habits=[Habit(1, "over_slow", 0.6, share=1)]).log
    start = Start(slow.info, (KnownTrack(quick.track, rival=quick.best),))
    debrief = make_debrief([surveyed(slow, start)])
    assert "of the chosen rival" in debrief.document()["opportunities"][0]["cause"]
    assert "the chosen rival" in debrief.html()


def test_a_session_on_another_circuit_is_refused(surveyed):
    runs = [surveyed(simulate(seed, 2, "kart").log) for seed in (1, 2)]
    with pytest.raises(PacenoteError, match=r"b\.vbo is not on the same circuit"):
        make_debrief(runs, ["a.vbo", "b.vbo"])


def test_an_excluded_lap_is_listed_but_does_not_count(surveyed):
    run = surveyed(simulate(1, 4, "kart").log)
    best = run.survey.best.number
    document = make_debrief([run], excluded={best}).document("imperial")
    assert [lap["number"] for lap in document["laps"] if lap["excluded"]] == [best]
    assert best not in {
        document["summary"]["best_lap"],
        *(p["lap"] for p in document["ideal_lap"]["parts"]),
    }
    assert not re.search(r"km/h|\d m\b", str([document["done_well"], document["opportunities"]]))


@pytest.mark.parametrize("line_m", [480, 600])
def test_a_line_in_a_corner_does_not_hide_its_habit(surveyed, line_m):
    plane = session(laps=0).truth.plane
    line = plane.to_degrees(float(CIRCUIT.x_m[line_m]), float(CIRCUIT.y_m[line_m]))
    habits = [Habit(1, "over_slow", 0.5)]
    driven = session(habits=habits, info=SessionInfo(start_finish=line))
    document = make_debrief([surveyed(driven.log)]).document()
    first = document["opportunities"][0]
    assert first["kind"] == "over_slow"
    assert first["from_m"] < 0 or first["to_m"] > document["track"]["length_m"]
    usual = make_debrief([surveyed(session(habits=habits).log)]).document()["opportunities"][0]
    assert first["gain_s"] == pytest.approx(usual["gain_s"], rel=0.15)
    assert sum(document["ideal_lap"]["sections_s"]) == pytest.approx(
        document["ideal_lap"]["time_s"], abs=0.002
    )
