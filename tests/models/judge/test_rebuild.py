import numpy as np
import onnxruntime
import pytest

from pacenote.coach.judge import WEIGHTS, Verdict
from pacenote.pipeline import survey_log
from pacenote.session import Start
from pacenote.simulator import CURE_FOR, Habit, simulate
from pacenote_models.judge import people
from pacenote_models.judge.deck import Deck
from pacenote_models.judge.examples import UNKNOWN, corners_of


@pytest.fixture(scope="module")
def corners():
    driven = simulate(3, 8, "kart", habits=[Habit(2, "over_slow", 0.4, 0.5)])
    survey = survey_log(driven.log, Start(driven.log.info))
    return corners_of(survey.track, survey.laps, driven.truth.passes)


def test_every_cure_is_a_verdict():
    assert {cure.upper() for cure in CURE_FOR.values()} == {each.name for each in Verdict} - {
        "CLEAN",
        "HELD_UP",
    }


def test_a_habit_is_labelled_from_when_it_shows_with_the_time_that_it_lost(corners):
    corner = max(corners, key=lambda each: (each.verdicts == Verdict.CARRY_SPEED).sum())
    made = corner.verdicts[:, -1] == Verdict.CARRY_SPEED
    assert 3 <= made.sum() <= 5
    assert (corner.verdicts[made, 0] != Verdict.CARRY_SPEED).all()
    assert corner.lost_s[made].mean() == pytest.approx(0.4, abs=0.15)
    assert corner.beaten[made, corner.verdicts[made].argmax(1)].mean() > 0.9


def test_a_persons_laps_without_positions_are_labelled_by_their_times_alone(data, monkeypatch):
    monkeypatch.setattr(people, "ENTRIES", [e for e in people.ENTRIES if "okayama-a" in e.files])
    monkeypatch.setattr(people, "_RECORDINGS", 1)
    corners = people.corners_in(data, lambda share: None)
    assert len(corners) >= 5
    for corner in corners:
        assert len(corner.times_s) >= 10
        assert set(corner.verdicts[corner.times_s.argmin()]) == {Verdict.CLEAN}
        assert set(corner.verdicts.flat) <= {Verdict.CLEAN, UNKNOWN}
        assert np.nanmedian(corner.ahead_s) == pytest.approx(4, abs=0.4)


def test_a_pass_is_never_dealt_beside_itself(corners):
    deck = Deck(corners)
    dealt = deck.deal(np.arange(len(deck)), 10, np.random.default_rng(0), vary=False)
    assert (dealt["passes"][:, None] != dealt["others"]).flatten(2).any(2).all()


def test_the_command_writes_a_network_that_fits_in_the_shipped_ones_place(cli, tmp_path, corners):
    out = tmp_path / "judge.onnx"
    cli("judge", "--out", out, "--sessions", 2, "--epochs", 1)
    dealt = Deck(corners).deal(np.arange(3), 5, np.random.default_rng(0), vary=False)
    inputs = {name: values.numpy() for name, values in dealt.items()}
    new, shipped = (
        onnxruntime.InferenceSession(path).run(None, inputs)[0] for path in (out, WEIGHTS)
    )
    assert new.shape == shipped.shape
    assert np.isfinite(new).all()
