"""`pacenote call`: the services' gRPC APIs from the command line. Answers are JSON."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pacenote.errors import PacenoteError
from pacenote_services.cli.console import print_json, progress
from pacenote_services.cli.options import Driver, LogFile, StartFinish, parse_point

if TYPE_CHECKING:
    from google.protobuf.message import Message

    from pacenote.logs.log import Log
    from pacenote.v1.car_pb2 import Record
    from pacenote_services.runner.settings import Address

app = typer.Typer(no_args_is_help=True, help="Call the running services over gRPC.")

_TIMEOUT_S = 30
_FRAMES_IN_A_MESSAGE = 600
CarId = Annotated[str, typer.Argument(help="A live car.")]
ModelName = Annotated[str, typer.Option(help="A model's name, not the default.")]


@contextmanager
def _stub(service: str, car: str = "", address: "Address | None" = None) -> Iterator[Any]:
    import grpc

    from pacenote.v1 import library_pb2_grpc, stages_pb2_grpc
    from pacenote_services.runner.channels import address_of, channel
    from pacenote_services.runner.settings import load_network

    address = address or address_of(load_network(), service, car)
    module = library_pb2_grpc if service == "library" else stages_pb2_grpc
    try:
        with channel(address) as line:
            yield getattr(module, f"{service.title()}ServiceStub")(line)
    except grpc.RpcError as error:
        if error.code() == grpc.StatusCode.UNAVAILABLE:
            raise PacenoteError(
                f"{service} at {address} is unavailable; is `pacenote up` running?"
            ) from None
        raise PacenoteError(f"{service}: {error.details()}") from None


def _plain(message: "Message") -> Any:
    """Protobuf's own JSON would turn NaN and 64-bit counts into strings."""
    document: dict[str, Any] = {}
    for field in message.DESCRIPTOR.fields:
        value = getattr(message, field.name)
        if field.has_presence and not message.HasField(field.name):
            document[field.name] = None
        elif field.message_type and field.message_type.GetOptions().map_entry:
            document[field.name] = {key: _item(value[key]) for key in sorted(value)}
        elif field.is_repeated:
            document[field.name] = list(map(_item, value))
        elif field.enum_type:
            document[field.name] = field.enum_type.values_by_number[value].name.lower()
        elif field.type != field.TYPE_BYTES:
            document[field.name] = _item(value)
    return document


def _item(value: Any) -> Any:
    return _plain(value) if hasattr(value, "DESCRIPTOR") else value


def _records(log: "Log", session: str = "") -> Iterator["Record"]:
    from pacenote.session import Start
    from pacenote.v1.car_pb2 import Record
    from pacenote.wire.codec import encode_raw, encode_start

    yield Record(session=session, start=encode_start(Start(log.info)))
    with progress("Sending", log.frame_count) as advance:
        for raw in log.blocks(_FRAMES_IN_A_MESSAGE):
            yield Record(session=session, frames=encode_raw(raw))
            advance(len(raw.sequence))


@app.command()
def ingest(
    file: LogFile,
    car: Annotated[str, typer.Option(help="The car to send it as.")],
    driver: Driver = None,
    start_finish: StartFinish = None,
) -> None:
    """Stream a log through the live path, and store it."""
    from uuid import uuid4

    from pacenote.store import first_position
    from pacenote.store.opening import open_session
    from pacenote.v1.stages_pb2 import StreamFramesRequest
    from pacenote.wire.codec import encode_point
    from pacenote.wire.subjects import check_id

    log, _ = open_session(None, file, None, parse_point(start_finish), driver, check_id(car))
    first_fix = first_position(log)
    position = encode_point(first_fix) if first_fix else None
    records = _records(log, uuid4().hex)
    with _stub("ingest", car) as stub:
        receipt = stub.StreamFrames(
            StreamFramesRequest(record=record, position=position) for record in records
        )
    print_json(_plain(receipt))


@app.command()
def build_track(file: LogFile, start_finish: StartFinish = None) -> None:
    """Have the track service find a log's circuit and laps."""
    from pacenote.store.opening import open_session

    log, _ = open_session(None, file, None, parse_point(start_finish))
    with _stub("track") as stub:
        print_json(_plain(stub.BuildTrack(_records(log))))


@app.command()
def tracks() -> None:
    """List the stored circuits and those that cars are on."""
    from pacenote.v1.stages_pb2 import ListTracksRequest
    from pacenote_services.runner.settings import load_network

    entries = {}
    for address in load_network().addresses("track"):
        with _stub("track", address=address) as stub:
            for entry in stub.ListTracks(ListTracksRequest(), timeout=_TIMEOUT_S).tracks:
                entries[entry.id, entry.car] = _plain(entry)
    print_json({"tracks": list(entries.values())})


@app.command()
def track(
    track_id: Annotated[str, typer.Argument(metavar="[ID]", help="A stored circuit.")] = "",
    car: Annotated[str, typer.Option(help="The circuit that this live car is on.")] = "",
) -> None:
    """Get one circuit."""
    from pacenote.v1.stages_pb2 import GetTrackRequest

    if bool(track_id) == bool(car):
        raise PacenoteError("give either a circuit's id or --car")
    request = GetTrackRequest(car=car) if car else GetTrackRequest(id=track_id)
    with _stub("track", car) as stub:
        print_json(_plain(stub.GetTrack(request, timeout=_TIMEOUT_S)))


def _features_of(car: str) -> Any:
    from pacenote.v1.stages_pb2 import GetFeaturesRequest

    with _stub("features", car) as stub:
        return stub.GetFeatures(GetFeaturesRequest(car=car), timeout=_TIMEOUT_S)


@app.command()
def features(car: CarId) -> None:
    """Show the model's inputs for a car's latest frame."""
    from pacenote.wire.codec import decode_features

    arrays = decode_features([_features_of(car)])
    print_json({name: array[0].tolist() for name, array in arrays.items()})


@app.command()
def predict(car: CarId, model: ModelName = "") -> None:
    """Forecast from a car's latest frame."""
    from pacenote.v1.stages_pb2 import PredictRequest

    request = PredictRequest(features=_features_of(car), model=model)
    with _stub("predictor", car) as stub:
        print_json(_plain(stub.Predict(request, timeout=_TIMEOUT_S)))


@app.command()
def model(model: ModelName = "") -> None:
    """Describe the predictor's model."""
    import json

    from pacenote.v1.stages_pb2 import GetModelInfoRequest

    with _stub("predictor") as stub:
        info = stub.GetModelInfo(GetModelInfoRequest(model=model), timeout=_TIMEOUT_S)
    print_json(json.loads(info.details_json))


@app.command()
def swap_model(model: Annotated[str, typer.Argument(help="A name or an ONNX file.")]) -> None:
    """Change the default model on every replica, without dropping a car."""
    import json
    import re

    from pacenote.v1.stages_pb2 import SwapModelRequest
    from pacenote_services.runner.settings import load_network

    request, path = SwapModelRequest(name=model), Path(model)
    if path.suffix.lower() == ".onnx":
        label = re.sub(r"[^A-Za-z0-9_-]", "-", path.stem)[:64]
        request = SwapModelRequest(name=label, onnx=path.read_bytes())
    for address in load_network().addresses("predictor"):
        with _stub("predictor", address=address) as stub:
            info = stub.SwapModel(request, timeout=_TIMEOUT_S)
    print_json(json.loads(info.details_json))


@app.command()
def cues(
    car: CarId,
    count: Annotated[int | None, typer.Option(min=1, help="Stop after this many.")] = None,
) -> None:
    """Follow a car's cues, a JSON object per line, until Ctrl-C."""
    import json
    import sys
    from itertools import islice

    from pacenote.v1.stages_pb2 import StreamCuesRequest

    with _stub("coach", car) as stub:
        stream = stub.StreamCues(StreamCuesRequest(car=car))
        stream.initial_metadata()
        if stream.is_active():
            print(f"Listening to {car}", file=sys.stderr, flush=True)
        heard = ((each.coach, cue) for each in stream for cue in each.coaching.cues)
        for coach, cue in islice(heard, count):
            print(json.dumps({"coach": coach, **_plain(cue)}), flush=True)


@app.command()
def sessions() -> None:
    """List the library's finished sessions, with their final laps."""
    from pacenote.v1.library_pb2 import ListSessionsRequest

    with _stub("library") as stub:
        print_json(_plain(stub.ListSessions(ListSessionsRequest(), timeout=_TIMEOUT_S)))
