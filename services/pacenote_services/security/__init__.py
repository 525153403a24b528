"""Who may do what: secrets, broker logins, the access token and TLS."""

from pacenote_services.security.broker import reload_brokers, write_broker_config
from pacenote_services.security.logins import Login, pair, paired, revoke, service_login
from pacenote_services.security.permissions import Role
from pacenote_services.security.tls import TlsFiles, make_certificate, tls_files
from pacenote_services.security.vault import is_loopback, is_token, secrets_folder, token

__all__ = [
    "Login",
    "Role",
    "TlsFiles",
    "is_loopback",
    "is_token",
    "make_certificate",
    "pair",
    "paired",
    "reload_brokers",
    "revoke",
    "secrets_folder",
    "service_login",
    "tls_files",
    "token",
    "write_broker_config",
]
