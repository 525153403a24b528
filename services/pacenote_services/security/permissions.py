"""What each kind of login may publish and hear."""

from collections.abc import Iterable
from typing import Any, Literal

from pacenote.errors import PacenoteError
from pacenote.wire import subjects

Role = Literal["car", "coach", "predictor"]
Permissions = dict[str, Any]

_TELEMETRY = (
    subjects.RAW,
    subjects.SIGNALS,
    subjects.PLACE,
    subjects.FEATURES,
    subjects.FORECAST,
    subjects.CUES,
    subjects.STATUS,
)


def check_name(role: Role, name: str) -> str:
    if role == "coach":
        from pacenote.coach.registry import BUILT_IN

        if name in (subjects.IN_CAR_COACH, *BUILT_IN):
            raise PacenoteError(f"{name!r} is the name of a built-in coach: choose another")
    return subjects.check_id(name, role)


def inbox_prefix(user: str) -> str:
    """For a car this is `subjects.inbox_of`, the only place where the library will reply."""
    return f"_INBOX.{user}"


def of_reader() -> Permissions:
    return {"publish": {"deny": [">"]}, "subscribe": _reading()}


def of(role: Role, name: str) -> Permissions:
    if role == "coach":
        return {"publish": _only([f"{subjects.PREFIX}.cues.*.*.{name}"]), "subscribe": _reading()}
    if role == "predictor":
        return {"publish": _only([subjects.FORECAST.every_car()]), "subscribe": _reading()}
    sent = (subjects.RAW, subjects.RECORD, subjects.START, subjects.STATUS)
    heard = (subjects.CUES, subjects.QUEUED, subjects.RECEIPT, subjects.CONTROL)
    return {
        "publish": _only(
            [*(kind.of(name) for kind in sent), subjects.CUES.of(name, subjects.IN_CAR_COACH)]
        ),
        "subscribe": _only([*(kind.of(name) for kind in heard), f"{subjects.inbox_of(name)}.>"]),
    }


def _reading() -> Permissions:
    """Any pattern may be subscribed to, even `>`, but only live telemetry is delivered."""
    private = [kind.every_car() for kind in subjects.TABLE if kind not in _TELEMETRY]
    return {"deny": [*private, "_INBOX.>", "$JS.>", "$SYS.>"]}


def _only(patterns: Iterable[str]) -> Permissions:
    return {"allow": list(patterns)}
