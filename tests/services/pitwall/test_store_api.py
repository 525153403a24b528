"""The web API, through the library's gRPC service and its worker, to the store."""

import csv
import http.client
import io
import os
import signal
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from pacenote.store import Store
from pacenote_services.runner.sideline import MOST_JOBS


def edit(api, **change):
    api.post("edits", json=change).raise_for_status()


def debrief(api, *sessions):
    answer = api.get("debrief.json", params={"sessions": ",".join(s["id"] for s in sessions)})
    return answer.raise_for_status().json()


def children_of(pid):
    tasks = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for task in tasks for child in task.read_text().split()]


def worker_of(wall):
    children = children_of(wall.children["library"].process.pid)
    return next(
        pid for pid in children if b"spawn_main" in Path(f"/proc/{pid}/cmdline").read_bytes()
    )


def test_an_upload_is_stored_once_under_a_name_that_is_only_text(wall, api, make_file):
    content = make_file(10).read_bytes()
    first = api.post("logs", params={"name": "../../up.vbo"}, content=content).json()
    again = api.post("logs", params={"driver": "Ann"}, content=content).json()
    assert (first["added"], again) == (True, {"session": first["session"], "added": False})
    entry = Store().session(first["session"])
    assert (entry.source, entry.driver, len(entry.laps) >= 3) == ("../../up.vbo", "Ann", True)
    assert not list((wall.home / "uploads").iterdir())


@pytest.mark.parametrize(
    ("content", "about", "words"),
    [
        (b"", {}, "mine.vbo: it is empty"),
        (b"PK\x03\x04" + bytes(100), {}, "mine.vbo: it is a zip archive"),
        (b"x" * 3_000_000, {"driver": "x" * 81}, "a name is up to 80"),
    ],
    ids=["empty", "zip", "long name"],
)
def test_a_bad_upload_says_why(api, content, about, words):
    answer = api.post("logs", params={"name": "mine.vbo", **about}, content=content)
    assert (answer.status_code, answer.json()["detail"][: len(words)]) == (400, words)


def test_an_upload_that_breaks_off_stores_nothing(wall, api, make_file, wait_for):
    content, before = make_file(11).read_bytes(), Store().sessions()
    with closing(http.client.HTTPConnection(wall.network.pitwall)) as connection:
        connection.putrequest("POST", "/api/logs")
        connection.putheader("content-length", len(content))
        connection.endheaders(content[:-1000])
        wait_for(lambda: list(wall.home.glob("uploads/*/log")))
    wait_for(lambda: not list(wall.home.glob("uploads/*")))
    assert Store().sessions() == before


def test_a_busy_library_says_so_to_an_upload_that_is_still_arriving(wall, api, wait_for):
    with ExitStack() as waiting:
        for _ in range(MOST_JOBS):
            connection = http.client.HTTPConnection(wall.network.pitwall)
            waiting.callback(connection.close)
            connection.putrequest("POST", "/api/logs")
            connection.putheader("content-length", 2)
            connection.endheaders(b"x")
        wait_for(lambda: len(list(wall.home.glob("uploads/*/log"))) == MOST_JOBS)
        answers = [api.post("logs", content=bytes(2_000_000)) for _ in range(30)]
    assert {answer.status_code for answer in answers} == {429}
    assert "try again" in answers[0].json()["detail"]
    wait_for(lambda: not list(wall.home.glob("uploads/*")))


def test_a_debrief_follows_every_edit(api, store_log):
    session = store_log(12)
    best = debrief(api, session)["summary"]["best_lap"]
    edit(api, exclude_lap={"session": session["id"], "lap": best, "excluded": True})
    assert debrief(api, session)["summary"]["best_lap"] != best
    edit(api, name_corner={"track": session["track"], "corner": 1, "name": "Hairpin"})
    assert "Hairpin" in [corner["name"] for corner in debrief(api, session)["track"]["corners"]]
    edit(api, reassign={"session": session["id"], "driver": "Bo"})
    assert debrief(api, session)["sessions"][0]["driver"] == "Bo"


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="it finds the worker in /proc")
def test_a_worker_that_dies_is_replaced_and_gives_the_same_debrief(wall, api, store_log, wait_for):
    session = store_log(13)
    kept = debrief(api, session)
    os.kill(worker_of(wall), signal.SIGKILL)
    asked = {"sessions": session["id"], "units": "imperial"}
    wait_for(lambda: api.get("debrief.json", params=asked).is_success)
    replayed = api.get("debrief.json", params=asked).json()
    for part in ("laps", "summary", "corners", "cues", "health"):
        assert replayed[part] == kept[part]

    worker = Path(f"/proc/{worker_of(wall)}/cwd")
    wall.children["library"].kill()
    wait_for(lambda: not worker.exists())
    assert api.get("catalogue").status_code == 503
    wall.start("library")
    wait_for(lambda: api.get("catalogue").is_success)


def test_a_comparison_leaves_out_excluded_laps_and_refuses_another_circuit(api, store_log):
    mine, theirs, elsewhere = store_log(14), store_log(14, day=1), store_log(15)
    edit(api, exclude_lap={"session": theirs["id"], "lap": 2, "excluded": True})
    laps = debrief(api, mine, theirs)["laps"]
    assert {lap["number"] for lap in laps if lap["session"] == 1} & {1, 2, 3} == {1, 3}
    refused = api.get("debrief.html", params={"sessions": f"{mine['id']},{elsewhere['id']}"})
    assert (refused.status_code, "same circuit" in refused.json()["detail"]) == (400, True)


def test_a_formula_stays_text_in_the_export(api, store_log):
    session = store_log(16, driver="=1+1", car="@x;=2")
    text = api.get(f"sessions/{session['id']}/laps.csv").content.decode("utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(text)))
    assert {(row["driver"], row["car"]) for row in rows} == {("'=1+1", "'@x =2")}
    times_s = [lap["time_s"] for lap in session["laps"]]
    assert [float(row["time_s"]) for row in rows] == pytest.approx(times_s, abs=0.001)


def test_a_bad_request_is_refused_in_words_and_changes_nothing(api, store_log):
    session = store_log(17)
    track, before = session["track"], api.get("catalogue").json()
    outline = api.get(f"circuits/{track}").json()
    bodies = [b"", b"5", b"[]", b"\xff", b"[" * 9000, b"{}", b'{"unknown": {}}']
    answers = [api.post("edits", content=body) for body in bodies]
    for change in (
        {"exclude_lap": {"session": session["id"], "lap": 99}},
        {"remove_session": {}},
        {"name_corner": {"track": track, "corner": 99}},
        {"reassign": {"session": session["id"], "driver": "a\nb"}},
        {"move_start_line": {"track": track}},
        {"move_start_line": {"track": track, "point": {"latitude_deg": "NaN"}}},
    ):
        answers.append(api.post("edits", json=change))
    for path in ("sessions/zz", "circuits/zz", "debrief.html", "debrief.pdf?sessions=a"):
        answers.append(api.get(path))
    answers.append(api.get("debrief.html", params={"sessions": "a," * 30}))
    answers.append(api.post("cars/nobody/control", json={"muted": True}))
    answers.append(api.post("cars/nobody/control", json={"driver": " "}))
    for answer in answers:
        assert answer.is_client_error
        assert isinstance(answer.json()["detail"], str)
    assert (api.get("catalogue").json(), api.get(f"circuits/{track}").json()) == (before, outline)
