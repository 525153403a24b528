"""The SQLite index: its schema, its migrations and its transactions."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from pacenote.errors import PacenoteError
from pacenote.files import make_folder

MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        """CREATE TABLE tracks (
            id TEXT PRIMARY KEY,
            latitude_deg REAL NOT NULL,
            longitude_deg REAL NOT NULL,
            edited INTEGER NOT NULL,  -- by the user, so it holds for sessions of any date
            message BLOB NOT NULL  -- pacenote.v1.Track
        )""",
        """CREATE TABLE sessions (
            arrival INTEGER PRIMARY KEY AUTOINCREMENT,
            id TEXT NOT NULL UNIQUE,
            digest TEXT NOT NULL,  -- of its samples
            driver TEXT NOT NULL,
            car TEXT NOT NULL,
            brake_unit TEXT NOT NULL,
            source TEXT NOT NULL,
            started_unix_s REAL,
            duration_s REAL NOT NULL,
            latitude_deg REAL,  -- the first fix
            longitude_deg REAL,
            track TEXT REFERENCES tracks
        )""",
        "CREATE INDEX sessions_by_digest ON sessions (digest)",
        "CREATE INDEX sessions_by_track ON sessions (track)",
        """CREATE TABLE laps (
            session TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
            number INTEGER NOT NULL,
            start_s REAL NOT NULL,
            time_s REAL NOT NULL,
            kind TEXT NOT NULL,
            stint INTEGER NOT NULL,
            splits_s TEXT NOT NULL,  -- a JSON list
            excluded INTEGER NOT NULL DEFAULT 0,
            message BLOB,  -- pacenote.v1.Lap with its trace, for a flying lap
            PRIMARY KEY (session, number)
        )""",
        """CREATE TABLE choices (
            driver TEXT NOT NULL,
            car TEXT NOT NULL,
            track TEXT NOT NULL REFERENCES tracks ON DELETE CASCADE,
            after_arrival INTEGER NOT NULL DEFAULT 0,  -- sessions up to here give no targets
            session TEXT REFERENCES sessions (id) ON DELETE SET NULL,  -- of the chosen lap
            at_s REAL,  -- a moment in the chosen lap, which outlasts a moved start line
            PRIMARY KEY (driver, car, track)
        )""",
    ),
)
"""Step n takes version n to n + 1. A released step is never changed."""


@contextmanager
def transaction(path: Path, *, write: bool = False) -> Iterator[sqlite3.Connection]:
    """Each has its own connection, so threads and processes can share a store.

    Reading a store that does not exist finds it empty, and creates nothing.
    """
    if write:
        make_folder(path.parent, private=True)
    target = path if write or path.exists() else ":memory:"
    try:
        with closing(sqlite3.connect(target, timeout=60, isolation_level=None)) as database:
            database.row_factory = sqlite3.Row
            database.execute("PRAGMA foreign_keys = ON")
            _migrate(database, path)
            database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield database
            database.execute("COMMIT")
    except sqlite3.DatabaseError as error:
        raise PacenoteError(f"{path}: {error}") from error


def _migrate(database: sqlite3.Connection, path: Path) -> None:
    if _version(database) == len(MIGRATIONS):
        return
    database.execute("BEGIN IMMEDIATE")
    version = _version(database)
    if version > len(MIGRATIONS):
        raise PacenoteError(f"{path}: index version {version} needs a newer Pacenote")
    for step in MIGRATIONS[version:]:
        for statement in step:
            database.execute(statement)
    database.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
    database.execute("COMMIT")


def _version(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])
