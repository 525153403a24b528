"""`pacenote laps`: the circuit and the lap times of a log."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

from pacenote.names import printable
from pacenote.units import lap_clock
from pacenote_services.cli.console import JsonFlag, print_json, print_table, progress
from pacenote_services.cli.options import LogFile, ProfileOption, StartFinish, parse_point

if TYPE_CHECKING:
    from pacenote.laps import Lap
    from pacenote.store import LapEntry
    from pacenote.track.model import Track
    from pacenote.track.survey import Survey

NO_LAP = "No complete lap: the car never drove all the way round a circuit in this log."


def laps(
    file: LogFile,
    start_finish: StartFinish = None,
    profile: ProfileOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Find the circuit from GPS and time the laps. Nothing is stored."""
    from pacenote.pipeline import survey_log
    from pacenote.store import Store, first_position
    from pacenote.store.opening import naming, open_session

    log, _ = open_session(None, file, profile, parse_point(start_finish))
    start = Store().circuits_for(log.info, first_position(log))
    with naming(file), progress("Timing laps", log.frame_count) as advance:
        found = survey_log(log, start, advance)
    if as_json:
        track = found.track and track_document(found.track)
        print_json({"track": track, "laps": [lap_document(lap) for lap in found.laps]})
        return
    print_survey(found)
    if found.track is not None:
        print_corners(found.track)


def track_document(track: "Track") -> dict[str, Any]:
    rise_m = float(track.elevation_m.max() - track.elevation_m.min())
    return {
        "id": track.id,
        "name": track.name,
        "length_m": round(track.length_m, 1),
        "start_finish": [round(degrees, 7) for degrees in track.start_finish],
        "elevation_range_m": round(rise_m, 1),
        "splits_m": [round(split_m, 1) for split_m in track.splits_m],
        "corners": [
            {
                "number": corner.number,
                "name": corner.name,
                "direction": corner.direction,
                "entry_m": round(corner.entry_m, 1),
                "apex_m": round(corner.apex_m, 1),
                "exit_m": round(corner.exit_m, 1),
                "severity": corner.severity,
                "braking": corner.braking,
                "brake_m": corner.brake_m and round(corner.brake_m, 1),
            }
            for corner in track.corners
        ],
    }


def lap_document(lap: "Lap | LapEntry") -> dict[str, Any]:
    return {
        "number": lap.number,
        "start_s": round(lap.start_s, 3),
        "time_s": round(lap.time_s, 3),
        "kind": lap.kind,
        "stint": lap.stint,
        "splits_s": [round(split_s, 3) for split_s in lap.splits_s],
    }


def print_survey(found: "Survey") -> None:
    if found.track is None:
        print(NO_LAP)
    else:
        print(describe(found.track))
        print_laps(found.laps)


def describe(track: "Track") -> str:
    name = printable(track.name) or "Circuit"
    return f"{name}: {track.length_m:,.0f} m, {len(track.corners)} corners"


def print_laps(timed: "Sequence[Lap | LapEntry]", excluded: Collection[int] = ()) -> None:
    counted = [lap for lap in timed if lap.kind == "flying" and lap.number not in excluded]
    best = min(counted, key=lambda lap: lap.time_s, default=None)
    rows = (
        (
            lap.number,
            lap_clock(lap.time_s),
            "" if best is None else "best" if lap is best else f"{lap.time_s - best.time_s:+.3f}",
            "excluded" if lap.number in excluded else lap.kind,
            lap.stint,
            "  ".join(f"{split_s:6.2f}" for split_s in lap.splits_s),
        )
        for lap in timed
    )
    print_table(("Lap", "Time", "Gap", "Kind", "Stint", "Sectors, s"), rows)


def print_corners(track: "Track") -> None:
    rows = (
        (
            f"{corner.number} {corner.name}".strip(),
            corner.direction,
            corner.severity,
            "" if corner.brake_m is None else f"{corner.brake_m:.0f}",
            *(f"{at_m:.0f}" for at_m in (corner.entry_m, corner.apex_m, corner.exit_m)),
        )
        for corner in track.corners
    )
    print_table(("Corner", "Turns", "Severity", "Brake, m", "Entry, m", "Apex, m", "Exit, m"), rows)
