"""The base of a coach that thinks one frame at a time."""

from typing import Any, NamedTuple

from pacenote.audio.shapes import SILENCE
from pacenote.blocks import Block, Cue, LapClosed, TrackChange
from pacenote.errors import PacenoteError
from pacenote.laps import Lap
from pacenote.rows import FRAME_HZ, Place, Signals, Tone, ToneKind, rows_of, table_of
from pacenote.session import Start
from pacenote.track.model import Track


class Frame(NamedTuple):
    sequence: int
    signals: Signals
    place: Place
    forecast: Any
    """A `FORECAST` row: `forecast["speed_mps"][9]` is the speed expected in one second."""


class FrameCoach:
    """Override `on_frame`. The same class runs live and over a file, one instance for each car."""

    def __init__(self, start: Start) -> None:
        self.info = start.info
        self.track: Track | None = None
        self._sequence = 0
        self._cues: list[Cue] = []
        self._sounding: int = ToneKind.SILENCE

    def on_track(self, change: TrackChange) -> None:
        """The circuit was found or rebuilt. Distances and corner numbers from before are void."""

    def on_lap(self, lap: Lap) -> None:
        """A lap closed, just before the next frame."""

    def on_frame(self, frame: Frame) -> Tone | None:
        """The tone for this frame, if any."""
        raise NotImplementedError

    def say(self, kind: str, text: str = "", corner: int | None = None, reason: str = "") -> None:
        """Adds a cue to the present frame."""
        sequence = self._sequence
        self._cues.append(Cue(sequence, sequence / FRAME_HZ, kind, corner, text, reason))

    def sound(self, tone: Tone, corner: int | None = None, reason: str = "") -> Tone:
        """Returns `tone`, and records a cue if it starts in this frame."""
        if tone.kind not in (self._sounding, ToneKind.SILENCE):
            self.say(ToneKind(tone.kind).name.lower(), "", corner, reason)
        return tone

    def process(self, block: Block) -> Block:
        if block.place is None or block.forecast is None:
            raise ValueError("a coach needs a block with its place and forecast")
        events = list(reversed(block.events))
        tones = []
        for sequence, signals, place, forecast in zip(
            block.sequence.tolist(),
            rows_of(Signals, block.signals),
            rows_of(Place, block.place),
            block.forecast,
            strict=True,
        ):
            self._sequence = sequence
            while events and events[-1].sequence <= sequence:
                self._apply(events.pop())
            tone = self.on_frame(Frame(sequence, signals, place, forecast)) or SILENCE
            if not isinstance(tone, Tone):
                raise PacenoteError(f"on_frame returned {tone!r}: return a tone or None")
            self._sounding = tone.kind
            tones.append(tone)
        while events:
            self._apply(events.pop())
        block.tones = table_of(Tone, tones)
        block.cues, self._cues = tuple(self._cues), []
        return block

    def _apply(self, event: TrackChange | LapClosed) -> None:
        if isinstance(event, TrackChange):
            self.track = event.track
            self.on_track(event)
        else:
            self.on_lap(event.lap)
