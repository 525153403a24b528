"""A session as an MCAP file: its starting state, raw frames, laps and cues, as protobuf."""

import os
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
from google.protobuf.message import Message as Proto
from mcap.exceptions import McapError
from mcap.records import Channel, Chunk, Footer, Message, Metadata
from mcap.stream_reader import CRCValidationError, StreamReader, breakup_chunk
from mcap.writer import Writer
from mcap_protobuf.schema import register_schema
from zstandard import ZstdError

from pacenote.blocks import Cue, RawBlock
from pacenote.files import replacing
from pacenote.laps import Lap
from pacenote.logs.log import Log, LogError
from pacenote.logs.reader import MCAP_MAGIC
from pacenote.rows import FRAME_S, Ints, Sample, table_of
from pacenote.session import Start
from pacenote.v1 import car_pb2, circuit_pb2, frame_pb2, session_pb2
from pacenote.wire import codec

VERSION = 1
LARGEST_BYTES = 2 * 2**30
"""Unpacked. A day at 25 Hz with 100 channels is 1.7 GB."""

_TOPICS: dict[str, type[Proto]] = {
    "/start": session_pb2.Start,
    "/frames": car_pb2.RawFrames,
    "/laps": circuit_pb2.Lap,
    "/cues": frame_pb2.Cue,
}
_FRAMES_PER_MESSAGE = 600
_TORN = (McapError, CRCValidationError, ZstdError, struct.error, ValueError, RuntimeError)


@dataclass(frozen=True, eq=False)
class Recording:
    session: str
    """The car's name for it."""
    start: Start
    log: Log
    sequence: Ints
    """The frames that it holds, in order."""
    laps: tuple[Lap, ...]
    """Without their traces."""
    cues: tuple[Cue, ...]
    whole_bytes: int
    """Where the last whole record ends."""


class Encoder:
    """Writes a recording's records to a stream, beginning with its starting state."""

    def __init__(self, stream: IO[bytes], start: Start, session: str, *, packed: bool) -> None:
        self._writer = Writer(stream, use_chunking=packed)
        self._writer.start(library="pacenote")
        self._writer.add_metadata("pacenote", {"version": str(VERSION), "session": session})
        self._channels = {
            kind: self._writer.register_channel(
                topic, "protobuf", register_schema(self._writer, kind)
            )
            for topic, kind in _TOPICS.items()
        }
        self._started_s = max(start.info.started_unix_s or 0.0, 0.0)
        self.add(codec.encode_start(start), 0.0)

    def add(self, message: Proto, time_s: float) -> None:
        time_ns = min(round((self._started_s + time_s) * 1e9), 2**63)
        data = message.SerializeToString(deterministic=True)
        self._writer.add_message(self._channels[type(message)], time_ns, data, time_ns)

    def add_frames(self, frames: car_pb2.RawFrames) -> None:
        self.add(frames, frames.sequence[0] * FRAME_S)

    def finish(self) -> None:
        self._writer.finish()  # type: ignore[no-untyped-call]


def write_recording(
    path: Path, session: str, start: Start, log: Log, laps: Sequence[Lap], cues: Sequence[Cue]
) -> None:
    with replacing(path) as stream:
        encoder = Encoder(stream, start, session, packed=True)
        for raw in log.blocks(_FRAMES_PER_MESSAGE):
            encoder.add_frames(codec.encode_raw(raw, session))
        for lap in laps:
            encoder.add(codec.encode_lap(lap, trace=False), lap.start_s + lap.time_s)
        for cue in cues:
            encoder.add(codec.encode_cue(cue), cue.time_s)
        encoder.finish()


def read_recording(path: Path) -> Recording:
    """A file that was cut off gives all its whole records."""
    about: dict[str, str] = {}
    topics: dict[int, str] = {}
    found: dict[str, list[bytes]] = {topic: [] for topic in _TOPICS}
    whole_bytes = 0
    for record, whole_bytes in _records(path):  # noqa: B007
        if isinstance(record, Metadata) and record.name == "pacenote":
            about = record.metadata
        elif isinstance(record, Channel):
            topics[record.id] = record.topic
        elif isinstance(record, Message) and topics.get(record.channel_id) in found:
            found[topics[record.channel_id]].append(record.data)
    if about and about.get("version") != str(VERSION):
        raise LogError(f"{path}: recording version {about.get('version')} needs a newer Pacenote")
    if not about or not found["/start"]:
        raise LogError(f"{path}: this MCAP file holds no Pacenote session")
    try:
        start = codec.decode_start(session_pb2.Start.FromString(found["/start"][0]))
        blocks = [codec.decode_raw(car_pb2.RawFrames.FromString(each)) for each in found["/frames"]]
        laps = [codec.decode_lap(circuit_pb2.Lap.FromString(each)) for each in found["/laps"]]
        cues = [codec.decode_cue(frame_pb2.Cue.FromString(each)) for each in found["/cues"]]
    except codec.BAD_MESSAGE as error:
        raise LogError(f"{path}: the recording is damaged: {error}") from error
    sequence = np.sort(np.concatenate([np.empty(0, np.int64), *(raw.sequence for raw in blocks)]))
    log = _log_of(start, blocks)
    return Recording(
        about.get("session", ""), start, log, sequence, tuple(laps), tuple(cues), whole_bytes
    )


def _records(path: Path) -> Iterator[tuple[object, int]]:
    size_bytes, unpacked_bytes = path.stat().st_size, 0
    with path.open("rb") as stream:
        reader = StreamReader(stream, emit_chunks=True, record_size_limit=size_bytes)
        try:
            end = len(MCAP_MAGIC)
            for record in reader.records:
                # The reader gives a message that the file's end has cut short as if it were whole.
                end = _end_of_record(stream, end)
                if end > size_bytes or isinstance(record, Footer):
                    return
                if not isinstance(record, Chunk):
                    yield record, end
                    continue
                unpacked_bytes += record.uncompressed_size
                if unpacked_bytes > LARGEST_BYTES:
                    raise LogError(f"{path}: it unpacks to more than {LARGEST_BYTES:,} bytes")
                yield from ((inner, end) for inner in breakup_chunk(record, validate_crc=True))
        except _TORN as error:
            if _has_footer(stream):
                raise LogError(f"{path}: the recording is damaged: {error}") from error


def _end_of_record(stream: IO[bytes], start: int) -> int:
    here = stream.tell()
    stream.seek(start)
    _, length = struct.unpack("<BQ", stream.read(9))
    stream.seek(here)
    return start + 9 + int(length)


def _has_footer(stream: IO[bytes]) -> bool:
    stream.seek(max(stream.seek(0, os.SEEK_END) - len(MCAP_MAGIC), 1))
    return stream.read() == MCAP_MAGIC


def _log_of(start: Start, blocks: list[RawBlock]) -> Log:
    samples = np.concatenate([table_of(Sample), *(raw.samples for raw in blocks)])
    order = np.argsort(samples["time_s"], kind="stable")
    names = dict.fromkeys((*start.info.extra_units, *(n for raw in blocks for n in raw.extra)))
    extra = {
        name: np.concatenate(
            [
                np.empty(0),
                *(raw.extra.get(name, np.full(len(raw.samples), np.nan)) for raw in blocks),
            ]
        )[order]
        for name in sorted(names)
    }
    return Log(start.info, samples[order], extra)
