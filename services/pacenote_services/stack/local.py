"""A broker and the services on this machine, for `pacenote up`, the benchmark and the tests."""

import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from pacenote.errors import PacenoteError
from pacenote.files import make_folder
from pacenote.home import home
from pacenote.v1.stages_pb2 import Status
from pacenote_services import security
from pacenote_services.runner.settings import GRPC_SERVICES, Address, Network
from pacenote_services.stack.children import Child, stop_all
from pacenote_services.stack.nats_server import find_nats_server
from pacenote_services.stack.ports import free_ports, is_free
from pacenote_services.stack.probe import probe

_START_TIMEOUT_S = 120
_POLL_S = 0.05


class Stack:
    """Its children are named `broker`, `ingest` and so on; a second replica is `ingest-1`.

    There is a broker for each of the network's URLs, and a replica for each of its addresses.
    Without `logs`, services write to standard error, and the broker to `broker.log` in the home.
    """

    def __init__(
        self, network: Network, services: Sequence[str] = GRPC_SERVICES, logs: Path | None = None
    ) -> None:
        self.network, self._logs = network, logs
        self.children: dict[str, Child] = {}
        self._addresses: dict[str, tuple[str, Address]] = {}
        make_folder(logs or home(), private=True)
        self._add_brokers()
        for service in services:
            addresses = network.addresses(service)
            for index, address in enumerate(addresses):
                command = [sys.executable, "-m", "pacenote_services.cli", "serve", service]
                command += ["--replica", str(index), "--replicas", str(len(addresses))]
                self._add(service, index, address, command)

    def _add_brokers(self) -> None:
        program, urls, host = str(find_nats_server()), self.network.nats_urls, self.network.bind
        ports = free_ports()
        routes = [Address("127.0.0.1", next(ports)) for _ in urls] if len(urls) > 1 else []
        for index, url in enumerate(urls):
            address = Address("127.0.0.1", urlsplit(url).port or 4222)
            config = security.write_broker_config(
                host,
                address.port,
                home() / _name("broker", index),
                name=_name("pacenote", index),
                cluster_port=routes[index].port if routes else None,
                routes=[str(route) for route in routes if route != routes[index]],
            )
            self._add("broker", index, address, [program, "-c", str(config)])

    def _add(self, service: str, index: int, address: Address, command: list[str]) -> None:
        name = _name(service, index)
        folder = self._logs or (home() if service == "broker" else None)
        log = folder / f"{name}.log" if folder else None
        self.children[name] = Child(command, self.network.environment(), log)
        self._addresses[name] = service, address

    def __enter__(self) -> Self:
        for name, (_, address) in self._addresses.items():
            if not is_free(self.network.bind, address.port):
                raise PacenoteError(
                    f"{name} cannot listen on {self.network.bind}:{address.port}: stop what is "
                    "using it, or run `pacenote up --free-ports`"
                )
        try:
            self.start(*self._brokers)
            self.start(*self._services)
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def _brokers(self) -> list[str]:
        return [name for name, (service, _) in self._addresses.items() if service == "broker"]

    @property
    def _services(self) -> list[str]:
        return [name for name in self.children if name not in self._brokers]

    def start(self, *names: str) -> None:
        """Returns once they are ready."""
        for name in names:
            self.children[name].start()
        self.wait_until_ready(names)

    def wait_until_ready(self, names: Iterable[str]) -> None:
        deadline_s = time.monotonic() + _START_TIMEOUT_S
        for name in names:
            while fault := self.status(name).fault:
                if not self.children[name].running:
                    raise PacenoteError(f"{name} stopped: {self.children[name].last_words()}")
                if time.monotonic() > deadline_s:
                    raise PacenoteError(f"{name} did not become ready: {fault}")
                time.sleep(_POLL_S)

    def status(self, name: str) -> Status:
        return probe(*self._addresses[name])

    def stop(self) -> None:
        stop_all([self.children[name] for name in self._services])
        stop_all([self.children[name] for name in self._brokers])


def _name(service: str, index: int) -> str:
    return f"{service}-{index}" if index else service
