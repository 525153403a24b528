"""What a user can change in the store. None of it touches a recording's frames."""

from contextlib import suppress
from dataclasses import replace

from pacenote.errors import PacenoteError
from pacenote.names import checked_name
from pacenote.session import Point
from pacenote.store import entries
from pacenote.store.store import Store
from pacenote.track.align import same_layout
from pacenote.track.build import MOST_LAPS, build_track
from pacenote.track.corners import carried_over
from pacenote.track.model import Track
from pacenote.track.start_line import moved_to


def rename_track(store: Store, track: str, name: str) -> Track:
    return _put(store, replace(store.track(track), name=checked_name(name)))


def name_corner(store: Store, track: str, number: int, name: str) -> Track:
    found, name = store.track(track), checked_name(name)
    if all(corner.number != number for corner in found.corners):
        raise PacenoteError(f"track {found.id} has corners 1 to {len(found.corners)}, not {number}")
    corners = (replace(c, name=name) if c.number == number else c for c in found.corners)
    return _put(store, replace(found, corners=tuple(corners)))


def move_start_line(store: Store, track: str, point: Point) -> Track:
    """Every session there is timed again. Corners keep their numbers."""
    return _put(store, replace(moved_to(store.track(track), point), pinned=True), retime=True)


def rebuild_track(store: Store, track: str) -> Track:
    """From the best laps of every session there. Corners keep their numbers and names."""
    old = store.track(track)
    ranked = (
        (rank, lap.time_s, entry.id, lap.number)
        for entry in store.sessions()
        if entry.track_id == old.id
        for rank, lap in enumerate(entry.counted)
    )
    traces = [store.lap(session, lap).trace for _, _, session, lap in sorted(ranked)[:MOST_LAPS]]
    if not traces:
        raise PacenoteError(f"track {old.id} has no stored flying lap to be built from")
    new = moved_to(build_track(traces, old.name, same_day=False), old.start_finish)
    corners = carried_over(old.corners, new.corners, new.length_m)
    splits_m = tuple(m * new.length_m / old.length_m for m in old.splits_m)
    new = replace(new, id=old.id, corners=corners, splits_m=splits_m, pinned=old.pinned)
    return _put(store, new, retime=True)


def import_track(store: Store, track: Track) -> Track:
    """It takes the place of a stored circuit of the same layout."""
    checked_name(track.name)
    for entry in store.tracks(track.start_finish):
        if same_layout(entry.track, track):
            named = replace(track, id=entry.track.id, name=track.name or entry.track.name)
            return _put(store, named, retime=True)
    return _put(store, track)


def exclude_lap(store: Store, session: str, number: int, excluded: bool = True) -> None:
    """An excluded lap is never a best, a reference or a part of the debrief."""
    with store.transaction(write=True) as database:
        found = entries.session(database, session)
        if all(lap.number != number for lap in found.laps):
            raise PacenoteError(f"session {found.id} has no lap {number}")
        query = "UPDATE laps SET excluded = ? WHERE session = ? AND number = ?"
        database.execute(query, (excluded, found.id, number))


def lock_reference(
    store: Store, session: str, number: int, driver: str | None = None, car: str | None = None
) -> None:
    """For the lap's own driver and car it is the one target; for others, only the delta's lap."""
    found = store.session(session)
    if all(lap.number != number or lap.excluded for lap in found.laps):
        raise PacenoteError(f"session {found.id} has no lap {number}, or it is excluded")
    lap = store.lap(found.id, number)
    driver, car = checked_name(driver or ""), checked_name(car or "")
    who = (driver or found.driver, car or found.car, found.track_id)
    with store.transaction(write=True) as database:
        database.execute(
            "INSERT INTO choices VALUES (?1, ?2, ?3, 0, ?4, ?5) "
            "ON CONFLICT DO UPDATE SET session = ?4, at_s = ?5",
            (*who, found.id, lap.start_s + lap.time_s / 2),
        )
        database.execute("UPDATE tracks SET edited = 1 WHERE id = ?", (found.track_id,))


def reset_references(store: Store, track: str, driver: str, car: str, *, afresh: bool) -> None:
    """Back to the best stored laps; or with `afresh`, to those of sessions still to come."""
    with store.transaction(write=True) as database:
        latest = database.execute("SELECT coalesce(max(arrival), 0) FROM sessions").fetchone()[0]
        database.execute(
            "REPLACE INTO choices VALUES (?, ?, ?, ?, NULL, NULL)",
            (driver, car, entries.track(database, track).id, latest if afresh else 0),
        )


def reassign(store: Store, session: str, driver: str | None, car: str | None) -> None:
    names = [checked_name(name or "") or None for name in (driver, car)]
    with store.transaction(write=True) as database:
        database.execute(
            "UPDATE sessions SET driver = coalesce(?, driver), car = coalesce(?, car) WHERE id = ?",
            (*names, entries.session(database, session).id),
        )


def remove_session(store: Store, session: str) -> None:
    """Its circuit goes too, unless it has other sessions or the user has edited it."""
    with store.transaction(write=True) as database:
        found = entries.session(database, session)
        database.execute("DELETE FROM sessions WHERE id = ?", (found.id,))
        database.execute(
            "DELETE FROM tracks WHERE id = ?1 AND NOT edited "
            "AND NOT EXISTS (SELECT 1 FROM sessions WHERE track = ?1)",
            (found.track_id,),
        )
    recording, journal = store.recording_path(found.id), store.journal_path(found.id)
    with suppress(FileNotFoundError):
        # The library would store it again from its journal. A newer one is still being driven.
        if journal.stat().st_mtime <= recording.stat().st_mtime:
            journal.unlink()
    recording.unlink(missing_ok=True)


def _put(store: Store, track: Track, *, retime: bool = False) -> Track:
    with store.transaction(write=True) as database:
        entries.put_track(database, track, edited=True)
        there = entries.sessions(database, "track = ?", track.id) if retime else []
    for entry in there:
        store.retime(entry)
    return track
