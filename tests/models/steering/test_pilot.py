import math

import pytest
import torch

from pacenote.errors import PacenoteError
from pacenote_models.steering.evaluation import evaluate, predict, score
from pacenote_models.steering.networks import Dropout
from pacenote_models.steering.objective import total_loss
from pacenote_models.steering.pilot import Pilot
from pacenote_models.steering.results import load_runner
from pacenote_models.steering.settings import FAMILIES, choose_settings

NAN = float("nan")


def pilot_of(family, **changes):
    torch.manual_seed(0)
    return Pilot(choose_settings(family, changes)).eval()


def loss_of(pilot, outputs, angles_deg, throttle):
    return total_loss(pilot, outputs, torch.tensor(angles_deg), torch.tensor(throttle)).item()


@pytest.mark.parametrize(
    ("family", "network", "parameters", "outputs"),
    [("hybrid", "full", 5_534_115, 19), ("donkey-linear", "donkey", 817_028, 2)],
)
def test_the_published_networks_have_their_sizes(family, network, parameters, outputs):
    pilot = pilot_of(family, network=network)
    assert sum(parameter.numel() for parameter in pilot.network.parameters()) == parameters
    features = pilot.network.look(torch.zeros(1, 3, *pilot.size[::-1]), torch.zeros(1, 26))
    assert pilot.network.decide(features, torch.zeros(1, 3)).shape == (1, outputs)


@pytest.mark.parametrize(
    ("family", "outputs"), [("pc", 18), ("cf", 72), ("pcf", 72), ("motion", 144)]
)
def test_temporal_families_have_eighteen_outputs_a_horizon(family, outputs):
    assert pilot_of(family).network.head[-1].out_features == outputs


# With all outputs 0, each class has p = 1/9 and each offset is 0.5.
FOCAL = (8 / 9) ** 1.5 * math.log(9)


def test_the_hybrid_loss_adds_its_three_terms():
    pilot = pilot_of("hybrid", ordinal_weight=0, offset_weight=2, throttle_weight=0.5)
    loss = loss_of(pilot, torch.zeros(2, 19), [[45.0], [45.0]], [0.4, NAN])
    assert loss == pytest.approx(FOCAL + 2 * 0.125 + 0.5 * 0.08)


def test_later_horizons_count_less_and_unknown_ones_not_at_all():
    pilot = pilot_of("cf", ordinal_weight=0)
    loss = loss_of(pilot, torch.zeros(1, 72), [[90, 45, 90, NAN]], [0.0])
    assert loss == pytest.approx((FOCAL + 0.7 * (FOCAL + 0.125) + 0.49 * FOCAL) / 2.533)


def test_the_ordinal_term_charges_by_distance():
    pilot = pilot_of("pc", ordinal_weight=1, offset_weight=0)
    assert loss_of(pilot, torch.zeros(1, 18), [[90.0]], [0.0]) == pytest.approx(FOCAL + 60 / 81)
    far = loss_of(pilot, torch.zeros(1, 18), [[10.0]], [0.0])
    assert far == pytest.approx(FOCAL + 204 / 81 + 80 / 90)


def test_the_regression_losses():
    arguments = torch.zeros(1, 2), [[135.0]], [0.4]
    assert loss_of(pilot_of("donkey-linear"), *arguments) == pytest.approx(0.25 + 0.16)
    assert loss_of(pilot_of("regression"), *arguments) == pytest.approx(0.5 - 0.05)


def test_the_three_ways_to_decode_one_belief():
    beliefs = torch.tensor([0, 0, 0, 0, 0.4, 0.15, 0.15, 0.3, 0])
    outputs = torch.cat([beliefs.log(), torch.zeros(9)])[None]

    def decode(**changes):
        pilot = pilot_of("pc", class_weight_power=0, **changes)
        pilot.count_classes(torch.tensor([90.0] * 6 + [100, 110, 130]))
        return pilot.decode(outputs).item()

    assert decode(decoding="likeliest") == 90
    assert decode(recall_weight_deg=0) == pytest.approx(36 + 15 + 16.875 + 38.25)
    assert decode(recall_weight_deg=30) == pytest.approx(120.1)


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = Dropout(0.2)(torch.ones(8, 8, 40, 40).to(memory_format=torch.channels_last))
    assert (dropped == 0).float().mean() == pytest.approx(0.2, abs=0.005)
    assert dropped.mean() == pytest.approx(1, abs=0.01)


def test_scores_worked_out_by_hand():
    scores = score(torch.tensor([90.0, 90, 100, 10, 90]), torch.tensor([90.0, 90, 90, 20, 150]))
    del scores["confusion"]
    assert scores == pytest.approx(
        {
            "mae_deg": 16,
            "signed_error_deg": -12,
            "balanced_recall": (2 / 3 + 1 + 0) / 3,
            "turn_recall": 1 / 2,
            "straight_recall": 2 / 3,
        }
    )


def test_the_motion_family_reads_earlier_images_and_no_label(make_frames):
    pilot = pilot_of("motion", decoding="likeliest")
    left, right, other = (make_frames([angle_deg] * 12) for angle_deg in (10, 170, 10))
    other.images[5] = other.images[4]
    assert predict(pilot, left).equal(predict(pilot, right, fed_back=False))
    is_changed = predict(pilot, left) != predict(pilot, other)
    assert is_changed.tolist() == [False] * 5 + [True] * 7


def test_a_history_model_is_scored_without_the_recorded_labels(make_frames):
    pilot = pilot_of("pcf", decoding="likeliest")
    left, right = make_frames([10] * 12), make_frames([170] * 12)
    assert predict(pilot, left).equal(predict(pilot, right))
    assert not predict(pilot, left, fed_back=False).equal(predict(pilot, right, fed_back=False))
    beside = evaluate(pilot, left)["beside"]
    assert beside["always_straight"]["mae_deg"] == 80
    assert beside["hold_last"]["mae_deg"] == pytest.approx(80 * 2 / 12)


@pytest.mark.parametrize("decoding", ["balanced", "likeliest"])
@pytest.mark.parametrize("family", sorted(FAMILIES.keys() - {"donkey-linear", "pc"}))
def test_the_runner_repeats_evaluation_from_a_checkpoint(tmp_path, make_frames, family, decoding):
    pilot = pilot_of(family, decoding=decoding)
    with torch.no_grad():
        for parameter in pilot.parameters():
            parameter *= 2.5  # Untrained, it would answer every input alike.
    pilot.save(tmp_path / "model.safetensors", {})
    time_s = [frame / 20 + (frame >= 10) for frame in range(16)]
    frames = make_frames([90] * 16, time_s, [0] * 10 + [1] * 6)
    runner = load_runner(tmp_path)
    driven = [runner.steer(*frame)[0] for frame in zip(frames.images, time_s, strict=True)]
    assert driven == pytest.approx(predict(pilot, frames).tolist(), abs=0.01)
    assert runner.run(None) == (0, 0)
    assert runner.run(frames.images[0])[1] == 0


@pytest.mark.parametrize(
    ("family", "changes", "cause"),
    [("lstm", {}, "family"), ("cf", {"epocs": 3}, "epocs"), ("cf", {"network": "donkey"}, "only")],
)
def test_bad_settings_are_named(family, changes, cause):
    with pytest.raises(PacenoteError, match=cause):
        choose_settings(family, changes)
