"""Finds a coach by name, or in a file that the user points to."""

import importlib.util
import inspect
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from zlib import crc32

from pacenote.blocks import Stage
from pacenote.errors import PacenoteError
from pacenote.session import Start

Factory = Callable[[Start], Stage]

BUILT_IN = {
    "pacenote": "pacenote.coach.personal:PersonalCoach",
    "sonic": "pacenote.coach.sonic:Sonic",
}
ENTRY_POINTS = "pacenote.coaches"


def make_coach(coach: str | Path, start: Start) -> Stage:
    """A string is only ever a name, so one from the bus or a recording cannot run a file."""
    return (_from_file(coach.resolve()) if isinstance(coach, Path) else _named(coach))(start)


def coach_choice(argument: str) -> str | Path:
    """What the user typed after `--coach`, as a name or a file. Never pass it anything else."""
    return Path(argument) if argument.lower().endswith(".py") else argument


def coach_names() -> list[str]:
    return list(BUILT_IN | _installed())


@cache
def _installed() -> dict[str, str]:
    from importlib.metadata import entry_points

    return {point.name: point.value for point in entry_points(group=ENTRY_POINTS)}


def _named(name: str) -> Factory:
    from pkgutil import resolve_name

    target = BUILT_IN.get(name) or _installed().get(name)
    if target is None:
        raise PacenoteError(f"no coach is called {name!r}: there are {', '.join(coach_names())}")
    factory: Factory = resolve_name(target)
    return factory


@cache
def _from_file(path: Path) -> Factory:
    spec = importlib.util.spec_from_file_location(f"pacenote_coach_{crc32(bytes(path)):x}", path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise PacenoteError(f"{path}: there is no such Python file")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except (SyntaxError, ImportError) as error:
        raise PacenoteError(f"{path}: {error}") from error
    if not callable(getattr(module, "Coach", None)):
        raise PacenoteError(f"{path}: it defines no class called Coach")
    factory: Factory = module.Coach
    try:
        inspect.signature(factory).bind(Start())
    except TypeError as error:
        raise PacenoteError(
            f"{path}: write Coach's __init__(self, start), and call super().__init__(start) in it"
        ) from error
    return factory
