"""The store under `PACENOTE_HOME`: adding sessions and reading them back."""

import hashlib
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from sqlite3 import Connection

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from pacenote.files import make_folder
from pacenote.home import home
from pacenote.laps import Lap
from pacenote.logs.log import Log
from pacenote.pipeline import Progress, Run, run, runnable, survey_log
from pacenote.rows import Sample, table_of
from pacenote.session import KnownTrack, Point, SessionInfo, Start
from pacenote.store import entries, starts
from pacenote.store.entries import SessionEntry, TrackEntry
from pacenote.store.index import transaction
from pacenote.store.journal import Journal
from pacenote.store.recording import read_recording, write_recording
from pacenote.track.align import same_layout
from pacenote.track.model import Track
from pacenote.track.survey import survey


class Store:
    """It keeps nothing open, so any thread or process may use it."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder or home()

    def transaction(self, *, write: bool = False) -> AbstractContextManager[Connection]:
        return transaction(self.folder / "index.sqlite", write=write)

    def start_for(self, info: SessionInfo, position: Point | None) -> Start:
        """`position` is the session's first fix: `first_position` for a log."""
        if position is None:
            return Start(info)
        with self.transaction() as database:
            return starts.start_for(database, info, position)

    def circuits_for(self, info: SessionInfo, position: Point | None) -> Start:
        """For hindsight: every stored circuit nearby, whenever it was first driven."""
        near = self.tracks(position) if position else []
        return Start(info, tuple(KnownTrack(entry.track) for entry in near))

    def sessions(self) -> list[SessionEntry]:
        with self.transaction() as database:
            return entries.sessions(database)

    def session(self, text: str) -> SessionEntry:
        with self.transaction() as database:
            return entries.session(database, text)

    def copy_of(self, log: Log) -> SessionEntry | None:
        """The stored session with these very samples."""
        with self.transaction() as database:
            return next(iter(entries.sessions(database, "digest = ?", _digest(log))), None)

    def tracks(self, near: Point | None = None) -> list[TrackEntry]:
        with self.transaction() as database:
            return entries.tracks(database, near)

    def track(self, text: str) -> Track:
        with self.transaction() as database:
            return entries.track(database, text)

    def lap(self, session: str, number: int) -> Lap:
        """A flying lap with its trace."""
        with self.transaction() as database:
            return entries.flying_lap(database, entries.session(database, session).id, number)

    def recording_path(self, session_id: str) -> Path:
        return self.folder / "sessions" / f"{session_id}.mcap"

    def journal_path(self, session_id: str) -> Path:
        return self.folder / "unfinished" / f"{session_id}.mcap"

    def add(self, run: Run, source: str) -> SessionEntry:
        """Stores a log's run, unless the same samples are already there."""
        digest = _digest(run.log)
        return self.copy_of(run.log) or self._add(run, source, digest[:10], digest[:10])

    def replay(self, text: str, on_progress: Progress | None = None) -> Run:
        """A stored session run again, with its recorded cues, on its circuit as that now stands."""
        entry = self.session(text)
        held = read_recording(self.recording_path(entry.id))
        info = replace(held.start.info, driver=entry.driver, car=entry.car)
        start, circuits = runnable(replace(held.start, info=info)), self._circuit_of(entry, info)
        again = run(replace(held.log, info=info), start, on_progress, circuits=circuits)
        again.block.cues = held.cues
        return again

    def refresh(self, earlier: Run, text: str) -> Run:
        """As `replay`, from an earlier run of that session: only the survey is made again."""
        entry = self.session(text)
        info = replace(earlier.start.info, driver=entry.driver, car=entry.car)
        log, start = replace(earlier.log, info=info), replace(earlier.start, info=info)
        return Run(log, start, earlier.block, survey(earlier.block, self._circuit_of(entry, info)))

    def retime(self, entry: SessionEntry) -> None:
        """Times a session's laps again, on its circuit as that now stands."""
        log = read_recording(self.recording_path(entry.id)).log
        laps = survey_log(log, self._circuit_of(entry, log.info)).laps
        with self.transaction(write=True) as database:
            entries.put_laps(database, entry.id, laps)

    def journal(self, session: str, start: Start) -> Journal:
        """Begins a live session's recording, or carries on with it after a restart."""
        path = self.journal_path(live_id(start.info.car, session))
        make_folder(self.folder, private=True)
        path.parent.mkdir(exist_ok=True)
        return Journal(path, session, start)

    def unfinished(self) -> list[Path]:
        """Journals. `read_recording` gives each one's session, start and frames."""
        return sorted((self.folder / "unfinished").glob("*.mcap"))

    def finished(self, car: str, session: str) -> SessionEntry | None:
        with self.transaction() as database:
            return next(iter(entries.sessions(database, "id = ?", live_id(car, session))), None)

    def finish(self, car: str, session: str, *, provisional: bool = False) -> SessionEntry:
        """Runs the stages over a journal for its final laps, and stores it. It can be repeated.

        `provisional` keeps the journal, so that more frames can come and replace what is stored.
        """
        path = self.journal_path(live_id(car, session))
        entry = self.finished(car, session)
        if entry is None or path.exists():
            held = read_recording(path)
            # A session that never had a sample is kept as one empty frame.
            log = held.log if held.log.frame_count else _blank(held.log)
            done = replace(run(log, runnable(held.start)), start=held.start)
            entry = self._add(done, "live", live_id(car, session), session)
        if not provisional:
            path.unlink(missing_ok=True)
        return entry

    def _circuit_of(self, entry: SessionEntry, info: SessionInfo) -> Start:
        if entry.track_id is None:
            return Start(info)
        track = self.track(entry.track_id)
        return Start(
            replace(info, start_finish=None) if track.pinned else info, (KnownTrack(track),)
        )

    def _add(self, run: Run, source: str, session_id: str, session: str) -> SessionEntry:
        log, info, path = run.log, run.start.info, self.recording_path(session_id)
        make_folder(self.folder, private=True)
        write_recording(path, session, run.start, log, run.survey.laps, run.block.cues)
        with self.transaction(write=True) as database:
            track = run.survey.track and _stored_track(database, run.survey.track)
            database.execute(
                "INSERT INTO sessions VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11) "
                "ON CONFLICT (id) DO UPDATE SET digest = ?2, duration_s = ?8, "
                "latitude_deg = ?9, longitude_deg = ?10, track = ?11",
                (
                    *(session_id, _digest(log), info.driver, info.car, info.brake_unit, source),
                    *(info.started_unix_s, log.duration_s),
                    *(starts.first_position(log) or (None, None)),
                    track.id if track else None,
                ),
            )
            entries.put_laps(database, session_id, run.survey.laps)
            return entries.session(database, session_id)


def live_id(car: str, session: str) -> str:
    """The store's id for a car's session. Nothing that a car sends reaches a path."""
    return hashlib.sha256(f"{car}\0{session}".encode()).hexdigest()[:10]


def _blank(log: Log) -> Log:
    return Log(log.info, table_of(Sample, [Sample(0.0)]))


def _digest(log: Log) -> str:
    values = np.nan_to_num(structured_to_unstructured(log.samples), nan=np.inf) + 0.0
    return hashlib.sha256(values.tobytes() + repr(log.info.started_unix_s).encode()).hexdigest()


def _stored_track(database: Connection, track: Track) -> Track:
    """A circuit's line is stored once and then stays as it is, until the user changes it."""
    for entry in entries.tracks(database, track.start_finish):
        if entry.track.id == track.id or same_layout(entry.track, track):
            return entry.track
    entries.put_track(database, track, edited=False)
    return track
