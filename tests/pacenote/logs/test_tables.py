import gzip
import math
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pacenote.ingest import IngestStage
from pacenote.logs import LogError, read_log, source
from pacenote.logs.channels import NAMES, match, name_and_unit

START = datetime(2025, 3, 30, 23, 59, 30, tzinfo=UTC)


def at(t):
    return START + timedelta(seconds=round(t, 2))


def minutes(x, signs):
    return f"{int(abs(x))}°{abs(x) % 1 * 60:09.6f} {signs[x < 0]}"


def seconds(x, signs):
    return f"{signs[x < 0]} {int(abs(x))}° {int(abs(x) * 60 % 60)}' {abs(x) * 3600 % 60:.4f}″"


def packed(x):
    return f"{int(abs(x)) * 100 + abs(x) % 1 * 60:.6f}"


SAVES = {
    "semicolons": lambda text: text.replace(",", ";"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "bars": lambda text: text.replace(",", "|"),
    "spaces after commas": lambda text: text.replace(",", ", "),
    "quotes": lambda text: '"' + text.replace(",", '","').replace("\n", '"\n"')[:-1],
    "quoted decimal commas": lambda text: SAVES["quotes"](text).replace(".", ","),
    "upper case": str.upper,
    "title": lambda text: "Track day, time and speed\n\n" + text,
    "separator hint": lambda text: "sep=;\n" + text.replace(",", ";"),
    "empty rows": lambda text: text.replace("0\n", "0\n,,,\n\n"),
    "trailing comma": lambda text: text.replace("\n", ",\n"),
    "some trailing commas": lambda text: text.replace("1\n", "1,\n"),
    "empty first column": lambda text: "," + text.replace("\n", "\n,")[:-1],
    "comments": lambda text: text.replace("7\n", "7\n# Lap 1: 00:01:02\n"),
    "repeated header": lambda text: text.replace("\n40.00", f"\n{text.splitlines()[0]}\n40.00"),
    "footer": lambda text: text + "\nTotal,,,12345\n",
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "no last line end": str.rstrip,
    "zeroed cluster": lambda text: text + "\0" * 4096,
}


@pytest.mark.parametrize("save", SAVES)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_resaved_table_reads_the_same(read, table, is_the_drive, save, encoding):
    assert is_the_drive(read(SAVES[save](table()).encode(encoding)))


@pytest.mark.parametrize(
    ("header", "cell", "dated"),
    [
        ("time_ms", lambda t: round(t * 1000) + 77, False),
        ("timestamp", lambda t: round(t * 1000) + 123_456, False),
        ("millis", lambda t: round(t * 1000) + 1_700_000_000, False),
        ("millis", lambda t: (round(t * 1000) - 5000) % 2**32, False),
        ("TimeUS", lambda t: round(t * 1e6), False),
        ("timestamp", lambda t: at(t).timestamp(), True),
        ("timestamp", lambda t: round(at(t).timestamp() * 1000), True),
        ("time", lambda t: round(at(t).timestamp() * 1000) * 10**6, True),
        ("Time", lambda t: at(t).timestamp() / 86400 + 25569, True),
        ("Time", lambda t: at(t).isoformat(timespec="milliseconds"), True),
        ("Date Time", lambda t: at(t).strftime("%d/%m/%Y %H:%M:%S.%f"), True),
        ("Time", lambda t: at(t).strftime("%m/%d/%Y %I:%M:%S.%f %p"), True),
        ("Time", lambda t: at(t).strftime("%H:%M:%S.%f"), False),
        ("Time", lambda t: at(t).strftime("%H:%M:%S"), False),
        ("Time", lambda t: at(t).strftime("%M:%S.%f")[:-5], False),
        ("UTC time", lambda t: float(at(t).strftime("%H%M%S.%f")), False),
        ("Time", lambda t: at(t).strftime("%H%M%S.%f"), False),
        ("UTC time", lambda t: f"{(86370 + t) % 86400:.2f}", False),
    ],
)
def test_every_form_of_time_crosses_midnight(read, table, is_the_drive, header, cell, dated):
    log = read(table(f"{header},lat,lon,speed_mps", lambda t, a, b, v: f"{cell(t)},{a},{b},{v}"))
    assert is_the_drive(log)
    assert log.info.started_unix_s == (
        pytest.approx(START.timestamp(), abs=0.01) if dated else None
    )


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Latitude,Longitude", lambda a, b: f"{minutes(a, 'NS')},{minutes(b, 'EW')}"),
        ("Latitude,Longitude", lambda a, b: f"{seconds(a, 'NS')},{seconds(b, 'EW')}"),
        ("Latitude,Longitude", lambda a, b: f"{-a:.8f}S,{-b:.8f}W"),
        ("Latitude,Longitude", lambda a, b: f"{packed(a)}S,{packed(b)}W"),
        ("lat,N/S,lon,E/W", lambda a, b: f"{packed(a)},S,{packed(b)},W"),
        ("lat,lon", lambda a, b: f"{round(a * 1e7)},{round(b * 1e7)}"),
        ("lat,lon", lambda a, b: f"{a},{b + 360}"),
        ("Lat (min),Long (min)", lambda a, b: f"{a * 60},{b * -60}"),
        ("GPS_Lat [rad],GPS_Lon [rad]", lambda a, b: f"{math.radians(a)},{math.radians(b)}"),
    ],
)
def test_every_form_of_position(read, table, is_the_drive, header, cells):
    text = table(f"time,{header},speed m/s", lambda t, a, b, v: f"{t},{cells(a, b)},{v}")
    assert is_the_drive(read(text))


@pytest.mark.parametrize(
    ("header", "channel", "unit"),
    [
        ("GPS Speed (Meters/second)", "speed_mps", "m/s"),
        ("speedKph", "speed_mps", "km/h"),
        ('"Speed"|"MPH"|0|200|5', "speed_mps", "mph"),
        ("Engine Speed (RPM) *OBD", "rpm", "rpm"),
        ("ECU_BRAKE_PRESS_F [psi]", "brake", "psi"),
        ("Throttle %", "throttle_pct", "%"),
        ("Lat (g)", "g_lat", "g"),
        ("Brake (calculated)", None, None),
        ("Brake Temp", None, None),
        ("Lap Time", None, None),
        ("Steering (deg/s)", None, None),
    ],
)
def test_names_and_units(header, channel, unit):
    found = match(*name_and_unit(header))
    assert (found and (found.channel, found.unit)) == (channel and (channel, unit))


def test_no_name_belongs_to_two_channels():
    names = " ".join(NAMES.values()).split()
    assert len(names) == len(set(names))


def test_gps_speed_is_preferred_to_a_wheel_and_the_rest_is_kept(read, table, is_the_drive):
    header = "time,lat,lon,wheel_speed_mph,gps_speed_kmh,Oil (bar),note"
    log = read(table(header, lambda t, a, b, v: f"{t},{a},{b},{v * 2.3},{v * 3.6},4.5,fine"))
    assert is_the_drive(log)
    assert log.info.extra_units == {"wheel_speed_mph": "mph", "Oil": "bar"}
    assert (log.extra["Oil"] == 4.5).all()


def test_a_dead_column_gives_way_to_a_live_one(read, table):
    header = "time,lat,lon,latacc,latacc-calc"
    log = read(table(header, lambda t, a, b, v: f"{t},{a},{b},0,{v / 40}"))
    assert log.info.sources["g_lat"].name == "latacc-calc"
    assert log.samples["g_lat"][-1] > 0.5


def test_rows_that_racechrono_interpolated_are_not_fixes(read, drive):
    time_s = drive["time_s"][:791]
    rows = [np.interp(time_s, time_s[::10], values[:791:10]) for values in drive.values()]
    text = "".join(f"{t:.1f},{a:.7f},{b:.7f},{v:.5f}\n" for t, a, b, v in zip(*rows, strict=True))
    log = read(
        "Created using RaceChrono\ntimestamp,latitude,longitude,speed\ns,deg,deg,m/s\n" + text
    )
    fixes_s = log.samples["time_s"][np.isfinite(log.samples["latitude_deg"])]
    assert fixes_s.tolist() == list(range(80))


@given(cut=st.integers(1000, 30_000), zipped=st.booleans())
def test_a_file_cut_anywhere_gives_all_its_whole_rows(read, table, is_the_drive, cut, zipped):
    text = table()[:cut]
    whole = text.count("\n") - 1 + (table()[cut] == "\n")
    log = read(gzip.compress(text.encode())[:-8] if zipped else text)
    assert is_the_drive(log, slice(whole))


@given(row=st.integers(0, 799), wrong=st.sampled_from(["0.00", "-7", "500.5", "9e15", "x", ""]))
def test_one_corrupt_time_drops_only_its_row(read, table, row, wrong):
    lines = table(row=lambda t, a, b, v: f"{t + 100:.2f},{a},{b},{v}").splitlines()
    lines[row + 1] = wrong + lines[row + 1][6:]
    log = read("\n".join(lines) + "\n")
    assert len(log.samples) == 799
    assert log.duration_s == pytest.approx(79.8 if row in (0, 799) else 79.9)


def test_a_real_pause_keeps_its_length(read, table):
    log = read(table(row=lambda t, a, b, v: f"{t + 600 * (t > 40):.2f},{a},{b},{v}"))
    assert log.duration_s == pytest.approx(679.9)


@given(edits=st.lists(st.tuples(st.integers(0, 2500), st.binary(max_size=6)), max_size=8))
def test_damage_gives_a_log_or_a_message(read, table, edits):
    content = bytearray(table().encode()[:2500])
    for place, junk in edits:
        content[place : place + 3] = junk
    try:
        times = read(bytes(content)).samples["time_s"]
    except LogError as error:
        assert "session.dat" in str(error)
    else:
        assert times[0] == 0 and (np.diff(times) >= 0).all()


def test_reading_in_pieces_changes_nothing(read, table, is_the_drive, monkeypatch):
    monkeypatch.setattr(source, "PIECE_BYTES", 4099)
    text = SAVES["comments"](table()).rstrip()
    for content in (text, text.encode("utf-16"), gzip.compress(text.encode())):
        assert is_the_drive(read(content))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\n \n", "empty"),
        (np.random.default_rng(0).bytes(5000), "binary"),
        (bytes(5000), "binary"),
        (b"PK\x03\x04abc", "zip"),
        (b"\x1f\x8b" + bytes(50), "gzip"),
        (b"<hCNF\0\0\0\0", "AiM"),
        (b"Dear diary\n", "not a log"),
        (b"time,speed\n0,1\n0.1,2\n", "no position"),
        (b"time,lat,lon\n0,0,0\n0.1,0,0\n", "no position"),
        (b"lat,lon,speed\n1,2,3\n", "no time"),
        (b"time,lat,lon\n", "no data rows"),
        (b"[column names]\nsats time lat long\n", r"no \[data\]"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_file_and_the_cause(read, content, cause):
    with pytest.raises(LogError, match=f"session.dat: .*{cause}"):
        read(content)


def test_size_limits_hold_for_packed_files_too(read, monkeypatch):
    rows = gzip.compress(b"1.0,45.0,10.0\n" * 2**20)
    with pytest.raises(LogError, match="limit of 2 GiB"):
        read(gzip.compress(b"time,lat,lon\n") + rows * 400)
    monkeypatch.setattr(source, "MAX_BYTES", 1000)
    with pytest.raises(LogError, match="limit"):
        read("time,lat,lon\n" + "1.0,45.0,10.0\n" * 100)


def test_a_simulator_table_needs_no_position(read):
    log = read("time_s,lap_distance_m,speed_mps\n0,5,10\n0.1,6,10\n", need_position=False)
    assert log.extra["lap_distance_m"].tolist() == [5, 6]


@pytest.mark.parametrize(
    "header",
    [
        "Logger Time (s),Car Latitude Position,Car Longitude Position,Speed of car (km/h)",
        "loggingTime,locationLatitude(WGS84),locationLongitude(WGS84),SpeedGPS_kph",
        "Zeit [s],Breite,Länge,Geschwindigkeit [km/h]",
    ],
)
def test_unfamiliar_headers_that_name_time_position_and_speed(read, table, is_the_drive, header):
    assert is_the_drive(read(table(header)))


def test_cells_in_a_spreadsheets_number_formats(read, table, is_the_drive):
    def row(t, a, b, v):
        return f'"{t + 1000:,.2f}",({-a:.8f}),{-b:.8f}-,{v / 0.44704:.3f} mph'

    assert is_the_drive(read(table("time,lat,lon,speed", row)))


def test_rows_sorted_another_way(read, table, is_the_drive):
    header, *rows = table().splitlines()
    assert is_the_drive(read("\n".join([header, *reversed(rows), ""])))
    with pytest.raises(LogError, match="not in time order"):
        read("\n".join([header, *sorted(rows, key=lambda row: row.split(",")[3]), ""]))


def test_a_time_column_rounded_by_a_spreadsheet_is_refused(read, table):
    with pytest.raises(LogError, match="rounded the time"):
        read(table(row=lambda t, a, b, v: f"1.77532E+12,{a},{b},{v}"))


def test_more_cells_than_names(read, table, is_the_drive):
    assert is_the_drive(read(table(row=lambda t, a, b, v: f"{t},{a},{b},{v * 3.6},7")))
    with pytest.raises(LogError, match="decimal commas"):
        read(table().replace(".", ","))


def test_any_brake_pressure_beats_a_switch(read):
    info = read("time,lat,lon,Brake Switch,ECU_BRK_P1 (psi)\n0,1,2,0,0\n1,1,2,1,300\n").info
    assert (info.sources["brake"].name, info.brake_unit) == ("ECU_BRK_P1", "psi")


@pytest.mark.parametrize("pressure_from", [50, 400, 10_000])
def test_a_cut_changes_no_earlier_brake_value_and_units_never_mix(tmp_path, pressure_from):
    def brake(count):
        rows = ["time,lat,lon,speed,Brake Pressure (bar),Brake Pedal (%)"]
        for row in range(count):
            pressure = 40 + row % 7 if row >= pressure_from else 0
            rows.append(f"{row / 10},{45 + row * 2e-5:.7f},9,80,{pressure},{row % 5 * 25}")
        (tmp_path / "log.csv").write_text("\n".join(rows) + "\n")
        log = read_log(tmp_path / "log.csv")
        signals = IngestStage(log.info).process(next(log.blocks(count))).signals
        return log, np.stack([signals["brake"], signals["brake_fraction"]], axis=1)

    log, whole = brake(800)
    for count in (40, 90, 200, 500):
        np.testing.assert_array_equal(brake(count)[1], whole[:count])
    assert log.info.brake_unit == ("bar" if pressure_from == 50 else "%")
    assert log.samples["brake"][500:].max() == (46 if pressure_from == 50 else 100)
