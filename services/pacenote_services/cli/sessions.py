"""`pacenote sessions`: the stored sessions, and which laps are references."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pacenote.errors import PacenoteError
from pacenote.units import lap_clock
from pacenote_services.cli.console import JsonFlag, print_json, print_table
from pacenote_services.cli.laps import NO_LAP, lap_document, print_laps
from pacenote_services.cli.options import Car, Driver

if TYPE_CHECKING:
    from pacenote.store import SessionEntry, Store

app = typer.Typer(name="sessions", add_completion=False)
Session = Annotated[str, typer.Argument(help="A session's id, or the start of it.")]
LapNumber = Annotated[int, typer.Argument(metavar="LAP", help="A lap's number.")]


@app.callback(invoke_without_command=True)
def sessions(context: typer.Context, as_json: JsonFlag = False) -> None:
    """List the stored sessions, or change one."""
    if context.invoked_subcommand is not None:
        return
    from pacenote.store import Store

    store = Store()
    stored = store.sessions()
    if as_json:
        print_json({"sessions": [session_document(entry) for entry in stored]})
    elif stored:
        print_sessions(store, stored)
    else:
        print("No sessions are stored yet. Add one with `pacenote import FILE`.")


@app.command()
def show(session: Session, as_json: JsonFlag = False) -> None:
    """A session's laps, and where its recording is."""
    from pacenote.store import Store

    store = Store()
    entry = store.session(session)
    recording = store.recording_path(entry.id)
    if as_json:
        print_json(session_document(entry) | {"recording": str(recording)})
        return
    print_sessions(store, [entry])
    if entry.laps:
        print_laps(entry.laps, entry.excluded)
    else:
        print(NO_LAP)
    print(f"Recording: {recording}")


@app.command()
def lock(session: Session, lap: LapNumber, driver: Driver = None, car: Car = None) -> None:
    """Make a lap the one target. For another --driver or --car it drives only the delta."""
    from pacenote.store import Store, edits

    edits.lock_reference(Store(), session, lap, driver, car)
    print(f"Lap {lap} is the reference from the next session on.")


@app.command()
def unlock(
    session: Session,
    afresh: Annotated[
        bool, typer.Option("--afresh", help="Take no target from any session stored so far.")
    ] = False,
) -> None:
    """Go back to the best laps, for this session's driver, car and circuit."""
    from pacenote.store import Store, edits

    store = Store()
    entry = store.session(session)
    if entry.track_id is None:
        raise PacenoteError(f"session {entry.id} has no circuit")
    edits.reset_references(store, entry.track_id, entry.driver, entry.car, afresh=afresh)
    print("Targets start afresh." if afresh else "Targets come from the best stored laps.")


@app.command()
def exclude(
    session: Session,
    lap: LapNumber,
    undo: Annotated[bool, typer.Option("--undo", help="Count the lap again.")] = False,
) -> None:
    """Keep a lap out of bests, targets and the debrief."""
    from pacenote.store import Store, edits

    edits.exclude_lap(Store(), session, lap, not undo)
    print(f"Lap {lap} {'counts again' if undo else 'is excluded'}.")


@app.command()
def assign(session: Session, driver: Driver = None, car: Car = None) -> None:
    """Say who drove a session, or in which car."""
    from pacenote.store import Store, edits

    store = Store()
    edits.reassign(store, session, driver, car)
    print_sessions(store, [store.session(session)])


@app.command()
def remove(
    session: Session, yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False
) -> None:
    """Delete a session and its recording."""
    from pacenote.store import Store, edits

    store = Store()
    entry = store.session(session)
    if yes or typer.confirm(f"Delete session {entry.id} and its recording for good?", abort=True):
        edits.remove_session(store, entry.id)
        print(f"Session {entry.id} is deleted.")


def session_document(entry: "SessionEntry") -> dict[str, Any]:
    return {
        "id": entry.id,
        "driver": entry.driver,
        "car": entry.car,
        "source": entry.source,
        "started_unix_s": entry.started_unix_s,
        "duration_s": round(entry.duration_s, 3),
        "track": entry.track_id,
        "best_s": entry.best_s and round(entry.best_s, 3),
        "laps": [lap_document(lap) | {"excluded": lap.excluded} for lap in entry.laps],
    }


def print_sessions(store: "Store", stored: Sequence["SessionEntry"]) -> None:
    names = {entry.track.id: entry.track.name or entry.track.id for entry in store.tracks()}
    rows = (
        (
            entry.id,
            f"{entry.started:%Y-%m-%d %H:%M}" if entry.started else entry.source,
            names.get(entry.track_id or "", ""),
            entry.driver,
            entry.car,
            len(entry.laps),
            lap_clock(entry.best_s) if entry.best_s else "",
        )
        for entry in stored
    )
    print_table(("Session", "Started, UTC", "Circuit", "Driver", "Car", "Laps", "Best"), rows)
