"""Runs a stage for every car of one replica.

A frame is handled as soon as no other message is waiting to be read. Under load that makes
blocks of several frames and turns of several cars, which cost far less for each frame.
"""

import asyncio
from collections.abc import Iterator
from dataclasses import replace
from time import monotonic
from typing import Generic

import grpc
from nats.aio.msg import Msg
from nats.aio.subscription import Subscription

from pacenote.v1.library_pb2 import SessionStateRequest
from pacenote.v1.stages_pb2 import Status
from pacenote.wire import subjects
from pacenote.wire.codec import BAD_MESSAGE, WireError, decode_start
from pacenote_services.runner import logs
from pacenote_services.runner.cars import LONE_RATE_HZ, MOST_WAITING, SHARED_RATE_HZ, Car
from pacenote_services.runner.process import Process
from pacenote_services.runner.shell import Item, Shell, Want, Worker

MAX_CARS = 2000
_MOST_IN_A_BLOCK = 64
_SESSION_TOKENS = 50
"""What a new session takes from a car's allowance, since each one means calls to the library."""
_SHARED_FOR_S = 2
_PACING_S = 0.02
_ASK_AGAIN_S = 0.5
_AFTER_FAILURE_S = 2.0
_FIRST_RETRY_S, _LONGEST_RETRY_S = 0.02, 0.5
_JOIN_TIMEOUT_S = 120
"""A library that has just restarted may first have to rerun a day's recording."""
_CATCH_UP_TIMEOUT_S = 3


class StageRunner(Generic[Item]):
    def __init__(self, process: Process, shell: Shell[Item]) -> None:
        self._process, self._shell, self._tally = process, shell, process.tally
        self._cars: dict[str, Car[Item]] = {}
        self._due: dict[Car[Item], None] = {}
        """The cars with frames waiting, in the order that they came."""
        self._subscriptions: dict[int, Subscription] = {}
        self._wake = asyncio.Event()
        self._serving = False
        self._last_car: Car[Item] | None = None
        self._shared_until_s = 0.0
        process.cars = self._describe

    def worker(self, car: str) -> Worker[Item] | None:
        found = self._cars.get(self._shell.source.of(car)) if subjects.is_id(car) else None
        return found.worker if found else None

    def workers(self) -> dict[str, Worker[Item]]:
        return {car.name: car.worker for car in self._cars.values() if car.worker}

    async def run(self) -> None:
        process = self._process
        for subject in self._shell.source.for_replica(process.replica, process.replicas):
            subscription = await process.bus.subscribe(subject, self._receive)
            self._subscriptions[subscription._id] = subscription
        await process.bus.settle()
        process.ready()
        await asyncio.gather(self._serve_when_woken(), self._forget_idle_cars())

    async def _receive(self, message: Msg) -> None:
        car = self._cars.get(message.subject) or self._meet(message.subject)
        if car is not None:
            try:
                self._admit(car, message.data)
            except BAD_MESSAGE as error:
                self._tally.reject(error, car.name)
        if not self._subscriptions[message.sid].pending_msgs:
            await self._serve()

    def _meet(self, subject: str) -> Car[Item] | None:
        name = subjects.car_of(subject)
        if name is None:
            self._tally.drop("bad_subject", detail=subject[:200])
        elif len(self._cars) >= MAX_CARS:
            self._tally.drop("too_many_cars", name)
        else:
            return self._cars.setdefault(subject, Car(name))
        return None

    def _admit(self, car: Car[Item], data: bytes) -> None:
        car.seen_s = now_s = monotonic()
        guarded = self._shell.guarded
        if guarded:
            if car is not self._last_car:
                if self._last_car and now_s < self._last_car.seen_s + _SHARED_FOR_S:
                    self._shared_until_s = now_s + _SHARED_FOR_S
                self._last_car = car
            self._refill(car, now_s)
            if not car.allowance.spend():
                self._tally.drop("flood", car.name)
                return
        frame = self._shell.parse(data)
        if frame.session != car.session or not car.session:
            if not subjects.is_id(frame.session):
                raise WireError("the session id must be 1 to 64 letters, digits, _ or -")
            car.begin(frame.session)
            car.allowance.spend(_SESSION_TOKENS if guarded else 0)
        car.check_order(frame.sequence, guarded)
        if len(car.waiting) == MOST_WAITING:
            self._tally.drop("overload" if car.worker else "no_start", car.name)
        car.waiting.append(frame)
        self._due[car] = None

    def _refill(self, car: Car[Item], now_s: float) -> None:
        shared = now_s < self._shared_until_s
        car.allowance.refill(now_s, SHARED_RATE_HZ if shared else LONE_RATE_HZ)

    async def _serve_when_woken(self) -> None:
        while True:
            await self._wake.wait()
            self._wake.clear()
            await self._serve()
            if self._due:
                await asyncio.sleep(_PACING_S)
                self._wake.set()

    async def _serve(self) -> None:
        if self._serving:
            return
        self._serving = True
        try:
            while self._due and await self._turn():
                pass
        finally:
            self._serving = False
        if self._due:
            self._wake.set()

    async def _turn(self) -> bool:
        """Gives each car that is due one block, and says whether any had one."""
        began_s = monotonic()
        due, self._due = self._due, {}
        turn = [
            (car, car.worker, frames)
            for car in due
            if (frames := self._take(car, began_s)) and car.worker
        ]
        if len(turn) > 1:
            self._shell.prepare([(worker, frames) for _, worker, frames in turn])
        publish = self._process.bus.publish
        for car, worker, frames in turn:
            for payload in self._handle(car, worker, frames):
                await publish(worker.subject, payload)
        if turn:
            self._tally.worked(monotonic() - began_s)
        return bool(turn)

    def _take(self, car: Car[Item], now_s: float) -> list[Item]:
        if car.asking or not car.waiting:
            return []
        head, worker = car.waiting[0], car.worker
        if worker and head.sequence != car.handled + 1:
            worker.skipped(head, head.sequence - car.handled - 1)
            car.handled = head.sequence - 1
        if worker is None or (worker.wants is not None and now_s >= car.ask_after_s):
            car.asking = asyncio.create_task(self._ask(car))
            return []
        if car.allowance.tokens < 0:
            self._refill(car, now_s)
        paid = len(car.waiting) - car.allowance.owed
        frames = car.take(min(paid, _MOST_IN_A_BLOCK)) if paid > 0 else []
        if car.waiting:
            self._due[car] = None
        return frames

    def _handle(self, car: Car[Item], worker: Worker[Item], frames: list[Item]) -> list[bytes]:
        try:
            payloads = worker.handle(frames)
        except BAD_MESSAGE as error:
            self._tally.reject(error, car.name, len(frames))
            return []
        except Exception as error:
            self._fail(car, error)
            self._tally.drop("stage_error", car.name, error, len(frames))
            return []
        car.handled = frames[-1].sequence
        self._tally.frames += len(frames)
        return payloads

    def _fail(self, car: Car[Item], error: Exception) -> None:
        """One car's stage broke. It starts again from the library, and no other car notices."""
        logs.error("stage_failed", error, car=car.name, session=car.session)
        car.worker, car.ask_after_s = None, monotonic() + _AFTER_FAILURE_S

    async def _ask(self, car: Car[Item]) -> None:
        await asyncio.sleep(max(0, car.ask_after_s - monotonic()))
        retry_s = _FIRST_RETRY_S
        while not await self._ask_once(car):
            await asyncio.sleep(retry_s)
            retry_s = min(2 * retry_s, _LONGEST_RETRY_S)
        if car.worker and car.worker.wants is not None and car.worker.last_resort:
            await self._process.bus.publish(car.worker.last_resort.of(car.name), b"")
        car.asking = None
        self._due[car] = None
        await self._serve()

    async def _ask_once(self, car: Car[Item]) -> bool:
        """Whether the car's frames can go on. One that has a worker does not wait for a library."""
        head = car.waiting[0]
        if car.worker:
            want, timeout_s = car.worker.wants or Want.START, _CATCH_UP_TIMEOUT_S
        else:
            want, timeout_s = self._shell.joining if head.sequence else Want.START, _JOIN_TIMEOUT_S
        request = SessionStateRequest(
            car=car.name, session=car.session, sequence=head.sequence, want=want
        )
        try:
            state = await self._process.library.GetSessionState(request, timeout=timeout_s)
        except grpc.aio.AioRpcError:
            car.ask_after_s = monotonic() + _AFTER_FAILURE_S
            return car.worker is not None
        try:
            if car.worker is None:
                start = decode_start(state.start)
                start = replace(start, info=replace(start.info, car=car.name))
                car.worker = self._shell.worker(car.name, start)
                logs.info("joined", car=car.name, session=car.session, sequence=head.sequence)
            car.worker.resume(state, head)
        except Exception as error:
            self._fail(car, error)
            return True
        car.handled = head.sequence - 1
        car.ask_after_s = monotonic() + _ASK_AGAIN_S if car.worker.wants is not None else 0
        return True

    async def _forget_idle_cars(self) -> None:
        idle_s = self._process.network.idle_s
        while True:
            await asyncio.sleep(idle_s / 10)
            for subject, car in list(self._cars.items()):
                patience_s = max(idle_s, _JOIN_TIMEOUT_S) if car.waiting else idle_s
                if monotonic() > car.seen_s + patience_s:
                    car.begin("")
                    del self._cars[subject]
                    logs.info("forgotten", car=car.name)

    def _describe(self) -> Iterator[Status.Car]:
        for car in list(self._cars.values()):
            yield Status.Car(
                car=car.name,
                session=car.session,
                sequence=max(0, car.received),
                idle_s=monotonic() - car.seen_s,
            )
