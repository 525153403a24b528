import json

import numpy as np
import pytest

from pacenote.logs import read_log
from pacenote_models.lidar.checkpoints import SHIPPED_POLICY, load_weights
from pacenote_models.lidar.circuits import find_maps
from pacenote_models.lidar.drive import record_laps
from pacenote_models.lidar.recipes import load_recipe


@pytest.fixture
def tracks(write_map_folder, tmp_path):
    for name in ("A", "B[1]"):
        write_map_folder(tmp_path / "maps" / name)
    return "--tracks", tmp_path / "maps"


def test_compare_prints_the_contract_and_plots(cli, tracks, tmp_path):
    plot = tmp_path / "plots" / "cautious.png"
    options = ("--policy", SHIPPED_POLICY, "--edit", "cautious", "--only", "b[1]", "--plot", plot)
    report = json.loads(cli("lidar", "compare", *tracks, *options, "--json").stdout)
    assert report["episodes"] == report["original_finishes"] == report["edited_finishes"] == 10
    assert 0 < report["paired_lap_time_pct"] < 10
    assert report["steps_per_cpu_s"] > 0
    assert report["seeds"][0] == 7001
    assert plot.read_bytes().startswith(b"\x89PNG")


def test_a_searched_recipe_is_validated_and_can_be_written_into_a_policy(cli, tracks, tmp_path):
    recipe, out = tmp_path / "mine.json", tmp_path / "mine.npz"
    table = cli(
        "lidar",
        "search",
        *tracks,
        "--develop",
        "A",
        "--actions",
        1,
        "--circuits",
        1,
        "--out",
        recipe,
    )
    assert "validation seeds" in table.stdout
    assert "B[1]" in table.stdout
    edit = cli("lidar", "edit", *tracks, "--edit", recipe, "--out", out, "--json")
    report = json.loads(edit.stdout)
    before, after = load_weights(SHIPPED_POLICY), load_weights(out)
    assert report["scalars_changed"] == sum((before[name] != after[name]).sum() for name in before)
    assert len(report["first_layer_neurons"]) == len(load_recipe(str(recipe)).probes)


def test_with_no_free_neuron_edit_says_so_and_writes_nothing(cli, tracks, tmp_path):
    weights = dict(load_weights(SHIPPED_POLICY))
    weight, bias = (weights[f"mlp_extractor.policy_net.0.{part}"] for part in ("weight", "bias"))
    weight[-12:], bias[-12:] = weight[:12], bias[:12]
    np.savez(tmp_path / "busy.npz", **weights)
    options = ("--policy", tmp_path / "busy.npz", "--out", tmp_path / "new" / "edited.npz")
    assert "no neuron is free" in cli("lidar", "edit", *tracks, *options, status=2).stderr
    assert not (tmp_path / "new").exists()


def test_driven_laps_are_an_ordinary_log(cli, tracks, tmp_path):
    cli("lidar", "drive", *tracks, "--laps", 3, "--out", tmp_path / "laps.vbo")
    found = json.loads(cli("laps", tmp_path / "laps.vbo", "--json").stdout)
    times_s = [lap["time_s"] for lap in found["laps"] if lap["kind"] == "flying"]
    assert len(times_s) == 3
    assert found["track"]["length_m"] == pytest.approx(607, rel=0.08)

    samples = read_log(tmp_path / "laps.vbo").samples[200:]
    assert times_s[-1] * samples["speed_mps"].mean() == pytest.approx(607, rel=0.08)
    left_g = -np.radians(np.gradient(np.unwrap(samples["heading_deg"], period=360), 0.04))
    left_g *= samples["speed_mps"] / 9.81
    assert -samples["g_lat"].mean() == pytest.approx(left_g.mean(), rel=0.02)
    assert samples["steering_deg"].mean() < 0 < left_g.mean()


@pytest.mark.parametrize(
    ("command", "name"),
    [("train", "a.npz"), ("edit", "a.npz"), ("search", "a.json"), ("drive", "a.vbo")],
)
def test_a_file_that_is_there_is_kept(cli, tmp_path, command, name):
    (tmp_path / name).write_text("a day's work")
    assert "--force" in cli("lidar", command, "--out", tmp_path / name, status=2).stderr
    assert (tmp_path / name).read_text() == "a day's work"


def test_a_pacenote_track_is_driven_where_it_really_lies(shipped, tmp_path):
    from pacenote.pipeline import survey_log
    from pacenote.session import Start
    from pacenote.simulator import simulate
    from pacenote.track.geojson import to_geojson

    log = simulate(1, laps=2).log
    track = survey_log(log, Start(log.info)).track
    (tmp_path / "club.geojson").write_text(to_geojson(track))
    driven = record_laps(find_maps(tmp_path)["club"](), shipped, laps=1, seed=0)
    assert driven.result.finished
    samples = driven.log.samples[::25]
    x_m, y_m = track.plane.to_xy(samples["latitude_deg"], samples["longitude_deg"])
    assert np.hypot(x_m[:, None] - track.x_m, y_m[:, None] - track.y_m).min(axis=1).max() < 12
