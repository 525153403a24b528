import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from pacenote.blocks import TrackChange
from pacenote.errors import PacenoteError
from pacenote.pipeline import run
from pacenote.session import SessionInfo, Start
from pacenote.simulator import CARS, circuit_for, simulate
from pacenote.store import edits, index
from pacenote.wire.codec import encode_raw


def references(start):
    return [(lap.session, lap.number) for known in start.known for lap in known.references]


def test_reading_an_empty_store_creates_nothing(store, day, start_of):
    assert store.sessions() == store.tracks() == []
    assert start_of(day(1)).known == ()
    assert not store.folder.exists()


def test_importing_twice_adds_nothing(store, day, add):
    assert add(day(1)) == add(day(1))
    assert len(store.sessions()) == len(store.tracks()) == 1
    assert len(list((store.folder / "sessions").iterdir())) == 1


@pytest.mark.parametrize("dated", [True, False])
def test_a_session_starts_only_from_earlier_ones(store, day, add, start_of, dated):
    logs = [day(number, dated=dated) for number in (1, 2)]
    first, second = map(add, logs)
    assert first.track_id == second.track_id
    assert start_of(logs[0]).known == ()
    assert start_of(replace(logs[0], samples=logs[0].samples[:500])).known == ()
    assert {session for session, _ in references(start_of(logs[1]))} == {first.id}
    (known,) = start_of(day(3, dated=dated)).known
    times_s = [lap.time_s for lap in known.references]
    assert times_s == sorted(times_s)
    assert times_s[0] == min(first.best_s, second.best_s)


def test_another_driver_gets_the_circuit_and_a_rival_but_no_target(store, day, add, start_of):
    first = add(day(1, driver="one"))
    edits.lock_reference(store, first.id, 2, driver="two")
    (known,) = start_of(day(2, driver="two")).known
    assert (known.references, known.locked, known.rival.number) == ((), False, 2)


def test_locking_excluding_and_starting_afresh(store, day, add, start_of):
    first, later = add(day(1)), day(3)
    who = (first.track_id, first.driver, first.car)
    edits.lock_reference(store, first.id, 2)
    assert references(start_of(later)) == [(first.id, 2)]
    assert start_of(later).known[0].locked
    edits.exclude_lap(store, first.id, 2)
    assert (first.id, 2) not in references(start_of(later))
    edits.reset_references(store, *who, afresh=True)
    assert references(start_of(later)) == []
    second = add(day(2))
    assert {session for session, _ in references(start_of(later))} == {second.id}


def test_moving_the_line_retimes_laps_and_keeps_corner_names(store, day, add, start_of):
    first = add(day(1))
    edits.name_corner(store, first.track_id, 2, "Hairpin")
    edits.exclude_lap(store, first.id, 2)
    old = store.track(first.track_id)
    new = edits.move_start_line(store, old.id, old.plane.to_degrees(old.x_m[60], old.y_m[60]))
    retimed = store.session(first.id)
    (excluded,) = (lap for lap in retimed.laps if lap.excluded)
    assert 1 < excluded.start_s - first.laps[1].start_s < 8
    assert {c.number: c.name for c in new.corners}[2] == "Hairpin"
    assert store.replay(first.id).survey.laps[1].start_s == retimed.laps[1].start_s
    assert start_of(day(1)).known[0].track.pinned


def test_a_circuit_is_rebuilt_from_several_days(store, day, add):
    track_id = [add(day(number)) for number in (1, 4)][0].track_id  # noqa: RUF015
    old = edits.name_corner(store, track_id, 3, "Esses")
    new = edits.rebuild_track(store, track_id)
    assert [(c.number, c.name) for c in new.corners] == [(c.number, c.name) for c in old.corners]
    assert new.length_m == pytest.approx(old.length_m, rel=0.005)
    assert all(entry.best_s for entry in store.sessions())


def test_names_stay_text(store, day, add):
    name = "../x'); DROP TABLE laps; --"
    entry = add(day(1, driver=name, car=name))
    assert (entry.driver, entry.car) == (name, name)
    with pytest.raises(PacenoteError, match="no stored session"):
        store.session("%")


def test_removing_a_session_removes_all_of_it(store, day, add):
    edits.remove_session(store, add(day(1)).id)
    assert store.sessions() == store.tracks() == list((store.folder / "sessions").iterdir()) == []


def test_migrations_keep_what_is_stored_and_a_newer_index_is_refused(store, day, add, monkeypatch):
    entry = add(day(1))
    with monkeypatch.context() as patch:
        step = ("ALTER TABLE sessions ADD COLUMN weather TEXT",)
        patch.setattr(index, "MIGRATIONS", (*index.MIGRATIONS, step))
        assert store.sessions() == [entry]
    with closing(sqlite3.connect(store.folder / "index.sqlite")) as database:
        assert database.execute("SELECT weather FROM sessions").fetchall() == [(None,)]
    with pytest.raises(PacenoteError, match="needs a newer Pacenote"):
        store.sessions()


def test_without_names_each_car_gets_only_its_own_laps_as_targets(store, add, start_of):
    def drive(number, kind, **names):
        info = SessionInfo(started_unix_s=1.8e9 + number * 86_400, **names)
        return simulate(number, 2, kind, circuit=circuit_for(3, CARS["kart"]), info=info).log

    def targets(log):
        done = run(log, start_of(log))
        changes = [event for event in done.block.events if isinstance(event, TrackChange)]
        first_lap = done.block.place[done.block.place["lap"] == 1]
        used = {lap.session for change in changes for lap in change.references}
        return used, np.isfinite(first_lap["delta_s"][5:]).all()

    gt = add(drive(1, "gt"))
    assert targets(drive(2, "kart")) == targets(drive(2, "saloon")) == (set(), False)
    kart = add(drive(2, "kart"))
    assert targets(drive(3, "kart")) == ({kart.id}, True)
    assert targets(drive(3, "gt")) == ({gt.id}, True)
    edits.lock_reference(store, gt.id, 1)
    assert targets(drive(3, "kart")) == (set(), False)

    edits.reassign(store, gt.id, "Sam", "Coupé")
    assert targets(drive(3, "saloon", driver="Sam", car="Coupé")) == ({gt.id}, True)


def test_a_removed_session_does_not_come_back_from_its_journal(store, day):
    log = day(1, laps=1)
    journal = store.journal("s", Start(log.info))
    journal.append(encode_raw(next(log.blocks(200))))
    journal.sync()
    edits.remove_session(store, store.finish(log.info.car, "s", provisional=True).id)
    assert store.sessions() == store.unfinished() == []
