import json
import runpy

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from pacenote.errors import PacenoteError
from pacenote_models.steering.cli import app
from pacenote_models.steering.pilot import load_pilot


def run(*arguments):
    """In this process, which saves importing torch for each command."""
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.fixture(scope="module")
def tub(tmp_path_factory, write_tub):
    angles = np.random.default_rng(0).uniform(-1, 1, 200).tolist()
    return write_tub(tmp_path_factory.mktemp("bars"), angles)


def test_train_evaluate_export_and_drive(cli, tub, tmp_path):
    out = tmp_path / "model"
    options = "--epochs", 12, "--set", "batch_size=16", "--set", "throttle_weight=5", "--json"
    done = cli("steering", "train", tub, "--family", "hybrid", "--out", out, *options)
    trained = json.loads(done.stdout)
    assert trained["mae_deg"] < trained["beside"]["always_straight"]["mae_deg"] / 3
    assert 0.3 < trained["balanced_recall"] <= 1
    assert load_pilot(out).settings.model_dump() == trained["settings"]
    assert {"curves.png", "confusion.png", "epochs.jsonl"} < {path.name for path in out.iterdir()}

    scores = json.loads(run("evaluate", out, tub, "--json"))
    assert scores["mae_deg"] == pytest.approx(trained["mae_deg"], abs=0.1)
    assert "hold last" in run("evaluate", out, tub, "--blocks", "all", "--decoding", "likeliest")

    run("export", out, "--out", tmp_path / "car/pilot.onnx")
    source = tmp_path / "car/pacenote_runner.py"
    part = runpy.run_path(source)["Runner"](tmp_path / "car/pilot.onnx")
    steering, throttle = part.run(np.asarray(Image.open(tub / "images/2.jpg")))
    assert (steering, throttle) == pytest.approx((-0.92, 0.3), abs=0.3)

    driven = json.loads(run("drive", "expert", out, "--only", "generated-1", "--laps", 1, "--json"))
    assert [model["completion_rate"] for model in driven["models"]] == [1, 0]


def test_compare_chooses_on_the_validation_blocks(tub, tmp_path):
    families = "--family", "regression", "--family", "donkey-linear"
    options = "--seeds", 1, "--set", "epochs=1", "--json"
    table = json.loads(run("compare", tub, "--out", tmp_path, *families, *options))
    scores = {name: row["validation_score"] for name, row in table["families"].items()}
    assert len(scores) == 2
    assert scores[table["best"]] == min(scores.values())


def test_bad_input_names_the_file(tub, tmp_path, write_tub):
    (tmp_path / "model.onnx").write_text("?")
    (tmp_path / "old").mkdir()
    (tmp_path / "old/model.safetensors").touch()
    short = write_tub(tmp_path / "short", [0] * 5)
    for cause, arguments in {
        "short: 5 usable frames": ("train", short, "--out", tmp_path / "out"),
        "model.safetensors: it exists already": ("train", tub, "--out", tmp_path / "old"),
        "model.onnx: it exists already": ("export", tmp_path, "--out", tmp_path / "model.onnx"),
        "model.safetensors: no such": ("evaluate", tmp_path, tub),
        "model.onnx: not a steering model": ("drive", tmp_path / "model.onnx"),
    }.items():
        with pytest.raises(PacenoteError, match=cause):
            run(*arguments)
