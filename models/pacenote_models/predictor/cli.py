"""`pacenote predictor`: trains, scores and fine-tunes forecasts."""

import re
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pacenote.errors import PacenoteError
from pacenote_models.predictor.options import Data, Logs, Permissive, Seed, Without, read_sessions
from pacenote_models.training.plots import Plot
from pacenote_services.cli.console import JsonFlag, print_json, print_table, progress
from pacenote_services.cli.destination import Force, check_destination

if TYPE_CHECKING:
    from pacenote_models.predictor.personal import Trained
    from pacenote_models.predictor.session import Session

app = typer.Typer(no_args_is_help=True, add_completion=False, help="Train and score forecasts.")


class Family(StrEnum):
    PACENOTE = "pacenote"
    V1 = "v1"
    V2 = "v2"
    V3 = "v3"


class Split(StrEnum):
    SESSION = "session"
    TRACK = "track"


Out = Annotated[
    str, typer.Option(help="A name for --model, kept in PACENOTE_HOME, or a FILE.onnx.")
]
Models = Annotated[list[str] | None, typer.Option(help="A name or a file; may repeat.")]
GpsOnly = Annotated[bool, typer.Option("--gps-only", help="Hide every other sensor.")]
Memory = Annotated[bool, typer.Option(help="Show the models the earlier laps.")]
Epochs = Annotated[int | None, typer.Option(min=1, max=10_000)]


@app.command()
def train(
    logs: Logs,
    out: Out = "personal",
    family: Family = Family.PACENOTE,
    split: Annotated[Split, typer.Option(help="What a fifth is held out of.")] = Split.SESSION,
    copies: Annotated[
        int, typer.Option(min=0, max=100, help="Of each log, with other sensors.")
    ] = 3,
    epochs: Epochs = None,
    seed: Seed = 0,
    force: Force = False,
    as_json: JsonFlag = False,
) -> None:
    """Train a model from nothing. With under some hours of laps, `finetune` does better."""
    path = _model_path(out, force)
    sessions = read_sessions(logs)
    from pacenote_models.predictor.personal import train_own
    from pacenote_models.predictor.training import settings_for

    settings = settings_for(family.value, seed=seed, epochs=epochs)
    with progress("Training", 1) as advance:
        trained = train_own(sessions, settings, split.value, copies, advance)
    figures = trained.history.best.validation
    written = _save(trained, path, logs)
    if as_json:
        print_json({"validation": figures, **written})
        return
    print_table(("Measure", "Held out"), _rows(figures), f"Epoch {trained.history.best.number}")
    print(f"Wrote {path} and {written['plot']}. Use it with --model {out}")


@app.command()
def finetune(
    logs: Logs,
    out: Out = "personal",
    model: Annotated[str, typer.Option(help="The model to start from.")] = "pacenote",
    seed: Seed = 0,
    force: Force = False,
    as_json: JsonFlag = False,
) -> None:
    """Tune a model to one driver and car. It is kept only if it wins on held-out laps."""
    from pacenote.predictor.loading import model_path

    path, base = _model_path(out, force), model_path(model)
    if not (weights := base.with_suffix(".safetensors")).is_file():
        raise PacenoteError(f"{model} can be served but not tuned: {weights} is not there")
    sessions = read_sessions(logs)
    from pacenote_models.predictor.personal import fine_tune

    with progress("Fine-tuning", 1) as advance:
        tuned = fine_tune(base, sessions, seed, advance)
    written = _save(tuned.trained, path, logs) if tuned.wins else {}
    if as_json:
        print_json({"kept": tuned.wins, "before": tuned.before, "after": tuned.after, **written})
        return
    print_table(("Measure", "Before", "After"), _rows(tuned.before, tuned.after), "Held-out laps")
    if tuned.wins:
        print(f"Wrote {path} and {written['plot']}. Use it with --model {out}")
    else:
        print(f"No better than {model} on the held-out laps, so nothing was written.")


@app.command()
def evaluate(
    logs: Logs,
    model: Models = None,
    gps_only: GpsOnly = False,
    memory: Memory = True,
    plot: Plot = None,
    as_json: JsonFlag = False,
) -> None:
    """Score models through the live stages, beside persistence, extrapolation and recall."""
    from pacenote.predictor import load_predictor

    models = {name: load_predictor(name) for name in model or ["pacenote"]}
    _evaluate(read_sessions(logs), models, plot, as_json, gps_only, memory)


@app.command()
def held_out(
    data: Data,
    model: Models = None,
    gps_only: GpsOnly = False,
    memory: Memory = True,
    plot: Plot = None,
    as_json: JsonFlag = False,
) -> None:
    """Score the shipped models on the four public circuits that they have not seen."""
    from pacenote.predictor import load_predictor
    from pacenote_models.predictor import corpus
    from pacenote_models.predictor.session import run_stages

    models = {
        name: load_predictor(name) for name in model or ["v1", "v2", "v3", corpus.HELD_OUT_MODEL]
    }
    drives = corpus.circuit_drives(data, corpus.HELD_OUT)
    _evaluate([run_stages(drive) for drive in drives], models, plot, as_json, gps_only, memory)


@app.command()
def rebuild(
    data: Data,
    out: Annotated[Path, typer.Option(file_okay=False, help="The folder to write to.")],
    family: Annotated[list[Family] | None, typer.Option(help="Train these, not all four.")] = None,
    without: Without = None,
    permissive: Permissive = False,
    trial: Annotated[
        bool, typer.Option("--trial", help="Score on the validation circuits.")
    ] = False,
    epochs: Epochs = None,
    seed: Seed = 0,
    as_json: JsonFlag = False,
) -> None:
    """Rebuild the shipped weights, and score them on circuits that they have not seen."""
    from pacenote.predictor import load_predictor
    from pacenote_models.predictor import corpus
    from pacenote_models.predictor import rebuild as recipes
    from pacenote_models.predictor.session import run_stages

    check_destination(out / "errors.png", force=True)
    sources = corpus.sources_without(without or (), permissive)
    drives = corpus.circuit_drives(data, corpus.VALIDATION if trial else corpus.HELD_OUT)
    recipe = recipes.Recipe(data, out, sources, seed, epochs, progress)
    paths = recipes.rebuild(recipe, [each.value for each in family or Family], trial)
    models = {path.stem: load_predictor(path) for path in paths}
    _evaluate([run_stages(drive) for drive in drives], models, out / "errors.png", as_json)


@app.command()
def cost(model: str = "pacenote", as_json: JsonFlag = False) -> None:
    """Time the features and a forecast, live and from a file."""
    from pacenote.predictor import load_predictor
    from pacenote_models.predictor.cost import measure_cost

    figures = measure_cost(load_predictor(model))
    if as_json:
        print_json(figures)
    else:
        rows = [
            (name.removesuffix("_us").replace("_", " "), f"{us:.1f}")
            for name, us in figures.items()
        ]
        print_table(("Step", "CPU µs per frame"), rows)


def _evaluate(
    sessions: "list[Session]",
    models: dict[str, Any],
    plot: Path | None,
    as_json: bool,
    gps_only: bool = False,
    memory: bool = True,
) -> None:
    from pacenote_models.predictor import evaluation, report, vary
    from pacenote_models.predictor.session import run_stages

    if gps_only:
        sessions = [run_stages(vary.gps_only(session.drive)) for session in sessions]
    with progress("Scoring", len(sessions)) as advance:
        figures = evaluation.evaluate(sessions, evaluation.baselines() | models, memory, advance)
    if plot:
        report.plot_evaluation(figures, plot)
    (print_json if as_json else report.print_evaluation)(figures)


def _model_path(out: str, force: bool) -> Path:
    from pacenote.home import models_folder
    from pacenote.predictor.loading import SHIPPED

    path = Path(out)
    if path.suffix != ".onnx":
        if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,63}", out, re.ASCII):
            raise PacenoteError(
                f"--out {out!r}: give a FILE.onnx, or a name of letters, digits, - and _"
            )
        if out == "recall" or (SHIPPED / f"{out}.onnx").exists():
            raise PacenoteError(f"--out {out}: that is the name of a built-in model")
        path = models_folder() / f"{out}.onnx"
    check_destination(path, force)
    return path


def _save(trained: "Trained", path: Path, logs: list[Path]) -> dict[str, str]:
    from pacenote_models.predictor.training import save
    from pacenote_models.training.curves import plot_curves

    save(trained.network, trained.settings, path, {"logs": len(logs)})
    plot = path.with_name(f"{path.stem}-curves.png")
    plot_curves(trained.history, plot, path.stem)
    return {"model": str(path), "plot": str(plot)}


def _rows(*figures: dict[str, float]) -> list[tuple[str, ...]]:
    known = [name for name, value in figures[0].items() if value == value]
    return [(name, *(f"{each[name]:.3f}" for each in figures)) for name in known]
