"""Trains the phase classifier: pedals give the labels, and are then hidden from the trees."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from xgboost import DMatrix
from xgboost import train as boost

from pacenote.driver.phases import classify_phases, phase_inputs, tree_scores
from pacenote.driver.weights import Arrays
from pacenote.errors import PacenoteError
from pacenote.features.phases import Phase, phases
from pacenote.rows import Table
from pacenote_models.predictor.session import Mask, Session, clean_frames
from pacenote_models.predictor.vary import gps_only

_DEPTH, _ROUNDS = 5, 24
_FRAMES_PER_SESSION = 4000


def _labelled(signals: Table) -> Mask:
    known = np.isfinite(signals["brake_fraction"] + signals["throttle_pct"] + signals["g_lat"])
    return np.asarray(known & (signals["speed_mps"] > 8))


def _without_pedals(session: Session) -> Table:
    return clean_frames(gps_only(session.drive)).signals


def train_phases(sessions: Sequence[Session], seed: int) -> Arrays:
    random = np.random.default_rng(seed)
    inputs, labels = [], []
    for session in sessions:
        signals = session.block.signals
        frames = np.flatnonzero(_labelled(signals))
        if not len(frames):
            continue
        bare = _without_pedals(session)
        for kept, share in ((None, 1.0), ("throttle_pct", 0.3), ("brake_fraction", 0.15)):
            view = bare.copy()
            if kept:
                view[kept] = signals[kept]
            rows = random.permutation(frames)[: int(share * _FRAMES_PER_SESSION)]
            inputs.append(phase_inputs(view)[rows])
            labels.append(phases(signals)[rows])
    if not inputs:
        raise PacenoteError(
            "the phase classifier needs a log with both brake and throttle: without one, "
            "give --only braking --only style"
        )
    data = DMatrix(np.concatenate(inputs), np.concatenate(labels), nthread=1)
    options = {
        "objective": "multi:softprob",
        "num_class": len(Phase),
        "max_depth": _DEPTH,
        "eta": 0.4,
    }
    booster = boost(options | {"min_child_weight": 20, "seed": seed, "nthread": 1}, data, _ROUNDS)
    trees = _as_arrays([json.loads(tree) for tree in booster.get_dump(dump_format="json")])
    margins = booster.predict(data.slice([0]), output_margin=True)
    return trees | {"prior": (margins - tree_scores(trees, inputs[0][:1]))[0]}


def _as_arrays(dumped: list[dict[str, Any]]) -> Arrays:
    branches = 2**_DEPTH - 1
    column = np.zeros((len(dumped), branches), np.intp)
    threshold, leaf = (
        np.zeros(column.shape, np.float32),
        np.zeros((len(dumped), branches + 1), np.float32),
    )

    def fill(tree: int, at: int, node: dict[str, Any]) -> None:
        if at >= branches:
            leaf[tree, at - branches] = node["leaf"]
            return
        children = [node, node]  # An early leaf fills all the places below it.
        if "split" in node:
            column[tree, at], threshold[tree, at] = int(node["split"][1:]), node["split_condition"]
            children = sorted(node["children"], key=lambda child: child["nodeid"] != node["yes"])
        for side, child in enumerate(children, start=1):
            fill(tree, 2 * at + side, child)

    for tree, root in enumerate(dumped):
        fill(tree, 0, root)
    return {"column": column, "threshold": threshold, "leaf": leaf, "prior": np.zeros(len(Phase))}


def score_phases(trees: Arrays, sessions: Sequence[Session]) -> dict[str, float]:
    """Agreement of GPS alone with the phases that the pedals give, as a mean over sessions."""
    scores = []
    for session in sessions:
        if (rows := _labelled(session.block.signals)).any():
            truth, bare = phases(session.block.signals)[rows], _without_pedals(session)
            scores.append(
                [
                    np.mean(found[rows] == truth)
                    for found in (classify_phases(bare, trees), phases(bare))
                ]
            )
    return (
        dict(zip(("accuracy", "accuracy_of_rules"), np.mean(scores, axis=0).tolist(), strict=True))
        if scores
        else {}
    )
