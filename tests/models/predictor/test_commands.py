import json

import numpy as np
import pytest

from pacenote.logs.vbo_writer import write_vbo
from pacenote.predictor import load_predictor
from pacenote.simulator import simulate
from pacenote_models.predictor import corpus, personal
from pacenote_models.predictor.cli import finetune


@pytest.fixture(scope="module")
def kart(tmp_path_factory):
    """Its speed has a ripple that the shipped model has never met, so there is a thing to learn."""
    path, log = tmp_path_factory.mktemp("logs") / "kart.vbo", simulate(4, 4, "kart").log
    log.samples["speed_mps"] *= 1 + 0.03 * np.sin(9 * log.samples["time_s"])
    write_vbo(log, path)
    return path


def test_a_model_is_trained_tuned_and_scored_by_name(cli, kart, tmp_path, pacenote_home):
    cli("predictor", "train", kart, "--out", "rough", "--epochs", 1)
    tuned = json.loads(cli("predictor", "finetune", kart, "--json").stdout)
    assert tuned["kept"]
    assert (pacenote_home / "models" / "personal-curves.png").exists()
    options = ("--model", "rough", "--model", "personal", "--plot", tmp_path / "errors.png")
    figures = json.loads(cli("predictor", "evaluate", kart, *options, "--json").stdout)["all"]
    assert figures["personal"]["speed_kmh"][1] < figures["rough"]["speed_kmh"][1]
    assert (tmp_path / "errors.png").read_bytes().startswith(b"\x89PNG")
    assert load_predictor("personal").info()["family"] == "pacenote"
    assert "--force" in cli("predictor", "finetune", kart, status=2).stderr


def test_a_tuning_that_loses_on_held_out_laps_is_not_written(tmp_path, monkeypatch, capsys):
    write_vbo(simulate(4, 4, "kart").log, tmp_path / "usual.vbo")
    monkeypatch.setattr(personal, "_TUNING_RATE", 0.1)
    finetune([tmp_path / "usual.vbo"], out=str(tmp_path / "ruined.onnx"))
    assert "nothing was written" in capsys.readouterr().out
    assert not list(tmp_path.glob("ruined*"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("train", "--out", "../up"), "a name of letters"),
        (("train", "--out", "pacenote"), "built-in"),
        (("evaluate", "--plot", "errors.doc"), ".png, .svg or .pdf"),
        (("train", "--out", f"{__file__}/mine.onnx"), "a file, not a folder"),
        (("finetune", "--model", "recall"), "no weights"),
        (("finetune", "--model", "v3"), "served but not tuned"),
    ],
)
def test_a_bad_choice_is_named(cli, kart, arguments, cause):
    assert cause in cli("predictor", *arguments, kart, status=2).stderr


def test_permissive_data_has_no_copyleft_source():
    sources = corpus.sources_without(["simulator"], permissive=True)
    assert {corpus.LICENCES[each] for each in sources} == {"MIT", "Apache-2.0", "BSD-3-Clause"}
    assert "simulator" not in sources
