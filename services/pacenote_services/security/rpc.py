"""gRPC servers that ask for the token beyond loopback, and channels that send it."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any, Self, cast

import grpc

from pacenote_services.security.logins import is_listener
from pacenote_services.security.tls import tls_files
from pacenote_services.security.vault import is_loopback, is_token, token

_OPEN_TO_ALL = "/grpc.health.v1.Health/"
_OPEN_TO_LISTENERS = tuple(
    f"/pacenote.v1.LibraryService/{name}" for name in ("GetSessionState", "ListTracks", "GetTrack")
)
"""What a coach or a predictor needs in order to join a car in mid-session."""

Options = Sequence[tuple[str, Any]]


class _Guard(grpc.aio.ServerInterceptor):
    async def intercept_service(
        self, continuation: Callable[[Any], Awaitable[Any]], handler_call_details: Any
    ) -> Any:
        method = handler_call_details.method
        header = dict(handler_call_details.invocation_metadata).get("authorization", "")
        presented = header.removeprefix("Bearer ")
        if method.startswith(_OPEN_TO_ALL) or is_token(presented):
            return await continuation(handler_call_details)
        if not is_listener(presented):
            return _refusal(
                grpc.StatusCode.UNAUTHENTICATED,
                "send `authorization: Bearer TOKEN`; `pacenote broker token` prints it",
            )
        if method in _OPEN_TO_LISTENERS:
            return await continuation(handler_call_details)
        allowed = ", ".join(_OPEN_TO_LISTENERS)
        return _refusal(grpc.StatusCode.PERMISSION_DENIED, f"this login may only call {allowed}")


def _refusal(code: grpc.StatusCode, reason: str) -> Any:
    async def refuse(_requests: Any, context: Any) -> None:
        await context.abort(code, reason)

    return grpc.stream_stream_rpc_method_handler(refuse)


def guards(host: str) -> list[grpc.aio.ServerInterceptor]:
    """The interceptors for a server that will listen on `host`."""
    return [] if is_loopback(host) else [_Guard()]


def listen(server: grpc.aio.Server, host: str, port: int) -> int:
    """Returns the port that was bound."""
    address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    if files := tls_files():
        pair = (files.key.read_bytes(), files.cert.read_bytes())
        return server.add_secure_port(address, grpc.ssl_server_credentials([pair]))
    return server.add_insecure_port(address)


def metadata() -> tuple[tuple[str, str], ...]:
    return (("authorization", f"Bearer {token()}"),)


class _Bearer:
    """Stands in for a channel, and adds the token to every call made through it.

    gRPC's own call credentials need TLS, and its interceptors need a class per kind of call.
    """

    def __init__(self, channel: Any) -> None:
        self._channel = channel
        self._metadata = metadata()

    def __getattr__(self, name: str) -> Any:
        attribute = getattr(self._channel, name)
        if name not in ("unary_unary", "unary_stream", "stream_unary", "stream_stream"):
            return attribute
        return lambda *args, **kwargs: partial(attribute(*args, **kwargs), metadata=self._metadata)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._channel.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._channel.close()


def channel(address: str, options: Options = ()) -> grpc.Channel:
    return cast(grpc.Channel, _open(grpc, address, options))


def aio_channel(address: str, options: Options = ()) -> grpc.aio.Channel:
    return cast(grpc.aio.Channel, _open(grpc.aio, address, options))


def _open(api: Any, address: str, options: Options) -> _Bearer:
    # A proxy set for the web must not be handed the token.
    options = [("grpc.enable_http_proxy", 0), *options]
    if files := tls_files():
        trust = grpc.ssl_channel_credentials(files.ca.read_bytes())
        return _Bearer(api.secure_channel(address, trust, options))
    return _Bearer(api.insecure_channel(address, options))
