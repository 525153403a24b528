"""What the library's process for slow work does."""

import gzip
import json
from dataclasses import replace
from pathlib import Path

from pacenote.errors import PacenoteError
from pacenote.pipeline import Run, run, runnable
from pacenote.session import SessionInfo
from pacenote.store import SessionEntry, Store
from pacenote.store.opening import open_session, stored_copy
from pacenote.wire.codec import encode_track

_GZIP_LEVEL = 4
_KEPT_S = 4 * 3600
_runs: dict[tuple[str, float], Run] = {}
"""The latest sessions, by id and duration (a live one can grow), so an edit needs only a survey."""


def import_log(store: Store, file: Path, name: str, driver: str, car: str) -> tuple[str, bool]:
    """The session's id, and whether it is new. An error names the file as the user knows it."""
    try:
        log, start = open_session(store, file, driver=driver, car=car)
        if stored := stored_copy(store, log, driver, car):
            return stored.id, False
        done = run(log, runnable(start))
        entry = store.add(done, name)
        _keep(entry, done)
        return entry.id, True
    except PacenoteError as error:
        raise PacenoteError(f"{name}: {str(error).removeprefix(f'{file}: ')}") from None


def circuit_bytes(store: Store, entry: SessionEntry) -> bytes:
    """With the entry, all that a debrief depends on and that can change."""
    return encode_track(store.track(entry.track_id)).SerializeToString() if entry.track_id else b""


def debrief(store: Store, entries: tuple[SessionEntry, ...], imperial: bool) -> tuple[bytes, bytes]:
    """The page and the JSON, compressed."""
    from pacenote.debrief import make_debrief

    first, *others = (_replay(store, entry) for entry in entries)
    runs = [first, *map(_without_excluded, others, entries[1:])]
    alone = not others and entries[0].source != "live"
    names = [entry.source if alone else _name(entry) for entry in entries]
    made = make_debrief(runs, names, entries[0].excluded)
    html = made.html("imperial" if imperial else "metric")
    document = json.dumps(made.document("imperial" if imperial else "metric"), indent=1)
    return _packed(html), _packed(document)


def _replay(store: Store, entry: SessionEntry) -> Run:
    kept = _runs.pop((entry.id, entry.duration_s), None)
    return _keep(entry, store.refresh(kept, entry.id) if kept else store.replay(entry.id))


def _keep(entry: SessionEntry, done: Run) -> Run:
    _runs[entry.id, entry.duration_s] = done
    while sum(duration_s for _, duration_s in _runs) > _KEPT_S:
        del _runs[next(iter(_runs))]
    return done


def _without_excluded(whole: Run, entry: SessionEntry) -> Run:
    laps = tuple(lap for lap in whole.survey.laps if lap.number not in entry.excluded)
    return replace(whole, survey=replace(whole.survey, laps=laps))


def _name(entry: SessionEntry) -> str:
    if entry.driver == SessionInfo.driver and entry.source != "live":
        return entry.source
    who = entry.car if entry.driver == SessionInfo.driver else entry.driver
    if entry.started is None:
        return f"{who} ({entry.id if entry.source == 'live' else entry.source})"
    return f"{who} ({entry.started:%d %b %H:%M} UTC)"


def _packed(text: str) -> bytes:
    return gzip.compress(text.encode(errors="replace"), _GZIP_LEVEL)
