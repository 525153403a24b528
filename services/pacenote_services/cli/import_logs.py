"""`pacenote import`."""

from pathlib import Path
from typing import Annotated

import typer

from pacenote.errors import PacenoteError
from pacenote_services.cli.console import JsonFlag, print_json, progress
from pacenote_services.cli.options import Car, Driver, ProfileOption, StartFinish, parse_point
from pacenote_services.cli.sessions import print_sessions, session_document


def import_logs(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Logs, oldest first.")],
    driver: Driver = None,
    car: Car = None,
    start_finish: StartFinish = None,
    profile: ProfileOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Add logs to the store. A log that is already there adds nothing; a bad one stops no other."""
    from pacenote.pipeline import run, runnable
    from pacenote.store import Store
    from pacenote.store.opening import naming, open_session, stored_copy

    store, point, done, errors = Store(), parse_point(start_finish), [], []
    for file in files:
        try:
            log, start = open_session(store, file, profile, point, driver, car)
            if stored := stored_copy(store, log, driver, car):
                done.append((stored, False))
                continue
            with naming(file), progress(file.name, log.frame_count) as advance:
                done.append((store.add(run(log, runnable(start), advance), file.name), True))
        except PacenoteError as error:
            errors.append(str(error))
    if as_json:
        print_json({"sessions": [session_document(each) | {"added": new} for each, new in done]})
    elif done:
        print_sessions(store, [entry for entry, _ in done])
        added = sum(new for _, new in done)
        print(f"{added} added, {len(done) - added} already stored.")
    if errors:
        raise PacenoteError("\npacenote: ".join(errors))
