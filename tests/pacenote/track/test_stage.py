from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pacenote.blocks import LapClosed, TrackChange
from pacenote.ingest import IngestStage
from pacenote.pipeline import joined
from pacenote.rows import Running
from pacenote.session import KnownTrack, SessionInfo, Start
from pacenote.simulator import CARS, circuit_for, simulate
from pacenote.track.stage import TrackStage


@pytest.fixture(scope="module")
def whole(session, live):
    return live(session.log)[0]


def test_an_unknown_circuit_is_found_as_its_first_loop_closes(session, whole):
    change = whole.events[0]
    assert isinstance(change, TrackChange)
    assert change.track.length_m == pytest.approx(session.truth.circuit.length_m, rel=0.02)
    driven_m = np.interp(change.sequence / 10, session.truth.time_s, session.truth.distance_m)
    assert driven_m - session.truth.distance_m[0] < 1.2 * change.track.length_m
    assert (whole.place["running"][: change.sequence] == Running.UNPLACED).all()


def test_live_laps_are_the_surveys(session, whole, surveyed):
    laps = [event.lap for event in whole.events if isinstance(event, LapClosed)]
    final = surveyed(session.log).laps
    assert [lap.number for lap in laps] == [lap.number for lap in final]
    assert [lap.time_s for lap in laps] == pytest.approx([lap.time_s for lap in final], abs=0.01)


@settings(max_examples=4)
@given(size=st.integers(1, 700))
def test_block_size_changes_nothing(session, live, whole, size):
    cut = joined(live(session.log, size=size))
    assert cut.place.tobytes() == whole.place.tobytes()
    assert [event.sequence for event in cut.events] == [event.sequence for event in whole.events]


def test_a_restarted_stage_carries_on_from_a_snapshot(session, whole):
    start, ingest = Start(session.log.info), IngestStage(session.log.info)
    stage, size = TrackStage(start), round(10 * session.truth.laps[3].start_s) + 200
    blocks = [ingest.process(raw) for raw in session.log.blocks(size)]
    snapshot = (stage.process(blocks[0]), stage.snapshot())[1]
    resumed = TrackStage(start, snapshot).process(blocks[1])
    assert isinstance(resumed.events[0], TrackChange)
    expected = whole.place[size : size + 2000]
    for name in ("revision", "running", "lap"):
        assert (resumed.place[name][:2000] == expected[name]).all()
    assert resumed.place["delta_s"][:2000] == pytest.approx(
        expected["delta_s"], abs=0.02, nan_ok=True
    )


def test_references_earned_on_the_out_lap_outlast_a_restart(surveyed):
    def day(seed):
        return simulate(
            seed, 2, "kart", circuit=circuit_for(3, CARS["kart"]), info=SessionInfo()
        ).log

    earlier, log = surveyed(day(1)), day(2)
    start = Start(log.info, (KnownTrack(earlier.track, (earlier.best,)),))
    ingest, stage, resumed = IngestStage(log.info), TrackStage(start), None
    for raw in log.blocks(100):
        block = ingest.process(raw)
        again = resumed and resumed.process(replace(block))
        place = stage.process(block).place
        if again and (place["lap"] == 1).all():
            assert (again.place["revision"] == place["revision"]).all()
            assert again.place["delta_s"] == pytest.approx(place["delta_s"], abs=0.05)
            return
        if place["lap"][-1] == 1:
            resumed = TrackStage(start, stage.snapshot())
    pytest.fail("the first lap never came")
