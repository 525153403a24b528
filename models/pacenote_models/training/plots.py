"""Where a plot may be written, and writing it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pacenote.errors import PacenoteError
from pacenote.files import replacing
from pacenote_services.cli.destination import check_destination

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _checked(path: Path | None) -> Path | None:
    if path is not None:
        if path.suffix.lower() not in (".png", ".svg", ".pdf"):
            raise PacenoteError(f"{path}: a plot is written as .png, .svg or .pdf")
        check_destination(path, force=True)
    return path


Plot = Annotated[
    Path | None, typer.Option(help="A .png, .svg or .pdf to write.", callback=_checked)
]


def save_plot(figure: "Figure", path: Path) -> None:
    with replacing(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower())
