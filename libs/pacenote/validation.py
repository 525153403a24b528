"""Reading a user's TOML file, and saying in their words what pydantic found wrong with it."""

import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from pacenote.errors import PacenoteError

_MOST_PROBLEMS = 5


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise PacenoteError(f"{path} is not TOML: {error}") from None


def problems(error: ValidationError) -> str:
    return "; ".join(_problem(each["loc"], each["msg"]) for each in error.errors()[:_MOST_PROBLEMS])


def _problem(where: tuple[int | str, ...], message: str) -> str:
    key = "".join(f" {part + 1}" if isinstance(part, int) else f".{part}" for part in where)
    message = message.removeprefix("Value error, ")
    message = message.replace("Extra inputs are not permitted", "there is no such setting")
    return f"{key[1:]}: {message}" if key else message
