"""The live stack's part of product.py."""

import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from queue import Queue
from socket import create_server
from threading import Thread

import httpx
from product_timings import PACENOTE
from pynmeagps import GET, NMEAMessage
from websockets.sync.client import connect

from pacenote.logs import read_log
from pacenote.session import Start
from pacenote.v1 import library_pb2, library_pb2_grpc, stages_pb2, stages_pb2_grpc
from pacenote.v1 import store_pb2 as store
from pacenote.v1.car_pb2 import Record
from pacenote.v1.store_pb2_grpc import StoreServiceStub
from pacenote.wire.codec import encode_raw, encode_start
from pacenote_services import security
from pacenote_services.bench.live import scratch_stack
from pacenote_services.runner.channels import address_of, channel
from pacenote_services.runner.settings import SERVICES
from pacenote_services.stack.ports import free_ports

STUBS = {**vars(stages_pb2_grpc), **vars(library_pb2_grpc), "StoreServiceStub": StoreServiceStub}
PIECE_BYTES = 2**18


def live(timings, _):
    """The live stack

    `gateway --speed 0`, `call ingest` and `StreamFrames` carry every frame through the five stages
    and into the library.
    """
    with scratch_stack(services=SERVICES) as stack:
        os.environ.update(stack.network.environment())
        commands(timings)
        stages(timings, stack)
        library(timings, stack)
        web(timings, stack)


def commands(timings):
    command = timings.command
    command("gateway --speed 0", "--replay log.vbo --car one --no-sound")
    command("status")
    command("call ingest", "log.vbo --car two")
    command("call build-track", "log.vbo")
    command("call sessions")
    command("call tracks")
    command("call track", "--car two")
    command("call features", "two")
    command("call predict", "two")


def caller(timings, stack, process, service):
    line = channel(address_of(stack.network, process))
    STUBS["StatusServiceStub"](line).GetStatus(stages_pb2.GetStatusRequest())  # This connects.

    def call(name, request, repeats=5):
        method = getattr(STUBS[f"{service}Stub"](line), name)
        server = stack.children[process]
        return timings.call(f"`{service}.{name}`", server, lambda: method(request), repeats)

    return call


def stages(timings, stack):
    track, features, predictor = (
        caller(timings, stack, name, f"{name.title()}Service")
        for name in ("track", "features", "predictor")
    )
    log = read_log("log.vbo")
    records = [Record(session="s", start=encode_start(Start(replace(log.info, car="three"))))]
    records += [Record(session="s", frames=encode_raw(raw)) for raw in log.blocks(600)]
    coach = STUBS["CoachServiceStub"](channel(address_of(stack.network, "coach")))
    cues = coach.StreamCues(stages_pb2.StreamCuesRequest(car="three"))
    cues.initial_metadata()
    waiting = Queue()
    for record in records:
        waiting.put(stages_pb2.StreamFramesRequest(record=record))

    stub = STUBS["IngestServiceStub"](channel(address_of(stack.network, "ingest")))
    library = STUBS["LibraryServiceStub"](channel(address_of(stack.network, "library")))
    ask = library_pb2.SessionStateRequest(
        car="three", session="s", sequence=log.frame_count - 1, want="COMPLETE_SNAPSHOT"
    )

    def stream():
        """The session stays open while its state is asked for, as it is when a stage restarts."""
        with ThreadPoolExecutor() as pool:
            receipt = pool.submit(stub.StreamFrames, iter(waiting.get, None))
            try:
                while not (receipt.done() or library.GetSessionState(ask).complete):
                    time.sleep(0.05)
                caller(timings, stack, "library", "LibraryService")("GetSessionState", ask)
            finally:
                waiting.put(None)
            return receipt.result()

    timings.call("`IngestService.StreamFrames`", stack.children["ingest"], stream, 1)
    name = "`CoachService.StreamCues`, a waiting cue"
    timings.call(name, stack.children["coach"], lambda: next(cues), 1)
    cues.cancel()
    caller(timings, stack, "ingest", "StatusService")("GetStatus", stages_pb2.GetStatusRequest())
    track("BuildTrack", iter(records), 1)
    track("ListTracks", stages_pb2.ListTracksRequest())
    track("GetTrack", stages_pb2.GetTrackRequest(car="three"))
    latest = features("GetFeatures", stages_pb2.GetFeaturesRequest(car="three"))
    predictor("Predict", stages_pb2.PredictRequest(features=latest))
    predictor("GetModelInfo", stages_pb2.GetModelInfoRequest())
    predictor("SwapModel", stages_pb2.SwapModelRequest(name="pacenote"))


def library(timings, stack):
    call = caller(timings, stack, "library", "LibraryService")
    session = call("ListSessions", library_pb2.ListSessionsRequest()).sessions[0]
    call("ListTracks", stages_pb2.ListTracksRequest())
    call("GetTrack", stages_pb2.GetTrackRequest(id=session.track_id))
    call = caller(timings, stack, "library", "StoreService")
    data = Path("other.vbo").read_bytes()
    pieces = [store.LogPiece(name="other.vbo", size_bytes=len(data))]
    pieces += [
        store.LogPiece(data=data[at : at + PIECE_BYTES]) for at in range(0, len(data), PIECE_BYTES)
    ]
    imported = call("ImportLog", iter(pieces), 1).session
    call("GetCatalogue", store.GetCatalogueRequest())
    call("GetSession", store.GetSessionRequest(id=session.id))
    call("GetDebrief", store.GetDebriefRequest(sessions=[session.id]), 1)
    call("ApplyEdit", store.Edit(reassign={"session": session.id, "driver": "other"}))
    # The pit wall is given the same log next.
    subprocess.run(
        [*PACENOTE, "sessions", "remove", imported, "--yes"], check=True, capture_output=True
    )


@contextmanager
def browser(timings, stack):
    address, server = stack.network.pitwall, stack.children["pitwall"]
    with httpx.Client(base_url=f"http://{address}", trust_env=False, timeout=600) as client:

        def call(method, route, path=None, repeats=5, detail="", **options):
            def send():
                return client.request(method, path or route, **options).raise_for_status()

            return timings.call(f"`{method} {route}`{detail}", server, send, repeats)

        def socket(route, path, text):
            with connect(f"ws://{address}{path}", proxy=None) as line:
                name = f"`GET {route}`, a socket's first answer"
                timings.call(name, server, lambda: (line.send(text), line.recv()), 1)

        yield call, socket


def web(timings, stack):
    with browser(timings, stack) as (call, socket):
        data = Path("other.vbo").read_bytes()
        session = call("POST", "/api/logs", repeats=1, content=data).json()["session"]
        track = call("GET", "/api/sessions/{session}", f"/api/sessions/{session}").json()["track"]
        call("GET", "/api/sessions/{session}/laps.csv", f"/api/sessions/{session}/laps.csv")
        call("GET", "/api/circuits/{track}", f"/api/circuits/{track}")
        for form in ("html", "json"):
            path = f"/api/debrief.{form}?sessions={session}"
            call("GET", "/api/debrief.{form}", path, 1, f", as {form}")
        call("POST", "/api/edits", json={"rename_track": {"track": track, "name": "Home"}})
        call("GET", "/api/catalogue")
        call("GET", "/api/cars")
        socket("/api/live", "/api/live", "")


def paddock(timings, _):
    """Starting up, and calls that have no size

    The memory of `up` is the sum of its processes' peaks, which counts shared pages many times.
    """
    command = timings.command
    command("broker init")
    timings.until("broker run", "Server is ready", f"--port {next(free_ports())}")
    timings.until("up", "Pacenote is ready", "--free-ports")
    command("broker token")
    command("broker tls", "localhost")
    with scratch_stack(services=SERVICES) as stack:
        os.environ.update(stack.network.environment())
        for name in SERVICES:
            stack.children[name].kill()
            row = f"`serve`, until {name} is ready"
            timings.call(row, stack.children[name], lambda name=name: stack.start(name), 1)
        command("broker check")
        command("pair", "spare")
        command("call model")
        command("call swap-model", "pacenote")
        timings.until("call cues", "Listening", "one")
        with receiver() as port:
            source = f'source = [{{type = "nmea", port = "tcp://127.0.0.1:{port}"}}]'
            Path("car.toml").write_text(f'car = "one"\nsound.on = false\n{source}')
            command("gateway check --seconds 1", "--config car.toml")
        command("gateway upload", "--car one")
        with subprocess.Popen(
            [*PACENOTE, "gateway", "--replay", "log.vbo", "--car", "one", "--no-sound"],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        ) as car:
            try:
                pages(timings, stack, car)
                command("gateway set", "--car one --unmute")
            finally:
                car.terminate()


@contextmanager
def receiver():
    """The port of a parked GPS receiver."""

    def talk():
        with suppress(OSError), server.accept()[0] as line:
            while True:
                now = datetime.now(UTC)
                fix = {"time": now.time(), "date": now.date(), "lat": 47.2, "lon": 12.3, "spd": 0.0}
                line.sendall(NMEAMessage("GP", "RMC", GET, status="A", **fix).serialize())
                time.sleep(0.1)

    with create_server(("127.0.0.1", 0)) as server:
        Thread(target=talk, daemon=True).start()
        yield server.getsockname()[1]


def pages(timings, stack, car):
    with browser(timings, stack) as (call, socket):
        for route in ("/", "/driver", "/api/sound/rules", "/api/sound/samples", "/api/login"):
            call("GET", route)
        call("GET", "/static", "/static/wall.js")
        call("GET", "/shared", "/shared/theme.css")
        call("POST", "/api/login", json={"token": security.token()})
        cars = f"http://{stack.network.pitwall}/api/cars"
        while car.poll() is None and "one" not in httpx.get(cars, trust_env=False).json():
            time.sleep(0.1)
        call("POST", "/api/cars/{car}/control", "/api/cars/one/control", json={"muted": False})
        socket("/api/cars/{car}/sound", "/api/cars/one/sound", "0")
