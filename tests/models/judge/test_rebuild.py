import numpy as np
import onnxruntime
import pytest

from pacenote.coach.judge import WEIGHTS, Verdict
from pacenote.simulator import CURE_FOR, Habit, simulate
from pacenote_models.judge.deck import Deck
from pacenote_models.judge.examples import corners_of


@pytest.fixture(scope="module")
def corners():
    return corners_of(simulate(3, 8, "kart", habits=[Habit(2, "over_slow", 0.4, 0.5)]))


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
