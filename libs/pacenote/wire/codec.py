"""Every encoder and decoder in one place.

`encode_x(value)` returns a protobuf message, and `decode_x(message)` takes one. Parsing bytes can
raise protobuf's `DecodeError`, and decoding can raise `WireError`: `BAD_MESSAGE` has both.
"""

from google.protobuf.message import DecodeError

from pacenote.wire.circuit import (
    decode_event,
    decode_lap,
    decode_track,
    decode_track_change,
    encode_event,
    encode_lap,
    encode_track,
    encode_track_change,
    encode_track_entry,
)
from pacenote.wire.errors import WireError
from pacenote.wire.frames import (
    add_features,
    add_place,
    add_signals,
    decode_block,
    decode_coaching,
    decode_cue,
    decode_events,
    decode_features,
    decode_forecasts,
    decode_health,
    encode_coaching,
    encode_cue,
    encode_forecasts,
)
from pacenote.wire.raw import decode_raw, encode_raw
from pacenote.wire.session import (
    decode_info,
    decode_point,
    decode_start,
    encode_info,
    encode_point,
    encode_start,
)

BAD_MESSAGE = (DecodeError, WireError)

__all__ = [
    "BAD_MESSAGE",
    "WireError",
    "add_features",
    "add_place",
    "add_signals",
    "decode_block",
    "decode_coaching",
    "decode_cue",
    "decode_event",
    "decode_events",
    "decode_features",
    "decode_forecasts",
    "decode_health",
    "decode_info",
    "decode_lap",
    "decode_point",
    "decode_raw",
    "decode_start",
    "decode_track",
    "decode_track_change",
    "encode_coaching",
    "encode_cue",
    "encode_event",
    "encode_forecasts",
    "encode_info",
    "encode_lap",
    "encode_point",
    "encode_raw",
    "encode_start",
    "encode_track",
    "encode_track_change",
    "encode_track_entry",
]
