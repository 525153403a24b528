"""Drives a log as a car would have."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from pacenote.blocks import RawBlock
from pacenote.errors import PacenoteError
from pacenote.logs.log import Log
from pacenote.rows import FRAME_HZ
from pacenote.session import KnownTrack, Point, SessionInfo, Start
from pacenote.store import first_position
from pacenote.v1.car_pb2 import RawFrames
from pacenote.wire import codec, subjects
from pacenote_services.gateway.car import Car
from pacenote_services.gateway.faults import log as logger
from pacenote_services.gateway.link import RETRY_S
from pacenote_services.gateway.session import Session, rebased
from pacenote_services.gateway.spool import Spool
from pacenote_services.gateway.waiting import until

WINDOW_FRAMES = 128
"""Unanswered at full speed. The services never drop so few, and are faster for having several."""
_PROBE_S = 1.0
"""A restarted service never answers the frames that it lost, so one more is sent each second."""
_WONDER_S, _GIVE_UP_S = 5.0, 60.0
_BUS_COACH = "coach on the bus"
_LAST_ANSWER_S = 5.0
_LIBRARY_S = 30.0
_BROKER_S = 5.0
"""Time for a `pacenote up` that was started a moment ago."""


class Replay:
    def __init__(self, car: Car, log: Log, speed: float, advance: Callable[[float], None]) -> None:
        self._car, self._log, self._speed, self._advance = car, log, speed, advance
        self._origin = 0

    async def run(self) -> None:
        car = self._car
        on_bus = car.choices.coach != subjects.IN_CAR_COACH
        first = self._frames_already_sent(car.archive.unfinished)
        await until(lambda: car.link.up or bool(car.faults.of("link")), _BROKER_S)
        if on_bus and not first and not await until(lambda: car.link.up, _BROKER_S):
            logger.warning("no link to the paddock (is `pacenote up` running?): the car coaches")
            car.own_coach = True
        if first and car.archive.unfinished:
            session = car.resume(car.archive.unfinished)
        else:
            await car.archive.close_unfinished()
            session = await self._begin(0)
        self._advance(first)
        began_s = time.monotonic()
        for frame, raw in enumerate(self._log.blocks(1)):
            if frame < first:
                continue
            if car.choices.driver != session.start.info.driver:
                await car.end()
                session = await self._begin(frame)
            if self._speed:
                due_s = began_s + (frame - first) / FRAME_HZ / self._speed
                await asyncio.sleep(max(0, due_s - time.monotonic()))
            else:
                await self._wait_for_room(session)
            await self._send(session, raw)
        if session.ear.sounding != subjects.IN_CAR_COACH:
            await self._wait_for_last_answer(session)

    async def _send(self, session: Session, raw: RawBlock) -> None:
        await session.send(rebased(raw, self._origin), time.monotonic())
        if fault := self._car.faults.of("spool"):
            raise PacenoteError(fault.replace("frames are coached but not recorded", "no spool"))
        self._advance(1)

    async def _begin(self, frame: int) -> Session:
        car, info = self._car, self._car.describe(self._log.info)
        if info.started_unix_s is not None:
            info = replace(info, started_unix_s=info.started_unix_s + frame / FRAME_HZ)
        known: tuple[KnownTrack, ...] = ()
        on_bus = car.choices.coach != subjects.IN_CAR_COACH
        if position := first_position(self._log):
            known = await self._known(info, position, patient=on_bus and not frame)
        self._origin = frame
        return car.begin(Start(info, known))

    async def _known(
        self, info: SessionInfo, position: Point, *, patient: bool
    ) -> tuple[KnownTrack, ...]:
        """A replay can wait for a library that is still starting, where a car could not."""
        car = self._car
        deadline_s = time.monotonic() + (_LIBRARY_S if patient else 0)
        while (known := await car.archive.ask_library(info, position, _LIBRARY_S)) is None:
            if not car.link.up or time.monotonic() > deadline_s:
                return await car.archive.known(info, position)
            await asyncio.sleep(RETRY_S)
        return known

    async def _wait_for_room(self, session: Session) -> None:
        """Until the coach has answered once, frames go one at a time."""
        car, ear = self._car, session.ear
        if car.own_coach:
            await asyncio.sleep(0)
            return
        window = WINDOW_FRAMES if ear.answers else 1
        waiting_since_s = time.monotonic()
        while session.sequence >= 0 and session.sequence - ear.answered >= window:
            quiet_s = time.monotonic() - ear.answered_s
            if quiet_s > _WONDER_S and not ear.answers:
                car.faults.report(_BUS_COACH, f"none named {ear.wanted} has answered yet")
            if quiet_s > _GIVE_UP_S:
                cause = car.faults.of("link") or "`pacenote status` shows what is running"
                raise PacenoteError(f"no answer from coach {ear.wanted} for a minute: {cause}")
            if car.link.up and min(quiet_s, time.monotonic() - waiting_since_s) > _PROBE_S:
                return
            await self._next_answer()
            window = WINDOW_FRAMES if ear.answers else 1
        if ear.answers:
            car.faults.clear(_BUS_COACH)

    async def _wait_for_last_answer(self, session: Session) -> None:
        ear, began_s = session.ear, time.monotonic()
        patience_s = _LAST_ANSWER_S if self._speed or ear.answers else _LIBRARY_S
        while self._car.link.up and ear.answered < session.sequence:
            if time.monotonic() - max(ear.answered_s, began_s) > patience_s:
                return
            await self._next_answer()

    async def _next_answer(self) -> None:
        self._car.answered.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(_PROBE_S / 4):
                await self._car.answered.wait()

    def _frames_already_sent(self, spool: Spool | None) -> int:
        """A replay of this same log that was killed goes on from its last frame."""
        car = self._car
        info = codec.encode_info(car.describe(self._log.info))
        if spool is None or spool.idle_s > car.config.idle_s or spool.start().info != info:
            return 0
        last = spool.tail[-1]
        same = next(islice(self._log.blocks(1), last.sequence[0], None), None)
        expected = same and codec.encode_raw(same, spool.session, last.stamp_ns)
        # As bytes, because NaN does not equal itself.
        equal = expected and _canonical(expected) == _canonical(last)
        return last.sequence[0] + 1 if equal else 0


def _canonical(frame: RawFrames) -> bytes:
    return frame.SerializeToString(deterministic=True)
