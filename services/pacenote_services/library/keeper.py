"""The library's work on the bus: recording, receipts, final laps and starting states."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from nats.aio.msg import Msg

from pacenote.store import Store
from pacenote.store.recording import read_recording
from pacenote.v1.car_pb2 import Receipt, StartRequest
from pacenote.v1.stages_pb2 import Status
from pacenote.wire import subjects
from pacenote.wire.codec import BAD_MESSAGE, decode_info, decode_point, encode_start
from pacenote_services.library.intake import Intake
from pacenote_services.library.recorder import Recorder
from pacenote_services.library.session import Session
from pacenote_services.runner import logs
from pacenote_services.runner.process import Process
from pacenote_services.runner.sideline import Sideline

Result = TypeVar("Result")

_DISK_RETRY_S = 0.5
_MOST_START_REQUEST_BYTES = 256 * 1024


class Keeper:
    def __init__(self, process: Process, store: Store) -> None:
        self.recorder = Recorder(store, process.tally)
        self._process, self._store = process, store
        self._recording = ThreadPoolExecutor(1, "recorder")
        self._finisher = Sideline()
        self._tasks: set[asyncio.Task[None]] = set()
        self._asking: set[str] = set()
        self._stored = asyncio.Event()
        self._tried: dict[Path, float] = {}
        process.cars = self._describe

    async def call(self, work: Callable[..., Result], *arguments: Any) -> Result:
        """Runs a method of the recorder, in the one thread that may."""
        return await asyncio.get_running_loop().run_in_executor(self._recording, work, *arguments)

    def follow(self, session: Session) -> None:
        """A stage has joined it, so it is live, and its rerun should keep up from now on."""
        self._recording.submit(session.with_rerun, lambda _: None)

    async def wait_until(self, condition: Callable[[], object], timeout_s: float) -> None:
        """Looks again each time that records have been stored."""
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout_s):
                while not condition():
                    await self._stored.wait()

    async def run(self) -> None:
        intake = Intake(self._process, self._record)
        await self._process.bus.subscribe(subjects.START.every_car(), self._hear_start_request)
        async with asyncio.TaskGroup() as group:
            group.create_task(intake.run())
            await intake.connected.wait()
            self._process.ready()
            group.create_task(self._tidy())

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _record(self, messages: list[Msg]) -> None:
        began_s = time.monotonic()
        receipts = await self.call(self.recorder.take, [(m.subject, m.data) for m in messages])
        while True:
            try:
                await self.call(self.recorder.flush)
                break
            except OSError as error:
                fault = f"cannot record in {self._store.folder}: {error.strerror}"
                if fault != self._process.fault:
                    logs.error("cannot_record", detail=f"{fault}. Frames wait until there is room.")
                self._process.fault = fault
                await asyncio.sleep(_DISK_RETRY_S)
        self._process.fault = ""
        self._process.tally.worked(time.monotonic() - began_s)
        self._stored.set()
        self._stored = asyncio.Event()
        for car, receipt in receipts:
            key = car, receipt.session
            if receipt.state != Receipt.FINISHED:
                await self._send(car, receipt)
            elif key not in self.recorder.finishing:
                self.recorder.finishing.add(key)
                if session := self.recorder.sessions.get(key):
                    await self.call(session.close)
                self._spawn(self._finish(car, receipt))

    async def _send(self, car: str, receipt: Receipt) -> None:
        await self._process.bus.publish(subjects.RECEIPT.of(car), receipt.SerializeToString())

    async def _finish(self, car: str, receipt: Receipt) -> None:
        """After a failure the journal stays, and the car's next End tries again."""
        try:
            entry = await self._finisher.run(self._store.finish, car, receipt.session)
        except Exception as error:
            logs.error("cannot_finish", error, car=car, session=receipt.session)
        else:
            logs.info("finished", car=car, session=receipt.session, id=entry.id)
            await self._send(car, receipt)
        finally:
            self.recorder.finishing.discard((car, receipt.session))

    async def _tidy(self) -> None:
        idle_s = self._process.network.idle_s
        while True:
            await asyncio.sleep(idle_s / 10)
            await self.call(self.recorder.forget_idle, idle_s)
            for journal in self._store.unfinished():
                try:
                    if self._is_abandoned(journal):
                        await self._finisher.run(_store_so_far, self._store, journal)
                        logs.info("recovered", id=journal.stem)
                except FileNotFoundError:
                    pass  # Its End came meanwhile.
                except Exception as error:
                    logs.error("cannot_recover", error, id=journal.stem)

    def _is_abandoned(self, journal: Path) -> bool:
        """True once for each silence, and never if the stored laps are newer than the journal."""
        written_s, stored = journal.stat().st_mtime, self._store.recording_path(journal.stem)
        if (
            time.time() < written_s + self._process.network.idle_s
            or (stored.exists() and stored.stat().st_mtime > written_s)
            or self._tried.get(journal) == written_s
        ):
            return False
        self._tried[journal] = written_s
        return True

    async def _hear_start_request(self, message: Msg) -> None:
        car, tally = subjects.car_of(message.subject), self._process.tally
        # We may publish anywhere, so a reply subject of the car's choosing would be a way out.
        if car is None or not _is_own_inbox(message.reply, car):
            tally.drop("bad_subject", detail=message.subject[:200])
        elif len(message.data) > _MOST_START_REQUEST_BYTES:
            tally.drop("oversized", car)
        elif car in self._asking:
            tally.drop("flood", car)
        else:
            self._asking.add(car)
            self._spawn(self._answer(car, message))

    async def _answer(self, car: str, message: Msg) -> None:
        try:
            request = StartRequest.FromString(message.data)
            info = replace(decode_info(request.info), car=car)
            position = decode_point(request.position) if request.HasField("position") else None
            start = await asyncio.to_thread(self._store.start_for, info, position)
            await self._process.bus.publish(message.reply, encode_start(start).SerializeToString())
        except BAD_MESSAGE as error:
            self._process.tally.drop("malformed", car, error)
        finally:
            self._asking.discard(car)

    def _describe(self) -> Iterator[Status.Car]:
        for session in list(self.recorder.sessions.values()):
            if not session.ended:
                yield Status.Car(
                    car=session.car,
                    session=session.name,
                    sequence=max(0, session.end - 1),
                    idle_s=time.monotonic() - session.seen_s,
                )


def _store_so_far(store: Store, journal: Path) -> None:
    """Gives the laps of a session whose car has gone silent. The car may yet come back."""
    held = read_recording(journal)
    store.finish(held.start.info.car, held.session, provisional=True)


def _is_own_inbox(reply: str, car: str) -> bool:
    return reply.startswith(f"{subjects.inbox_of(car)}.")
