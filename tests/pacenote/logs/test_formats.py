import json
from functools import reduce
from operator import xor

import numpy as np
import pytest

from pacenote.errors import PacenoteError
from pacenote.ingest.report import report
from pacenote.logs import LogError, read_log


def packed(time_s):
    hundredths = round(time_s * 100) % 8_640_000
    return f"{hundredths // 360000:02}{hundredths // 6000 % 60:02}{hundredths % 6000 / 100:05.2f}"


@pytest.fixture
def vbo(table):
    def write(start_s=43200, head="[header]\nvelocity kmh", per_mps=3.6):
        return table(
            f"{head}\n[column names]\nsats time lat long velocity\n[data]",
            lambda t, a, b, v: (
                f"140 {packed(start_s + t)} {a * 60:+.6f} {b * -60:+.6f} {v * per_mps:07.3f} "
            ),
        )

    return write


@pytest.mark.parametrize("start_s", [0, 30, 3570, 35970, 86370])
def test_vbo_time_is_the_same_at_any_hour_and_across_midnight(read, vbo, is_the_drive, start_s):
    log = read(vbo(start_s))
    assert is_the_drive(log)
    assert (log.samples["satellites"] == 12).all()


@pytest.mark.parametrize("wrong", ["000000.00", "235959.90", "120041.00", "999999.99"])
def test_a_corrupt_vbo_time_is_not_midnight(read, vbo, is_the_drive, wrong):
    log = read(vbo().replace("120040.00", wrong))
    assert is_the_drive(log, np.arange(800) != 400)
    assert log.notes


def test_vbo_speed_unit_comes_from_the_header(read, vbo, is_the_drive):
    assert is_the_drive(read(vbo(head="[header]\nvelocity knots", per_mps=3600 / 1852)))


def test_vbo_with_uneven_spacing_and_a_torn_row(read, vbo, is_the_drive):
    text = vbo().replace(" +", "   +").replace("140 120040.00", "140 120040.00 -14\n")
    assert is_the_drive(read(text), np.arange(800) != 400)


@pytest.mark.parametrize(
    "points", ["2801.4 -1422.0 2801.4 -1422.6", "-1422.0 2801.4 -1422.6 2801.4"]
)
def test_a_timing_line_is_read_in_either_order(read, vbo, points):
    head = f"[laptiming]\nStart {points} ¬ Départ"
    (line,) = read(vbo(head=head).encode("cp1252")).info.lines
    assert line.first + line.second == pytest.approx((-23.7, -46.69, -23.71, -46.69))


def test_a_local_date_is_moved_to_the_rows_utc_day(read, vbo):
    log = read(vbo(3600, head="File created on 01/02/2025 @ 17:00:00"))
    assert log.info.started_unix_s == 1738458000  # 2 February, 01:00 UTC


def test_nmea_keeps_only_sentences_with_a_right_checksum(read, table, is_the_drive):
    def sentence(t, a, b, v):
        north, east = (f"{int(-x) * 100 + -x % 1 * 60:.6f}" for x in (a, b))
        body = f"GNRMC,{packed(86370 + t)},A,{north},S,0{east},W,{v / 0.514444:.3f},,231125,,,A"
        whole = f"${body}*{reduce(xor, body.encode()):02X}"
        return {40: whole.replace(",S,", ",N,"), 50: whole[:30] + whole}.get(t, whole)

    log = read(table("", sentence))
    assert is_the_drive(log, np.arange(800) != 400)
    assert log.info.started_unix_s == 1763942370


def test_a_profile_overrides_the_mapping(read, table, is_the_drive, tmp_path):
    profile = tmp_path / "car.toml"
    profile.write_text(
        '[channels]\nspeed = {column = "A1", unit = "m/s"}\nrpm = {ignore = true}\n'
        'brake = {column = "a2", unit = "bar", scale = 25, offset = -12.5}\n'
    )
    text = table("time,lat,lon,A1,A2,rpm", lambda t, a, b, v: f"{t},{a},{b},{v},1.5,{t}")
    log = read(text, profile=profile)
    assert is_the_drive(log)
    assert (log.info.brake_unit, log.samples["brake"][0], list(log.extra)) == ("bar", 25, ["rpm"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[channels.brakes]", "not a channel"),
        ("[channels.speed]\nunit = 'bar'", "cannot be in"),
        ("[channels.speed]\ncolum = 'x'", "colum"),
        ("[channels.brake]\ncolumn = 'P1'", "needs a column 'P1'"),
        ("channels: {}", "not TOML"),
        ("", "channels: Field required"),
    ],
)
def test_a_wrong_profile_is_explained(read, table, tmp_path, text, cause):
    (tmp_path / "car.toml").write_text(text)
    with pytest.raises(PacenoteError, match=cause):
        read(table(), profile=tmp_path / "car.toml")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(LogError, match=r"absent\.vbo: No such file"):
        read_log(tmp_path / "absent.vbo")


def test_every_real_log_is_read_and_matches_independent_values(data):
    expected = json.loads((data / "logs" / "expected.json").read_text())
    paths = [path for path in (data / "logs").iterdir() if path.suffix != ".json"]
    assert {path.name for path in paths} >= set(expected)
    tolerances = {"duration_s": 0.06, "latitude_deg": 6e-4, "longitude_deg": 6e-4}
    for path in paths:
        found = report(read_log(path))
        assert found["channels"]["speed"]["status"] == "ok", path.name
        assert found["position"]["valid_pct"] > 98, path.name
        for key, tolerance in {**tolerances, "max_speed_kmh": 1.0}.items():
            wanted = expected.get(path.name, found)[key]
            assert found[key] == pytest.approx(wanted, abs=tolerance), (path.name, key)


@pytest.mark.parametrize(
    ("name", "brake", "unit", "throttle"),
    [
        ("road-america-hd2.vbo", "Brake_Pressure_Front", "bar", "Throttle_Pedal"),
        ("lime-rock-circuit-tools.csv", "Brake Pressure", "bar", "Throttle Position"),
        ("red-bull-ring-aim.xrz", "P_BRK_FRONT", "bar", "POS_PEDAL"),
        ("ridge-racecapture.log", "Brake", "Units", "TPS"),
        ("goodwood-trackaddict.csv", None, "", "Throttle Position *OBD"),
    ],
)
def test_real_pedals_are_found(data, name, brake, unit, throttle):
    info = read_log(data / "logs" / name).info
    names = {channel: source.name for channel, source in info.sources.items()}
    assert (names.get("brake"), info.brake_unit, names["throttle_pct"]) == (brake, unit, throttle)


@pytest.mark.parametrize("rows", [range(30), range(300, 330), range(770, 800)])
def test_time_zero_without_a_fix_is_not_a_time(read, vbo, rows):
    text = vbo(36000)
    for row in rows:
        text = text.replace(f"140 {packed(36000 + row / 10)}", "000 000000.00")
    assert read(text).duration_s == pytest.approx(79.9 if rows[0] == 300 else 76.9)
