"""The live cars, for browsers: the feed, a phone's sound, and orders to a car."""

import asyncio
import json
import math
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from time import monotonic
from typing import Annotated

from fastapi import APIRouter, Body, HTTPException, Response, WebSocket, WebSocketDisconnect
from starlette.websockets import WebSocketDisconnected

from pacenote.errors import PacenoteError
from pacenote.names import checked_name
from pacenote.rows import FRAME_S
from pacenote.v1.car_pb2 import Control
from pacenote.v1.frame_pb2 import Coaching
from pacenote.wire import subjects
from pacenote_services.pitwall import sounds
from pacenote_services.pitwall.car import QUIET_AFTER_S
from pacenote_services.pitwall.field import Field
from pacenote_services.pitwall.outline import Json, number

_ANSWERS_WAITING = 3
"""Any more would be too old to play."""
_CLOCK_READINGS = 8
_MOST_CUES = 8
_UNSUPPORTED_DATA = 1003
_GONE = (WebSocketDisconnect, WebSocketDisconnected)
"""The first task to find a socket closed gets the one, and any later task the other."""


class Viewer:
    """What one browser has been sent."""

    def __init__(self, field: Field, only: str | None) -> None:
        self._field, self._only = field, only
        self._sent: dict[str, Json] = {}

    def news(self, now_s: float) -> Json:
        """The parts of each car that have changed, and null for a car that has gone."""
        field = self._field
        cars: dict[str, Json | None] = dict.fromkeys(self._sent.keys() - field.cars.keys())
        for name in cars:
            del self._sent[name]
        for name, car in field.cars.items():
            if self._only in (None, name):
                sent, parts = self._sent.setdefault(name, {}), car.parts(now_s)
                if new := {k: part for k, part in parts.items() if sent.get(k, ...) is not part}:
                    cars[name] = new
                    sent |= new
        connected = field.bus.client.is_connected
        return {"cars": cars, "broker": connected, "store_changes": field.store_changes}


async def _feed(socket: WebSocket, viewer: Viewer) -> None:
    """A browser asks for each update once it has drawn the last, so none ever queues."""
    due_s = 0.0
    while True:
        await socket.receive_text()
        await asyncio.sleep(max(0, due_s - monotonic()))
        due_s = max(due_s, monotonic() - FRAME_S / 2) + FRAME_S
        await socket.send_text(json.dumps(viewer.news(monotonic()), separators=(",", ":")))


async def _sound(socket: WebSocket, field: Field, car: str) -> None:
    """The phone sends its clock now and then, and gets each stamp on that clock.

    A reading is older on arrival than it says, so a cue can seem older than it is, never younger.
    """
    offsets_s: deque[float] = deque(maxlen=_CLOCK_READINGS)
    waiting: deque[tuple[Coaching, float]] = deque(maxlen=_ANSWERS_WAITING)
    heard = asyncio.Event()

    def hear(coaching: Coaching, stamp_s: float) -> None:
        waiting.append((coaching, stamp_s))
        heard.set()

    async def forward() -> None:
        with suppress(*_GONE):
            while await heard.wait():
                heard.clear()
                while waiting and offsets_s:
                    coaching, stamp_s = waiting.popleft()
                    await socket.send_json(_answer(coaching, stamp_s + max(offsets_s)))

    field.listeners[hear] = car
    forwarding = asyncio.create_task(forward())
    try:
        while math.isfinite(phone_s := float(await socket.receive_text())):
            offsets_s.append(phone_s - monotonic())
            await socket.send_text("null")
            await asyncio.sleep(FRAME_S)
    finally:
        del field.listeners[hear]
        forwarding.cancel()


def _answer(coaching: Coaching, stamp_s: float) -> Json:
    return {
        "stamp_s": stamp_s,
        "tone": {"kind": coaching.tone.kind, "hz": number(coaching.tone.hz, 1)},
        "cues": [
            {"kind": cue.kind[:80], "clips": sounds.clips_of(cue.kind, cue.text[:1000])}
            for cue in coaching.cues[:_MOST_CUES]
        ],
    }


async def _serve(socket: WebSocket, talk: Callable[[], Awaitable[None]]) -> None:
    await socket.accept()
    with suppress(*_GONE):
        with suppress(ValueError, KeyError):  # Not a number, or not text.
            await talk()
        await socket.close(_UNSUPPORTED_DATA)


def live_routes(field: Field) -> APIRouter:
    routes = APIRouter()

    @routes.websocket("/live")
    async def live(socket: WebSocket, car: str | None = None) -> None:
        await _serve(socket, lambda: _feed(socket, Viewer(field, car)))

    @routes.websocket("/cars/{car}/sound")
    async def sound(socket: WebSocket, car: str) -> None:
        await _serve(socket, lambda: _sound(socket, field, car))

    @routes.get("/cars")
    async def cars() -> Json:
        return dict(Viewer(field, None).news(monotonic())["cars"])

    @routes.post("/cars/{car}/control")
    async def control(
        car: str,
        driver: Annotated[str | None, Body()] = None,
        muted: Annotated[bool | None, Body()] = None,
    ) -> Json:
        if driver is not None and not (driver := checked_name(driver)):
            raise PacenoteError("the driver needs a name")
        if car not in field.cars or monotonic() - field.cars[car].heard_s > QUIET_AFTER_S:
            raise HTTPException(409, "that car is out of reach, so the order was not sent")
        order = Control(driver=driver, muted=muted)
        await field.bus.publish(subjects.CONTROL.of(car), order.SerializeToString())
        return {}

    @routes.get("/sound/rules")
    def sound_rules() -> Json:
        return sounds.rules()

    @routes.get("/sound/samples")
    def sound_samples() -> Response:
        return Response(sounds.samples(), media_type="application/octet-stream")

    return routes
