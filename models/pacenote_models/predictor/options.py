"""Options of both `pacenote predictor` and `pacenote driver`, and the logs that they name."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pacenote_services.cli.console import progress

if TYPE_CHECKING:
    from pacenote_models.predictor.session import Session

Logs = Annotated[list[Path], typer.Argument(help="Logs of one session each.")]
Data = Annotated[Path, typer.Argument(exists=True, file_okay=False, help="The public recordings.")]
Without = Annotated[list[str] | None, typer.Option(help="Leave this source out; may repeat.")]
Permissive = Annotated[bool, typer.Option("--permissive", help="Leave out GPL sources.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1)]


def read_sessions(paths: Sequence[Path]) -> "list[Session]":
    """A file that is named twice counts once, so that it cannot be on both sides of a split."""
    from pacenote_models.predictor.session import read_session
    from pacenote_models.predictor.splits import with_circuits

    unique = {path.resolve(): path for path in paths}
    sessions = []
    with progress("Reading", len(unique)) as advance:
        for path in unique.values():
            sessions.append(read_session(path))
            advance(1)
    return with_circuits(sessions)
