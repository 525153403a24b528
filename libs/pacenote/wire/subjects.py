"""Every subject on the bus: `pacenote.v1.<kind>.<shard>.<car>`, and `.<coach>` after cues."""

import re
import zlib
from dataclasses import dataclass

from pacenote.errors import PacenoteError

PREFIX = "pacenote.v1"
SHARDS = 64
STREAM = "PACENOTE_RECORD"
"""The JetStream stream that holds `RECORD` messages until the library has them on disk."""
RECORD_HEADER = "Pacenote-Record"
"""A car's own label on a `RECORD` message, which comes back on its `QUEUED`."""
MAX_MESSAGE_BYTES = 8 * 2**20
"""The broker's `max_payload`. The largest message is a `TrackChange`, at about 5 MB."""
IN_CAR_COACH = "car"

_ID = re.compile(r"[A-Za-z0-9_-]{1,64}")


def is_id(text: str) -> bool:
    """Whether this can name a car, a coach or a session, in a subject and in a path."""
    return _ID.fullmatch(text) is not None


def check_id(text: str, what: str = "car") -> str:
    if not is_id(text):
        raise PacenoteError(f"the {what} id {text[:80]!r} must be 1 to 64 letters, digits, _ or -")
    return text


def shard_of(car: str) -> int:
    return zlib.crc32(car.encode()) % SHARDS


def inbox_of(car: str) -> str:
    """The prefix of the only reply subjects that this car may hear."""
    return f"_INBOX.car.{check_id(car)}"


@dataclass(frozen=True)
class Subject:
    kind: str
    message: str
    """Its type in `pacenote.v1`."""
    rate: str
    publisher: str
    by_coach: bool = False

    def of(self, car: str, coach: str = "*") -> str:
        """One car's subject. For cues, the default is a pattern that matches every coach."""
        subject = f"{PREFIX}.{self.kind}.{shard_of(check_id(car))}.{car}"
        if not self.by_coach:
            return subject
        return f"{subject}.{coach if coach == '*' else check_id(coach, 'coach')}"

    def every_car(self, shard: int | str = "*") -> str:
        return f"{PREFIX}.{self.kind}.{shard}.*" + (".*" if self.by_coach else "")

    def for_replica(self, replica: int, replicas: int) -> list[str]:
        if replicas == 1:
            return [self.every_car()]
        return [self.every_car(shard) for shard in range(replica, SHARDS, replicas)]


def car_of(subject: str) -> str | None:
    """The car that a received subject names, or None if its id or its shard is wrong."""
    shard, car = subject.split(".")[3:5]
    return car if is_id(car) and shard == str(shard_of(car)) else None


def coach_of(subject: str) -> str:
    return subject.rpartition(".")[2]


RAW = Subject("raw", "RawFrames", "10 Hz", "car")
SIGNALS = Subject("signals", "Frame", "10 Hz", "ingest")
PLACE = Subject("place", "Frame", "10 Hz", "track")
FEATURES = Subject("features", "Frame", "10 Hz", "features")
FORECAST = Subject("forecast", "Frame", "10 Hz", "predictor")
CUES = Subject("cues", "Coaching", "10 Hz", "each coach", by_coach=True)
RESYNC = Subject("resync", "Resync", "rare", "features, coach")
START = Subject("start", "StartRequest", "a request per session", "car")
RECORD = Subject("record", "Record", "1 Hz, through JetStream", "car")
QUEUED = Subject("queued", "Queued", "one per record", "JetStream")
RECEIPT = Subject("receipt", "Receipt", "twice a session", "library")
STATUS = Subject("status", "CarStatus", "1 Hz", "car")
CONTROL = Subject("control", "Control", "on demand", "pit wall")

TABLE = (
    RAW,
    SIGNALS,
    PLACE,
    FEATURES,
    FORECAST,
    CUES,
    RESYNC,
    START,
    RECORD,
    QUEUED,
    RECEIPT,
    STATUS,
    CONTROL,
)
