import json
from dataclasses import replace

import numpy as np
import pytest

from pacenote.blocks import TrackChange
from pacenote.errors import PacenoteError
from pacenote.logs import read_log
from pacenote.session import KnownTrack, SessionInfo, TimingLine
from pacenote.simulator import PERFECT, Sensors, simulate
from pacenote.track.align import align, clock, same_layout
from pacenote.track.build import build_track
from pacenote.track.geojson import from_geojson, to_geojson
from pacenote.track.start_line import moved_to, with_line_at

WITH_LAPS = [
    "adria-kart-aim.xrk",
    "lignano-racebox.vbo",
    "lime-rock-circuit-tools.csv",
    "massa-finalese-racechrono.vbo",
    "orlando-kart-diy.csv",
    "ridge-racecapture.log",
    "road-america-hd2.vbo",
    "rustavi-dragy.vbo",
]


@pytest.mark.parametrize("name", WITH_LAPS)
def test_real_logs_match_independent_timing_and_build_steady_corners(data, surveyed, name):
    expected = json.loads((data / "logs/expected.json").read_text())[name]
    log = read_log(data / "logs" / name)
    found = surveyed(log, start_finish=None if log.info.lines else tuple(expected["start_finish"]))
    assert found.track.length_m == pytest.approx(expected["length_m"], rel=0.01)
    crossings_s = np.r_[found.laps[0].start_s, [lap.start_s + lap.time_s for lap in found.laps]]
    # A visit to the pits is one interval there, and two laps here.
    matched_s = [
        crossings_s[np.abs(crossings_s - at_s).argmin()] for at_s in expected["crossings_s"]
    ]
    assert np.diff(matched_s) == pytest.approx(expected["lap_times_s"], abs=0.01)
    if "logger_lap_times_s" in expected:
        assert np.diff(crossings_s) == pytest.approx(expected["logger_lap_times_s"], abs=0.005)
    flying = [lap.trace for lap in found.laps if lap.kind == "flying"]
    if len(flying) > 3:
        odd, even = (
            with_line_at(build_track(half), found.track.start_finish).corners
            for half in (flying[::2], flying[1::2])
        )
        assert [c.direction for c in odd] == [c.direction for c in even]
        assert [c.apex_m for c in odd] == pytest.approx([c.apex_m for c in even], abs=15)


@pytest.mark.parametrize(
    "name",
    ["goodwood-trackaddict.csv", "red-bull-ring-aim.xrz", "tianma-racechrono-v3.csv"],
)
def test_real_logs_of_one_lap(data, surveyed, name):
    assert len(surveyed(read_log(data / "logs" / name)).laps) == 1


def test_every_place_where_the_car_slows_is_a_corner(session, surveyed):
    track = surveyed(session.log).track
    for true in session.truth.corners:
        inside = [c for c in track.corners if c.entry_m - 10 <= true.apex_m <= c.exit_m + 10]
        assert true.direction in [c.direction for c in inside]
    assert [c.number for c in track.corners] == list(range(1, len(track.corners) + 1))
    assert np.ptp(track.elevation_m) == pytest.approx(
        np.ptp(session.truth.circuit.elevation_m), abs=2
    )


def test_the_map_does_not_come_from_a_lap_with_few_fixes(session, surveyed):
    samples, first = session.log.samples, session.truth.laps[0]
    during = np.abs(samples["time_s"] - first.start_s - first.time_s / 2) < first.time_s / 2
    sparse = replace(session.log, samples=samples[~during | (np.arange(len(samples)) % 25 == 0)])
    clean, track = surveyed(session.log).track, surveyed(sparse).track
    assert track.length_m == pytest.approx(clean.length_m, rel=0.003)
    assert [c.apex_m for c in track.corners] == pytest.approx(
        [c.apex_m for c in clean.corners], abs=8
    )


@pytest.mark.parametrize("across", [False, True])
def test_a_loggers_line_may_lie_along_the_track_or_across_it(session, surveyed, across):
    track = surveyed(session.log).track
    centre, forward = track.line.points[400], np.conj(track.line.unturn[400])
    ends = (
        (centre + 8j * forward, centre - 8j * forward)
        if across
        else (centre, centre - 20 * forward)
    )
    line = TimingLine("start", *(track.plane.to_degrees(end.real, end.imag) for end in ends))
    moved = surveyed(session.log, lines=(line,)).track
    assert abs(complex(*track.plane.to_xy(*moved.start_finish)) - centre) < 0.2


def test_another_circuits_line_is_ignored(session, surveyed):
    foreign = TimingLine("start", (25.0, -80.0), (25.0001, -80.0))
    found = surveyed(session.log, lines=(foreign,))
    assert found.track.start_finish == surveyed(session.log, lines=()).track.start_finish
    assert len(found.laps) >= 6


def test_another_day_is_recognised_and_its_offset_removed(session, surveyed, live):
    def day(offset_m):
        sensors = replace(PERFECT, offset_m=offset_m)
        info = SessionInfo(car="saloon", driver="Sam")
        return simulate(2, laps=3, car="saloon", sensors=sensors, info=info).log

    first = surveyed(day((0, 0)))
    named = replace(
        first.track, corners=tuple(replace(c, name=f"C{c.number}") for c in first.track.corners)
    )
    known = KnownTrack(named, (first.best,))
    second = surveyed(day((4, -3)), known)
    assert second.track.id == named.id
    assert second.track.corners == named.corners
    grid_m = named.distance_m
    same = align(second.laps[first.best.number - 1], named)
    gap_s = clock(same, named.length_m, grid_m) - clock(first.best, named.length_m, grid_m)
    assert np.abs(gap_s).max() < 0.02
    change = next(e for e in live(day((4, -3)), known)[0].events if isinstance(e, TrackChange))
    assert change.track.id == named.id
    assert len(change.references) == 1
    assert change.sequence / 10 < second.laps[0].start_s + 0.6 * second.laps[0].time_s


def test_directions_and_layouts_are_kept_apart(oval, surveyed, live):
    script = [(0, -0.5), (190, 4.25)]
    stored = surveyed(oval().log(script)).track
    chicane = lambda laps: np.interp(laps % 1, [0.42, 0.47, 0.52, 0.57], [0, 25, 25, 0])  # noqa: E731
    for log in (
        oval().log([(0, 0.5), (190, -4.25)]),
        oval(straight_m=400).log(script),
        oval().log(script, chicane),
    ):
        track = surveyed(log, KnownTrack(stored)).track
        assert track.id != stored.id
        assert not same_layout(stored, track)
        changes = [e for e in live(log, KnownTrack(stored))[0].events if isinstance(e, TrackChange)]
        assert same_layout(changes[-1].track, track)


def test_a_lap_timed_from_another_line_is_turned_round(session, surveyed):
    found = surveyed(session.log)
    track = found.track
    other = moved_to(track, track.plane.to_degrees(track.x_m[500], track.y_m[500]))
    lap = align(found.best, other)
    assert (np.diff(lap.trace["lap_distance_m"]) >= 0).all()
    there_s = clock(found.best, track.length_m, track.distance_m[[500, 700]])
    assert clock(lap, track.length_m, track.distance_m[[200]]) == pytest.approx(
        np.diff(there_s), abs=0.05
    )


def test_a_one_hertz_receiver_gives_the_circuit(surveyed):
    sim = simulate(2, laps=3, car="saloon", sensors=Sensors(gps_rate_hz=1))
    found = surveyed(sim.log)
    assert found.track.length_m == pytest.approx(sim.truth.circuit.length_m, rel=0.01)
    assert found.best.time_s == pytest.approx(min(lap.time_s for lap in sim.truth.laps), abs=0.1)


def test_geojson_round_trip(session, surveyed):
    track = surveyed(session.log).track
    track = replace(
        track, name="Côte <b>", corners=(replace(track.corners[0], name="=1+1"), *track.corners[1:])
    )
    back = from_geojson(to_geojson(track))
    assert (back.name, back.corners, back.splits_m) == (track.name, track.corners, track.splits_m)
    assert back.length_m == pytest.approx(track.length_m, abs=0.01)
    assert back.start_finish == pytest.approx(track.start_finish, abs=1e-6)
    assert same_layout(track, back)


def test_a_plain_line_string_gets_corners(session, surveyed):
    track = surveyed(session.log).track
    drawn = json.loads(to_geojson(track))["features"][0]["geometry"]
    drawn["coordinates"] = [point[:2] for point in drawn["coordinates"][::4]]
    back = from_geojson(json.dumps(drawn))
    assert same_layout(track, back)
    assert abs(len(back.corners) - len(track.corners)) <= 2


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[]",
        "[" * 100_000,
        '{"type": "Point", "coordinates": [1, 2]}',
        '{"type": "LineString", "coordinates": null}',
        json.dumps({"type": "LineString", "coordinates": [[0, i / 1000] for i in range(20)]}),
        json.dumps({"type": "LineString", "coordinates": [[0]] * 20}),
    ],
    ids=range(7),
)
def test_bad_geojson_is_refused(text):
    with pytest.raises(PacenoteError, match="not a circuit in GeoJSON"):
        from_geojson(text)
