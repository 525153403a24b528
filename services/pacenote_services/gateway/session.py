"""One session in the car: each frame is spooled, then published, then coached."""

import time
from contextlib import suppress
from dataclasses import replace

from pacenote.blocks import RawBlock, TrackChange
from pacenote.pipeline import BLOCK_FRAMES, Pipeline, runnable
from pacenote.rows import FRAME_HZ
from pacenote.session import Start
from pacenote.v1 import circuit_pb2
from pacenote.v1.frame_pb2 import Coaching
from pacenote.wire import codec, subjects
from pacenote.wire.raw import joined
from pacenote_services.gateway.ear import Answer, Ear
from pacenote_services.gateway.faults import Faults, log
from pacenote_services.gateway.link import Link
from pacenote_services.gateway.spool import Spool

STATE = "state.v1"
_BUS_COACH_GONE_S = 3.0
"""Until then the car keeps its stand-in cues to itself, so that listeners get none twice."""
_RESTART_COACH_AFTER_S = 2.0
_RESAVE_FRAMES = 300 * FRAME_HZ
"""Where no lap closes, this bounds what a restarted gateway has to run again."""


def saved_state(spool: Spool) -> TrackChange | None:
    """The circuit and the laps as of the session's last lap."""
    with suppress(OSError, *codec.BAD_MESSAGE):
        data = spool.beside(STATE).read_bytes()
        return codec.decode_track_change(circuit_pb2.TrackChange.FromString(data))
    return None


class Session:
    def __init__(
        self, start: Start, spool: Spool, link: Link, ear: Ear, faults: Faults, *, coached: bool
    ) -> None:
        self.start, self.spool, self.ear = start, spool, ear
        self.unsaved: TrackChange | None = None
        """The state after the latest lap, until it is written beside the spool."""
        self.state = saved_state(spool)
        self.sequence = -1
        self.frames = 0
        self._link, self._faults = link, faults
        self._raw = subjects.RAW.of(start.info.car)
        self._cues = subjects.CUES.of(start.info.car, subjects.IN_CAR_COACH)
        self._coached = coached
        self._pipeline: Pipeline | None = None
        self._restart_s = 0.0

    def catch_up(self) -> None:
        """After a crash: runs the frames since the last saved lap again, in silence."""
        first = self.state.sequence if self.state else 0
        frames = [frame for frame in self.spool.tail if frame.sequence[0] >= first]
        self.spool.tail = []
        for at in range(0, len(frames) if self._coached else 0, BLOCK_FRAMES):
            self._coach(codec.decode_raw(joined(frames[at : at + BLOCK_FRAMES])), 0)

    async def send(self, raw: RawBlock, stamp_s: float) -> None:
        """`raw` is one frame, and `stamp_s` the monotonic time that it describes."""
        stamp_ns = int(stamp_s * 1e9)
        message = codec.encode_raw(raw, self.spool.session, stamp_ns)
        self.sequence = message.sequence[0]
        self.frames += 1
        try:
            self.spool.append(message)
            self._faults.clear("spool")
        except OSError as error:
            cause = f"{error.strerror} in {self.spool.path.parent}"
            self._faults.report("spool", f"frames are coached but not recorded: {cause}")
        message.ClearField("extra")
        self.ear.sent(self.sequence, stamp_s)
        await self._link.send(self._raw, message)
        if self._coached and (answer := self._coach(raw, stamp_ns)):
            now_s, ear = time.monotonic(), self.ear
            ear.from_car(Answer(self.sequence, *codec.decode_coaching(answer)), now_s)
            if ear.wanted == subjects.IN_CAR_COACH or now_s - ear.answered_s > _BUS_COACH_GONE_S:
                await self._link.send(self._cues, answer)

    def _coach(self, raw: RawBlock, stamp_ns: int) -> Coaching | None:
        """A fault in a stage silences the coach for a moment, and never stops the recording."""
        if self._pipeline is None and time.monotonic() < self._restart_s:
            return None
        try:
            self._pipeline = self._pipeline or Pipeline(runnable(self.start), resume=self.state)
            block = self._pipeline.process(raw)
            if block.events or block.sequence[-1] % _RESAVE_FRAMES == 0:
                self.state = self.unsaved = self._pipeline.snapshot()
        except Exception as error:
            if not self._faults.of("coach"):
                log.exception("the car's coach failed")
            self._faults.report("coach", repr(error))
            self._pipeline, self._restart_s = None, time.monotonic() + _RESTART_COACH_AFTER_S
            return None
        self._faults.clear("coach")
        return codec.encode_coaching(block, self.spool.session, [stamp_ns] * len(raw.sequence))[-1]


def rebased(raw: RawBlock, origin: int) -> RawBlock:
    """The same frames in a session whose frame 0 is `origin`."""
    if not origin:
        return raw
    samples = raw.samples.copy()
    samples["time_s"] = (samples["time_s"] - origin / FRAME_HZ).round(6)
    kept = samples["time_s"] >= 0
    extra = {name: values[kept] for name, values in raw.extra.items()}
    return replace(raw, sequence=raw.sequence - origin, samples=samples[kept], extra=extra)
