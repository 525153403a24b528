"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from pacenote.errors import PacenoteError

if TYPE_CHECKING:
    from pacenote.session import Point

LogFile = Annotated[Path, typer.Argument(metavar="FILE", help="A log in any supported format.")]
ProfileOption = Annotated[
    Path | None, typer.Option(help="A car profile: a TOML file that says which column is which.")
]
OutFolder = Annotated[Path, typer.Option(metavar="DIR", help="The folder to write to.")]
Units = Annotated[
    Literal["metric", "imperial"], typer.Option(help="In the debrief, whose page can switch later.")
]
StartFinish = Annotated[
    str | None,
    typer.Option(metavar="LAT,LON", help="A point on the start line, in degrees."),
]
Driver = Annotated[str | None, typer.Option(help="Whose laps these are.")]
Car = Annotated[str | None, typer.Option(help="Which car they were driven in.")]


def parse_point(text: str | None) -> "Point | None":
    if text is None:
        return None
    try:
        latitude, longitude = map(float, text.split(","))
    except ValueError:
        latitude = longitude = float("nan")
    if not (abs(latitude) <= 90 and abs(longitude) <= 180):
        raise PacenoteError(f"{text!r} is not LAT,LON in degrees, such as 47.2547,-123.1897")
    return latitude, longitude
