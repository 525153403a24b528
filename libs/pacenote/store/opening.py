"""From a user's file to a session: who drove it, what it starts from, and storing it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from pacenote.errors import PacenoteError
from pacenote.logs import Log, read_log
from pacenote.logs.reader import is_recording
from pacenote.names import checked_name
from pacenote.session import Point, Start
from pacenote.store import edits
from pacenote.store.entries import SessionEntry
from pacenote.store.recording import read_recording
from pacenote.store.starts import first_position
from pacenote.store.store import Store


def open_session(
    store: Store | None,
    file: Path,
    profile: Path | None = None,
    start_finish: Point | None = None,
    driver: str | None = None,
    car: str | None = None,
    **settings: Any,
) -> tuple[Log, Start]:
    """A log and what it starts from: a recording's own frozen state, or else the store's.

    Without a store it starts afresh. An option that is None leaves the log's own value.
    """
    held = read_recording(file) if file.is_file() and is_recording(file) else None
    log = held.log if held else read_log(file, profile)
    if not log.frame_count:
        raise PacenoteError(f"{file}: it has no samples")
    named = (store.copy_of(log) if store and not held else None) or log.info
    info = replace(
        log.info,
        start_finish=start_finish or log.info.start_finish,
        driver=checked_name(driver or "") or named.driver,
        car=checked_name(car or "") or named.car,
        settings=replace(log.info.settings, **{k: v for k, v in settings.items() if v is not None}),
    )
    log = replace(log, info=info)
    if store is None:
        return log, Start(info)
    if held:
        return log, Start(info, held.start.known)
    return log, store.start_for(info, first_position(log))


def stored_copy(store: Store, log: Log, driver: str | None, car: str | None) -> SessionEntry | None:
    """The session with this log's samples, if there is one, under any names that are given now."""
    stored = store.copy_of(log)
    if stored and (driver or car):
        edits.reassign(store, stored.id, driver, car)
        return store.session(stored.id)
    return stored


@contextmanager
def naming(file: Path | str) -> Iterator[None]:
    """Puts the file's name on an error from the stages, which do not know it."""
    try:
        yield
    except PacenoteError as error:
        raise PacenoteError(f"{file}: {error}") from error
