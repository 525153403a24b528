import asyncio

import grpc
import pytest
from grpc_health.v1 import health, health_pb2, health_pb2_grpc

from pacenote_services import security
from pacenote_services.security import rpc


async def echo(request, _context):
    return request


async def echo_twice(request, _context):
    yield request
    yield request


def serve(told_host, use):
    """The server always listens on loopback, with the guards that `told_host` would get."""

    async def run():
        server = grpc.aio.server(interceptors=rpc.guards(told_host))
        methods = {
            "One": grpc.unary_unary_rpc_method_handler(echo),
            "Two": grpc.unary_stream_rpc_method_handler(echo_twice),
        }
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("Echo", methods)])
        for name, method in (("Library", "GetSessionState"), ("Store", "ApplyEdit")):
            handler = grpc.method_handlers_generic_handler(
                f"pacenote.v1.{name}Service", {method: methods["One"]}
            )
            server.add_generic_rpc_handlers([handler])
        health_pb2_grpc.add_HealthServicer_to_server(health.aio.HealthServicer(), server)
        address = f"127.0.0.1:{rpc.listen(server, '127.0.0.1', 0)}"
        await server.start()
        try:
            return await asyncio.to_thread(use, address)
        finally:
            await server.stop(0)

    return asyncio.run(run())


def outcome(channel, **options):
    try:
        assert channel.unary_unary("/Echo/One")(b"x", timeout=60, **options) == b"x"
        assert list(channel.unary_stream("/Echo/Two")(b"x", timeout=60, **options)) == [b"x"] * 2
    except grpc.RpcError as error:
        return error.code()
    return grpc.StatusCode.OK


def test_beyond_loopback_all_but_health_needs_the_token():
    def use(address):
        with rpc.channel(address) as ours, grpc.insecure_channel(address) as plain:
            assert outcome(ours) == grpc.StatusCode.OK
            assert outcome(plain) == grpc.StatusCode.UNAUTHENTICATED
            wrong = [("authorization", "Bearer wrong")]
            assert outcome(plain, metadata=wrong) == grpc.StatusCode.UNAUTHENTICATED
            assert health_pb2_grpc.HealthStub(plain).Check(health_pb2.HealthCheckRequest()).status

    serve("0.0.0.0", use)


def test_a_paired_coach_reads_a_sessions_state_and_nothing_else_until_it_is_revoked():
    coach, car = security.pair("coach", "mine"), security.pair("car", "7")
    read = "/pacenote.v1.LibraryService/GetSessionState"

    def use(address):
        def ask(method, login):
            try:
                bearer = [("authorization", f"Bearer {login.password}")]
                return plain.unary_unary(method)(b"x", timeout=60, metadata=bearer)
            except grpc.RpcError as error:
                return error.code()

        with grpc.insecure_channel(address) as plain:
            assert ask(read, coach) == b"x"
            write = "/pacenote.v1.StoreService/ApplyEdit"
            assert ask(write, coach) == grpc.StatusCode.PERMISSION_DENIED
            assert ask(read, car) == grpc.StatusCode.UNAUTHENTICATED
            security.revoke("coach", "mine")
            assert ask(read, coach) == grpc.StatusCode.UNAUTHENTICATED

    serve("0.0.0.0", use)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "::1"])
def test_on_loopback_no_token_is_asked_for(host):
    def use(address):
        with grpc.insecure_channel(address) as plain:
            return outcome(plain)

    assert serve(host, use) == grpc.StatusCode.OK


def test_with_a_certificate_grpc_speaks_only_tls():
    security.make_certificate([])

    def use(address):
        with rpc.channel(address) as ours, grpc.insecure_channel(address) as plain:
            return outcome(ours), outcome(plain, metadata=rpc.metadata())

    assert serve("0.0.0.0", use) == (grpc.StatusCode.OK, grpc.StatusCode.UNAVAILABLE)
