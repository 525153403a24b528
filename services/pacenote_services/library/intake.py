"""Takes records from JetStream, and acknowledges each one only once it is on disk."""

import asyncio
from collections.abc import Awaitable, Callable

from nats import errors
from nats.aio.msg import Msg
from nats.js import api
from nats.js.errors import NotFoundError

from pacenote.wire import subjects
from pacenote_services.runner import logs
from pacenote_services.runner.process import Process

_CONSUMER = "library"
_MOST_UNSTORED_PER_CAR = 256
"""Past this, JetStream refuses a car's records and they wait in its spool. So a flood holds up
other cars' records by this many messages at most."""
_MOST_IN_FLIGHT = 512
_ACK_WITHIN_S = 60
_RETRY_S = 0.25
_CHECK_AFTER_QUIET_S = 2


class Intake:
    """`store` returns once a batch is on disk or has been dropped for good, and may take as long
    as it likes. It has to cope with any record coming twice."""

    def __init__(self, process: Process, store: Callable[[list[Msg]], Awaitable[None]]) -> None:
        self._process, self._store = process, store
        self._client = process.bus.client
        self.connected = asyncio.Event()

    async def run(self) -> None:
        complaint = ""
        while True:
            try:
                await self._consume()
            except errors.Error as error:
                if str(error) != complaint:
                    complaint = str(error)
                    logs.warning("jetstream_unavailable", detail=complaint)
                await asyncio.sleep(_RETRY_S)

    async def _consume(self) -> None:
        """Until the connection breaks. Each time there is a new consumer, because an old one would
        hold back what it had in flight, and deliver it after newer frames."""
        batch: list[Msg] = []
        arrived = asyncio.Event()

        async def take(message: Msg) -> None:
            batch.append(message)
            arrived.set()

        reconnects, inbox = self._client.stats["reconnects"], self._client.new_inbox()
        subscription = await self._process.bus.subscribe(inbox, take)
        try:
            await self._create_consumer(inbox)
            self.connected.set()
            quiet_s = 0.0
            while self._client.stats["reconnects"] == reconnects:
                try:
                    await asyncio.wait_for(arrived.wait(), _RETRY_S)
                except TimeoutError:
                    quiet_s += _RETRY_S
                    if quiet_s >= _CHECK_AFTER_QUIET_S:
                        quiet_s = 0
                        if await self._is_stuck() and not batch:
                            return
                    continue
                arrived.clear()
                messages, batch[:], quiet_s = batch[:], [], 0
                await self._store(messages)
                for message in messages:
                    await self._process.bus.publish(message.reply, b"")
        finally:
            await subscription.unsubscribe()

    async def _is_stuck(self) -> bool:
        """Messages were sent to us and never came, as when a cluster's leader dies."""
        jetstream = self._client.jetstream(timeout=2)
        return bool((await jetstream.consumer_info(subjects.STREAM, _CONSUMER)).num_ack_pending)

    async def _create_consumer(self, inbox: str) -> None:
        jetstream = self._client.jetstream(timeout=2)
        try:
            await jetstream.stream_info(subjects.STREAM)
            await jetstream.delete_consumer(subjects.STREAM, _CONSUMER)
        except NotFoundError:
            await jetstream.add_stream(
                name=subjects.STREAM,
                subjects=[subjects.RECORD.every_car()],
                retention=api.RetentionPolicy.WORK_QUEUE,
                storage=api.StorageType.FILE,
                # NATS checks nobody's right to a reply subject, so a car could aim the usual
                # acknowledgement at another car, or at JetStream's own API.
                no_ack=True,
                republish=api.RePublish(
                    src=f"{subjects.PREFIX}.{subjects.RECORD.kind}.>",
                    dest=f"{subjects.PREFIX}.{subjects.QUEUED.kind}.>",
                    headers_only=True,
                ),
                discard=api.DiscardPolicy.NEW,
                discard_new_per_subject=True,
                max_msgs_per_subject=_MOST_UNSTORED_PER_CAR,
                num_replicas=3 if len(self._process.network.nats_urls) >= 3 else 1,
            )
        await jetstream.add_consumer(
            subjects.STREAM,
            durable_name=_CONSUMER,
            deliver_subject=inbox,
            ack_policy=api.AckPolicy.EXPLICIT,
            ack_wait=_ACK_WITHIN_S,
            max_ack_pending=_MOST_IN_FLIGHT,
        )
