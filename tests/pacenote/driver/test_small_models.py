from dataclasses import replace

import numpy as np
import pytest

from pacenote.driver import brake_distance_m, classify_phases, fingerprint, usual_braking_mps2
from pacenote.driver.weights import save_weights
from pacenote.errors import PacenoteError
from pacenote.features import phases
from pacenote.home import models_folder
from pacenote.pipeline import survey_log
from pacenote.session import Start
from pacenote.simulator import simulate


@pytest.fixture(scope="module")
def laps():
    log = simulate(5, 3, "saloon").log
    return survey_log(log, Start(log.info)).laps


def test_gps_alone_finds_most_of_the_phases_that_the_pedals_give(laps):
    trace = laps[1].trace
    bare = trace.copy()
    bare["brake_fraction"] = bare["throttle_pct"] = np.nan
    assert (classify_phases(trace) == phases(trace)).all()
    assert np.mean(classify_phases(bare) == phases(trace)) > 0.75
    assert len(classify_phases(bare[:0])) == 0
    assert len(classify_phases(bare[:1])) == 1


def test_a_stop_is_longer_from_higher_speed_and_with_weaker_brakes(laps):
    braking_mps2 = usual_braking_mps2(laps[1].trace)
    shortest_m = (45**2 - 20**2) / (2 * braking_mps2)
    assert 6 < braking_mps2 < 12
    assert shortest_m <= brake_distance_m(45, 20, braking_mps2) < 1.6 * shortest_m
    assert brake_distance_m(55, 20) > brake_distance_m(45, 20) > brake_distance_m(45, 20, 15)
    assert brake_distance_m(20, 45) == 0


def test_a_driver_who_stays_off_both_pedals_is_a_roller(laps):
    lifted = [replace(lap, trace=lap.trace.copy()) for lap in laps]
    for lap in lifted:
        lap.trace["throttle_pct"][lap.trace["throttle_pct"] < 100] = 0
        lap.trace["brake_fraction"][lap.trace["brake_fraction"] < 0.6] = 0
    usual, roller = fingerprint(laps), fingerprint(lifted)
    assert (roller.style, usual.style != "Roller") == ("Roller", True)
    assert all(0 <= value <= 1 for value in usual.traits.values())
    assert sum(usual.shares.values()) == pytest.approx(1)
    assert fingerprint([replace(lap, kind="slow") for lap in laps]) is None


def test_a_users_own_model_comes_first_and_a_pickled_one_is_refused():
    path = save_weights(models_folder(), "braking", {"coefficients": np.array([0, 0, 0, 500.0])})
    assert brake_distance_m(45, 20) == 500
    np.savez(path, version=1, coefficients=np.array([print], object))
    with pytest.raises(PacenoteError, match=r"braking\.npz: not a model"):
        brake_distance_m(45, 20)
