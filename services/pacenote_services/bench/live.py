"""The live path's latency, beside that of a chain of as many processes that only relay bytes."""

import asyncio
import gc
import os
import sys
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic, monotonic_ns
from typing import Any

import numpy as np
from nats.aio.msg import Msg

from pacenote.logs.log import Log
from pacenote.rows import FRAME_HZ, FRAME_S
from pacenote.session import Start
from pacenote.v1.car_pb2 import RawFrames, Record
from pacenote.v1.frame_pb2 import Coaching
from pacenote.wire import subjects
from pacenote.wire.codec import encode_raw, encode_start
from pacenote.wire.raw import cut
from pacenote_services.bench import live_relay
from pacenote_services.bench.live_field import SETTLING_FRAMES, Entrant, make_field
from pacenote_services.cli.console import progress
from pacenote_services.runner.bus import Bus
from pacenote_services.runner.process import run_loop
from pacenote_services.runner.sender import Sender
from pacenote_services.runner.settings import GRPC_SERVICES, STAGES, Network
from pacenote_services.stack.children import Child, stop_all
from pacenote_services.stack.local import Stack
from pacenote_services.stack.ports import on_free_ports

_SESSION = "bench"
_WARMING_AT_ONCE = 3
_STRAGGLERS_S = 30
"""How long to wait for the last answers, and for the last frames to reach the disk."""


@contextmanager
def scratch_stack(replicas: int = 1, services: Sequence[str] = GRPC_SERVICES) -> Iterator[Stack]:
    """On free ports, with a home of its own for the rest of this process."""
    with TemporaryDirectory(prefix="pacenote-bench-") as folder:
        os.environ.update(PACENOTE_HOME=folder, PACENOTE_SECRETS=str(Path(folder, "secrets")))
        network = on_free_ports(Network(bind="127.0.0.1", idle_s=3600), replicas)
        with Stack(network, services, logs=Path(folder, "logs")) as stack:
            yield stack


def measure(cars: int, seconds: float, replicas: int = 1) -> dict[str, Any]:
    with scratch_stack(replicas) as stack:
        return {"cars": cars, "seconds": seconds, **race(stack, cars, seconds)}


def race(stack: Stack, cars: int, seconds: float) -> dict[str, Any]:
    frames = round(seconds * FRAME_HZ)
    log, field = make_field(cars, frames)
    command = [sys.executable, "-m", live_relay.__name__]
    environment = stack.network.environment()
    relays = [Child([*command, str(link)], environment, None) for link in range(len(STAGES))]
    try:
        for relay in relays:
            relay.start()
        return run_loop(Race(stack, log, field, frames).run())
    finally:
        stop_all(relays)


class Race:
    def __init__(self, stack: Stack, log: Log, field: list[Entrant], frames: int) -> None:
        self._stack, self._log, self._field, self._frames = stack, log, field, frames
        self._bus = Bus(stack.network, "bench")
        self._whole = next(log.blocks(log.frame_count))
        self._live = [encode_raw(raw, _SESSION).SerializeToString() for raw in log.blocks(1)]
        self._from_ns = sys.maxsize
        self._latencies_ns: list[int] = []
        self._relay_ns: list[int] = []
        self._relayed = 0

    async def run(self) -> dict[str, Any]:
        await self._bus.connect()
        try:
            await self._warm_up()
            await self._bus.subscribe(subjects.CUES.every_car(), self._hear_coach)
            await self._bus.subscribe(live_relay.subject_of(len(STAGES)), self._hear_relay)
            await self._until(lambda: self._relayed > 0, partial(self._send_relay, 0))
            stored = self._stack.status("library").frames
            await self._drive()
            sent = len(self._field) * self._frames
            stored += len(self._field) * SETTLING_FRAMES
            await self._until(lambda: len(self._latencies_ns) >= sent)
            await self._until(lambda: self._stack.status("library").frames >= stored + sent)
        finally:
            await self._bus.close()
        dropped = sum(
            (Counter(self._stack.status(name).dropped) for name in self._stack.children),
            Counter[str](),
        )
        return {
            **_percentiles("", self._latencies_ns),
            "frames_sent": sent,
            "frames_coached": len(self._latencies_ns),
            "frames_recorded": self._stack.status("library").frames - stored,
            **_percentiles("relay_", self._relay_ns),
            "dropped": dict(dropped),
        }

    async def _warm_up(self) -> None:
        """Most cars upload their earlier laps, and the stages take them from the library."""
        start = encode_start(Start(self._log.info))
        at_once = asyncio.Semaphore(_WARMING_AT_ONCE)

        async def warm_up(entrant: Entrant) -> None:
            async with at_once, Sender(self._bus.client, entrant.car, _SESSION) as sender:
                await sender.open(start)
                live_from = 0 if entrant.discovers else entrant.first - 1
                if live_from:
                    await sender.record(cut(self._whole, 0, live_from))
                    await self._until(lambda: self._recorded_to(entrant.car) == live_from - 1)
                await sender.stream(cut(self._whole, live_from, entrant.first))
                await sender.catch_up()
            advance(1)

        with progress("Driving the earlier laps", len(self._field)) as advance:
            await asyncio.gather(*map(warm_up, self._field))
        stored = sum(entrant.first for entrant in self._field)
        await self._until(lambda: self._stack.status("library").frames >= stored)

    def _recorded_to(self, car: str) -> int:
        return sum(each.sequence for each in self._stack.status("library").cars if each.car == car)

    def _record_of(self, entrant: Entrant, step: int, last: bool) -> bytes | None:
        """Each car records once a second."""
        held = (step + entrant.first) % FRAME_HZ + 1
        if held < FRAME_HZ and not last:
            return None
        end = entrant.first + step + 1
        raw = cut(self._whole, max(entrant.first, end - held), end)
        return Record(session=_SESSION, frames=encode_raw(raw)).SerializeToString()

    async def _drive(self) -> None:
        steps = SETTLING_FRAMES + self._frames
        cars = [
            (
                entrant.phase_s,
                entrant.first,
                subjects.RAW.of(entrant.car),
                subjects.RECORD.of(entrant.car),
                [self._record_of(entrant, step, step == steps - 1) for step in range(steps)],
            )
            for entrant in self._field
        ]
        turns = sorted([*cars, (FRAME_S / 2, 0, "", "", [])], key=lambda turn: turn[0])
        publish, label = self._bus.client.publish, {subjects.RECORD_HEADER: _SESSION}
        await self._bus.subscribe(subjects.QUEUED.every_car(), self._ignore)
        gc.freeze()
        began_s = monotonic()
        with progress("Measuring", steps) as advance:
            for step in range(steps):
                if step == SETTLING_FRAMES:
                    self._from_ns = monotonic_ns()
                for phase_s, first, raw_subject, record_subject, records in turns:
                    await asyncio.sleep(max(0, began_s + step * FRAME_S + phase_s - monotonic()))
                    if not raw_subject:
                        await self._send_relay(self._field[0].first + step)
                        continue
                    await publish(raw_subject, self._stamped(first + step))
                    if record := records[step]:
                        await publish(record_subject, record, headers=label)
                if step % FRAME_HZ == 0:
                    advance(FRAME_HZ)

    def _stamped(self, sequence: int) -> bytes:
        return self._live[sequence] + RawFrames(stamp_ns=monotonic_ns()).SerializeToString()

    async def _send_relay(self, sequence: int) -> None:
        await self._bus.client.publish(live_relay.subject_of(0), self._stamped(sequence))

    async def _hear_coach(self, message: Msg) -> None:
        stamp_ns = Coaching.FromString(message.data).stamp_ns
        if stamp_ns >= self._from_ns:
            self._latencies_ns.append(monotonic_ns() - stamp_ns)

    async def _hear_relay(self, message: Msg) -> None:
        stamp_ns = RawFrames.FromString(message.data).stamp_ns
        if stamp_ns >= self._from_ns:
            self._relay_ns.append(monotonic_ns() - stamp_ns)
        self._relayed += 1

    async def _ignore(self, message: Msg) -> None:
        """JetStream's acknowledgements: the library's own count says what was recorded."""

    async def _until(
        self, done: Callable[[], bool], meanwhile: Callable[[], Awaitable[None]] | None = None
    ) -> None:
        deadline_s = monotonic() + _STRAGGLERS_S
        while not done() and monotonic() < deadline_s:
            if meanwhile:
                await meanwhile()
            await asyncio.sleep(FRAME_S)


def _percentiles(prefix: str, latencies_ns: list[int]) -> dict[str, float]:
    values_ms = np.percentile(np.array(latencies_ns or np.nan), (50, 99, 100)) / 1e6
    names = (f"{prefix}{name}_ms" for name in ("p50", "p99", "max"))
    return dict(zip(names, values_ms.round(3).tolist(), strict=True))
