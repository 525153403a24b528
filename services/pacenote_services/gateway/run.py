"""A gateway's life, from its settings to its summary."""

import asyncio
import json
import signal
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from pacenote.errors import PacenoteError
from pacenote.logs import read_log
from pacenote.store.store import live_id
from pacenote.units import lap_clock
from pacenote_services.cli.console import progress
from pacenote_services.gateway.car import Car
from pacenote_services.gateway.config import Config, ReplaySource
from pacenote_services.gateway.ear import Heard
from pacenote_services.gateway.faults import log
from pacenote_services.gateway.hardware import Hardware
from pacenote_services.gateway.replay import Replay
from pacenote_services.gateway.stints import Stints
from pacenote_services.gateway.waiting import halt

_LINK_PATIENCE_S = 10.0
_LAST_UPLOAD_S = 3.0
"""When told to stop. What is left goes at the next start."""


@dataclass
class Summary:
    car: str
    session: str = ""
    """The latest."""
    frames_sent: int = 0
    frames_coached_on_bus: int = 0
    cues_played: int = 0
    oldest_cue_ms: float = 0.0
    malformed_messages: int = 0
    sessions_waiting: int = 0
    """In the spool, because the library has not yet said that it has them."""

    def document(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        driven = (
            f"Car {self.car}: {self.frames_sent:,} frames, {self.frames_coached_on_bus:,} of them "
            f"coached on the bus. Cues that came in time to be played: {self.cues_played}."
        )
        if self.sessions_waiting:
            return (
                f"{driven}\nSessions waiting in the spool: {self.sessions_waiting}. They go at the "
                "gateway's next start, or with `pacenote gateway upload`."
            )
        stored = f"{driven}\nSession {live_id(self.car, self.session)} is in the library."
        return stored if self.session else driven


def run(config: Config, heard_file: Path | None, *, quiet: bool) -> Summary:
    if not config.source:
        raise PacenoteError("the file has no [[source]]")
    summary = Summary(config.car)
    replayed = config.source[0] if isinstance(config.source[0], ReplaySource) else None
    flat_out = replayed is not None and not replayed.speed

    def on_heard(heard: Heard) -> None:
        cue, age_ms = heard.cue, round(heard.age_s * 1000, 1)
        summary.cues_played += 1
        summary.oldest_cue_ms = max(summary.oldest_cue_ms, age_ms)
        if heard_file:
            line = {**asdict(cue), "coach": heard.coach, "age_ms": age_ms}
            with suppress(OSError), heard_file.open("a", encoding="utf-8") as file:
                print(json.dumps(line), file=file)
        if not (quiet or flat_out):
            corner = f" at corner {cue.corner}" if cue.corner else ""
            words = f": {cue.text!r}" if cue.text else ""
            log.info("%s %s%s%s", lap_clock(cue.time_s)[:-2], cue.kind, corner, words)

    if heard_file:
        heard_file.touch()
    if replayed:
        car = _replay(config, replayed, on_heard)
    else:
        car = Car(config, on_heard)
        asyncio.run(_drive(car, Stints(car, Hardware(config.hardware, car.faults)).run))
    summary.session, summary.frames_sent, summary.frames_coached_on_bus = car.driven
    summary.malformed_messages = car.link.malformed
    summary.sessions_waiting = len(car.uploader.spools)
    return summary


def _replay(config: Config, source: ReplaySource, on_heard: Callable[[Heard], None]) -> Car:
    """At full speed the car's own coach does not stand by: the replay waits for the bus instead."""
    recorded = read_log(source.file, source.profile)
    if not recorded.frame_count:
        raise PacenoteError(f"{source.file}: it has no samples")
    if "driver" not in config.model_fields_set:
        config = config.model_copy(update={"driver": recorded.info.driver})
    own_coach = source.speed > 0 or config.coach.where == "car"
    car = Car(config, on_heard, own_coach=own_coach, lasting_choices=False)
    with progress(source.file.name, recorded.frame_count) as advance:
        asyncio.run(_drive(car, Replay(car, recorded, source.speed, advance).run))
    return car


def upload(config: Config) -> int:
    """Returns how many sessions there were."""

    async def send(car: Car) -> int:
        async with car.running():
            await car.archive.close_unfinished()
            waiting = len(car.uploader.spools)
            if not await car.uploader.until_done(_LINK_PATIENCE_S):
                cause = "; ".join(car.faults.listed()) or "the library does not answer"
                raise PacenoteError(f"sessions still waiting: {len(car.uploader.spools)} ({cause})")
            return waiting

    return asyncio.run(send(Car(config, own_coach=False)))


async def _drive(car: Car, drive: Callable[[], Coroutine[Any, Any, None]]) -> None:
    """Until the log ends or a signal comes. Either way the session is ended properly."""

    async def drive_and_upload() -> None:
        await drive()
        await car.end()
        await car.uploader.until_done(_LINK_PATIENCE_S if car.link.connections else 0)

    loop = asyncio.get_running_loop()
    told_to_stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, told_to_stop.set)
    loop.add_signal_handler(signal.SIGUSR1, car.toggle_mute)
    async with car.running():
        tasks = [asyncio.create_task(work) for work in (drive_and_upload(), told_to_stop.wait())]
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            await halt(*tasks)
            await car.end()
        if not tasks[0].cancelled():
            tasks[0].result()
            return
        with suppress(TimeoutError):
            async with asyncio.timeout(_LAST_UPLOAD_S):
                await car.uploader.until_done(0)
