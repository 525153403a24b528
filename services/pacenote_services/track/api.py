"""Track's gRPC side: build a circuit from a session, and show those that are known."""

import asyncio
from collections.abc import AsyncIterator, Callable

import grpc
import numpy as np

from pacenote.blocks import RawBlock
from pacenote.errors import PacenoteError
from pacenote.ingest import IngestStage
from pacenote.track.model import Track
from pacenote.v1 import circuit_pb2
from pacenote.v1 import stages_pb2 as pb
from pacenote.v1.car_pb2 import Record
from pacenote.v1.stages_pb2_grpc import TrackServiceServicer
from pacenote.wire.codec import (
    WireError,
    decode_raw,
    decode_start,
    encode_lap,
    encode_track,
    encode_track_entry,
)
from pacenote_services.runner.process import Context, Process
from pacenote_services.runner.sideline import Sideline

_MOST_BYTES = 2**30
"""Four times a 24-hour log at 25 Hz."""


def _build(payloads: list[bytes]) -> bytes:
    from pacenote.track.survey import survey

    records = [Record.FromString(payload) for payload in payloads]
    if len(records) < 2 or not records[0].HasField("start"):
        raise WireError("the stream must be a Start and then frames")
    start = decode_start(records[0].start)
    parts = [decode_raw(record.frames) for record in records[1:]]
    sequence = np.concatenate([part.sequence for part in parts])
    if not len(sequence) or (np.diff(sequence) <= 0).any():
        raise WireError("the frames must rise")
    raw = RawBlock(sequence, np.concatenate([part.samples for part in parts]))
    found = survey(IngestStage(start.info).process(raw), start)
    return pb.BuiltTrack(
        track=encode_track(found.track) if found.track else None,
        laps=[encode_lap(lap, trace=False) for lap in found.laps],
    ).SerializeToString()


class TrackApi(TrackServiceServicer):
    def __init__(self, process: Process, live_tracks: Callable[[], dict[str, Track]]) -> None:
        self._process, self._live_tracks = process, live_tracks
        self._building = asyncio.Lock()
        self._builder = Sideline()
        """A thread would take the interpreter from the live cars."""

    async def BuildTrack(
        self, request_iterator: AsyncIterator[Record], context: Context
    ) -> pb.BuiltTrack:
        async with self._building:
            payloads, size = [], 0
            async for record in request_iterator:
                payloads.append(record.SerializeToString())
                size += len(payloads[-1])
                if size > _MOST_BYTES:
                    await context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, "over 1 GiB of frames")
            try:
                return pb.BuiltTrack.FromString(await self._builder.run(_build, payloads))
            except PacenoteError as error:
                await context.abort(grpc.StatusCode.INVALID_ARGUMENT, str(error))

    async def GetTrack(self, request: pb.GetTrackRequest, context: Context) -> circuit_pb2.Track:
        if request.HasField("car"):
            if track := self._live_tracks().get(request.car):
                return encode_track(track)
            await context.abort(grpc.StatusCode.NOT_FOUND, "that car is not on a known circuit")
        try:
            return await self._process.library.GetTrack(request)
        except grpc.aio.AioRpcError as error:
            await context.abort(error.code(), f"library: {error.details()}")

    async def ListTracks(self, request: pb.ListTracksRequest, context: Context) -> pb.TrackList:
        try:
            listed = await self._process.library.ListTracks(request)
        except grpc.aio.AioRpcError as error:
            await context.abort(error.code(), f"library: {error.details()}")
        listed.tracks.extend(
            encode_track_entry(track, car) for car, track in self._live_tracks().items()
        )
        return listed
