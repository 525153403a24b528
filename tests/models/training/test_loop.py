import pickle

import numpy as np
import onnxruntime
import pytest
import torch
from torch import nn

from pacenote.errors import PacenoteError
from pacenote_models.training import checkpoint
from pacenote_models.training.checkpoint import load_checkpoint, save_checkpoint
from pacenote_models.training.curves import plot_curves
from pacenote_models.training.export import export_onnx
from pacenote_models.training.loop import fit, seed_everything
from pacenote_models.training.settings import TrainingSettings

X = torch.linspace(-1, 1, 64)[:, None]


def error(network, indices=slice(None)):
    return (network(X[indices]) - 3 * X[indices]).square().mean()


def fit_line(loss=error, validate=lambda network: {"score": error(network)}, on_step=None, **given):
    settings = TrainingSettings(**{"batch_size": 16, "learning_rate": 0.2} | given)
    seed_everything(settings.seed)
    network = nn.Linear(1, 1)
    history = fit(network, settings, examples=64, loss=loss, validate=validate, on_step=on_step)
    return network, history


@pytest.mark.parametrize("average_epochs", [0, 2])
def test_it_learns_reports_progress_and_repeats_with_its_seed(average_epochs):
    progress = []
    network, history = fit_line(on_step=progress.append, average_epochs=average_epochs)
    assert network.weight.item() == pytest.approx(3, abs=0.1)
    assert sum(progress) == pytest.approx(1)
    assert history.epochs[10].learning_rate == pytest.approx(0.1)
    assert fit_line(average_epochs=average_epochs)[0].weight == network.weight
    assert fit_line(average_epochs=average_epochs, seed=1)[0].weight != network.weight


def test_the_gradient_norm_is_logged_before_it_is_clipped():
    network, history = fit_line(loss=lambda network, _: 50 * network.weight.sum(), epochs=1)
    assert history.best.gradient_norm == pytest.approx(50)
    assert network.weight.grad.item() == pytest.approx(1)


def test_it_stops_early_and_keeps_the_best_weights(tmp_path):
    scores, weights = iter([3, 1, 2, 2, 0]), []

    def validate(network):
        weights.append(network.weight.item())
        return {"score": next(scores)}

    network, history = fit_line(validate=validate, patience=2)
    assert (len(history.epochs), history.best.number) == (4, 2)
    assert network.weight.item() == weights[1]
    plot_curves(history, tmp_path / "curves.png", r"$\not maths$")
    assert (tmp_path / "curves.png").read_bytes().startswith(b"\x89PNG")


def test_an_epoch_without_a_score_is_never_the_best():
    scores = iter([float("nan"), 1, float("nan"), 2])
    assert fit_line(validate=lambda _: {"score": next(scores)}, epochs=4)[1].best.number == 2


def test_divergence_is_an_error():
    with pytest.raises(PacenoteError, match="diverged"):
        fit_line(loss=lambda network, _: network.weight.sum() * float("nan"))


def test_a_checkpoint_records_its_settings(tmp_path, monkeypatch):
    path, network, restored = tmp_path / "model", nn.Linear(1, 1), nn.Linear(1, 1)
    save_checkpoint(path, "line", network, TrainingSettings(seed=7), {"error": 0.5})
    saved = load_checkpoint(path, "line", TrainingSettings)
    saved.restore(restored)
    assert (saved.settings.seed, saved.notes) == (7, {"error": 0.5})
    assert restored.weight == network.weight
    with pytest.raises(PacenoteError, match="do not fit"):
        saved.restore(nn.Linear(2, 1))
    with pytest.raises(PacenoteError, match="not a curve checkpoint"):
        load_checkpoint(path, "curve", TrainingSettings)
    monkeypatch.setattr(checkpoint, "FORMAT_VERSION", "2")
    with pytest.raises(PacenoteError, match="version 1, expected 2"):
        load_checkpoint(path, "line", TrainingSettings)


def test_a_pickle_is_refused(tmp_path):
    (tmp_path / "model").write_bytes(pickle.dumps({"weight": [1.0]}))
    with pytest.raises(PacenoteError, match="not a line checkpoint"):
        load_checkpoint(tmp_path / "model", "line", TrainingSettings)


def test_onnx_agrees_with_torch_at_any_batch_size(tmp_path):
    network = nn.Linear(1, 2)
    export_onnx(network, {"x": X[:1]}, ["y"], tmp_path / "line.onnx", {"unit": "m"})
    session = onnxruntime.InferenceSession(tmp_path / "line.onnx")
    assert np.allclose(session.run(None, {"x": X.numpy()})[0], network(X).detach(), atol=1e-6)
    assert session.get_modelmeta().custom_metadata_map == {"unit": "m"}
