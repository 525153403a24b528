"""The table of commands. A command's module is imported only when it is called."""

import atexit
import gc
import importlib
import os
import sys
from typing import Annotated, Any, NamedTuple

import typer
from typer.core import TyperCommand, TyperGroup

from pacenote.errors import PacenoteError


class Command(NamedTuple):
    target: str
    """`module:name` of a function or of a Typer application."""
    summary: str
    extra: str = ""
    """The optional dependencies that parts of it need."""


_CLI = "pacenote_services.cli"
PANELS = {
    "From a log": {
        "demo": Command(f"{_CLI}.demo:demo", "Coach a simulated session."),
        "inspect": Command(f"{_CLI}.inspect:inspect", "Show a log's channels and their health."),
        "laps": Command(f"{_CLI}.laps:laps", "Find the circuit and time the laps."),
        "coach": Command(f"{_CLI}.coach:coach", "Write what the driver would have heard."),
        "debrief": Command(f"{_CLI}.debrief:debrief", "Name the three things worth fixing."),
        "export": Command(f"{_CLI}.export:export", "Convert a log to CSV or VBO."),
        "simulate": Command(f"{_CLI}.simulate:simulate", "Write a simulated session as VBO."),
    },
    "Stored sessions": {
        "import": Command(f"{_CLI}.import_logs:import_logs", "Add logs to the store."),
        "sessions": Command(f"{_CLI}.sessions:app", "List sessions and choose reference laps."),
        "tracks": Command(f"{_CLI}.tracks:app", "List, name, import and export circuits."),
    },
    "Live": {
        "up": Command(f"{_CLI}.up:up", "Start the broker and every service."),
        "serve": Command(f"{_CLI}.serve:serve", "Run one service."),
        "gateway": Command("pacenote_services.gateway.cli:app", "Run the car's side.", "gateway"),
        "pair": Command(f"{_CLI}.pair:pair", "Make credentials for a car or a coach."),
        "broker": Command(f"{_CLI}.broker:app", "Secrets, TLS and the broker on its own."),
        "status": Command(f"{_CLI}.status:status", "Show the services and the cars."),
        "call": Command(f"{_CLI}.call:app", "Call the running services over gRPC."),
        "bench": Command("pacenote_services.bench.cli:app", "Measure speed and coaching."),
    },
    "Models": {
        "predictor": Command("pacenote_models.predictor.cli:app", "Train forecasts.", "train"),
        "driver": Command("pacenote_models.driver.cli:app", "Train the debrief's models.", "train"),
        "judge": Command("pacenote_models.judge.cli:rebuild", "Train the coach's judge.", "train"),
        "reviewer": Command(
            "pacenote_models.reviewer.cli:rebuild", "Train the debrief's reviewer.", "train"
        ),
        "lidar": Command("pacenote_models.lidar.cli:app", "The LiDAR racing lab.", "lidar"),
        "steering": Command("pacenote_models.steering.cli:app", "The camera lab.", "steering"),
    },
}
COMMANDS = {name: command for panel in PANELS.values() for name, command in panel.items()}


class LazyGroup(TyperGroup):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        for panel, commands in PANELS.items():
            for name, command in commands.items():
                self.add_command(TyperCommand(name, help=command.summary, rich_help_panel=panel))

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] in COMMANDS:
            self.add_command(_load(args[0]), args[0])
        return super().resolve_command(ctx, args)


def _load(name: str) -> Any:
    module, attribute = COMMANDS[name].target.split(":")
    target = getattr(importlib.import_module(module), attribute)
    if isinstance(target, typer.Typer):
        return typer.main.get_group(target)
    single = typer.Typer(add_completion=False)
    single.command(name)(target)
    return typer.main.get_command(single)


app = typer.Typer(
    cls=LazyGroup,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"pacenote {version('pacenote')}")
        raise typer.Exit


@app.callback()
def pacenote(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """A driving coach for track days."""


def _tune_for(command: str) -> None:
    """Before NumPy is imported, which is when it reads its thread count."""
    if command not in PANELS["Models"]:
        # The arrays are small, so a BLAS pool only spins on a core that the next stage needs.
        for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
            os.environ.setdefault(variable, "1")
    if command in PANELS["From a log"] | PANELS["Stored sessions"]:
        # Frames make many tuples and no cycles: collecting, also at exit, took an eighth of a run.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)


def main() -> None:
    _tune_for(sys.argv[1] if sys.argv[1:] else "")
    try:
        app(prog_name="pacenote")
    except PacenoteError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except ModuleNotFoundError as error:
        extra = COMMANDS[sys.argv[1]].extra
        if not extra or (error.name or "").startswith("pacenote"):
            raise
        _fail(
            f"this needs the {extra} extra (no module {error.name}): "
            f"install Pacenote again with it, as in pip install '.[{extra}]'"
        )


def _fail(message: str) -> None:
    print(f"pacenote: {message}", file=sys.stderr)
    sys.exit(2)
