"""The connection to the paddock, which comes and goes."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import cycle
from typing import Any

import nats.errors
from google.protobuf.message import Message
from nats.aio.client import Client
from nats.aio.msg import Msg

from pacenote.v1.car_pb2 import Record
from pacenote.wire import subjects
from pacenote.wire.codec import BAD_MESSAGE
from pacenote_services.gateway.faults import Faults
from pacenote_services.runner.records import Records
from pacenote_services.security import Login

RETRY_S = 0.5
_PING_S = 2
"""Wi-Fi that fades closes nothing: the link counts as lost after three pings go unanswered."""

Handler = Callable[[Msg], None]


class NoAnswer(Exception):
    """There is no link, nobody is listening, or the reply did not come in time."""


class Link:
    """Each connection is a new client, so nothing queued in an outage is delivered late."""

    def __init__(self, car: str, urls: Sequence[str], login: Login | None, faults: Faults) -> None:
        self.urls = urls
        self.malformed = 0
        self.connections = 0
        self._options: dict[str, Any] = (login.options() if login else {}) | {
            "name": f"gateway {car}",
            "inbox_prefix": subjects.inbox_of(car),
            "allow_reconnect": False,
            "max_reconnect_attempts": 1,
            "reconnect_time_wait": 0,
            "pending_size": 0,
            "ping_interval": _PING_S,
            "max_outstanding_pings": 3,
            "no_echo": True,
            "error_cb": self._on_error,
        }
        self._faults = faults
        self._records = Records(car)
        self._handlers: dict[str, Handler] = {self._records.queued: self._records.hear}
        self._client: Client | None = None
        self._last_error: Exception | None = None

    @property
    def up(self) -> bool:
        return self._client is not None and self._client.is_connected

    def on(self, subject: str, handler: Handler) -> None:
        self._handlers[subject] = handler

    async def run(self) -> None:
        for url in cycle(self.urls):
            client, self._last_error = Client(), None
            try:
                await self._stay_connected(client, url)
                cause = "the connection was lost"
            except (OSError, nats.errors.Error) as error:
                cause = _explained(self._last_error or error)
            finally:
                self._client = None
                with suppress(Exception):
                    await asyncio.wait_for(client.close(), RETRY_S)
            where = " or ".join(url.rpartition("@")[2] for url in self.urls)
            self._faults.report("link", f"{where}: {cause}")
            await asyncio.sleep(RETRY_S / len(self.urls))

    async def _stay_connected(self, client: Client, url: str) -> None:
        await client.connect(url, **self._options)
        for subject, handler in self._handlers.items():
            await self._subscribe(client, subject, handler)
        await client.flush()
        self._client = client
        self.connections += 1
        self._faults.clear("link")
        while client.is_connected:
            await asyncio.sleep(0.1)

    async def _subscribe(self, client: Client, subject: str, handler: Handler) -> None:
        async def deliver(message: Msg) -> None:
            try:
                handler(message)
            except BAD_MESSAGE:
                self.malformed += 1

        await client.subscribe(subject, cb=deliver, pending_msgs_limit=1024)

    async def _on_error(self, error: Exception) -> None:
        self._last_error = error
        if "permissions violation" in str(error).lower():
            self._faults.report("login", f"it was not paired for this car ({error})")

    async def send(self, subject: str, message: Message) -> None:
        """Never waits for the network. Without a link the message is dropped."""
        if self._client:
            with suppress(OSError, nats.errors.Error):
                await self._client.publish(subject, message.SerializeToString())

    async def ask(self, subject: str, message: Message, timeout_s: float) -> bytes:
        with self._asking() as client:
            return (await client.request(subject, message.SerializeToString(), timeout_s)).data

    async def queue(self, record: Record, timeout_s: float) -> None:
        """Returns once JetStream holds it."""
        with self._asking() as client:
            await self._records.queue(client, record, timeout_s)

    @contextmanager
    def _asking(self) -> Iterator[Client]:
        if not self._client:
            raise NoAnswer
        try:
            yield self._client
        except (OSError, nats.errors.Error) as error:
            raise NoAnswer(str(error) or "no answer") from error


def _explained(error: Exception) -> str:
    if "authorization" in str(error).lower():
        return "the broker refused the login: pair this car with `pacenote pair`"
    if isinstance(error, ConnectionRefusedError | TimeoutError):
        return "no broker answers"
    return str(error) or type(error).__name__
