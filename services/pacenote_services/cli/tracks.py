"""`pacenote tracks`: the stored circuits."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from pacenote.files import replacing
from pacenote_services.cli.console import JsonFlag, print_json, print_table, progress
from pacenote_services.cli.destination import Force, check_destination
from pacenote_services.cli.laps import describe, print_corners, track_document
from pacenote_services.cli.options import parse_point

app = typer.Typer(name="tracks", add_completion=False)
Circuit = Annotated[str, typer.Argument(metavar="TRACK", help="Its name, or the start of its id.")]


@app.callback(invoke_without_command=True)
def tracks(context: typer.Context, as_json: JsonFlag = False) -> None:
    """List the stored circuits, or change one."""
    if context.invoked_subcommand is not None:
        return
    from pacenote.store import Store

    store = Store()
    stored = [entry.track for entry in store.tracks()]
    visits = Counter(entry.track_id for entry in store.sessions())
    if as_json:
        print_json({"tracks": [track_document(t) | {"sessions": visits[t.id]} for t in stored]})
    elif stored:
        rows = (
            (
                *(track.id, track.name, f"{track.length_m:,.0f}", len(track.corners)),
                *(visits[track.id], "{:.5f},{:.5f}".format(*track.start_finish)),
            )
            for track in stored
        )
        print_table(("Track", "Name", "Length, m", "Corners", "Sessions", "Start line"), rows)
    else:
        print("No circuits are stored yet. Add one with `pacenote import FILE`.")


@app.command()
def show(track: Circuit, as_json: JsonFlag = False) -> None:
    """A circuit's corners."""
    from pacenote.store import Store

    found = Store().track(track)
    if as_json:
        print_json(track_document(found))
    else:
        print(describe(found))
        print_corners(found)


@app.command()
def name(
    track: Circuit,
    name: str,
    corner: Annotated[int | None, typer.Option(help="Name this corner instead.")] = None,
) -> None:
    """Name a circuit, or one of its corners."""
    from pacenote.store import Store, edits

    if corner is None:
        print(describe(edits.rename_track(Store(), track, name)))
    else:
        print_corners(edits.name_corner(Store(), track, corner, name))


@app.command()
def line(
    track: Circuit,
    start_finish: Annotated[str, typer.Option(metavar="LAT,LON", help="A point on the line.")],
) -> None:
    """Move the start line for good, and time the circuit's sessions again."""
    from pacenote.store import Store, edits

    point = parse_point(start_finish)
    assert point is not None
    with progress("Timing the sessions again", None):
        moved = edits.move_start_line(Store(), track, point)
    print("The line is at {:.6f},{:.6f}.".format(*moved.start_finish))


@app.command()
def rebuild(track: Circuit) -> None:
    """Build a circuit again from the best laps of all its sessions."""
    from pacenote.store import Store, edits

    with progress("Building the circuit", None):
        print(describe(edits.rebuild_track(Store(), track)))


@app.command("export")
def export_track(
    track: Circuit,
    out: Annotated[Path | None, typer.Option(help="A file; else standard output.")] = None,
    force: Force = False,
) -> None:
    """Write a circuit as GeoJSON."""
    from pacenote.store import Store
    from pacenote.track.geojson import to_geojson

    text = to_geojson(Store().track(track))
    if out is None:
        print(text)
    else:
        check_destination(out, force)
        with replacing(out) as file:
            file.write(f"{text}\n".encode())
        print(f"Wrote {out}")


@app.command("import")
def import_track(file: Path) -> None:
    """Read a circuit from GeoJSON. It takes the place of a stored one of the same layout."""
    from pacenote.store import Store, edits
    from pacenote.store.opening import naming
    from pacenote.track.geojson import LARGEST_BYTES, from_geojson

    with naming(file), file.open("rb") as stream:
        track = edits.import_track(Store(), from_geojson(stream.read(LARGEST_BYTES + 1)))
    print(f"{track.id} {describe(track)}")
