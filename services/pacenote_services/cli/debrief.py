"""`pacenote debrief`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pacenote.errors import PacenoteError
from pacenote.names import printable
from pacenote_services.cli.console import JsonFlag, print_json, print_table, progress
from pacenote_services.cli.destination import check_destination
from pacenote_services.cli.options import (
    Car,
    Driver,
    OutFolder,
    ProfileOption,
    StartFinish,
    Units,
    parse_point,
)

if TYPE_CHECKING:
    from pacenote.pipeline import Run
    from pacenote.store.entries import SessionEntry


def debrief(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...", help="Logs of one circuit, or ids of stored sessions."),
    ],
    out: OutFolder = Path("debrief"),
    start_finish: StartFinish = None,
    driver: Driver = None,
    car: Car = None,
    units: Units = "metric",
    exclude: Annotated[
        list[int] | None, typer.Option(metavar="LAP", help="A lap that should not count.")
    ] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Ignore stored sessions.")] = False,
    profile: ProfileOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Debrief the first session, and compare the others with it. Nothing is stored."""
    from pacenote.debrief import write_debrief
    from pacenote.debrief.sources import check_count
    from pacenote.pipeline import run
    from pacenote.rows import FRAME_HZ
    from pacenote.store import Store
    from pacenote.store.opening import naming, open_session

    check_count(len(files))
    check_destination(out / "debrief.html", force=True)
    store, point = None if fresh else Store(), parse_point(start_finish)
    runs: list[Run] = []
    names, excluded = [], set(exclude or ())
    for file in files:
        first = not runs
        if stored := _stored(file):
            with progress(f"Driving {stored.id} again", stored.duration_s * FRAME_HZ) as advance:
                runs.append(Store().replay(stored.id, advance))
            names.append(stored.id if stored.source == "live" else stored.source)
        else:
            whose = driver if first else None
            log, start = open_session(store, file, profile, point, whose, car)
            with naming(file), progress(f"Reading {file.name}", log.frame_count) as advance:
                runs.append(run(log, start, advance))
            names.append(file.name)
            stored = store.copy_of(log) if store else None
        if first and stored:
            excluded |= stored.excluded
    if unknown := set(exclude or ()) - {lap.number for lap in runs[0].survey.laps}:
        raise PacenoteError(f"{names[0]} has no lap {min(unknown)} to exclude")
    document = write_debrief(runs, out, units, names, excluded)
    if as_json:
        print_json(document)
    else:
        print_advice(document)
        print(f"Open {printable(str(out.resolve() / 'debrief.html'))}")


def _stored(file: Path) -> "SessionEntry | None":
    from pacenote.store import Store

    if file.exists() or file.suffix or len(file.parts) != 1:
        return None
    try:
        return Store().session(file.name)
    except PacenoteError as error:
        raise PacenoteError(f"there is no file {file.name!r}, and {error}") from None


def print_advice(document: dict[str, Any]) -> None:
    """The top of a debrief, for a terminal."""
    if document["done_well"]:
        print_table(("Done well",), [(document["done_well"]["text"],)])
    rows = [
        (each["label"], f"{each['gain_s']:.2f} s", each["cause"], each["action"])
        for each in document["opportunities"]
    ]
    if rows:
        print_table(("Where", "A lap", "Cause", "Action"), rows)
    elif document["summary"]["flying_laps"] < 2:
        print("No advice: it needs two flying laps, or another session to compare with.")
    else:
        print("No habit costs you time.")
