"""What a session starts from. It is frozen in the recording, so a replay gives the same cues."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from pacenote.laps import Lap
from pacenote.track.model import Track

Point = tuple[float, float]
"""Latitude and longitude in degrees."""


@dataclass(frozen=True)
class TimingLine:
    """A line as a logger's file gives it.

    Writers disagree on whether the points span the track or lie along it: the driven path decides.
    """

    kind: Literal["start", "split", "finish"]
    first: Point
    second: Point


@dataclass(frozen=True)
class Source:
    """The logger column behind a channel."""

    name: str
    unit: str


@dataclass(frozen=True)
class Settings:
    model: str = "pacenote"
    coach: str = "pacenote"
    talk: Literal["quiet", "normal", "chatty"] = "normal"
    speak_laps: bool = False
    audio_delay_s: float = 0.0


@dataclass(frozen=True)
class SessionInfo:
    """What the car or the log says about a session."""

    car: str = "car"
    driver: str = "driver"
    format: str = "live"
    started_unix_s: float | None = None
    venue: str = ""
    brake_unit: str = ""
    """`bar`, `psi`, `%`, or the logger's own word for raw counts."""
    sources: Mapping[str, Source] = field(default_factory=dict)
    """By `Sample` field. `video` has the start of the video files' names, and their extension."""
    extra_units: Mapping[str, str] = field(default_factory=dict)
    lines: tuple[TimingLine, ...] = ()
    start_finish: Point | None = None
    """The user's own choice, which overrides every other line."""
    settings: Settings = Settings()

    @property
    def is_named(self) -> bool:
        """Otherwise the laps stored under these names may be anybody's, in any car."""
        return self.car != SessionInfo.car and self.driver != SessionInfo.driver


@dataclass(frozen=True, eq=False)
class KnownTrack:
    """A stored circuit near the car, with what earlier sessions left on it."""

    track: Track
    references: tuple[Lap, ...] = ()
    """The best flying laps under this driver's and car's names, fastest first."""
    locked: bool = False
    """The user chose `references[0]` as the one target."""
    rival: Lap | None = None
    """A chosen lap of another driver or car. It drives the delta, and is never a target."""


@dataclass(frozen=True, eq=False)
class Start:
    info: SessionInfo = SessionInfo()
    known: tuple[KnownTrack, ...] = ()
