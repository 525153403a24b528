"""The folder of secrets. Each is made on first use, and only its owner can read it."""

import hmac
import ipaddress
import os
import secrets
from pathlib import Path

from pacenote.errors import PacenoteError
from pacenote.files import replacing
from pacenote.home import home

_SECRET_BYTES = 24


def secrets_folder() -> Path:
    """`PACENOTE_SECRETS`, or `secrets` under Pacenote's home. It may not exist yet."""
    return Path(os.environ.get("PACENOTE_SECRETS") or home() / "secrets").absolute()


def write_private(path: Path, text: str, *, overwrite: bool = True) -> None:
    with replacing(path, private=True, overwrite=overwrite) as file:
        file.write(text.encode())


def secret(name: str) -> str:
    path = secrets_folder() / name
    if not path.exists():
        write_private(path, secrets.token_hex(_SECRET_BYTES), overwrite=False)
    if not (value := path.read_text(encoding="utf-8").strip()):
        raise PacenoteError(f"{path} is empty: delete it, and a new secret will be made")
    return value


def token() -> str:
    """What gRPC and the pit wall ask for when they listen beyond loopback."""
    return os.environ.get("PACENOTE_TOKEN") or secret("token")


def is_token(presented: str | None) -> bool:
    return matches(presented or "", token())


def matches(presented: str, true: str) -> bool:
    return bool(true) and hmac.compare_digest(presented.encode(errors="replace"), true.encode())


def is_loopback(host: str) -> bool:
    """No name but `localhost` is trusted, since a name can resolve to anything."""
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"
