"""`pacenote driver`: trains the debrief's three small models."""

from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pacenote.home import models_folder
from pacenote_models.predictor.options import Data, Logs, Permissive, Seed, Without, read_sessions
from pacenote_services.cli.console import JsonFlag, print_json, print_table, progress
from pacenote_services.cli.destination import Force, check_destination
from pacenote_services.cli.options import OutFolder

if TYPE_CHECKING:
    from pacenote_models.predictor.session import Session

app = typer.Typer(no_args_is_help=True, add_completion=False, help="Train the debrief's models.")


class Model(StrEnum):
    PHASES = "phases"
    BRAKING = "braking"
    STYLE = "style"


Only = Annotated[list[Model] | None, typer.Option(help="Train these models, not all three.")]


@app.command()
def train(
    logs: Logs,
    test: Annotated[
        list[Path] | None, typer.Option(help="A log to score on, not to learn from.")
    ] = None,
    only: Only = None,
    out: Annotated[
        Path | None, typer.Option(help="Default: PACENOTE_HOME/models, which the debrief prefers.")
    ] = None,
    seed: Seed = 0,
    force: Force = False,
    as_json: JsonFlag = False,
) -> None:
    """Train the phase classifier, the brake-distance model and the style clusters."""
    chosen, folder = only or list(Model), out or models_folder()
    for name in chosen:
        check_destination(folder / f"{name}.npz", force)
    _train(read_sessions(logs), read_sessions(test or ()), chosen, folder, seed, as_json)
    if out is None and not as_json:
        print("Debriefs now use these. Delete a file to go back to the shipped model.")


@app.command()
def rebuild(
    data: Data,
    out: OutFolder,
    without: Without = None,
    permissive: Permissive = False,
    only: Only = None,
    seed: Seed = 0,
    as_json: JsonFlag = False,
) -> None:
    """Rebuild the shipped models, and score them on the held-out circuits."""
    import numpy as np

    from pacenote_models.predictor import corpus
    from pacenote_models.predictor.session import run_stages
    from pacenote_models.predictor.vary import vary

    random = np.random.default_rng(seed)
    sources = corpus.sources_without(without or (), permissive)
    entries = [entry for entry in corpus.ENTRIES if entry.source in sources]
    training: list[Session] = []
    held_out: list[Session] = []
    with progress("Reading", len(entries)) as advance:
        for entry in entries:
            for drive in corpus.read_entry(data, entry):
                # Varying a game's run gives it the heading that lateral g is derived from.
                session = run_stages(drive if drive.lap_share is None else vary(drive, random))
                (held_out if entry.circuit in corpus.HELD_OUT else training).append(session)
            advance(1)
    _train(training, held_out, only or list(Model), out, seed, as_json)


def _train(
    training: "list[Session]",
    held_out: "list[Session]",
    chosen: list[Model],
    out: Path,
    seed: int,
    as_json: bool,
) -> None:
    from pacenote.driver.weights import Arrays, save_weights
    from pacenote_models.driver import braking, phases, style

    models: dict[Model, Arrays] = {}
    recipes: dict[Model, tuple[Callable[[], Arrays], Callable[..., dict[str, float]]]] = {
        Model.PHASES: (lambda: phases.train_phases(training, seed), phases.score_phases),
        Model.BRAKING: (lambda: braking.train_braking(training), braking.score_braking),
        Model.STYLE: (
            lambda: style.train_style(training, models.get(Model.PHASES)),
            style.score_style,
        ),
    }
    with progress("Training", len(chosen)) as advance:
        for name in chosen:
            models[name] = recipes[name][0]()
            advance(1)
    paths = [str(save_weights(out, name, model)) for name, model in models.items()]
    figures = {
        name.value: recipes[name][1](model, held_out or training) for name, model in models.items()
    }
    scored_on = "held-out logs" if held_out else "the training logs"
    if as_json:
        print_json({"scored_on": scored_on, "figures": figures, "files": paths})
        return
    rows = [
        (name, measure.replace("_", " "), f"{value:.3g}")
        for name, of in figures.items()
        for measure, value in of.items()
    ]
    print_table(("Model", "Measure", "Figure"), rows, f"Scored on {scored_on}")
    print("Wrote", ", ".join(paths))
