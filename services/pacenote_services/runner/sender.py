"""A car's side of one session, for callers in the paddock: the gRPC stream and the benchmark.

It has no spool. A real car uses the gateway.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from time import monotonic, monotonic_ns
from typing import Self

from nats import errors
from nats.aio.client import Client
from nats.aio.msg import Msg

from pacenote.blocks import RawBlock
from pacenote.errors import PacenoteError
from pacenote.v1.car_pb2 import End, Receipt, Record, StartRequest
from pacenote.v1.frame_pb2 import Coaching
from pacenote.v1.session_pb2 import Start
from pacenote.wire import subjects
from pacenote.wire.codec import BAD_MESSAGE, encode_raw
from pacenote.wire.raw import cut
from pacenote_services.runner.records import Records

WINDOW = 128
"""Frames that may be unanswered at full speed."""
_PATIENCE_S = 60
_QUEUED_WITHIN_S = 2
_RETRY_S = 0.1


class Sender:
    def __init__(self, client: Client, car: str, session: str) -> None:
        self.car, self.session = car, subjects.check_id(session, "session")
        self.sent = self.answered = -1
        self.recorded = 0
        self._client = client
        self._raw_subject = subjects.RAW.of(car)
        self._records = Records(car)
        self._receipt = Receipt()
        self._heard = asyncio.Event()

    async def __aenter__(self) -> Self:
        self._subscriptions = [
            await self._client.subscribe(subjects.CUES.of(self.car), cb=self._hear_answer),
            await self._client.subscribe(subjects.RECEIPT.of(self.car), cb=self._hear_receipt),
            await self._client.subscribe(self._records.queued, cb=self._hear_queued),
        ]
        return self

    async def __aexit__(self, *_: object) -> None:
        for subscription in self._subscriptions:
            with suppress(errors.Error):
                await subscription.unsubscribe()

    async def look_up(self, request: StartRequest) -> Start:
        inbox = f"{subjects.inbox_of(self.car)}.{self.session}"
        replies = await self._client.subscribe(inbox, max_msgs=1)
        await self._client.publish(subjects.START.of(self.car), request.SerializeToString(), inbox)
        try:
            return Start.FromString((await replies.next_msg(_PATIENCE_S)).data)
        except (errors.TimeoutError, errors.NoRespondersError):
            raise PacenoteError("the library does not answer") from None

    async def open(self, start: Start) -> None:
        await self._record(Record(session=self.session, start=start))
        await self._until(lambda: bool(self._receipt.state), "the library")

    async def send(self, frame: RawBlock) -> None:
        """One live frame."""
        message = encode_raw(RawBlock(frame.sequence, frame.samples), self.session, monotonic_ns())
        self.sent = message.sequence[0]
        await self._client.publish(self._raw_subject, message.SerializeToString())

    async def record(self, raw: RawBlock) -> None:
        await self._record(Record(session=self.session, frames=encode_raw(raw)))
        self.recorded += len(raw.sequence)

    async def stream(self, raw: RawBlock) -> None:
        """Records the frames and sends them live, as fast as a coach answers."""
        for first in range(0, len(raw.sequence), WINDOW // 2):
            numbers = raw.sequence[first : first + WINDOW // 2].tolist()
            part = cut(raw, numbers[0], numbers[-1] + 1)
            await self.catch_up(WINDOW // 2)
            await self.record(part)
            for number in numbers:
                await self.send(cut(part, number, number + 1))

    async def catch_up(self, behind: int = 0) -> None:
        await self._until(lambda: self.answered >= self.sent - behind, "a coach")

    async def end(self) -> Receipt:
        await self._record(Record(session=self.session, end=End(frame_count=self.recorded)))
        await self._until(lambda: self._receipt.state > Receipt.OPEN, "the library", 10)
        return self._receipt

    async def _record(self, record: Record) -> None:
        deadline_s = monotonic() + _PATIENCE_S
        while True:
            try:
                await self._records.queue(self._client, record, _QUEUED_WITHIN_S)
                return
            except (errors.Error, TimeoutError) as error:
                if isinstance(error, errors.MaxPayloadError) or monotonic() > deadline_s:
                    cause = str(error) or "JetStream does not take it"
                    raise PacenoteError(f"the recording was refused: {cause}") from None
                await asyncio.sleep(_RETRY_S)

    async def _until(self, condition: Callable[[], bool], whom: str, times: int = 1) -> None:
        try:
            async with asyncio.timeout(times * _PATIENCE_S):
                while not condition():
                    self._heard.clear()
                    await self._heard.wait()
        except TimeoutError:
            raise PacenoteError(f"{whom} did not answer: see `pacenote status`") from None

    async def _hear_answer(self, message: Msg) -> None:
        with suppress(*BAD_MESSAGE):
            answer = Coaching.FromString(message.data)
            if answer.session == self.session:
                self.answered = max(self.answered, answer.sequence)
                self._heard.set()

    async def _hear_queued(self, message: Msg) -> None:
        self._records.hear(message)

    async def _hear_receipt(self, message: Msg) -> None:
        receipt = Receipt.FromString(message.data)
        if receipt.session == self.session:
            self._receipt = receipt
            self._heard.set()
