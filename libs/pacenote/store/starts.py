"""A session's starting state, from earlier sessions only.

So coaching a log again, or a shorter cut of it, never finds its own laps waiting as targets.
"""

from sqlite3 import Connection, Row

import numpy as np

from pacenote.laps import Lap
from pacenote.logs.log import Log
from pacenote.session import KnownTrack, Point, SessionInfo, Start
from pacenote.store import entries
from pacenote.track.model import Track

MOST_REFERENCES = 6
_MOST_TRACKS = 6
_MOST_FRAMES = 30_000
"""In all the references of one start, which has to fit in a message."""
_SAME_FIX_DEG = 1e-6
_SAME_PACE, _MOST_GROUPS = 0.06, 3


def first_position(log: Log) -> Point | None:
    samples = log.samples
    placed = np.isfinite(samples["latitude_deg"] + samples["longitude_deg"])
    placed &= (samples["latitude_deg"] != 0) & ~(samples["satellites"] < 3)
    if not placed.any():
        return None
    first = samples[placed.argmax()]
    return float(first["latitude_deg"]), float(first["longitude_deg"])


def start_for(database: Connection, info: SessionInfo, position: Point) -> Start:
    earlier = _earlier(database.execute("SELECT * FROM sessions").fetchall(), info, position)
    offered = []
    for entry in entries.tracks(database, position):
        there = [row for row in earlier if row["track"] == entry.track.id]
        if there or entry.edited:
            offered.append((max((row["arrival"] for row in there), default=0), entry.track, there))
    offered = sorted(offered, key=lambda each: -each[0])[:_MOST_TRACKS]
    frames = _MOST_FRAMES // max(len(offered), 1)
    return Start(info, tuple(_known(database, info, *each[1:], frames) for each in offered))


def _earlier(sessions: list[Row], info: SessionInfo, position: Point) -> list[Row]:
    """By date where both have one, and else by the order in which they were stored."""
    copies = (row["arrival"] for row in sessions if _same_drive(row, info.started_unix_s, position))
    arrival = min(copies, default=np.inf)

    def is_earlier(row: Row) -> bool:
        then_s, now_s = row["started_unix_s"], info.started_unix_s
        if then_s is None or now_s is None or abs(then_s - now_s) < 1:
            return bool(row["arrival"] < arrival)
        return bool(then_s < now_s) and not _same_drive(row, now_s, position)

    return [row for row in sessions if is_earlier(row)]


def _same_drive(row: Row, started_unix_s: float | None, position: Point) -> bool:
    """The same first fix at the same moment: this log again, a cut of it or its replay."""
    then_s = row["started_unix_s"]
    return (
        row["latitude_deg"] is not None
        and abs(row["latitude_deg"] - position[0]) < _SAME_FIX_DEG
        and abs(row["longitude_deg"] - position[1]) < _SAME_FIX_DEG
        and (then_s is None or started_unix_s is None or abs(then_s - started_unix_s) < 1)
    )


def _known(
    database: Connection, info: SessionInfo, track: Track, earlier: list[Row], frames: int
) -> KnownTrack:
    who = (info.driver, info.car, track.id)
    mine = "choices.driver = ? AND choices.car = ? AND choices.track = ?"
    choice = database.execute(f"SELECT * FROM choices WHERE {mine}", who).fetchone()
    chosen = database.execute(
        "SELECT laps.session, number, sessions.driver, sessions.car FROM choices "
        "JOIN laps USING (session) JOIN sessions ON sessions.id = laps.session "
        f"WHERE {mine} AND kind = 'flying' AND NOT excluded "
        "AND at_s - start_s BETWEEN 0 AND time_s",
        who,
    ).fetchone()
    lap = entries.flying_lap(database, chosen["session"], chosen["number"]) if chosen else None
    if lap is not None and (chosen["driver"], chosen["car"]) == who[:2]:
        return KnownTrack(track, (lap,), locked=True)
    own = {
        row["id"]
        for row in earlier
        if (row["driver"], row["car"], row["brake_unit"]) == (*who[:2], info.brake_unit)
        and row["arrival"] > (choice["after_arrival"] if choice else 0)
    }
    groups = [own] if info.is_named else _by_pace(database, own)
    best = (
        lap for each in groups for lap in _best_laps(database, track, each, frames // len(groups))
    )
    return KnownTrack(track, tuple(sorted(best, key=lambda lap: lap.time_s)), rival=lap)


def _by_pace(database: Connection, sessions: set[str]) -> list[set[str]]:
    """Unnamed sessions in groups that may each be one car, the latest first.

    The quickest car would otherwise fill every place. The track stage picks today's group.
    """
    rows = database.execute(
        "SELECT session, min(time_s) FROM laps JOIN sessions ON id = session "
        "WHERE kind = 'flying' AND NOT excluded GROUP BY session ORDER BY arrival DESC"
    )
    groups: dict[float, set[str]] = {}
    for session, best_s in rows:
        if session in sessions:
            alike = (pace_s for pace_s in groups if abs(best_s / pace_s - 1) < _SAME_PACE)
            groups.setdefault(next(alike, best_s), set()).add(session)
    return list(groups.values())[:_MOST_GROUPS]


def _best_laps(database: Connection, track: Track, own: set[str], frames: int) -> tuple[Lap, ...]:
    rows = database.execute(
        "SELECT session, number, start_s, time_s FROM laps JOIN sessions ON id = session "
        "WHERE track = ? AND kind = 'flying' AND NOT excluded ORDER BY time_s",
        (track.id,),
    )
    best: list[Lap] = []
    for session, number, start_s, time_s in rows.fetchall():
        copied = any(abs(lap.start_s - start_s) + abs(lap.time_s - time_s) < 0.05 for lap in best)
        if session in own and not copied:
            best.append(entries.flying_lap(database, session, number))
            if len(best) == MOST_REFERENCES or (len(best) + 1) * len(best[0].trace) > frames:
                break
    return tuple(best)
