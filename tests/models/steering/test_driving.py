import numpy as np
import pytest

from pacenote.errors import PacenoteError
from pacenote_models.lidar.maps import from_centre_line
from pacenote_models.steering.camera import Road
from pacenote_models.steering.driving import Outing, drive
from pacenote_models.steering.frames import read_frames
from pacenote_models.steering.recording import record
from pacenote_models.steering.results import load_runner
from pacenote_models.steering.settings import choose_settings
from pacenote_models.steering.train import train

TURN = np.linspace(0, 2 * np.pi, 300, endpoint=False)


def ring():
    """Anticlockwise."""
    return from_centre_line("ring", 4 * np.cos(TURN), 4 * np.sin(TURN))


def clover():
    radius_m = 10 + 2.5 * np.cos(3 * TURN)
    return from_centre_line("clover", radius_m * np.cos(TURN), radius_m * np.sin(TURN))


class Straight:
    def reset(self):
        pass

    def steer(self, image, time_s):
        return 90.0, 0.0


@pytest.mark.parametrize(("is_reversed", "side"), [(False, -1), (True, 1)])
def test_a_left_bend_looks_left_and_is_steered_below_90(is_reversed, side):
    course = ring()
    outing = Outing(course, Road(course), np.random.default_rng(0), is_reversed)
    image = outing.camera.view(outing.car).astype(int)
    is_road = np.abs(image[52] - image[-1, 80]).max(1) <= 16
    assert side * (np.flatnonzero(is_road).mean() - 80) > 10
    assert side * (outing.expert_deg() - 90) > 10


def test_a_held_angle_is_the_mean_of_those_to_come_and_leaves_the_car_alone():
    course = clover()
    outing = Outing(course, Road(course), np.random.default_rng(0), before_a_bend=True)
    held_deg, angles_deg = outing.held_deg(0.49), []
    for _ in range(10):
        angles_deg.append(outing.expert_deg())
        outing.advance(angles_deg[-1], 4)
    assert np.ptp(angles_deg) > 1
    assert held_deg == pytest.approx(np.mean(angles_deg))


def test_the_expert_finishes_and_going_straight_does_not():
    expert, straight = drive({"clover": clover}, [None, Straight()])
    assert (expert["completion_rate"], straight["completion_rate"]) == (1, 0)
    length_m = len(clover().centre_line) * 0.2
    assert expert["each_lap"][0]["time_s"] == pytest.approx(length_m / 4, rel=0.05)


def test_a_cured_history_model_learns_from_the_expert_to_drive_a_new_circuit(tmp_path):
    record(tmp_path / "tub", 2000, seed=0, push_deg=10, hold_s=0.15)
    with pytest.raises(PacenoteError, match="not empty"):
        record(tmp_path / "tub", 1, seed=0, push_deg=10, hold_s=0.15)
    frames, skipped = read_frames(tmp_path / "tub", (80, 60))
    assert (len(frames), skipped) == (2000, [])
    pilot, _ = train(frames, choose_settings("pcf", {"epochs": 8, "batch_size": 32}))
    pilot.export(tmp_path / "model.onnx")
    [result] = drive({"clover": clover}, [load_runner(tmp_path / "model.onnx")])
    assert result["completion_rate"] == 1
