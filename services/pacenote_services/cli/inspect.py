"""`pacenote inspect`: a log's channels and their health."""

from pathlib import Path
from typing import Any

from pacenote.names import printable
from pacenote_services.cli.console import JsonFlag, print_json, print_table, progress
from pacenote_services.cli.options import LogFile, ProfileOption


def inspect(file: LogFile, profile: ProfileOption = None, as_json: JsonFlag = False) -> None:
    """Show a log's channels, and what was used, repaired or dropped, and why."""
    from pacenote.ingest.report import report
    from pacenote.logs import read_log

    log = read_log(file, profile)
    with progress("Checking the sensors", log.frame_count) as advance:
        document = report(log, advance)
    if as_json:
        print_json(document)
    else:
        _print(file, document)


def _print(file: Path, document: dict[str, Any]) -> None:
    minutes, seconds = divmod(round(document["duration_s"]), 60)
    facts = {
        "File": f"{file.name} ({document['format']}, {document['rows']:,} rows)",
        "Venue": document["venue"],
        "Started": (document["started"] or "")[:19].replace("T", " "),
        "Duration": f"{minutes} min {seconds} s",
        "Position": _known("{:.5f}, {:.5f}", document["latitude_deg"], document["longitude_deg"]),
        "Top speed": _known("{:.0f} km/h", document["max_speed_kmh"]),
        "GPS rate": _known("{:g} Hz", document["gps_rate_hz"]),
        "GPS lag": _known("{:.2f} s behind the car's own sensors", document["gps_lag_s"]),
    }
    for name, fact in facts.items():
        if fact:
            print(f"{name:<10} {printable(fact)}")
    rows = []
    for name, channel in {"position": document["position"], **document["channels"]}.items():
        column = [printable(channel[key] or "") for key in ("source", "unit")]
        valid = f"{channel['valid_pct']:.0f}%" if channel["status"] != "missing" else ""
        rows.append([name, *column, channel["status"], valid, channel["reason"]])
    print_table(["Channel", "Column", "Unit", "Status", "Valid", "Why"], rows)
    if document["other_columns"]:
        print(f"Kept but not used: {printable(', '.join(document['other_columns']))}")
    for note in document["notes"]:
        print(note)


def _known(form: str, *numbers: float) -> str:
    return form.format(*numbers) if all(number == number for number in numbers) else ""
