"""`pacenote coach`: a log through the five stages in one process."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from pacenote_services.cli.console import JsonFlag, print_json, progress
from pacenote_services.cli.debrief import print_advice
from pacenote_services.cli.destination import check_destination
from pacenote_services.cli.laps import lap_document, print_survey
from pacenote_services.cli.options import (
    Car,
    Driver,
    LogFile,
    OutFolder,
    ProfileOption,
    StartFinish,
    Units,
    parse_point,
)

if TYPE_CHECKING:
    from pacenote.pipeline import Run


def coach(
    file: LogFile,
    out: OutFolder,
    start_finish: StartFinish = None,
    driver: Driver = None,
    car: Car = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="pacenote, recall, or a model of your own.")
    ] = None,
    coach: Annotated[
        str | None, typer.Option(metavar="NAME", help="pacenote, sonic, or a .py file.")
    ] = None,
    talk: Annotated[
        Literal["quiet", "normal", "chatty"] | None, typer.Option(help="How much it says.")
    ] = None,
    speak_laps: Annotated[
        bool, typer.Option("--speak-laps", help="Speak each lap's time and delta.")
    ] = False,
    audio_delay: Annotated[
        float | None, typer.Option(min=0, max=1, help="Seconds that the speaker lags by.")
    ] = None,
    units: Units = "metric",
    audio: Annotated[bool, typer.Option(help="Write coach.wav.")] = True,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Ignore stored sessions, and do not store this one.")
    ] = False,
    profile: ProfileOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Write what the driver would have heard live, and the debrief. The session is stored."""
    from pacenote.coach import coach_choice
    from pacenote.debrief import write_debrief
    from pacenote.pipeline import Pipeline, run
    from pacenote.store import Store
    from pacenote.store.opening import naming, open_session, stored_copy
    from pacenote.timeline import write_cues, write_timeline

    check_destination(out / "timeline.csv", force=True)
    choice = None if coach is None else coach_choice(coach)
    store = None if fresh else Store()
    log, start = open_session(
        *(store, file, profile, parse_point(start_finish), driver, car),
        model=model,
        coach=choice.stem if isinstance(choice, Path) else choice,
        talk=talk,
        speak_laps=speak_laps or None,
        audio_delay_s=audio_delay,
    )
    Pipeline(start, choice)  # A wrong model or coach is not the log's fault.
    with naming(file), progress("Coaching", log.frame_count) as advance:
        done = run(log, start, advance, coach=choice)
    out.mkdir(parents=True, exist_ok=True)
    write_timeline(out / "timeline.csv", done.block)
    write_cues(out / "cues.jsonl", done.block.cues)
    stored = stored_copy(store, log, driver, car) if store else None
    advice = write_debrief([done], out, units, [file.name], stored.excluded if stored else ())
    files = ["debrief.html", "debrief.json", "timeline.csv", "cues.jsonl"]
    if audio:
        _write_sound(out / "coach.wav", done)
        files.append("coach.wav")
    if store and not stored:
        stored = store.add(done, file.name)
    cues = Counter(cue.kind for cue in done.block.cues)
    if as_json:
        print_json(
            {
                "session": stored and stored.id,
                "laps": [lap_document(lap) for lap in done.survey.laps],
                "cues": dict(cues),
                "opportunities": advice["opportunities"],
                "files": [str(out / name) for name in files],
            }
        )
        return
    print_survey(done.survey)
    if done.survey.laps:
        print_advice(advice)
    if done.references:
        hint = "" if start.info.is_named else " To keep people apart, give --driver and --car."
        print(f"Targets also came from {len(done.references)} stored laps.{hint}")
    print("Cues:", ", ".join(f"{count} {kind}" for kind, count in cues.most_common()) or "none")
    print(f"Wrote {', '.join(files)} in {out.resolve()}")


def _write_sound(path: Path, done: "Run") -> None:
    from pacenote.audio.render import write_wav

    assert done.block.tones is not None
    with progress("Rendering the sound", None):
        write_wav(path, done.block.tones, done.block.cues)
