"""Logins against a real broker."""

import asyncio
import json
import os
import stat
import subprocess
import sys
from contextlib import AsyncExitStack

import nats
import pytest

from pacenote.errors import PacenoteError
from pacenote.wire import subjects
from pacenote.wire.subjects import CONTROL, CUES, FORECAST, QUEUED, RAW, RECORD
from pacenote_services import security

ATTEMPTS = [
    *(kind.of(car) for kind in (RAW, RECORD, QUEUED, FORECAST, CONTROL) for car in ("7", "8")),
    *(CUES.of(car, coach) for car in ("7", "8") for coach in ("car", "pacenote", "mine")),
    *(f"{subjects.inbox_of(car)}.reply" for car in ("7", "8")),
]


async def connect(url, login=None):
    async def ignore(_): ...

    client, options = nats.NATS(), login.options() if login else {}
    try:
        await client.connect(
            url, allow_reconnect=False, connect_timeout=30, error_cb=ignore, **options
        )
    except Exception:
        await client.close()
        raise
    return client


async def delivered(url, sender, listener):
    """Which of the attempts get from one login to the other."""
    async with AsyncExitStack() as stack:
        sending, listening = [
            await stack.enter_async_context(await connect(url, login))
            for login in (sender, listener)
        ]
        subscriptions = [await listening.subscribe(subject) for subject in (*ATTEMPTS, ">")]
        await settle(listening)
        for subject in ATTEMPTS:
            await sending.publish(subject)
        await settle(sending)
        await settle(listening)
        return {
            (await each.next_msg()).subject
            for each in subscriptions
            for _ in range(each.pending_msgs)
        }


async def settle(client):
    """Twice, because nats-py can send its ping ahead of what it has buffered."""
    await client.flush(30)
    await client.flush(30)


def test_each_login_reaches_only_its_own_subjects(make_stack):
    car, coach = security.pair("car", "7"), security.pair("coach", "mine")
    predictor, service = security.pair("predictor", "mine"), security.service_login()
    url = make_stack(services=()).network.nats_url

    def between(sender, listener):
        return asyncio.run(delivered(url, sender, listener))

    assert between(service, service) == set(ATTEMPTS)
    assert between(car, service) == {RAW.of("7"), RECORD.of("7"), CUES.of("7", "car")}
    assert between(service, car) == {
        *(CUES.of("7", name) for name in ("car", "pacenote", "mine")),
        *(CONTROL.of("7"), QUEUED.of("7"), "_INBOX.car.7.reply"),
    }
    assert between(coach, service) == {CUES.of("7", "mine"), CUES.of("8", "mine")}
    assert between(predictor, service) == {FORECAST.of("7"), FORECAST.of("8")}
    assert between(None, service) == set()
    telemetry = {s for s in ATTEMPTS if s.split(".")[2] in ("raw", "forecast", "cues")}
    assert between(service, coach) == between(service, None) == telemetry


def test_pairing_and_revoking_need_no_restart(make_stack, cli, tmp_path, wait_for):
    url = make_stack(services=()).network.nats_url

    async def admitted(login):
        try:
            await (await connect(url, login)).close()
        except nats.errors.Error:
            return False
        return True

    done = cli("pair", "7", "--out", tmp_path / "7.login")
    assert "has been told" in done.stderr
    assert stat.S_IMODE((tmp_path / "7.login").stat().st_mode) == 0o600
    login = security.Login.read(tmp_path / "7.login")
    assert login.password not in done.stdout + done.stderr + repr(login)
    wait_for(lambda: asyncio.run(admitted(login)))
    assert not asyncio.run(admitted(security.Login(login.user, "wrong")))
    assert json.loads(cli("pair", "--json").stdout)["car"] == ["7"]
    cli("pair", "7", "--revoke")
    wait_for(lambda: not asyncio.run(admitted(login)))


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.1", "pit.example"])
def test_beyond_loopback_nobody_is_let_in_without_a_login(host):
    assert "no_auth_user" not in json.loads(security.write_broker_config(host).read_text())


def test_secrets_are_private_and_differ_between_installations(pacenote_home, monkeypatch):
    security.write_broker_config()
    first = (security.token(), security.service_login().password)
    assert first == (security.token(), security.service_login().password)
    for path in security.secrets_folder().rglob("*"):
        assert not path.stat().st_mode & 0o077
    monkeypatch.setenv("PACENOTE_SECRETS", str(pacenote_home / "other"))
    assert len({*first, security.token(), security.service_login().password}) == 4
    assert not any(map(security.is_token, (None, "", first[0], "é")))


@pytest.mark.parametrize("name", ["", "../token", "a.b", "*", ">", "a b", "7\n", "x" * 65])
def test_a_name_cannot_leave_its_subject_or_its_folder(name):
    with pytest.raises(PacenoteError, match="letters, digits"):
        security.pair("car", name)


def test_an_outside_coach_cannot_take_a_built_in_name():
    for name in ("car", "pacenote", "sonic"):
        with pytest.raises(PacenoteError, match="built-in"):
            security.pair("coach", name)


def test_a_pid_left_by_a_dead_broker_is_not_signalled():
    config = security.write_broker_config()
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as bystander:
        config.with_suffix(".pid").write_text(str(bystander.pid))
        assert security.reload_brokers() == 0
        bystander.communicate(os.linesep.encode())
    assert bystander.returncode == 0


def test_with_tls_both_ends_refuse_anything_less(make_stack, cli, monkeypatch, tmp_path):
    cli("broker", "tls", "pit.example", "192.0.2.1")
    car = security.pair("car", "7")
    url = make_stack(services=()).network.nats_url
    assert RAW.of("7") in asyncio.run(delivered(url, car, security.service_login()))

    monkeypatch.setenv("PACENOTE_SECRETS", str(tmp_path / "another"))
    plain_url = make_stack(services=()).network.nats_url
    other_ca = security.make_certificate([]).read_text()
    for broker, login in (
        (url, security.Login(car.user, car.password, other_ca)),
        (url, security.Login(car.user, car.password)),
        (plain_url, security.Login("reader", security.logins.login_of("reader").password, car.ca)),
    ):
        with pytest.raises((OSError, nats.errors.Error)):
            asyncio.run(connect(broker, login))


def test_a_car_cannot_have_the_broker_answer_on_another_cars_subject(make_stack):
    """NATS checks no login's right to its reply subject, and JetStream would publish there."""
    car = security.pair("car", "7")
    stack = make_stack(services=("library",))

    async def overheard():
        async with stack.client() as paddock, await connect(stack.network.nats_url, car) as sly:
            anything = await paddock.subscribe(f"{subjects.PREFIX}.*.*.8")
            await settle(paddock)
            for kind in (RECORD, subjects.START):
                for headers in (None, {"Nats-Expected-Stream": "refuse-this"}):
                    await sly.publish(kind.of("7"), b"", CONTROL.of("8"), headers)
            while dict(stack.status("library").dropped) != {"bad_subject": 2, "malformed": 1}:
                await asyncio.sleep(0.05)
            await settle(paddock)
            return [(await anything.next_msg()).data for _ in range(anything.pending_msgs)]

    assert asyncio.run(asyncio.wait_for(overheard(), 120)) == []
