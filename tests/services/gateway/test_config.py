from pathlib import Path

import pytest

from pacenote.errors import PacenoteError
from pacenote.v1.car_pb2 import Control
from pacenote.validation import read_toml
from pacenote_services.gateway.choices import Choices, leave_order
from pacenote_services.gateway.config import validated
from pacenote_services.gateway.faults import Faults
from pacenote_services.gateway.hardware import Hardware

ROOT = Path(__file__).parents[3]
GPS = '[[source]]\ntype = "nmea"\nport = "/dev/null"\n'


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("car = ", "is not TOML"),
        ('driver = "Ada"', "car: Field required"),
        ('car = "../x"', "car: '../x' must be"),
        ('car = "a.*"', "must be 1 to 64"),
        ("car = 1\n[sound]\ndelay = 0.2", "sound.delay: there is no such setting"),
        ("car = 1\nstart_finish = [122.1, 47.2]", "start_finish 1: .* less than or equal to 90"),
        ('car = 1\n[[source]]\ntype = "gps"', "source 1: .*'nmea'"),
        (f'car = 1\n{GPS}[[source]]\ntype = "can"', "source 2.can: .*needs `dbc`"),
        ('car = 1\n[[source]]\ntype = "obd"\nport = "x"', "to listen, or `poll`"),
        (f'car = 1\n{GPS}[[source]]\ntype = "replay"\nfile = "x"', "cannot be merged"),
        ('car = 1\n[link]\nlogin = "1.login"', "needs the broker's `url`"),
    ],
)
def test_a_mistake_names_the_file_the_setting_and_the_cause(tmp_path, text, words):
    path = tmp_path / "gateway.toml"
    path.write_text(text)
    with pytest.raises(PacenoteError, match=f"gateway.toml.*{words}"):
        validated(read_toml(path), path)


def test_the_example_is_valid_with_every_line_switched_on(tmp_path):
    lines = (ROOT / "deploy" / "gateway.toml").read_text().splitlines()
    settings = [line.removeprefix("# ") for line in lines if " = " in line or line.endswith("]")]
    path = tmp_path / "gateway.toml"
    path.write_bytes("\r\n".join(settings).encode("utf-8-sig"))
    config = validated(read_toml(path), path)
    assert config.link.login == tmp_path / "42.login"
    assert [source.type for source in config.source] == ["nmea", "can"]
    assert config.coach.where == "car"


def test_the_manuals_example_gives_every_signal_that_it_names(tmp_path, dbc):
    manual = (ROOT / "docs" / "hardware.md").read_text()
    path = tmp_path / "gateway.toml"
    path.write_text(manual.split("```toml")[1].split("```")[0].replace("WheelButton", "Horn"))
    info = Hardware(validated(read_toml(path), path).hardware, Faults()).info
    assert {"latitude_deg", "brake", "throttle_pct", "steering_deg"} <= set(info.sources)
    assert info.extra_units == {"OilPressure": "bar"}


def test_a_change_of_driver_outlasts_a_restart_but_not_an_edit():
    def driver_at_start(configured):
        return Choices(validated({"car": "1", "driver": configured}, None), lasting=True)

    choices = driver_at_start("Ada")
    leave_order("1", Control(driver="Bo"))
    leave_order("1", Control(muted=True))
    order = choices.take_order()
    assert order == Control(driver="Bo", muted=True)
    assert choices.take_order() is None
    assert choices.apply(order)
    choices.keep()
    assert [driver_at_start(name).driver for name in ("Ada", "Cy", "Ada")] == ["Bo", "Cy", "Ada"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((), "give --replay"),
        (("--replay", "x.vbo"), "give --car"),
        (("--replay", "x.vbo", "--car", "1"), "x.vbo"),
        (("--replay", "x.vbo", "--car", "1", "--start-finish=47"), "LAT,LON"),
        (("--config", "none.toml"), "none.toml"),
    ],
)
def test_bad_options_exit_2(cli, arguments, words):
    done = cli("gateway", *arguments, status=2)
    assert words in done.stderr
    assert "Traceback" not in done.stderr
