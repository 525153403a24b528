"""The library's gRPC side."""

import asyncio
from collections.abc import Callable

import grpc

from pacenote.errors import PacenoteError
from pacenote.store import SessionEntry, Store
from pacenote.v1 import circuit_pb2, stages_pb2
from pacenote.v1 import library_pb2 as pb
from pacenote.v1.library_pb2_grpc import LibraryServiceServicer
from pacenote.wire.codec import encode_raw, encode_track, encode_track_change, encode_track_entry
from pacenote_services.library.keeper import Keeper, Result
from pacenote_services.library.rerun import Rerun
from pacenote_services.library.session import Session
from pacenote_services.runner.process import Context

_WAIT_S = 1.5
"""A car records once a second, so a recording that is keeping up gets there within this."""
_KEEPING_UP_FRAMES = 200
"""A replay at full speed can be this far ahead of its recording."""


class LibraryApi(LibraryServiceServicer):
    def __init__(self, store: Store, keeper: Keeper) -> None:
        self._store, self._keeper = store, keeper

    async def GetSessionState(
        self, request: pb.SessionStateRequest, context: Context
    ) -> pb.SessionState:
        session = await self._session(request.car, request.session)
        if session is None:
            await context.abort(grpc.StatusCode.NOT_FOUND, "that session's Start is not stored")
        sequence, want = request.sequence, request.want
        if want == request.START:
            if not sequence:
                self._keeper.follow(session)
            return pb.SessionState(start=session.start)
        if want == request.RECENT_FRAMES:
            recent = await self._rerun(session, lambda each: encode_raw(each.recent(sequence)))
            return pb.SessionState(start=session.start, recent=recent)
        keeping_up = 0 < sequence - session.end <= _KEEPING_UP_FRAMES
        if keeping_up and await self._rerun(session, lambda each: bool(each.snapshot(sequence))):
            await self._keeper.wait_until(lambda: session.end >= sequence, _WAIT_S)
        complete = session.end >= sequence
        if want == request.COMPLETE_SNAPSHOT and not complete:
            return pb.SessionState()
        snapshot = await self._rerun(session, lambda each: each.snapshot(sequence))
        return pb.SessionState(
            start=session.start if want == request.SNAPSHOT else None,
            snapshot=encode_track_change(snapshot) if snapshot else None,
            complete=complete,
        )

    async def _rerun(self, session: Session, use: Callable[[Rerun], Result]) -> Result | None:
        return await self._keeper.call(lambda: session.with_rerun(use))

    async def _session(self, car: str, name: str) -> Session | None:
        keeper, sessions = self._keeper, self._keeper.recorder.sessions
        if (car, name) not in sessions and not await keeper.call(keeper.recorder.find, car, name):
            await keeper.wait_until(lambda: (car, name) in sessions, _WAIT_S)
        return sessions.get((car, name))

    async def ListSessions(
        self, request: pb.ListSessionsRequest, context: Context
    ) -> pb.SessionList:
        return pb.SessionList(sessions=map(_listed, await asyncio.to_thread(self._store.sessions)))

    async def ListTracks(
        self, request: stages_pb2.ListTracksRequest, context: Context
    ) -> stages_pb2.TrackList:
        stored = await asyncio.to_thread(self._store.tracks)
        return stages_pb2.TrackList(tracks=[encode_track_entry(entry.track) for entry in stored])

    async def GetTrack(
        self, request: stages_pb2.GetTrackRequest, context: Context
    ) -> circuit_pb2.Track:
        try:
            return encode_track(await asyncio.to_thread(self._store.track, request.id))
        except PacenoteError as error:
            await context.abort(grpc.StatusCode.NOT_FOUND, str(error))


def _listed(entry: SessionEntry) -> pb.SessionList.Entry:
    return pb.SessionList.Entry(
        id=entry.id,
        car=entry.car,
        driver=entry.driver,
        started_unix_s=entry.started_unix_s,
        track_id=entry.track_id or "",
        laps=[
            circuit_pb2.Lap(
                number=lap.number,
                start_s=lap.start_s,
                time_s=lap.time_s,
                kind=lap.kind,
                stint=lap.stint,
                splits_s=lap.splits_s,
            )
            for lap in entry.laps
        ],
    )
