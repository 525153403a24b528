"""The gateway's one TOML file."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from pacenote.errors import PacenoteError
from pacenote.names import LONGEST_NAME, is_name
from pacenote.validation import problems
from pacenote.wire.subjects import is_id


def _id(text: str) -> str:
    if not is_id(text):
        raise ValueError(f"{text[:80]!r} must be 1 to 64 letters, digits, _ or -")
    return text


def is_driver(text: str) -> bool:
    return is_name(text) and bool(text.strip())


def _driver(text: str) -> str:
    if not is_driver(text):
        raise ValueError(f"a name is 1 to {LONGEST_NAME} printable characters")
    return text.strip()


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    return Path(info.context or "") / path.expanduser()


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


Id = Annotated[str, Field(coerce_numbers_to_str=True), AfterValidator(_id)]
File = Annotated[Path, AfterValidator(_beside_the_file)]
Latitude = Annotated[float, Field(ge=-90, le=90)]
Longitude = Annotated[float, Field(ge=-180, le=180)]
Url = Annotated[str, Field(pattern=r"^((nats|tls)://)?[^/\s]+$")]
Channel = Literal["speed", "brake", "throttle", "steering", "rpm", "g_lat", "g_long", "mute"]
Polled = Literal["throttle", "pedal", "rpm", "speed", "coolant", "oil_temperature"]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Signal(Section):
    name: str
    """`Signal`, or `Message.Signal` where the name is not unique."""
    unit: str | None = None
    """After `scale`. Left out, it is the DBC file's."""
    scale: float = 1.0


def _named(value: Any) -> Any:
    return {"name": value} if isinstance(value, str) else value


class Decoded(Section):
    dbc: File | None = None
    signals: dict[Channel, Annotated[Signal, BeforeValidator(_named)]] = {}
    extra: list[str] = []
    """Signals that are only recorded."""

    @model_validator(mode="after")
    def _dbc_and_signals_together(self) -> Self:
        if bool(self.dbc) != bool(self.signals or self.extra):
            raise ValueError("give both `dbc` and the `signals` to take from it")
        return self


class CanSource(Decoded):
    type: Literal["can", "vbox-can"]
    interface: str = "socketcan"
    channel: str = "can0"
    bitrate: int = Field(500_000, gt=0)
    ids: tuple[int, int, int, int] = (0x301, 0x302, 0x303, 0x304)
    """A VBOX's four frames."""

    @model_validator(mode="after")
    def _something_to_decode(self) -> Self:
        if self.type == "can" and not self.dbc:
            raise ValueError("a `can` source needs `dbc` and `signals`")
        return self


class PortSource(Section):
    type: Literal["nmea", "vbox-serial"]
    port: str
    """A serial device, or `tcp://HOST:PORT`."""
    baud: int = Field(115_200, gt=0)


class ObdSource(Decoded):
    type: Literal["obd"]
    port: str
    baud: int = Field(115_200, gt=0)
    bitrate: Literal[250_000, 500_000] = 500_000
    poll: list[Polled] = []
    """The only setting that makes the gateway send anything on a car's bus."""

    @model_validator(mode="after")
    def _listens_or_polls(self) -> Self:
        if bool(self.dbc) == bool(self.poll):
            raise ValueError("give either `dbc` and `signals`, to listen, or `poll`, to ask")
        if {"throttle", "pedal"} <= set(self.poll):
            raise ValueError("poll `throttle` or `pedal`, not both")
        return self


class ReplaySource(Section):
    type: Literal["replay"] = "replay"
    file: File
    speed: float = Field(1.0, ge=0)
    profile: File | None = None


HardwareSource = CanSource | PortSource | ObdSource


class Coach(Section):
    name: Id = "pacenote"
    where: Literal["car", "bus"] = "car"
    model: str = "pacenote"
    talk: Literal["quiet", "normal", "chatty"] = "normal"
    speak_laps: bool = False


class Sound(Section):
    on: bool = True
    device: str | int | None = None
    delay_s: float = Field(default=0.0, ge=0, le=1)


class Paddock(Section):
    url: Annotated[list[Url], BeforeValidator(_listed)] = []
    login: File | None = None

    @model_validator(mode="after")
    def _login_has_a_broker(self) -> Self:
        if self.login and not self.url:
            raise ValueError("a `login` needs the broker's `url`")
        return self


class Config(Section):
    car: Id
    driver: Annotated[str, AfterValidator(_driver)] = "driver"
    start_finish: tuple[Latitude, Longitude] | None = None
    idle_s: float = Field(180, ge=1)
    """A session ends when the car has not moved for this long."""
    coach: Coach = Coach()
    sound: Sound = Sound()
    link: Paddock = Paddock()
    source: list[Annotated[HardwareSource | ReplaySource, Field(discriminator="type")]] = []
    """Where two give the same signal, the earlier one is used for as long as it reports."""

    @property
    def hardware(self) -> list[HardwareSource]:
        return [source for source in self.source if not isinstance(source, ReplaySource)]

    @model_validator(mode="after")
    def _replay_stands_alone(self) -> Self:
        if len(self.source) > 1 and any(source.type == "replay" for source in self.source):
            raise ValueError("a `replay` source cannot be merged with others")
        return self


def validated(settings: dict[str, Any], path: Path | None) -> Config:
    """Paths are taken from the folder of the file at `path`."""
    try:
        return Config.model_validate(settings, context=path.parent if path else None)
    except ValidationError as error:
        raise PacenoteError(f"{path}: {problems(error)}" if path else problems(error)) from None
