"""What the index holds, as values, and the queries that find them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from sqlite3 import Connection, Row

from pacenote.errors import PacenoteError
from pacenote.laps import Lap, LapKind
from pacenote.session import Point
from pacenote.track.model import Track
from pacenote.v1 import circuit_pb2
from pacenote.wire import codec

_LATEST_UNIX_S = 1e11
_NEAR_DEG = 0.1
"""About 10 km: a paddock is always this close to its circuit."""


@dataclass(frozen=True)
class LapEntry:
    number: int
    start_s: float
    time_s: float
    kind: LapKind
    stint: int
    splits_s: tuple[float, ...]
    excluded: bool


@dataclass(frozen=True)
class SessionEntry:
    id: str
    driver: str
    car: str
    source: str
    """The name of the file that it came from, or `live`."""
    started_unix_s: float | None
    duration_s: float
    track_id: str | None
    laps: tuple[LapEntry, ...]

    @property
    def started(self) -> datetime | None:
        unix_s = self.started_unix_s
        if unix_s is None or not 0 <= unix_s < _LATEST_UNIX_S:
            return None
        return datetime.fromtimestamp(unix_s, UTC)

    @property
    def excluded(self) -> set[int]:
        return {lap.number for lap in self.laps if lap.excluded}

    @property
    def counted(self) -> list[LapEntry]:
        """The flying laps that are not excluded, fastest first."""
        flying = (lap for lap in self.laps if lap.kind == "flying" and not lap.excluded)
        return sorted(flying, key=lambda lap: lap.time_s)

    @property
    def best_s(self) -> float | None:
        return next((lap.time_s for lap in self.counted), None)


@dataclass(frozen=True, eq=False)
class TrackEntry:
    track: Track
    edited: bool


def sessions(database: Connection, where: str = "1", *values: object) -> list[SessionEntry]:
    query = f"SELECT * FROM sessions WHERE {where} ORDER BY started_unix_s, arrival"
    return [_session(database, row) for row in database.execute(query, values).fetchall()]


def session(database: Connection, text: str) -> SessionEntry:
    """By the start of its id."""
    found = sessions(database, "substr(id, 1, length(?)) = ?", text, text) if text else []
    if len(found) != 1:
        raise PacenoteError(_not_one(found, "session", text))
    return found[0]


def tracks(database: Connection, near: Point | None = None) -> list[TrackEntry]:
    rows = database.execute(
        "SELECT * FROM tracks WHERE ?1 IS NULL "
        "OR max(abs(latitude_deg - ?1), abs(longitude_deg - ?2) / 2) < ?3 ORDER BY rowid",
        (*(near or (None, None)), _NEAR_DEG),
    )
    return [
        TrackEntry(
            codec.decode_track(circuit_pb2.Track.FromString(r["message"])), bool(r["edited"])
        )
        for r in rows
    ]


def track(database: Connection, text: str) -> Track:
    """By its name or the start of its id."""
    every = [entry.track for entry in tracks(database)] if text else []
    found = [each for each in every if each.name.casefold() == text.casefold()]
    found = found or [each for each in every if each.id.startswith(text)]
    if len(found) != 1:
        raise PacenoteError(_not_one(found, "track", text))
    return found[0]


def put_track(database: Connection, track: Track, *, edited: bool) -> None:
    database.execute(
        "INSERT INTO tracks VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE "
        "SET latitude_deg = ?2, longitude_deg = ?3, edited = ?4, message = ?5",
        (track.id, *track.start_finish, edited, codec.encode_track(track).SerializeToString()),
    )


def put_laps(database: Connection, session: str, laps: Sequence[Lap]) -> None:
    """Replaces a session's laps. One that covers the middle of an excluded lap is excluded."""
    query = "SELECT start_s + time_s / 2 FROM laps WHERE session = ? AND excluded"
    excluded_s = [row[0] for row in database.execute(query, (session,))]
    database.execute("DELETE FROM laps WHERE session = ?", (session,))
    for lap in laps:
        database.execute(
            "INSERT INTO laps VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                *(session, lap.number, lap.start_s, lap.time_s, lap.kind, lap.stint),
                json.dumps(lap.splits_s),
                any(0 <= at_s - lap.start_s < lap.time_s for at_s in excluded_s),
                codec.encode_lap(lap).SerializeToString() if lap.kind == "flying" else None,
            ),
        )


def flying_lap(database: Connection, session: str, number: int) -> Lap:
    query = "SELECT message FROM laps WHERE session = ? AND number = ? AND kind = 'flying'"
    row = database.execute(query, (session, number)).fetchone()
    if row is None:
        raise PacenoteError(f"session {session} has no flying lap {number}")
    message = circuit_pb2.Lap.FromString(row[0])
    message.session = session
    return codec.decode_lap(message)


def _session(database: Connection, row: Row) -> SessionEntry:
    query = "SELECT number, start_s, time_s, kind, stint, splits_s, excluded FROM laps"
    laps = database.execute(query + " WHERE session = ? ORDER BY number", (row["id"],))
    return SessionEntry(
        id=row["id"],
        driver=row["driver"],
        car=row["car"],
        source=row["source"],
        started_unix_s=row["started_unix_s"],
        duration_s=row["duration_s"],
        track_id=row["track"],
        laps=tuple(
            LapEntry(number, start_s, time_s, kind, stint, tuple(json.loads(splits)), bool(out))
            for number, start_s, time_s, kind, stint, splits, out in laps
        ),
    )


def _not_one(found: Sequence[SessionEntry | Track], what: str, text: str) -> str:
    if found:
        return f"{text!r} could be any of the {what}s {', '.join(each.id for each in found)}"
    return f"there is no stored {what} {text!r}: see `pacenote {what}s`"
