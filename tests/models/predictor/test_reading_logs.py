from dataclasses import replace

import numpy as np
import pytest

from pacenote.errors import PacenoteError
from pacenote.logs.csv_writer import write_csv
from pacenote.simulator import simulate
from pacenote.units import KMH_PER_MPS, MPS_PER_MPH
from pacenote_models.predictor.drive import read_drive
from pacenote_models.predictor.session import read_session


@pytest.fixture(scope="module")
def log():
    return simulate(4, 1, "kart").log


def with_speed(log, factor, path):
    samples = log.samples.copy()
    samples["speed_mps"] *= factor
    write_csv(replace(log, samples=samples), path)
    return path


def test_a_speed_in_the_wrong_unit_is_put_right_before_it_is_taken_as_truth(log, tmp_path):
    session = read_session(with_speed(log, 1 / MPS_PER_MPH / KMH_PER_MPS, tmp_path / "mph.csv"))
    assert session.samples("speed_mps")[1] == pytest.approx(log.samples["speed_mps"], abs=0.01)


def test_a_log_without_a_speed_of_its_own_is_refused_by_name(log, tmp_path):
    with pytest.raises(PacenoteError, match=r"bare\.csv.*logger's own speed"):
        read_session(with_speed(log, np.nan, tmp_path / "bare.csv"))


def test_a_games_table_is_read_as_a_spreadsheet_saves_it(tmp_path):
    rows = [f"{at},5;36,0;{at * 10};wet" for at in range(11)]
    header = ["Tuesday's laps", "Time (s);Speed (km/h);Lap Distance (m);Tyres"]
    (tmp_path / "game.csv").write_text("\r\n".join([*header, *rows, ""]))
    drive = read_drive(tmp_path / "game.csv")
    assert drive.log.samples["speed_mps"] == pytest.approx(10)
    assert drive.lap_share[:10] == pytest.approx(np.arange(10) / 10)


def test_a_table_with_neither_positions_nor_lap_distance_says_what_it_needs(tmp_path):
    (tmp_path / "game.csv").write_text("time_s,speed_mps\n0,1\n1,2\n")
    with pytest.raises(PacenoteError, match="speed and lap distance"):
        read_drive(tmp_path / "game.csv")
