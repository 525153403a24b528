"""Broker logins: one for the services, and one for each paired car, coach and predictor."""

import json
import ssl
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from pacenote.errors import PacenoteError
from pacenote_services.security.permissions import Role, check_name, inbox_prefix
from pacenote_services.security.tls import tls_files
from pacenote_services.security.vault import matches, secret, secrets_folder

_VERSION = 1
_LISTENERS: tuple[Role, ...] = ("coach", "predictor")


@dataclass(frozen=True)
class Login:
    user: str
    password: str = field(repr=False)
    ca: str = field(default="", repr=False)
    """The certificate to trust, as PEM. With one, a broker without TLS is refused."""

    def options(self) -> dict[str, Any]:
        """Keyword arguments for `nats.connect`."""
        options: dict[str, Any] = {
            "user": self.user,
            "password": self.password,
            "inbox_prefix": inbox_prefix(self.user),
        }
        if self.ca:
            options["tls"] = ssl.create_default_context(cadata=self.ca)
        return options

    def to_json(self) -> str:
        return json.dumps({"version": _VERSION, **asdict(self)}, indent=2)

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            fields = json.loads(path.read_bytes())
            if fields["version"] != _VERSION:
                raise PacenoteError(f"{path} has version {fields['version']}, not {_VERSION}")
            login = cls(*(str(fields[name]) for name in ("user", "password", "ca")))
            login.options()
        except (ValueError, KeyError, TypeError, ssl.SSLError):
            raise PacenoteError(f"{path} is not a login made by `pacenote pair`") from None
        return login


def login_of(user: str) -> Login:
    files = tls_files()
    return Login(user, secret(f"passwords/{user}"), files.ca.read_text() if files else "")


def service_login() -> Login:
    return login_of("service")


def pair(role: Role, name: str) -> Login:
    """Pairing again gives the same login. A running broker learns of it at `reload_brokers`."""
    return login_of(f"{role}.{check_name(role, name)}")


def revoke(role: Role, name: str) -> None:
    if check_name(role, name) not in paired(role):
        raise PacenoteError(f"no {role} named {name} is paired")
    (secrets_folder() / "passwords" / f"{role}.{name}").unlink()


def paired(role: Role) -> list[str]:
    files = (secrets_folder() / "passwords").glob(f"{role}.*")
    return sorted(file.name.removeprefix(f"{role}.") for file in files)


def is_listener(password: str) -> bool:
    """Whether it is that of a paired coach or predictor, which may hear every car."""
    users = (f"{role}.{name}" for role in _LISTENERS for name in paired(role))
    files = (secrets_folder() / "passwords" / user for user in users)
    with suppress(FileNotFoundError):  # It was revoked just now, and must not be made again.
        return any(matches(password, file.read_text().strip()) for file in files)
    return False
