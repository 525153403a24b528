"""The recipe for the shipped weights."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pacenote.errors import PacenoteError
from pacenote_models.predictor import corpus
from pacenote_models.predictor.drive import Drive
from pacenote_models.predictor.forecaster import Family, Settings
from pacenote_models.predictor.session import Session, run_stages
from pacenote_models.predictor.training import build, gather, save, settings_for, train
from pacenote_models.training.curves import plot_curves
from pacenote_models.training.loop import seed_everything

Progress = Callable[[str, float], AbstractContextManager[Callable[[float], None]]]

_RECIPES: dict[Family, tuple[float, int]] = {
    "pacenote": (0.4, 3),
    "v3": (0.25, 4),
    "v2": (0.25, 2),
    "v1": (0.5, 10),
}
"""The share of frames drawn, and the epochs. Neighbouring frames and copies repeat each other, so
an epoch here passes over each corner many times."""
_WATCHED_FRAMES = 6000


@dataclass(frozen=True)
class Recipe:
    data: Path
    out: Path
    sources: Collection[str]
    seed: int
    epochs: int | None
    """In place of each family's own."""
    progress: Progress

    def sessions(self, circuits: Callable[[str], bool], simulated: bool) -> list[Session]:
        """Each recording has its own random stream, so leaving one out changes no other."""
        entries = [
            (at, entry)
            for at, entry in enumerate(corpus.ENTRIES)
            if entry.source in self.sources and circuits(entry.circuit)
        ]
        runs = [corpus.read_entry(self.data, entry) for _, entry in entries]
        count = corpus.SIMULATED_SESSIONS if simulated and "simulator" in self.sources else 0

        def drives() -> Iterator[Drive]:
            for (at, entry), run in zip(entries, runs, strict=True):
                yield from corpus.copies(
                    run, entry.copies, np.random.default_rng([self.seed, 0, at])
                )
            for at in range(count):
                yield corpus.simulated(np.random.default_rng([self.seed, 1, at]))

        sessions = []
        with self.progress(
            "Running the stages", count + sum(entry.copies for _, entry in entries)
        ) as advance:
            for drive in drives():
                sessions.append(run_stages(drive))
                advance(1)
        return sessions

    def fit(self, name: str, sessions: Sequence[Session], settings: Settings) -> Path:
        """The schedule is fixed, so the curves watch a sample of the training frames."""
        random = seed_everything(self.seed)
        network = build(settings)
        parts = [(session, None) for session in sessions]
        examples = gather(network, settings.family, parts, _RECIPES[settings.family][0], random)
        stride = 1 + len(examples["weight"]) // _WATCHED_FRAMES
        watched = {key: each[::stride].clone() for key, each in examples.items()}
        with self.progress(f"Training {name}", 1) as advance:
            history = train(network, settings, examples, watched, advance)
        notes = {"sources": sorted(self.sources), "examples": len(examples["weight"])}
        save(network, settings, self.out / f"{name}.onnx", notes)
        plot_curves(history, self.out / f"{name}-curves.png", name)
        return self.out / f"{name}.onnx"


def rebuild(recipe: Recipe, families: Sequence[Family], trial: bool) -> list[Path]:
    """Trains without the held-out circuits, and returns those models' files.

    The default model is then trained again on all the data. A trial leaves out the validation
    circuits too, and stops before that.
    """
    unseen = corpus.HELD_OUT + (corpus.VALIDATION if trial else ())
    sessions = recipe.sessions(lambda circuit: circuit not in unseen, simulated=True)
    if not sessions:
        raise PacenoteError("every source of training data is left out")
    paths = []
    for family in families:
        name = corpus.HELD_OUT_MODEL if family == "pacenote" else family
        epochs = recipe.epochs or _RECIPES[family][1]
        settings = settings_for(family, seed=recipe.seed, epochs=epochs)
        paths.append(recipe.fit(name, sessions, settings))
        if family == "pacenote" and not trial:
            rest = recipe.sessions(lambda circuit: circuit in unseen, simulated=False)
            recipe.fit(family, sessions + rest, settings)
    return paths
