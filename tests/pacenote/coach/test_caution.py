"""When the coach must not urge, and what must not become a target."""

from dataclasses import replace

import numpy as np
import pytest

from pacenote.blocks import TrackChange
from pacenote.coach.attempt import brief_for
from pacenote.coach.memory import Memory
from pacenote.coach.targets import STEP_MPS
from pacenote.session import KnownTrack
from pacenote.simulator import Adjustment

SLOW = Adjustment(mistake=("over_slow", 0.4))
DEG_PER_M = 1 / 111_200


@pytest.fixture(scope="module")
def yesterday(coached, outing):
    survey = coached(3, outing=outing(seed=9)).ran.survey
    laps = sorted((lap for lap in survey.laps if lap.kind == "flying"), key=lambda lap: lap.time_s)
    return KnownTrack(survey.track, tuple(replace(lap, session="yesterday") for lap in laps))


def briefs(session):
    """As of the last time that the circuit was fitted."""
    memory = Memory([e for e in session.block.events if isinstance(e, TrackChange)][-1])
    return [(brief_for(memory, s), memory.histories[s.index]) for s in memory.sections]


def around(samples, time_s, seconds):
    """Rises from 0 to 1 at `time_s`, and falls again."""
    return np.cos(np.clip((samples["time_s"] - time_s) / seconds, -1, 1) * np.pi / 2) ** 2


def pass_of(truth, lap, corner):
    return next(each for each in truth.passes if (each.lap, each.corner) == (lap, corner))


def test_nothing_is_urged_before_two_flying_laps_of_each_stint(coached, outing, corner, yesterday):
    driven = outing()
    for lap in range(10):
        if lap == 5:
            driven.come_in()
        driven.drive_lap({corner: SLOW} if lap not in (1, 7) else None)
    session = coached(9, outing=driven, known=(yesterday,))
    laps = {int(session.truth.lap_at(cue.time_s)) for cue in session.urging()}
    assert laps - {5} == {3, 4, 9}


def test_the_coach_is_silent_under_a_caution(coached, outing, corner):
    driven = outing()
    for lap in range(7):
        if lap in (5, 6):
            driven.slow_down()
        driven.drive_lap({corner: SLOW} if lap in (3, 4) else None)
    session = coached(6, outing=driven)
    assert session.urging(lap=4)
    assert not session.cues(lap=5) + session.cues(lap=6)


def test_a_driver_who_cruises_through_corner_after_corner_is_left_alone(coached, outing):
    coast = Adjustment(mistake=("coast", 0.3))
    cruising = {each.number: coast for each in outing().corners}
    urged = coached(6, {6: cruising}).urging(lap=6)
    assert len(cruising) > 5
    assert 1 <= len(urged) <= 3


def test_yesterdays_dry_best_is_no_target_in_the_rain(coached, outing, yesterday):
    session = coached(6, outing=outing(grip=0.7), known=(yesterday,))
    assert not session.urging()
    for brief, history in briefs(session):
        assert history.earlier
        assert all(each in history.stint for each in brief.target.passes)


def test_rain_that_starts_in_the_stint_silences_the_coach(coached, outing):
    driven = outing()
    for _ in range(5):
        driven.drive_lap()
    driven.set_grip(0.75)
    assert len(coached(8, outing=driven).urging()) <= 1


@pytest.mark.parametrize("locked", [False, True])
def test_an_earlier_day_shows_a_habit_but_only_a_step_is_asked(coached, corner, yesterday, locked):
    timid = dict.fromkeys(range(7), {corner: Adjustment(brake_later_m=-15, carry_mps=-2.5)})  # noqa: RUF024
    if not locked:
        assert not coached(4, timid).urging()
    session = coached(6, timid, known=(replace(yesterday, locked=locked),))
    assert session.cues("carry_speed", "brake_later", lap=3)
    for brief, history in briefs(session):
        fastest = np.max([each.speed_mps for each in history.stint], axis=0)
        assert (brief.target.speed_mps <= fastest + STEP_MPS + 1e-6).all()
        assert (brief.target.speed_mps <= brief.best.speed_mps).all()
        assert (brief.best.passes == [history.locked]) == locked


def leave_the_road(samples, truth, corner):
    near = around(samples, pass_of(truth, 3, corner).apex_s + 1, 2.5)
    heading = np.radians(
        np.interp(pass_of(truth, 3, corner).apex_s + 1, samples["time_s"], samples["heading_deg"])
    )
    outward = 12 if truth.corners[corner - 1].direction == "left" else -12
    samples["latitude_deg"] -= outward * near * np.sin(heading) * DEG_PER_M
    east = outward * near * np.cos(heading) * DEG_PER_M
    samples["longitude_deg"] += east / np.cos(np.radians(samples["latitude_deg"]))
    samples["speed_mps"] *= 1 - 0.25 * near


def catch_a_slide(samples, truth, corner):
    samples["steering_deg"] *= 1 - 2.5 * around(samples, pass_of(truth, 3, corner).apex_s, 0.7)


@pytest.mark.parametrize("incident", [leave_the_road, catch_a_slide])
def test_a_corner_is_not_urged_after_an_off_or_a_slide(coached, corner, incident):
    other = corner - 2
    script = {lap: {corner: SLOW, other: SLOW} for lap in (5, 6, 7)}
    session = coached(7, script, edit=lambda samples, truth: incident(samples, truth, corner))
    for lap in script:
        driven = {number: session.pass_at(lap, number) for number in (corner, other)}
        times_s = [cue.time_s for cue in session.urging()]
        assert any(driven[other].start_s < time_s < driven[other].end_s for time_s in times_s)
        assert not any(driven[corner].start_s < time_s < driven[corner].end_s for time_s in times_s)


def fluke(samples, truth, corner):
    samples["speed_mps"] *= 1 + 0.2 * around(samples, pass_of(truth, 2, corner).apex_s, 2.5)


def glitch(samples, truth, corner):
    fluke(samples, truth, corner)
    samples["latitude_deg"] += (
        9 * DEG_PER_M * (around(samples, pass_of(truth, 2, corner).apex_s, 2) > 0.5)
    )


def cut(samples, truth, corner):
    apex_s = pass_of(truth, 2, corner).apex_s
    inside = np.flatnonzero(abs(samples["time_s"] - apex_s) < 1.8)
    for name in ("latitude_deg", "longitude_deg", "speed_mps"):
        samples[name][inside] = np.linspace(*samples[name][inside[[0, -1]]], len(inside))


@pytest.mark.parametrize("fault", [fluke, glitch, cut])
def test_a_pass_too_good_to_be_true_never_becomes_a_target(coached, corner, fault):
    session = coached(6, edit=lambda samples, truth: fault(samples, truth, corner))
    assert not session.urging()


def test_losing_gps_and_getting_it_back_are_each_announced_once(coached, corner):
    def drop(samples, truth):
        since_s = samples["time_s"] - pass_of(truth, 4, corner).start_s
        lost = (since_s > 0) & (since_s < 14) & ~((since_s > 6) & (since_s < 7))
        for name in ("latitude_deg", "longitude_deg", "speed_mps", "heading_deg"):
            samples[name][lost] = np.nan

    session = coached(5, {4: {corner: SLOW}}, edit=drop)
    assert [cue.kind for cue in session.block.cues] == ["ready", "gps_lost", "gps_back"]
