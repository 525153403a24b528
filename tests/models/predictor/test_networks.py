import numpy as np
import pytest
import torch

from pacenote.errors import PacenoteError
from pacenote.features.published import with_published
from pacenote.predictor import load_predictor
from pacenote.predictor.loading import SHIPPED
from pacenote.rows import FORECAST
from pacenote.simulator import simulate
from pacenote_models.predictor import splits, training
from pacenote_models.predictor.drive import Drive, read_drive
from pacenote_models.predictor.evaluation import baselines, evaluate
from pacenote_models.predictor.session import run_stages
from pacenote_models.predictor.vary import vary


@pytest.fixture(scope="module")
def session():
    torch.set_num_threads(1)
    return run_stages(Drive("kart", "kart", simulate(3, 4, "kart").log))


def assert_agrees(network, path, session):
    features = list(session.features(session.learnable() & (session.block.sequence % 29 == 0)))[-1][
        1
    ]
    inputs = with_published(features, network.INPUTS).values()
    with torch.no_grad():
        expected = network(*(torch.tensor(each) for each in inputs)).numpy()
    served = load_predictor(path).predict(features)
    for field, name in enumerate(FORECAST.names):
        np.testing.assert_allclose(served[name], expected[:, field], atol=5e-3, err_msg=name)


@pytest.mark.parametrize("family", ["pacenote", "v1", "v2", "v3"])
def test_every_family_learns_and_is_served_as_torch_runs_it(session, tmp_path, family):
    settings = training.settings_for(family, epochs=3, batch_size=32)
    torch.manual_seed(0)
    network = training.build(settings)
    examples = training.gather(network, family, [(session, None)], 0.2, np.random.default_rng(0))
    history = training.train(network, settings, examples, examples)
    assert history.epochs[-1].loss < history.epochs[0].loss
    training.save(network, settings, tmp_path / "model.onnx", {})
    assert_agrees(training.restore(tmp_path / "model.onnx")[0], tmp_path / "model.onnx", session)


def test_the_shipped_graph_agrees_with_the_shipped_torch_weights(session):
    assert_agrees(training.restore(SHIPPED / "pacenote.onnx")[0], "pacenote", session)


def test_v3_has_its_published_size():
    network = training.build(training.settings_for("v3"))
    assert sum(each.numel() for each in network.parameters()) == 272_073


def test_corner_passes_are_weighted_from_a_tenth_to_one(session):
    quality = session.pass_quality()
    assert (quality.max(), quality[quality > 0].min()) == pytest.approx((1, 0.1))
    assert not quality[:30].any()


def test_errors_are_taken_at_the_loggers_own_samples(session):
    log = session.drive.log
    sparse = run_stages(Drive("5 Hz", "kart", type(log)(log.info, log.samples[::2])))
    figures = evaluate([sparse], baselines())
    rows = np.flatnonzero(sparse.on_laps(sparse.flying_laps(3)))
    rows, speed = rows[rows % 2 == 0], log.samples["speed_mps"]
    expected_kmh = 3.6 * np.abs(speed[rows + 10] - speed[rows]).mean()
    assert figures["all"]["persistence"]["speed_kmh"][1] == pytest.approx(expected_kmh, rel=1e-3)


def test_held_out_laps_come_after_every_training_target(session):
    [(_, earlier)], [(_, later)] = splits.split_laps([session])
    assert np.flatnonzero(earlier).max() + 20 < np.flatnonzero(later).min()


def test_a_split_by_track_keeps_a_circuits_sessions_together(session):
    drives = [vary(session.drive, np.random.default_rng(0)), session.drive, session.drive]
    sessions = [run_stages(Drive(str(at), str(at), each.log)) for at, each in enumerate(drives)]
    sides = splits.split(splits.with_circuits(sessions), "track", np.random.default_rng(0))
    assert sorted([each.drive.name for each in side] for side in sides) == [["0"], ["1", "2"]]
    with pytest.raises(PacenoteError, match="at least two tracks"):
        splits.split(sessions[1:], "track", np.random.default_rng(0))


def test_a_log_without_positions_has_memory_and_corners_but_no_geometry(data):
    session = run_stages(read_drive(data / "sim" / "okayama-a.csv.gz"))
    track = session.hindsight[0]
    assert track.length_m == pytest.approx(1930, rel=0.02)
    assert 4 <= len(track.corners) <= 8
    _, features = list(session.features(session.on_laps(session.flying_laps(10))))[-1]
    assert features["passes"][..., 0].all()
    assert not features["ahead"].any()
