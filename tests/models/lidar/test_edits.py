import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pacenote.errors import PacenoteError
from pacenote_models.lidar import search
from pacenote_models.lidar.compare import Trials, comparison, wilson_interval
from pacenote_models.lidar.edit import NoSpareUnitsError, apply_recipe, measure_activity
from pacenote_models.lidar.policy import ACTOR_SHAPES, Actor, actions
from pacenote_models.lidar.protocol import SEEDS, Circuits
from pacenote_models.lidar.recipes import PUBLISHED, Probe, Recipe, Rule, load_recipe, save_recipe

RANGES_M = np.random.default_rng(0).uniform(0, 1, (64, 1080)) * np.linspace(1, 30, 64)[:, None]
OBSERVATIONS = (RANGES_M / 15 - 1).astype(np.float32)


def busy_actor():
    rng = np.random.default_rng(1)
    scales = (0.02, 0.1, 0.1, 0.1, 0.01, 0.01)
    layers = zip(scales, ACTOR_SHAPES, strict=True)
    return Actor(*(rng.normal(0, scale, shape).astype(np.float32) for scale, shape in layers))


amounts = st.floats(-0.2, 0.2)
probe = st.builds(
    Probe,
    beams=st.lists(st.integers(0, 1079), min_size=2, max_size=2).map(sorted),
    middle_m=st.floats(0, 30),
    width_m=st.floats(0.2, 10),
)
rule = st.builds(
    Rule,
    weights=st.dictionaries(st.sampled_from("abc"), st.floats(-2, 2)),
    bias=amounts,
    steering_rad=amounts,
    speed_mps=amounts,
)
recipes = st.builds(
    Recipe,
    probes=st.fixed_dictionaries(dict.fromkeys("abc", probe)),
    rules=st.lists(rule, min_size=1, max_size=2),
    steering_rad=amounts,
    speed_mps=amounts,
    steering_gain=st.floats(0, 2),
)


@given(recipes)
def test_an_edit_adds_exactly_what_its_recipe_says(recipe):
    actor = busy_actor()
    actor.first_weight[5:8] = actor.second_weight[[3, 9]] = 0  # Constant, and not saturated.
    edited = apply_recipe(actor, measure_activity(actor, OBSERVATIONS), recipe).actor

    probes = {
        name: np.tanh((RANGES_M[:, p.beams[0] : p.beams[1] + 1].mean(1) - p.middle_m) / p.width_m)
        for name, p in recipe.probes.items()
    }
    added = np.array([recipe.steering_rad, recipe.speed_mps])
    for rule in recipe.rules:
        firing = np.tanh(sum(w * probes[name] for name, w in rule.weights.items()) + rule.bias)
        added = added + np.outer(firing, [rule.steering_rad, rule.speed_mps])
    own = actions(actor, OBSERVATIONS) * (recipe.steering_gain, 1)
    expected = (own + added / (0.4189, 12.5)).clip(-1, 1)
    np.testing.assert_allclose(actions(edited, OBSERVATIONS), expected, atol=1e-4)


def test_a_policy_that_uses_every_neuron_takes_no_edit():
    actor = busy_actor()
    with pytest.raises(NoSpareUnitsError, match="no neuron is free in the policy's first layer"):
        apply_recipe(actor, measure_activity(actor, OBSERVATIONS), PUBLISHED["first"])


def test_a_recipe_survives_a_file(tmp_path):
    save_recipe(load_recipe("best"), tmp_path / "mine.json")
    assert load_recipe(str(tmp_path / "mine.json")) == load_recipe("best")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("559", "1080", "beams 2"),
        ("559", "500", "comes after"),
        ('"front": 2', '"rear": 2', "no probe is named 'rear'"),
        ('"width_m": 3.0', '"width_m": 0', "width_m"),
        ('"version": 1', '"version": 2', "version"),
        ("{", "", "Invalid JSON"),
    ],
)
def test_a_bad_recipe_names_its_fault(old, new, cause, tmp_path):
    path = tmp_path / "mine.json"
    save_recipe(PUBLISHED["first"], path)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(PacenoteError, match=cause):
        load_recipe(str(path))


def test_no_two_stages_share_a_seed_or_a_track():
    seeds = [seed for stage in SEEDS.values() for seed in stage]
    assert len(set(seeds)) == len(seeds)
    assert SEEDS["final"] == tuple(7001 + 1001 * k for k in range(10))
    circuits = Circuits(dict.fromkeys("abcdef"), ["B", "e"])
    assert circuits.names("development") == ["b", "e"]
    assert circuits.names("validation") == ["a", "c", "d", "f"]


def test_the_searched_recipe_is_the_correction_that_ppo_learned(oval, shipped, ppo_models):
    observations = Circuits({"oval": lambda: oval}).observations(shipped)
    recipe = search.search(shipped, observations, [oval], 1, steering_gain=0.5, generated=0).recipe
    assert (len(recipe.probes), len(recipe.rules)) == (12, 4)  # All that this policy can spare.

    (model,) = ppo_models
    features = model.env.venv.envs[0].func
    correction, _ = model.predict(np.array([*map(features, observations)]), deterministic=True)
    edited = apply_recipe(shipped, measure_activity(shipped, observations), recipe).actor
    assert np.abs(correction).max() > 0.01
    expected = actions(shipped, observations) * (0.5, 1) + correction
    np.testing.assert_allclose(actions(edited, observations), expected, atol=2e-3)


def test_only_laps_that_both_finished_are_paired_and_wall_starts_stand_apart():
    nan = math.nan
    lap_s = np.array([[[50, 49], [nan, 70], [nan, nan]], [[40, 41.6], [90, nan], [nan, 45]]])
    in_wall = np.array([[False, False, True], [False, False, False]])
    report = comparison(Trials(["a", "b"], [1, 2, 3], lap_s, in_wall, 1.0))
    assert (report["episodes"], report["original_finishes"], report["edited_finishes"]) == (6, 3, 4)
    assert report["paired_lap_time_pct"] == pytest.approx(1.0)
    assert report["paired_lap_time_pct_95"] == pytest.approx((-2, 4))
    assert (report["clear_starts"]["episodes"], report["wall_starts"]["edited_finishes"]) == (5, 0)
    assert [track["wall_starts"] for track in report["tracks"]] == [1, 0]


@pytest.mark.parametrize("successes", [0, 168, 210])
def test_the_finish_interval_is_wilsons(successes):
    from scipy.stats import binomtest

    expected = binomtest(successes, 210).proportion_ci(method="wilson")
    assert wilson_interval(successes, 210) == pytest.approx(expected, abs=1e-4)
