import json

import numpy as np
import xgboost

from pacenote.driver.phases import tree_scores
from pacenote.logs.vbo_writer import write_vbo
from pacenote.simulator import simulate
from pacenote_models.driver.phases import _as_arrays


def test_numpy_walks_the_trees_as_xgboost_does():
    inputs = np.random.default_rng(0).normal(size=(600, 4)).astype(np.float32)
    data = xgboost.DMatrix(inputs, np.digitize(inputs[:, 0] * inputs[:, 1], np.linspace(-1, 1, 6)))
    options = {"objective": "multi:softprob", "num_class": 7, "max_depth": 5, "nthread": 1}
    booster = xgboost.train(options, data, 3)
    trees = _as_arrays([json.loads(tree) for tree in booster.get_dump(dump_format="json")])
    gap = booster.predict(data, output_margin=True) - tree_scores(trees, inputs)
    assert np.ptp(gap, axis=0).max() < 1e-4


def test_the_command_trains_all_three_and_scores_them_on_another_log(cli, tmp_path, pacenote_home):
    write_vbo(simulate(1, 9, "kart").log, tmp_path / "a.vbo")
    write_vbo(simulate(2, 3, "kart").log, tmp_path / "b.vbo")
    done = cli("driver", "train", tmp_path / "a.vbo", "--test", tmp_path / "b.vbo", "--json")
    figures = json.loads(done.stdout)["figures"]
    assert figures["phases"]["accuracy"] > figures["phases"]["accuracy_of_rules"]
    assert figures["braking"]["error_m"] < figures["braking"]["mean_distance_m"] / 2
    assert len(list((pacenote_home / "models").glob("*.npz"))) == 3

    assert "--force" in cli("driver", "train", tmp_path / "a.vbo", status=2).stderr
    done = cli("driver", "train", tmp_path / "b.vbo", "--only", "style", "--force", status=2)
    assert "needs 8 flying laps" in done.stderr
