"""Sends spools through JetStream, and deletes each one when the library has all of it."""

import asyncio
import time
from contextlib import suppress

from nats.aio.msg import Msg

from pacenote.v1.car_pb2 import End, RawFrames, Receipt, Record
from pacenote.wire import subjects
from pacenote.wire.raw import joined
from pacenote_services.gateway.faults import Faults
from pacenote_services.gateway.link import RETRY_S, Link, NoAnswer
from pacenote_services.gateway.spool import Mark, Spool
from pacenote_services.gateway.waiting import POLL_S

BATCH_BYTES = 16_000
"""One batch is in flight at a time, and live frames queue behind it: 64 ms at 2 Mbit/s."""
_ACK_WITHIN_S = 3.0
_SLOWEST_BYTES_PER_S = 50_000
_FIRST_REMINDER_S, _LAST_REMINDER_S = 3.0, 60.0
"""A receipt is lost if it comes while the car is out of range, so the end is sent again."""
_LIBRARY_PATIENCE_S = 60.0
_LIBRARY_FRAMES_PER_S = 500
"""A slow library's rate when it works out the final laps."""


class Uploader:
    def __init__(self, car: str, link: Link, faults: Faults) -> None:
        self.spools: list[Spool] = []
        """Oldest first."""
        self._opened: str | None = None
        self._greeted: tuple[str, int] | None = None
        self._link = link
        self._faults = faults
        self._reminders: dict[str, tuple[float, float]] = {}
        self._work = asyncio.Event()
        link.on(subjects.RECEIPT.of(car), self._on_receipt)

    @property
    def frames_waiting(self) -> int:
        return sum(max(spool.written.frames - spool.sent.frames, 0) for spool in self.spools)

    def wake(self) -> None:
        self._work.set()

    async def run(self) -> None:
        while True:
            self._work.clear()
            try:
                if self._link.up and await self._send_next():
                    self._faults.clear("upload")
                    continue
            except (NoAnswer, OSError) as error:
                if self._link.up:
                    self._faults.report("upload", f"the paddock is not recording ({error})")
            with suppress(TimeoutError):
                async with asyncio.timeout(RETRY_S):
                    await self._work.wait()

    async def until_done(self, link_patience_s: float) -> bool:
        """Whether the library now has every session, on disk and with its final laps."""

        def progress() -> tuple[int, int]:
            return len(self.spools), self.frames_waiting

        best, best_s, linked_s = progress(), time.monotonic(), time.monotonic()
        while self.spools:
            now_s = time.monotonic()
            if progress() < best:
                best, best_s = progress(), now_s
            if self._link.up:
                linked_s = now_s
            frames = sum(spool.written.frames for spool in self.spools)
            patience_s = _LIBRARY_PATIENCE_S + frames / _LIBRARY_FRAMES_PER_S
            if now_s - linked_s > link_patience_s or now_s - best_s > patience_s:
                return False
            await asyncio.sleep(POLL_S)
        return True

    async def _send_next(self) -> bool:
        """The session being driven goes first, because the paddock's stages need its start."""
        for spool in sorted(self.spools, key=lambda spool: spool.ended):
            if spool.ended and not spool.path.exists():
                self.spools.remove(spool)
                continue
            if self._start_is_due(spool):
                greeted = (spool.session, self._link.connections)
                await self._store(Record(session=spool.session, start=spool.start()))
                self._greeted = greeted
                return True
            if spool.sent.offset < spool.synced.offset:
                await self._send_batch(spool)
                return True
            due_s, wait_s = self._reminders.get(spool.session, (0, _FIRST_REMINDER_S))
            if spool.ended and spool.synced == spool.written and time.monotonic() >= due_s:
                await self._store(
                    Record(session=spool.session, end=End(frame_count=spool.sent.frames))
                )
                if spool in self.spools:
                    next_wait_s = min(2 * wait_s, _LAST_REMINDER_S)
                    self._reminders[spool.session] = (time.monotonic() + wait_s, next_wait_s)
                return True
        return False

    def _start_is_due(self, spool: Spool) -> bool:
        """Once a connection until the library has it, as a broker may have lost it meanwhile."""
        return (
            not spool.ended
            and spool.synced.frames > 0
            and spool.session != self._opened
            and self._greeted != (spool.session, self._link.connections)
        )

    async def _send_batch(self, spool: Spool) -> None:
        before, reached = spool.sent, Mark(spool.synced.offset, spool.sent.frames)
        if before == Mark() and not (self._greeted and self._greeted[0] == spool.session):
            await self._store(Record(session=spool.session, start=spool.start()))
        frames: list[RawFrames] = []
        for record, mark in spool.read(before, spool.synced):
            if record.HasField("frames"):
                frames.append(record.frames)
                reached = mark
                if mark.offset - before.offset >= BATCH_BYTES:
                    break
        if frames:
            await self._store(Record(session=spool.session, frames=joined(frames)))
        if spool.sent == before and spool in self.spools:
            spool.mark_sent(reached)

    async def _store(self, record: Record) -> None:
        timeout_s = _ACK_WITHIN_S + record.ByteSize() / _SLOWEST_BYTES_PER_S
        await self._link.queue(record, timeout_s)

    def _on_receipt(self, message: Msg) -> None:
        receipt = Receipt.FromString(message.data)
        spool = next((spool for spool in self.spools if spool.session == receipt.session), None)
        if spool is None:
            return
        if receipt.state == Receipt.OPEN:
            self._opened = self._opened if spool.ended else spool.session
        elif not spool.ended or spool.sent.offset < spool.written.offset:
            return
        elif receipt.state == Receipt.INCOMPLETE:
            self._greeted = None
            spool.mark_sent(Mark())
        elif receipt.state == Receipt.FINISHED and receipt.frame_count >= spool.sent.frames:
            self.spools.remove(spool)
            self._reminders.pop(spool.session, None)
            spool.delete()
