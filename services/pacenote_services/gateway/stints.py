"""Starts a session when the car sets off, and ends it when the car has stood for a while."""

import asyncio
import math
import time
from collections import deque
from contextlib import aclosing
from dataclasses import replace

from pacenote.rows import FRAME_HZ
from pacenote.session import Point, SessionInfo, Start
from pacenote.track.plane import Plane
from pacenote.units import KMH_PER_MPS
from pacenote.wire import codec
from pacenote_services.gateway.car import Car
from pacenote_services.gateway.clock import within_a_day
from pacenote_services.gateway.hardware import Hardware
from pacenote_services.gateway.merger import Frame
from pacenote_services.gateway.session import rebased
from pacenote_services.gateway.sources.reading import UNIX_TIME
from pacenote_services.gateway.spool import Spool
from pacenote_services.gateway.waiting import halt, until

SETTING_OFF_MPS = 20 / KMH_PER_MPS
"""Faster than a car is pushed or driven round the paddock."""
STANDING_MPS = 8 / KMH_PER_MPS
"""A parked receiver wanders at up to walking pace."""
LONGEST_SESSION_FRAMES = 30 * 3600 * FRAME_HZ
"""Room for a 24-hour race. A longer session is split."""
_AGREEING_FRAMES = 5
"""A receiver that has just found its satellites can report one wild speed."""
_ASK_EVERY_S = 30.0
_ASK_TIMEOUT_S = 20.0


class Stints:
    def __init__(self, car: Car, hardware: Hardware) -> None:
        self._car, self._hardware, self._merger = car, hardware, hardware.merger
        self._origin = 0
        self._moved = 0
        self._fast_frames = 0
        self._trail: deque[tuple[int, Point]] = deque(maxlen=2 * FRAME_HZ)

    async def run(self) -> None:
        car, presses, began_s = self._car, 0, time.monotonic()
        asking = asyncio.create_task(self._ask_while_parked())
        try:
            async with aclosing(self._hardware.frames()) as frames:
                async for frame in frames:
                    if frame:
                        await self.on_frame(frame)
                    if presses < self._hardware.presses:
                        presses += 1
                        car.toggle_mute()
                    if car.archive.unfinished and time.monotonic() - began_s > car.config.idle_s:
                        await car.archive.close_unfinished()
                    if asking.done():
                        asking.result()
        finally:
            await halt(asking)

    async def on_frame(self, frame: Frame) -> None:
        car, number = self._car, int(frame.raw.sequence[0])
        position = self._position(frame.stamp_s)
        speed_mps = self._speed(number, position, frame.stamp_s)
        self._fast_frames = self._fast_frames + 1 if speed_mps >= SETTING_OFF_MPS else 0
        if speed_mps >= STANDING_MPS:
            self._moved = number
        if car.session and (
            number - self._moved > car.config.idle_s * FRAME_HZ
            or number - self._origin > LONGEST_SESSION_FRAMES
            or car.choices.driver != car.session.start.info.driver
        ):
            await car.end()
        utc_s = self._merger.clock.utc_of(number / FRAME_HZ)
        if not car.session and position and utc_s is not None:
            if car.archive.unfinished:
                await self._resume_or_close(car.archive.unfinished, number, utc_s)
            if not car.session and self._fast_frames >= _AGREEING_FRAMES:
                info = replace(self._info(), started_unix_s=self._unix_s(utc_s, frame.stamp_s))
                car.begin(Start(info, await car.archive.known(info, position)))
                self._origin = number
        if car.session:
            await car.session.send(rebased(frame.raw, self._origin), frame.stamp_s)

    async def _resume_or_close(self, spool: Spool, number: int, utc_s: float) -> None:
        """GPS says how long the gateway was off, since its own clock may have stopped meanwhile."""
        car, info = self._car, spool.start().info
        last_frame = spool.tail[-1].sequence[0]
        off_s = within_a_day(utc_s - info.started_unix_s - last_frame / FRAME_HZ)
        expected = replace(self._info(), started_unix_s=info.started_unix_s)
        if (
            0.5 / FRAME_HZ < off_s <= car.config.idle_s
            and spool.idle_s <= car.config.idle_s
            and codec.decode_info(info) == expected
        ):
            self._origin, self._moved = number - last_frame - round(off_s * FRAME_HZ), number
            car.resume(spool)
        else:
            await car.archive.close_unfinished()

    async def _ask_while_parked(self) -> None:
        """So a session never waits for the network, and the answer is there for a later day."""
        car = self._car
        while True:
            position = self._position(time.monotonic())
            if position and car.link.up and not car.uploader.spools:
                info = self._info()
                await car.archive.ask_library(info, position, _ASK_TIMEOUT_S)
                await until(
                    lambda: car.choices.driver != info.driver,  # noqa: B023
                    _ASK_EVERY_S,
                )
            await asyncio.sleep(0.5)

    def _info(self) -> SessionInfo:
        return self._car.describe(self._hardware.info)

    def _position(self, now_s: float) -> Point | None:
        latitude, longitude = (
            self._merger.fresh(name, now_s) for name in ("latitude_deg", "longitude_deg")
        )
        return None if math.isnan(latitude + longitude) else (latitude, longitude)

    def _speed(self, number: int, position: Point | None, now_s: float) -> float:
        """From the distance covered, for a receiver that reports no speed."""
        speed_mps = self._merger.fresh("speed_mps", now_s)
        if position:
            self._trail.append((number, position))
            then, there = self._trail[0]
            if math.isnan(speed_mps) and number - then >= FRAME_HZ:
                return abs(Plane(*there).to_point(*position)) * FRAME_HZ / (number - then)
        return speed_mps

    def _unix_s(self, utc_s: float, now_s: float) -> float:
        """The receiver's time of day, on the later of its date and the computer's.

        A computer without a clock battery runs behind, and so does a receiver past its rollover.
        """
        rough_s = self._merger.fresh(UNIX_TIME, now_s)
        rough_s = rough_s if rough_s > time.time() else time.time()
        return round(rough_s + within_a_day(utc_s - rough_s), 1)
