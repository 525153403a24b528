"""Frames with forecasts in, tones and cues out."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path

import grpc
from nats.aio.msg import Msg

from pacenote.coach import coach_choice, coach_names, make_coach
from pacenote.session import Settings, Start
from pacenote.v1 import stages_pb2_grpc
from pacenote.v1.frame_pb2 import Coaching, Frame
from pacenote.v1.stages_pb2 import HeardCoaching, StreamCuesRequest
from pacenote.wire import subjects
from pacenote.wire.codec import BAD_MESSAGE, encode_coaching
from pacenote_services.runner.bus import Bus
from pacenote_services.runner.follower import Follower
from pacenote_services.runner.process import Context, Process
from pacenote_services.runner.shell import FrameShell, Want
from pacenote_services.runner.stage import StageRunner

_MOST_UNREAD = 1000


def _name_of(coach: str | Path) -> str:
    return subjects.check_id(coach.stem if isinstance(coach, Path) else coach, "coach")


class CoachWorker(Follower):
    def __init__(self, car: str, start: Start, coach: str | Path) -> None:
        super().__init__()
        self.subject = subjects.CUES.of(car, _name_of(coach))
        self._stage = make_coach(coach, start)

    def handle(self, frames: list[Frame]) -> list[bytes]:
        block = self._stage.process(self.read(frames, forecast=True))
        answers = encode_coaching(block, frames[0].session, [frame.stamp_ns for frame in frames])
        return [answer.SerializeToString() for answer in answers]


class CoachShell(FrameShell):
    """Runs one chosen coach for every car, or else the installed coach that each car names."""

    source = subjects.FORECAST
    part = "forecast"
    joining = Want.SNAPSHOT

    def __init__(self, chosen: str | Path | None) -> None:
        self._chosen = chosen
        self._names = coach_names()
        CoachWorker("trial", Start(), chosen or Settings().coach)

    def worker(self, car: str, start: Start) -> CoachWorker:
        asked = start.info.settings.coach
        named = asked if asked in self._names else Settings().coach
        return CoachWorker(car, start, self._chosen or named)


class CoachApi(stages_pb2_grpc.CoachServiceServicer):
    def __init__(self, bus: Bus) -> None:
        self._bus = bus

    async def StreamCues(
        self, request: StreamCuesRequest, context: Context
    ) -> AsyncIterator[HeardCoaching]:
        if not subjects.is_id(request.car):
            await context.abort(grpc.StatusCode.INVALID_ARGUMENT, "that is not a car id")
        unread: deque[HeardCoaching] = deque(maxlen=_MOST_UNREAD)
        heard = asyncio.Event()

        async def hear(message: Msg) -> None:
            with suppress(*BAD_MESSAGE):
                answer = Coaching.FromString(message.data)
                if answer.cues:
                    coach = subjects.coach_of(message.subject)
                    unread.append(HeardCoaching(coach=coach, coaching=answer))
                    heard.set()

        subscription = await self._bus.subscribe(subjects.CUES.of(request.car), hear)
        try:
            await self._bus.settle()
            await context.send_initial_metadata(())
            while await heard.wait():
                heard.clear()
                while unread:
                    yield unread.popleft()
        finally:
            await subscription.unsubscribe()


async def serve(process: Process, coach: str | None = None) -> None:
    """`coach` is what the operator typed: a name or a Python file."""
    runner = StageRunner(process, CoachShell(coach_choice(coach) if coach else None))
    stages_pb2_grpc.add_CoachServiceServicer_to_server(CoachApi(process.bus), process.server)
    await process.run(runner.run)
