"""`pacenote export`: a log as CSV or VBO."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from pacenote.errors import PacenoteError
from pacenote_services.cli.console import JsonFlag, print_json
from pacenote_services.cli.destination import Force, check_destination
from pacenote_services.cli.options import LogFile, ProfileOption


class Format(StrEnum):
    CSV = "csv"
    VBO = "vbo"


def export(
    file: LogFile,
    target: Annotated[
        Path | None, typer.Argument(metavar="[OUT]", help="The file to write: .csv or .vbo.")
    ] = None,
    out: Annotated[Path | None, typer.Option("--out", "-o", help="The same as OUT.")] = None,
    kind: Annotated[
        Format | None,
        typer.Option("--format", case_sensitive=False, help="By default, from OUT's ending."),
    ] = None,
    profile: ProfileOption = None,
    force: Force = False,
    as_json: JsonFlag = False,
) -> None:
    """Convert a log or a recording to CSV or VBO, with every row and numeric column."""
    from pacenote.ingest.report import with_true_speed
    from pacenote.logs import read_log
    from pacenote.logs.csv_writer import write_csv
    from pacenote.logs.vbo_writer import write_vbo

    path = out or target or (kind and Path(f"{file.name.partition('.')[0]}.{kind}"))
    if not path:
        raise PacenoteError("name the file to write, such as session.csv or session.vbo")
    write = {"csv": write_csv, "vbo": write_vbo}.get(kind or path.suffix[1:].lower())
    if write is None:
        raise PacenoteError(f"{path}: end the name with .csv or .vbo, or give --format")
    if path.exists() and file.exists() and path.samefile(file):
        raise PacenoteError(f"{path}: that is the log itself: choose another name")
    check_destination(path, force)
    log = with_true_speed(read_log(file, profile))
    write(log, path)
    if as_json:
        print_json({"path": str(path), "rows": len(log.samples)})
    else:
        print(f"Wrote {len(log.samples):,} rows to {path}")
