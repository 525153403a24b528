"""Turns records from cars into journals. One thread calls it, and it knows nothing of the bus."""

from collections.abc import Sequence
from dataclasses import replace
from time import monotonic

from pacenote.logs.log import LogError
from pacenote.pipeline import runnable
from pacenote.store import Store
from pacenote.v1.car_pb2 import Receipt, Record
from pacenote.wire import subjects
from pacenote.wire.codec import (
    BAD_MESSAGE,
    WireError,
    decode_start,
)
from pacenote_services.library.session import Session, journal_of
from pacenote_services.runner import logs
from pacenote_services.runner.metrics import Tally

_MOST_SESSIONS_PER_CAR = 8
"""In memory. An older one is opened again from its journal if it is needed."""


class Recorder:
    def __init__(self, store: Store, tally: Tally) -> None:
        self.sessions: dict[tuple[str, str], Session] = {}
        self.finishing: set[tuple[str, str]] = set()
        """Their journals are being read for the final laps, and may be deleted at any moment."""
        self._store, self._tally = store, tally
        self._unflushed: dict[Session, None] = {}

    def take(self, records: Sequence[tuple[str, bytes]]) -> list[tuple[str, Receipt]]:
        """Takes subjects and payloads. The receipts, by car, are true once `flush` has returned;
        a FINISHED one only when the store has finished that session too."""
        receipts = []
        for subject, payload in records:
            car = subjects.car_of(subject)
            if car is None:
                self._tally.drop("bad_subject", detail=subject[:200])
                continue
            try:
                if receipt := self._take(car, Record.FromString(payload)):
                    receipts.append((car, receipt))
            except BAD_MESSAGE as error:
                self._tally.reject(error, car)
            except Exception as error:  # Or JetStream would bring it back after every restart.
                logs.error("record_failed", error, car=car)
                self._tally.drop("store_error", car, error)
        return receipts

    def _take(self, car: str, record: Record) -> Receipt | None:
        name, part = record.session, record.WhichOneof("part")
        if part is None or not subjects.is_id(name):
            raise WireError("a record needs a session id, and a start, frames or an end")
        session = self.find(car, name)
        if session is None and self._store.finished(car, name):
            self._tally.drop("duplicate", car, count=len(record.frames.sequence))
            done = Receipt(session=name, state=Receipt.FINISHED, frame_count=record.end.frame_count)
            return done if part == "end" else None
        if session is None and part == "start":
            start = runnable(decode_start(record.start))
            start = replace(start, info=replace(start.info, car=car))
            session = self._keep(Session(self._store, name, start))
        if session is None:
            self._tally.drop("no_start", car)
            return Receipt(session=name, state=Receipt.INCOMPLETE) if part == "end" else None
        session.seen_s = monotonic()
        if not session.ended:
            self._unflushed[session] = None
        if part == "frames":
            if duplicates := session.add(record.frames):
                self._tally.drop("duplicate", car, count=duplicates)
            return None
        state = Receipt.OPEN
        if part == "end":
            whole = session.frame_count >= record.end.frame_count
            state = Receipt.FINISHED if whole else Receipt.INCOMPLETE
        return Receipt(
            session=name, state=state, frame_count=session.frame_count, info=session.start.info
        )

    def flush(self) -> None:
        """Raises OSError if the disk refuses, and can then be called again."""
        for session in list(self._unflushed):
            try:
                self._tally.frames += session.flush()
            except OSError:
                raise
            except Exception as error:
                logs.error("record_failed", error, car=session.car)
                self._tally.drop("store_error", session.car, error)
                session.frame_count = 0
                self.sessions.pop((session.car, session.name), None)
            del self._unflushed[session]

    def find(self, car: str, name: str) -> Session | None:
        if session := self.sessions.get((car, name)):
            return session
        journal = journal_of(self._store, car, name)
        if journal is None:
            return None
        try:
            return self._keep(Session.reopen(self._store, journal))
        except (LogError, FileNotFoundError) as error:
            logs.warning("journal_unreadable", car=car, session=name, detail=str(error))
            return None

    def _keep(self, session: Session) -> Session:
        own = [each for each in self._settled() if each.car == session.car]
        if len(own) >= _MOST_SESSIONS_PER_CAR:
            oldest = min(own, key=lambda each: each.seen_s)
            del self.sessions[oldest.car, oldest.name]
        self.sessions[session.car, session.name] = session
        return session

    def _settled(self) -> list[Session]:
        """Those that can leave memory."""
        return [
            session
            for key, session in self.sessions.items()
            if session not in self._unflushed and key not in self.finishing
        ]

    def forget_idle(self, idle_s: float) -> None:
        for session in self._settled():
            if monotonic() > session.seen_s + idle_s:
                del self.sessions[session.car, session.name]
