"""`pacenote steering`."""

import sys
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from pacenote.errors import PacenoteError
from pacenote_services.cli.console import JsonFlag, print_json, print_table, progress
from pacenote_services.cli.destination import Force, check_destination

if TYPE_CHECKING:
    from pacenote_models.steering.frames import Frames
    from pacenote_models.steering.settings import SteeringSettings

app = typer.Typer(no_args_is_help=True, help="Steer a small car from its camera.")

Tub = Annotated[Path, typer.Argument(help="A Donkeycar tub (folder or zip), or a CSV of images.")]
Model = Annotated[Path, typer.Argument(help="The folder that train wrote, or its checkpoint.")]
Out = Annotated[Path, typer.Option(help="The folder to write to.")]
Seed = Annotated[int, typer.Option(min=0)]
Changes = Annotated[
    list[str] | None, typer.Option("--set", help="NAME=VALUE, for any setting. Can be repeated.")
]
Decoding = Annotated[
    Literal["balanced", "likeliest"] | None, typer.Option(help="Instead of the checkpoint's.")
]
_FAMILY_HELP = "regression, hybrid, pc, cf, pcf, motion or donkey-linear."
_MOST_NAMED = 20
_SCORE_HEADINGS = ("Error", "Signed", "Balanced recall", "Turn recall", "Straight recall")


@app.command()
def train(
    tub: Tub,
    out: Out,
    family: Annotated[str, typer.Option(help=_FAMILY_HELP)] = "hybrid",
    seed: Annotated[int | None, typer.Option(help="0 unless given.")] = None,
    epochs: Annotated[int | None, typer.Option(help="By default, fitted to the tub.")] = None,
    network: Annotated[str | None, typer.Option(help="cpu (the default) or full.")] = None,
    changes: Changes = None,
    force: Force = False,
    as_json: JsonFlag = False,
) -> None:
    """Train a model, and score it on the held-out blocks."""
    from pacenote_models.steering.pilot import CHECKPOINT_NAME

    settings = _settings(family, changes, seed=seed, epochs=epochs, network=network)
    check_destination(out / CHECKPOINT_NAME, force)
    frames, skipped = _read(tub, settings)
    result = _train(tub, frames, settings, out)
    _show(result | {"skipped": skipped}, as_json)
    if not as_json:
        print(f"The model, its ONNX export and its plots are in {out}")


@app.command()
def evaluate(
    model: Model,
    tub: Tub,
    blocks: Annotated[
        Literal["held-out", "validation", "all"],
        typer.Option(help="Use all for a tub that the model did not train on."),
    ] = "held-out",
    decoding: Decoding = None,
    plot: Annotated[Path | None, typer.Option(help="Write the confusion matrix here.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Score a model beside always-straight and hold-last."""
    from pacenote_models.steering import evaluation, results
    from pacenote_models.steering.frames import Split
    from pacenote_models.steering.pilot import load_pilot

    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise PacenoteError(f"{plot}: a plot's name ends in .png, .svg or .pdf")
    pilot = load_pilot(model, decoding)
    frames, skipped = _read(tub, pilot.settings)
    if blocks != "all":
        frames = frames.part(Split.HELD_OUT if blocks == "held-out" else Split.VALIDATION)
    if not len(frames):
        raise PacenoteError(f"{tub}: too short to have {blocks} blocks: use --blocks all")
    scores = evaluation.evaluate(pilot, frames)
    if plot:
        results.plot_confusion(scores, plot)
    _show(scores | {"skipped": skipped}, as_json)


@app.command()
def export(
    model: Model,
    out: Annotated[Path, typer.Option(help="The ONNX file.")],
    decoding: Decoding = None,
    force: Force = False,
) -> None:
    """Write an ONNX model that includes its decoding, and beside it the runner for the car."""
    from pacenote_models.steering import runner
    from pacenote_models.steering.pilot import load_pilot

    if out.suffix.lower() != ".onnx":
        raise PacenoteError(f"{out}: the name must end in .onnx")
    check_destination(out, force)
    pilot = load_pilot(model, decoding)
    out.parent.mkdir(parents=True, exist_ok=True)
    pilot.export(out)
    part = out.with_name("pacenote_runner.py")
    part.write_bytes(Path(runner.__file__).read_bytes())
    print(f"Wrote {out} and {part}")


@app.command()
def compare(
    tub: Tub,
    out: Out,
    families: Annotated[list[str] | None, typer.Option("--family", help="By default all.")] = None,
    seeds: Annotated[int, typer.Option(min=1)] = 3,
    changes: Changes = None,
    force: Force = False,
    as_json: JsonFlag = False,
) -> None:
    """Train every family with several seeds. The best is chosen on the validation blocks."""
    from pacenote_models.steering.pilot import CHECKPOINT_NAME
    from pacenote_models.steering.results import summarise
    from pacenote_models.steering.settings import FAMILIES

    plan = {
        family: [_settings(family, changes, seed=seed) for seed in range(seeds)]
        for family in families or FAMILIES
    }
    for family, seed in product(plan, range(seeds)):
        check_destination(out / f"{family}-{seed}" / CHECKPOINT_NAME, force)
    table = {}
    for family, runs in plan.items():
        frames, _ = _read(tub, runs[0])
        table[family] = summarise(
            [_train(tub, frames, run, out / f"{family}-{run.seed}") for run in runs]
        )
    best = min(table, key=lambda family: table[family]["validation_score"])
    if as_json:
        print_json({"best": best, "families": table})
        return
    print_table(
        ("Family", *_SCORE_HEADINGS, "Per frame"),
        [(name, *_cells(row), f"{row['frame_us']:.0f} µs") for name, row in table.items()],
        f"Held-out means of {seeds} seeds. Best on the validation blocks: {best}",
    )


@app.command()
def record(
    out: Annotated[Path, typer.Argument(help="A new folder for the tub.")],
    frames: Annotated[int, typer.Option(min=1, max=500_000)] = 16_000,
    push_deg: Annotated[
        float, typer.Option(min=0, max=90, help="Random steering that the expert has to correct.")
    ] = 8.0,
    hold_s: Annotated[
        float, typer.Option(min=0, max=2, help="How long the expert keeps an angle, on average.")
    ] = 0.3,
    seed: Seed = 0,
) -> None:
    """Record the simulated expert on generated circuits."""
    from pacenote_models.steering import recording

    with progress("Recording", 1) as advance:
        recording.record(out, frames, seed, push_deg, hold_s, advance)
    print(f"Wrote {frames:,} frames to {out}")


@app.command()
def drive(
    models: Annotated[list[str], typer.Argument(help="Trained models, ONNX files, or expert.")],
    tracks: Annotated[
        Path | None, typer.Option(help="F1TENTH maps or GeoJSON tracks. By default generated ones.")
    ] = None,
    only: Annotated[str | None, typer.Option(help="Track names, separated by commas.")] = None,
    laps: Annotated[int, typer.Option(min=1, help="On each track, in turn each way round.")] = 2,
    speed_mps: Annotated[float, typer.Option(min=0.5, max=10)] = 4.0,
    seed: Seed = 0,
    as_json: JsonFlag = False,
) -> None:
    """Drive simulated laps on circuits that record never uses."""
    from pacenote_models.lidar.circuits import choose, find_maps
    from pacenote_models.steering import driving, results

    maps = find_maps(tracks)
    if only is not None:
        maps = choose(maps, only.split(","))
    runners = [None if name == "expert" else results.load_runner(Path(name)) for name in models]
    with progress("Driving", 1) as advance:
        driven = driving.drive(maps, runners, laps, speed_mps, seed, advance)
    rows = [{"model": name, **row} for name, row in zip(models, driven, strict=True)]
    if as_json:
        print_json({"models": rows})
        return
    print_table(
        ("Model", "Laps finished", "Mean share of a lap", "Steering change per frame"),
        [
            (
                row["model"],
                f"{row['finished']} of {row['laps']} ({row['completion_rate']:.0%})",
                f"{row['mean_progress']:.0%}",
                f"{row['change_deg']:.1f}°",
            )
            for row in rows
        ],
    )


def _settings(family: str, changes: list[str] | None, **options: Any) -> "SteeringSettings":
    from pacenote_models.steering.settings import choose_settings

    given = dict(change.partition("=")[::2] for change in changes or [])
    given |= {name: value for name, value in options.items() if value is not None}
    return choose_settings(family.lower(), given)


def _read(tub: Path, settings: "SteeringSettings") -> tuple["Frames", list[str]]:
    from pacenote_models.steering.frames import read_frames
    from pacenote_models.steering.networks import SHAPES

    with progress("Reading images", 1) as advance:
        frames, skipped = read_frames(tub, SHAPES[settings.network].size, advance)
    for line in skipped[:_MOST_NAMED]:
        print("Skipped", line if line.isprintable() else repr(line), file=sys.stderr)
    if len(skipped) > _MOST_NAMED:
        print(f"Skipped {len(skipped) - _MOST_NAMED} more; --json names them all", file=sys.stderr)
    return frames, skipped


def _train(tub: Path, frames: "Frames", settings: "SteeringSettings", out: Path) -> dict[str, Any]:
    from pacenote_models.steering import results
    from pacenote_models.steering.train import train

    out.mkdir(parents=True, exist_ok=True)  # Before the minutes of training, in case it fails.
    with progress(f"Training {settings.family}, seed {settings.seed}", 1) as advance:
        try:
            pilot, history = train(frames, settings, advance)
        except PacenoteError as error:
            raise PacenoteError(f"{tub}: {error}") from error
    return results.write_results(out, pilot, history, frames)


def _show(scores: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(scores)
        return
    rows = {scores["family"]: scores, **scores["beside"]}
    print_table(
        ("", *_SCORE_HEADINGS),
        [(name.replace("_", " "), *_cells(row)) for name, row in rows.items()],
        f"{scores['frames']:,} frames",
    )


def _cells(scores: dict[str, Any]) -> list[str]:
    recalls = [scores[f"{kind}_recall"] for kind in ("balanced", "turn", "straight")]
    return [
        f"{scores['mae_deg']:.1f}°",
        f"{scores['signed_error_deg']:+.1f}°",
        *(f"{recall:.1%}" if recall >= 0 else "-" for recall in recalls),
    ]
