"""A car's own CAN frames, decoded with a DBC file."""

from difflib import get_close_matches
from typing import Any, NamedTuple

import cantools
from cantools.database.errors import UnsupportedDatabaseFormatError

from pacenote.errors import PacenoteError
from pacenote.logs.channels import FIELDS, SCALES, unit_of
from pacenote.rows import Sample
from pacenote.session import Source as Column
from pacenote_services.gateway.config import Decoded, Signal
from pacenote_services.gateway.sources.reading import MUTE, Reading

_NOT_CONVERTED = ("brake", "throttle_pct", MUTE)


class FrameId(NamedTuple):
    number: int
    extended: bool


class _Wanted(NamedTuple):
    signal: str
    key: str
    scale: float


class DbcDecoder:
    def __init__(self, config: Decoded) -> None:
        assert config.dbc is not None
        self.columns: dict[str, Column] = {}
        self._path = config.dbc
        self._messages: dict[FrameId, tuple[Any, list[_Wanted]]] = {}
        try:
            self._database: Any = cantools.database.load_file(config.dbc, "dbc", strict=False)
        except UnsupportedDatabaseFormatError as error:
            raise PacenoteError(f"{config.dbc} is not a DBC file: {str(error)[:200]}") from None
        for channel, signal in config.signals.items():
            self._want(MUTE if channel == "mute" else FIELDS[channel], signal)
        for name in config.extra:
            self._want(f"{name} (CAN)" if name in Sample._fields else name, Signal(name=name))

    @property
    def frame_ids(self) -> list[FrameId]:
        return list(self._messages)

    def decode(self, frame_id: FrameId, data: bytes) -> Reading | None:
        if frame_id not in self._messages:
            return None
        message, wanted = self._messages[frame_id]
        try:
            found = message.decode(data, decode_choices=False, allow_truncated=True)
        except cantools.database.DecodeError:
            return None
        values = {key: found[signal] * scale for signal, key, scale in wanted if signal in found}
        return Reading(values) if values else None

    def _want(self, key: str, chosen: Signal) -> None:
        message, signal = self._find(chosen.name)
        unit = unit_of((signal.unit or "") if chosen.unit is None else chosen.unit)
        scale = chosen.scale
        if key in SCALES and key in Sample._fields and key not in _NOT_CONVERTED:
            units = SCALES[key]
            if unit not in units and (unit or key != "rpm"):
                raise PacenoteError(
                    f"{self._path}: {chosen.name} is in {unit or 'no unit'}; say which of "
                    f'{", ".join(units)} it is, as in {{ name = "{chosen.name}", unit = "..." }}'
                )
            scale *= units.get(unit, 1)
        self.columns[key] = Column(chosen.name, unit)
        frame_id = FrameId(message.frame_id, message.is_extended_frame)
        wanted = self._messages.setdefault(frame_id, (message, []))[1]
        wanted.append(_Wanted(signal.name, key, scale))

    def _find(self, name: str) -> tuple[Any, Any]:
        signals = {
            f"{message.name}.{signal.name}": (message, signal)
            for message in self._database.messages
            for signal in message.signals
        }
        found = [full for full in signals if name in (full, full.partition(".")[2])]
        if len(found) > 1:
            raise PacenoteError(f"{self._path} has {name} twice: use {' or '.join(found)}")
        if not found:
            close = get_close_matches(name, [signal.name for _, signal in signals.values()])
            hint = f"; it has {', '.join(close)}" if close else ""
            raise PacenoteError(f"{self._path} has no signal {name}{hint}")
        return signals[found[0]]
