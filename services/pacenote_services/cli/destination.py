"""Refuses an output file before the work that would fill it."""

import os
from pathlib import Path
from typing import Annotated

import typer

from pacenote.errors import PacenoteError

Force = Annotated[bool, typer.Option("--force", help="Replace what is already there.")]


def check_destination(path: Path, force: bool) -> None:
    """It creates nothing, so a run that fails leaves no empty folder."""
    if path.exists() and not path.is_file():
        raise PacenoteError(f"{path}: it is not a regular file: name a file to write")
    if path.exists() and not force:
        raise PacenoteError(f"{path}: it exists already: give --force to replace it")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir():
        raise PacenoteError(f"{folder}: it is a file, not a folder")
    if not os.access(folder, os.W_OK | os.X_OK):
        raise PacenoteError(f"{folder}: this folder cannot be written to")
