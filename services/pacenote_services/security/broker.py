"""The broker's configuration. It is written as JSON, which nats-server reads from 2.9 up."""

import json
import os
import signal
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

from pacenote.home import home
from pacenote.wire.subjects import MAX_MESSAGE_BYTES
from pacenote_services.security import permissions
from pacenote_services.security.logins import paired
from pacenote_services.security.permissions import Role
from pacenote_services.security.tls import tls_files
from pacenote_services.security.vault import is_loopback, secret, secrets_folder, write_private


def write_broker_config(
    host: str = "127.0.0.1",
    port: int = 4222,
    store_dir: Path | None = None,
    *,
    name: str = "pacenote",
    monitor_port: int | None = None,
    cluster_port: int | None = None,
    routes: Sequence[str] = (),
) -> Path:
    """Returns the file for `nats-server -c`. `routes` are the other nodes, as HOST:PORT.

    On a loopback host, and only there, a client without credentials may read.
    """
    path = secrets_folder() / "brokers" / f"{name}-{port}.conf"
    config: dict[str, Any] = {
        "server_name": name,
        "host": host,
        "port": port,
        "pid_file": str(path.with_suffix(".pid")),
        "max_payload": MAX_MESSAGE_BYTES,
        "jetstream": {"store_dir": str((store_dir or home() / "broker").absolute())},
        "authorization": _authorization(),
    }
    if is_loopback(host):
        config["no_auth_user"] = "reader"
    if monitor_port:
        config["http"] = f"127.0.0.1:{monitor_port}"
    if files := tls_files():
        config["tls"] = {"cert_file": str(files.cert), "key_file": str(files.key), "timeout": 5}
    if cluster_port:
        password = secret("passwords/route")
        config["cluster"] = {
            "name": "pacenote",
            "host": host,
            "port": cluster_port,
            "authorization": {"user": "route", "password": password},
            "routes": [f"nats-route://route:{password}@{_address(route)}" for route in routes],
        }
        if files:
            config["cluster"]["tls"] = {**config["tls"], "ca_file": str(files.ca)}
    _write(path, config)
    return path


def reload_brokers() -> int:
    """Gives the present logins to each broker that runs here, and says how many there were."""
    reloaded = 0
    for path in (secrets_folder() / "brokers").glob("*.conf"):
        _write(path, json.loads(path.read_bytes()) | {"authorization": _authorization()})
        if pid := _running_pid(path):
            os.kill(pid, signal.SIGHUP)
            reloaded += 1
    return reloaded


def _running_pid(config: Path) -> int | None:
    """A killed broker leaves its pid file behind, and the number may be another program's now."""
    try:
        pid = int(config.with_suffix(".pid").read_text())
        listed = subprocess.run(["ps", "-ww", "-o", "args=", "-p", str(pid)], capture_output=True)
    except (OSError, ValueError):
        return None
    return pid if os.fsencode(config.name) in listed.stdout else None


def _authorization() -> dict[str, Any]:
    rights = {"service": None, "reader": permissions.of_reader()}
    for role in get_args(Role):
        rights |= {f"{role}.{name}": permissions.of(role, name) for name in paired(role)}
    users = [
        {"user": user, "password": secret(f"passwords/{user}")}
        | ({"permissions": allowed} if allowed else {})
        for user, allowed in rights.items()
    ]
    return {"users": users, "timeout": 5}


def _address(route: str) -> str:
    return route.rpartition("//")[2]


def _write(path: Path, config: dict[str, Any]) -> None:
    write_private(path, json.dumps(config, indent=2, ensure_ascii=False) + "\n")
