"""`pacenote lidar`: train, edit and race a LiDAR policy."""

import math
import subprocess
import sys
import tempfile
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from pacenote.errors import PacenoteError
from pacenote_models.training.plots import Plot
from pacenote_services.cli.console import JsonFlag, print_json, progress
from pacenote_services.cli.destination import Force, check_destination

app = typer.Typer(add_completion=False, no_args_is_help=True, help="The LiDAR racing lab.")


class Stage(StrEnum):
    DEVELOPMENT = "development"
    VALIDATION = "validation"
    FINAL = "final"


_EDITS = "first, cautious, best, or a recipe's JSON file"
Policy = Annotated[
    Path | None, typer.Option(help="Weights as .npz or .zip.", show_default="Pacenote's own")
]
Tracks = Annotated[
    Path | None,
    typer.Option(
        help="An F1TENTH map folder, a Pacenote track's GeoJSON, or a folder of those.",
        show_default="12 generated circuits",
    ),
]
Only = Annotated[str | None, typer.Option(metavar="A,B", help="Drive only these tracks.")]
Develop = Annotated[
    str | None, typer.Option(metavar="A,B", help="The development tracks.", show_default="four")
]
StageOption = Annotated[Stage, typer.Option(help="Whose tracks and seeds to use.")]
Seed = Annotated[int, typer.Option(min=0, max=2**31)]
Actions = Annotated[int, typer.Option(min=1, help="How many actions to learn from.")]
PolicyOut = Annotated[Path, typer.Option(help="The policy to write: .npz, or .zip for PPO.load.")]


@app.command()
def train(
    out: PolicyOut,
    actions: Actions = 2_500_000,
    circuits: Annotated[int, typer.Option(min=1, max=500, help="How many to generate.")] = 64,
    seed: Seed = 0,
    spare: Annotated[bool, typer.Option(help="Keep some neurons free for edits.")] = True,
    force: Force = False,
    as_json: JsonFlag = False,
) -> None:
    """Train a policy with PPO on generated circuits. The defaults made the shipped one."""
    from pacenote_models.lidar.checkpoints import save_weights
    from pacenote_models.lidar.train import Plan, train

    _check_out(out, force, ".npz", ".zip")
    with progress("Training", actions) as advance:
        trained = train(Plan(actions, circuits, seed, spare), advance)
    save_weights(trained.weights, out)
    rates = trained.crashes_per_1000_actions
    if as_json:
        print_json({"out": str(out), "crashes_per_1000_actions": rates})
    else:
        print(f"Wrote {out}. Crashes per 1,000 actions: {rates[0]:.1f}, then {rates[-1]:.1f}.")


@app.command()
def edit(
    out: PolicyOut,
    edit: Annotated[str, typer.Option(help=f"{_EDITS}.")] = "cautious",
    policy: Policy = None,
    tracks: Tracks = None,
    develop: Develop = None,
    force: Force = False,
    as_json: JsonFlag = False,
) -> None:
    """Write a clearance circuit into a policy's near-constant neurons."""
    from pacenote_models.lidar.checkpoints import SHIPPED_POLICY, save_weights
    from pacenote_models.lidar.lab import Lab
    from pacenote_models.lidar.policy import with_actor
    from pacenote_models.lidar.recipes import load_recipe

    _check_out(out, force, ".npz", ".zip")
    recipe, lab = load_recipe(edit), Lab(policy, tracks, develop)
    if out.exists() and out.samefile(policy or SHIPPED_POLICY):
        raise PacenoteError(f"{out} is the original policy: give --out another name")
    edited = lab.apply(recipe)
    save_weights(with_actor(lab.weights, edited.actor), out)
    report = {"out": str(out), **lab.describe(edited)}
    if as_json:
        print_json(report)
        return
    print(
        "Wrote {out}.\n"
        "Free neurons on {observations:,} observations: {spare_neurons[0]} in the first layer and "
        "{spare_neurons[1]} in the second.\n"
        "Rewrote {first_layer_neurons} and {second_layer_neurons}, which changed "
        "{scalars_changed:,} of the actor's {actor_scalars:,} scalars.\n"
        "Largest deviations: {largest_steering_deviation:.3g} of full steering lock, and "
        "{largest_speed_deviation_mps:.2f} m/s.".format(**report)
    )


@app.command()
def compare(
    edit: Annotated[str, typer.Option(help=f"{_EDITS}; or a second policy.")] = "cautious",
    policy: Policy = None,
    tracks: Tracks = None,
    only: Only = None,
    stage: StageOption = Stage.FINAL,
    develop: Develop = None,
    plot: Plot = None,
    as_json: JsonFlag = False,
) -> None:
    """Race a policy against its edit, from the same starts and with the same noise."""
    from pacenote_models.lidar.compare import comparison
    from pacenote_models.lidar.lab import Lab
    from pacenote_models.lidar.report import plot_comparison, print_comparison

    lab = Lab(policy, tracks, develop)
    names = lab.tracks_for(stage, only)
    actors = [lab.actor, lab.edited_actor(edit)]
    trials = lab.trials(actors, names, stage)
    report = {"edit": Path(edit).name, "stage": stage.value, **comparison(trials)}
    (print_json if as_json else print_comparison)(report)
    if plot:
        plot_comparison(trials, report, plot)


@app.command()
def evaluate(
    policy: Policy = None,
    tracks: Tracks = None,
    only: Only = None,
    stage: StageOption = Stage.FINAL,
    develop: Develop = None,
    as_json: JsonFlag = False,
) -> None:
    """Count one policy's finishes, and time its laps."""
    from pacenote_models.lidar.compare import evaluation
    from pacenote_models.lidar.lab import Lab
    from pacenote_models.lidar.report import print_evaluation

    lab = Lab(policy, tracks, develop)
    trials = lab.trials([lab.actor], lab.tracks_for(stage, only), stage)
    (print_json if as_json else print_evaluation)({"stage": stage.value, **evaluation(trials)})


@app.command()
def search(
    out: Annotated[Path, typer.Option(help="The recipe to write, as JSON.")],
    policy: Policy = None,
    tracks: Tracks = None,
    develop: Develop = None,
    actions: Actions = 1_500_000,
    steering_gain: Annotated[
        float, typer.Option(min=0, max=2, help="How much of the policy's own steering to keep.")
    ] = 0.5,
    circuits: Annotated[int, typer.Option(min=0, max=500, help="Generated ones to mix in.")] = 8,
    extra_speed: Annotated[
        float, typer.Option(min=-2, max=2, help="Added at the end, in m/s.")
    ] = 0.2,
    seed: Seed = 0,
    force: Force = False,
    as_json: JsonFlag = False,
) -> None:
    """Search for an edit on the development tracks, then validate it on the others."""
    from pacenote_models.lidar.compare import comparison
    from pacenote_models.lidar.lab import Lab
    from pacenote_models.lidar.recipes import save_recipe
    from pacenote_models.lidar.report import print_comparison
    from pacenote_models.lidar.search import search

    if math.isnan(steering_gain + extra_speed):
        raise PacenoteError("--steering-gain and --extra-speed must be numbers")
    _check_out(out, force, ".json")
    lab = Lab(policy, tracks, develop)
    others = lab.tracks_for(Stage.VALIDATION)
    maps = [lab.circuits.maps[name]() for name in lab.circuits.development]
    with progress("Searching", actions) as advance:
        found = search(
            lab.actor,
            lab.observations,
            maps,
            actions,
            steering_gain,
            circuits,
            extra_speed,
            seed,
            advance,
        )
    save_recipe(found.recipe, out)
    edited = lab.apply(found.recipe)
    trials = lab.trials([lab.actor, edited.actor], others, Stage.VALIDATION)
    report = {"edit": out.name, "stage": Stage.VALIDATION.value, **comparison(trials)}
    if as_json:
        developed = {
            "development_tracks": lab.circuits.development,
            "crashes_per_1000_actions": found.crashes_per_1000_actions,
        }
        print_json({**report, **developed, **lab.describe(edited)})
    else:
        print(f"Wrote {out}, developed on {', '.join(lab.circuits.development)}.")
        print_comparison(report)


@app.command()
def drive(
    out: Annotated[Path | None, typer.Option(help="The .vbo log to write.")] = None,
    car: Annotated[
        str | None, typer.Option(help="Publish the laps as the car with this id.")
    ] = None,
    speed: Annotated[float, typer.Option(min=0, help="Of publishing; 0 is flat out.")] = 1,
    policy: Policy = None,
    edit: Annotated[str | None, typer.Option(help=f"{_EDITS}.")] = None,
    tracks: Tracks = None,
    track: Annotated[str | None, typer.Option(help="Which one.", show_default="the first")] = None,
    develop: Develop = None,
    laps: Annotated[int, typer.Option(min=1, max=100, help="Timed laps.")] = 5,
    seed: Seed = 0,
    force: Force = False,
    as_json: JsonFlag = False,
) -> None:
    """Record a policy's laps as a full-size car's log, or publish them as a car."""
    from pacenote.logs.vbo_writer import write_vbo
    from pacenote.wire.subjects import check_id
    from pacenote_models.lidar.drive import record_laps
    from pacenote_models.lidar.lab import Lab

    if out is None and car is None:
        raise PacenoteError("give --out LOG.vbo, --car ID, or both")
    if out:
        _check_out(out, force, ".vbo")
    if car is not None:
        check_id(car, "car")
    lab = Lab(policy, tracks, develop)
    name = lab.tracks_for(Stage.FINAL, track)[0]
    actor = lab.edited_actor(edit) if edit else lab.actor
    log, result = record_laps(lab.circuits.maps[name](), actor, laps, seed)
    outcome = result.outcome.name.lower().replace("_", " ")

    with tempfile.TemporaryDirectory() as folder:
        path = out or Path(folder, "laps.vbo")
        write_vbo(log, path)
        if as_json:
            print_json(
                {
                    "out": out and str(out),
                    "track": name,
                    "outcome": outcome,
                    "duration_s": log.duration_s,
                }
            )
        else:
            wrote = f" Wrote {out}" if out else ""
            print(
                f"{name}: {outcome} after {log.duration_s:.1f} s at full size.{wrote}", flush=True
            )
        if car is not None:
            replay = [f"--replay={path}", f"--car={car}", f"--speed={speed}"]
            command = [sys.executable, "-m", "pacenote_services.cli", "gateway", *replay]
            raise typer.Exit(subprocess.run(command, stdout=sys.stderr).returncode)


@app.command()
def bench(
    policy: Policy = None, tracks: Tracks = None, only: Only = None, as_json: JsonFlag = False
) -> None:
    """Time whole steps against the scans of a plain, one-ray-at-a-time marcher."""
    from pacenote_models.lidar.bench import benchmark
    from pacenote_models.lidar.lab import Lab

    lab = Lab(policy, tracks, None)
    courses = lab.circuits.courses(lab.tracks_for(Stage.FINAL, only))
    report = benchmark(courses.values(), lab.actor)
    if as_json:
        print_json(report)
        return
    print(
        "Per CPU second: {steps_per_cpu_s:,} whole steps, {scans_per_cpu_s:,} scans alone, and "
        "{plain_scans_per_cpu_s:,} plain scans.\n"
        "That is {steps_per_plain_scan} whole steps in the time of a plain scan.".format(**report)
    )


def _check_out(path: Path, force: bool, *endings: str) -> None:
    if path.suffix.lower() not in endings:
        raise PacenoteError(f"{path}: end the name with {' or '.join(endings)}")
    check_destination(path, force)
