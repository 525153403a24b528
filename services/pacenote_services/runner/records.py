"""Handing a car's records to JetStream, and hearing that it holds them."""

import asyncio
import os

from nats.aio.client import Client
from nats.aio.msg import Msg

from pacenote.v1.car_pb2 import Record
from pacenote.wire import subjects


class Records:
    """The owner of the connection passes each message on `queued` to `hear`."""

    def __init__(self, car: str) -> None:
        self.queued = subjects.QUEUED.of(car)
        self._subject = subjects.RECORD.of(car)
        self._waiting: dict[str, asyncio.Event] = {}

    def hear(self, message: Msg) -> None:
        if held := self._waiting.get((message.headers or {}).get(subjects.RECORD_HEADER, "")):
            held.set()

    async def queue(self, client: Client, record: Record, timeout_s: float) -> None:
        """Raises TimeoutError if there is no stream, or if it holds too much of this car's."""
        label = os.urandom(8).hex()
        self._waiting[label] = asyncio.Event()
        try:
            headers = {subjects.RECORD_HEADER: label}
            await client.publish(self._subject, record.SerializeToString(), headers=headers)
            async with asyncio.timeout(timeout_s):
                await self._waiting[label].wait()
        finally:
            del self._waiting[label]
