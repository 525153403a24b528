"""Clusters laps into four styles."""

from collections.abc import Sequence

import numpy as np
from sklearn.cluster import KMeans

from pacenote.driver.style import STYLES, fingerprint, lap_traits
from pacenote.driver.weights import Arrays
from pacenote.errors import PacenoteError
from pacenote_models.predictor.session import Session

_FEWEST_LAPS = 2 * len(STYLES)


def train_style(sessions: Sequence[Session], trees: Arrays | None = None) -> Arrays:
    laps = [
        lap
        for session in sessions
        for lap in session.flying_laps()
        if np.isfinite(lap.trace["g_lat"]).any()
    ]
    if len(laps) < _FEWEST_LAPS:
        raise PacenoteError(
            f"the style model needs {_FEWEST_LAPS} flying laps, and these logs have {len(laps)}: "
            "give more logs, or leave it out with --only phases --only braking"
        )
    traits = np.array([lap_traits(lap.trace, trees) for lap in laps])
    mean, deviation = traits.mean(axis=0), traits.std(axis=0) + 1e-6
    # Each cluster starts as the pure form of its style, which keeps it true to its name.
    clusters = KMeans(len(STYLES), init=2 * np.eye(len(STYLES))).fit((traits - mean) / deviation)
    return {"mean": mean, "deviation": deviation, "centres": clusters.cluster_centers_}


def score_style(model: Arrays, sessions: Sequence[Session]) -> dict[str, float]:
    """A fingerprint should hold from lap to lap."""
    found = [fingerprint(session.flying_laps(), model) for session in sessions]
    shares = [each.shares[each.style] for each in found if each]
    return {"laps_in_the_sessions_style": float(np.mean(shares))} if shares else {}
