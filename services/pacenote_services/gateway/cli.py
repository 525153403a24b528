"""`pacenote gateway`: the car's side."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pacenote.errors import PacenoteError
from pacenote_services.cli.console import JsonFlag, print_json
from pacenote_services.cli.options import StartFinish, parse_point

if TYPE_CHECKING:
    from pacenote_services.gateway.config import Config

app = typer.Typer(add_completion=False)

ConfigOption = Annotated[Path | None, typer.Option("--config", help="The car's TOML file.")]
CarOption = Annotated[str | None, typer.Option(help="The car's id: letters, digits, _ or -.")]
DriverOption = Annotated[str | None, typer.Option(help="Who is driving.")]


@app.callback(invoke_without_command=True)
def gateway(
    context: typer.Context,
    config_file: ConfigOption = None,
    replay: Annotated[Path | None, typer.Option(help="Drive this log as a car would.")] = None,
    car: CarOption = None,
    driver: DriverOption = None,
    start_finish: StartFinish = None,
    speed: Annotated[
        float | None,
        typer.Option(min=0, help="Times real time; 0 is as fast as the coach answers."),
    ] = None,
    profile: Annotated[Path | None, typer.Option(help="The log's car profile.")] = None,
    coach: Annotated[str | None, typer.Option(help="The coach to hear.")] = None,
    in_car: Annotated[
        bool | None, typer.Option("--in-car/--on-bus", help="Where that coach runs.")
    ] = None,
    model: Annotated[str | None, typer.Option(help="The forecast model.")] = None,
    sound: Annotated[bool | None, typer.Option(help="Play the cues.")] = None,
    heard: Annotated[
        Path | None, typer.Option(help="Add a JSON line to this file for each cue played.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Run the car's side: read the hardware in --config, or --replay a log.

    A replay without --config hears the coach on the bus, and has sound only at speed 1.
    """
    _log_to_terminal()
    if context.invoked_subcommand:
        if config_file or replay or car:
            raise PacenoteError(f"put the options after `{context.invoked_subcommand}`")
        return
    if not (config_file or replay):
        raise PacenoteError("give --replay LOG --car ID, or --config FILE")
    where = None if in_car is None else "car" if in_car else "bus"
    changes: dict[str, Any] = {
        "car": car,
        "driver": driver,
        "start_finish": parse_point(start_finish),
        "coach": {"name": coach, "model": model, "where": where},
        "sound": {"on": sound},
    }
    if replay:
        files = {"file": replay.absolute(), "profile": profile and profile.absolute()}
        changes["source"] = [{"type": "replay", "speed": 1 if speed is None else speed, **files}]
    elif speed is not None or profile:
        raise PacenoteError("--speed and --profile go with --replay")
    defaults = {"coach": {"where": "bus"}, "sound": {"on": speed in (None, 1)}}
    config = _config(config_file, changes, defaults)

    from pacenote_services.gateway.run import run

    summary = run(config, heard, quiet=as_json)
    if as_json:
        print_json(summary.document())
    else:
        typer.echo(summary)


@app.command()
def check(
    config_file: Annotated[Path, typer.Option("--config", help="The car's TOML file.")],
    seconds: Annotated[
        float | None, typer.Option(min=0, help="Stop after this long. A terminal runs to Ctrl-C.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Show each signal live, with its rate and age. Exits 1 if one is missing."""
    config = _config(config_file, {})

    from pacenote_services.gateway.check import check as show

    if not show(config, seconds, as_json=as_json):
        raise typer.Exit(1)


@app.command("set")
def set_(
    config_file: ConfigOption = None,
    car: CarOption = None,
    driver: DriverOption = None,
    coach: Annotated[str | None, typer.Option(help="A coach on the bus, or `car`.")] = None,
    mute: Annotated[bool | None, typer.Option("--mute/--unmute")] = None,
) -> None:
    """Change the driver or the coach, or mute, on the gateway that runs on this machine."""
    from pacenote.v1.car_pb2 import Control
    from pacenote.wire.subjects import check_id
    from pacenote_services.gateway.choices import folder_of, leave_order

    if driver is None and coach is None and mute is None:
        raise PacenoteError("give --driver, --coach, --mute or --unmute")
    config = _config(config_file, {"car": car, "driver": driver})
    if not folder_of(config.car).is_dir():
        raise PacenoteError(f"no gateway has run in {folder_of(config.car)}: check PACENOTE_HOME")
    order = Control(driver=driver, coach=coach and check_id(coach, "coach"), muted=mute)
    leave_order(config.car, order)
    typer.echo(f"Car {config.car}'s gateway takes this within a moment, or when it next starts.")


@app.command()
def upload(config_file: ConfigOption = None, car: CarOption = None) -> None:
    """Send the sessions that wait in the spool, and stop. A running gateway does so by itself."""
    config = _config(config_file, {"car": car, "sound": {"on": False}})

    from pacenote_services.gateway.run import upload as send

    typer.echo(f"Sessions uploaded: {send(config)}.")


def _log_to_terminal() -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", datefmt="%H:%M:%S")


def _config(
    path: Path | None, changes: dict[str, Any], defaults: dict[str, Any] | None = None
) -> "Config":
    """The file, or else `defaults`, with the options that were given laid over it."""
    from pacenote.validation import read_toml
    from pacenote_services.gateway.config import validated

    if not path and changes.get("car") is None:
        raise PacenoteError("give --car ID, or --config FILE")
    return validated(_laid_over(read_toml(path) if path else defaults or {}, changes), path)


def _laid_over(settings: Any, changes: dict[str, Any]) -> Any:
    if not isinstance(settings, dict):
        return settings
    return settings | {
        key: _laid_over(settings.get(key, {}), value) if isinstance(value, dict) else value
        for key, value in changes.items()
        if value is not None
    }
