"""The library's `StoreService`: browsing, uploads, debriefs and edits."""

import asyncio
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import grpc

from pacenote.debrief.sources import MOST_SESSIONS
from pacenote.errors import PacenoteError
from pacenote.files import make_folder
from pacenote.store import SessionEntry, Store, edits
from pacenote.store.choices import locked_references
from pacenote.v1 import store_pb2 as pb
from pacenote.v1.store_pb2_grpc import StoreServiceServicer
from pacenote.wire.codec import decode_point
from pacenote_services.library import jobs
from pacenote_services.library.uploads import heard_out, receive
from pacenote_services.runner.process import Context
from pacenote_services.runner.sideline import BusyError, Sideline

_DEBRIEFS_KEPT = 8


@asynccontextmanager
async def _reporting(context: Context) -> AsyncIterator[None]:
    try:
        yield
    except BusyError as error:
        await context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, str(error))
    except PacenoteError as error:
        await context.abort(grpc.StatusCode.INVALID_ARGUMENT, str(error)[:1000])
    except OSError as error:
        await context.abort(grpc.StatusCode.INTERNAL, f"the library's disk: {error.strerror}")


class StoreApi(StoreServiceServicer):
    def __init__(self, store: Store) -> None:
        self._store, self._worker = store, Sideline()
        self._editing = asyncio.Lock()
        self._debriefs: dict[object, pb.Debrief] = {}
        self._uploads = store.folder / "uploads"
        shutil.rmtree(self._uploads, ignore_errors=True)

    async def GetCatalogue(self, request: pb.GetCatalogueRequest, context: Context) -> pb.Catalogue:
        async with _reporting(context):
            return await asyncio.to_thread(_catalogue, self._store)

    async def GetSession(self, request: pb.GetSessionRequest, context: Context) -> pb.StoredSession:
        async with _reporting(context):
            entry = await asyncio.to_thread(self._store.session, request.id)
        session = _summary(entry)
        for lap in entry.laps:
            session.laps.add(
                number=lap.number,
                time_s=lap.time_s,
                kind=lap.kind,
                splits_s=lap.splits_s,
                excluded=lap.excluded,
            )
        return session

    async def ImportLog(
        self, request_iterator: AsyncIterator[pb.LogPiece], context: Context
    ) -> pb.ImportedLog:
        async with _reporting(context), heard_out(request_iterator):
            make_folder(self._store.folder, private=True)
            self._uploads.mkdir(exist_ok=True)
            with self._worker.place(), TemporaryDirectory(dir=self._uploads) as folder:
                file = Path(folder, "log")
                about = await receive(request_iterator, file)
                session, added = await self._worker.run(jobs.import_log, self._store, file, *about)
        return pb.ImportedLog(session=session, added=added)

    async def GetDebrief(self, request: pb.GetDebriefRequest, context: Context) -> pb.Debrief:
        async with _reporting(context):
            if not 1 <= (count := len(request.sessions)) <= MOST_SESSIONS:
                raise PacenoteError(f"a debrief takes 1 to {MOST_SESSIONS} sessions, not {count}")
            entries, circuits = await asyncio.to_thread(self._inputs, list(request.sessions))
            key = entries, circuits, request.imperial
            made = self._debriefs.pop(key, None)
            if made is None:
                with self._worker.place():
                    html, document = await self._worker.run(
                        jobs.debrief, self._store, entries, request.imperial
                    )
                made = pb.Debrief(html=html, json=document)
        self._debriefs[key] = made
        if len(self._debriefs) > _DEBRIEFS_KEPT:
            del self._debriefs[next(iter(self._debriefs))]
        return made

    def _inputs(self, sessions: list[str]) -> tuple[tuple[SessionEntry, ...], frozenset[bytes]]:
        entries = tuple(dict.fromkeys(map(self._store.session, sessions)))
        return entries, frozenset(jobs.circuit_bytes(self._store, entry) for entry in entries)

    async def ApplyEdit(self, request: pb.Edit, context: Context) -> pb.Edited:
        async with _reporting(context), self._editing:
            if request.HasField("move_start_line"):
                move = request.move_start_line
                with self._worker.place():
                    await self._worker.run(
                        edits.move_start_line, self._store, move.track, decode_point(move.point)
                    )
            else:
                await asyncio.to_thread(_apply_quick, self._store, request)
        return pb.Edited()


def _apply_quick(store: Store, edit: pb.Edit) -> None:
    match edit.WhichOneof("change"):
        case "rename_track":
            edits.rename_track(store, edit.rename_track.track, edit.rename_track.name)
        case "name_corner":
            naming = edit.name_corner
            edits.name_corner(store, naming.track, naming.corner, naming.name)
        case "exclude_lap":
            lap = edit.exclude_lap
            edits.exclude_lap(store, lap.session, lap.lap, lap.excluded)
        case "lock_reference":
            lock = edit.lock_reference
            edits.lock_reference(store, lock.session, lock.lap, lock.driver, lock.car)
        case "unlock_reference":
            who = edit.unlock_reference
            edits.reset_references(store, who.track, who.driver, who.car, afresh=False)
        case "reassign":
            edits.reassign(store, edit.reassign.session, edit.reassign.driver, edit.reassign.car)
        case "remove_session":
            edits.remove_session(store, edit.remove_session.session)
        case _:
            raise PacenoteError("the edit names no change")


def _catalogue(store: Store) -> pb.Catalogue:
    tracks = [entry.track for entry in store.tracks()]
    return pb.Catalogue(
        sessions=map(_summary, store.sessions()),
        circuits=[pb.Catalogue.Circuit(id=t.id, name=t.name, length_m=t.length_m) for t in tracks],
        references=[pb.Catalogue.Reference(**each._asdict()) for each in locked_references(store)],
    )


def _summary(entry: SessionEntry) -> pb.StoredSession:
    times_s = [lap.time_s for lap in entry.counted]
    return pb.StoredSession(
        id=entry.id,
        driver=entry.driver,
        car=entry.car,
        source=entry.source,
        started_unix_s=entry.started_unix_s,
        duration_s=entry.duration_s,
        track=entry.track_id or "",
        flying_laps=len(times_s),
        best_s=entry.best_s,
        typical_s=median(times_s) if times_s else None,
    )
