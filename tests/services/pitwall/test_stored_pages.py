"""Uploads, comparisons and edits, in Chromium."""

import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from playwright.sync_api import expect
from pytest import approx

from pacenote.session import SessionInfo
from pacenote.store import Store
from pacenote_services import security
from pacenote_services.runner.settings import Address
from pacenote_services.stack.children import Child, stop_all
from pacenote_services.stack.ports import free_ports
from pacenote_services.stack.probe import is_listening

MARKUP = "<script>alert(1)</script>"
DROP = """([name, text]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


def test_a_dropped_log_opens_its_debrief_and_a_bad_one_says_why(page, make_file):
    page.expected_errors.append("400")
    page.goto("/#/sessions")
    page.get_by_label("Driver", exact=True).fill(MARKUP)
    page.evaluate(DROP, ["<b>notes</b>.txt", ""])
    expect(page.get_by_role("alert")).to_contain_text("<b>notes</b>.txt: it is empty")

    page.evaluate(DROP, ["mine.vbo", make_file(40, laps=6, habits=2).read_text("latin-1")])
    debrief = page.frame_locator("iframe")
    expect(debrief.get_by_role("heading", name="Circuit 40")).to_be_visible()
    expect(debrief.locator(".heading")).to_contain_text(MARKUP)
    expect(debrief.locator(".opportunity").first).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="HTML").click()
    saved = download.value.path().read_text()
    assert saved.startswith("<!doctype html>")
    assert MARKUP not in saved


def test_two_drivers_are_compared_and_their_progress_is_drawn(page, make_file, store_log):
    page.goto("/#/sessions")
    page.get_by_label("Driver", exact=True).fill("=1+1")
    page.locator("input[type=file]").set_input_files([make_file(41, day) for day in (0, 7)])
    circuit = page.locator(".card", has=page.get_by_role("heading", name="Circuit 41"))
    page.get_by_label("Search").fill("circuit 41")
    expect(circuit.get_by_role("checkbox")).to_have_count(2)
    store_log(41, day=3, driver=MARKUP)
    expect(circuit.get_by_role("checkbox")).to_have_count(3)
    circuit.get_by_role("checkbox", name="=1+1").first.check()
    circuit.get_by_role("checkbox", name=MARKUP).check()
    circuit.get_by_role("button", name="Compare 2").click()
    comparison = page.frame_locator("iframe").locator("#compare")
    expect(comparison.locator("option:checked", has_text=MARKUP)).to_have_count(1)
    expect(comparison.locator("path.series").first).to_be_attached()

    page.set_viewport_size({"width": 360, "height": 740})
    page.goto("/#/progress")
    expect(circuit.locator(".chart .point")).to_have_count(3)
    expect(circuit.get_by_role("row").filter(has_text=MARKUP)).to_be_visible()
    first_s, latest_s = (
        each.best_s
        for each in Store().sessions()
        if each.driver == "=1+1" and each.source.startswith("circuit-41")
    )
    expect(circuit.get_by_role("row").filter(has_text="=1+1")).to_contain_text(
        f"{abs(latest_s - first_s):.3f}"
    )
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_lap_is_excluded_or_locked_and_a_session_reassigned(page, store_log):
    session, store = store_log(42, driver="Di", car="kart"), Store()
    page.goto(f"/#/session/{session['id']}")
    rows, dialog = page.locator(".lap-table tbody tr"), page.get_by_role("dialog")
    rows.nth(1).get_by_role("button", name="Exclude").click()
    expect(rows.nth(1)).to_contain_text("Excluded")
    assert [lap.number for lap in store.session(session["id"]).laps if lap.excluded] == [2]

    def next_start():
        info = SessionInfo(driver="Di", car="kart")
        known = store.start_for(info, store.track(session["track"]).start_finish).known
        return next(each for each in known if each.track.id == session["track"])

    rows.nth(2).get_by_role("button", name="Lock").click()
    dialog.get_by_role("button", name="Lock").click()
    expect(rows.nth(2)).to_contain_text("Reference for Di")
    assert (next_start().locked, next_start().references[0].number) == (True, 3)
    rows.nth(2).get_by_role("button", name="Unlock").click()
    expect(rows.nth(2)).not_to_contain_text("Reference")
    assert not next_start().locked

    page.get_by_role("button", name="Change driver").click()
    dialog.get_by_label("Driver").fill(MARKUP)
    dialog.get_by_role("button", name="Save").click()
    expect(page.locator("h1")).to_contain_text(MARKUP)


def test_a_redraw_neither_swallows_a_click_nor_asks_for_a_deleted_session(page, api, store_log):
    session, held = store_log(45), []
    page.goto(f"/#/session/{session['id']}")

    def change_elsewhere(driver):
        with page.expect_request("**/api/sessions/*") as redraw:
            api.post("edits", json={"reassign": {"session": session["id"], "driver": driver}})
        return redraw.value

    page.get_by_role("button", name="Delete").hover()
    page.mouse.down()
    change_elsewhere("Ed").response().finished()
    page.wait_for_timeout(200)
    page.mouse.up()
    expect(page.locator("h1")).to_contain_text("Ed")

    page.route("**/api/sessions/*", lambda route: held.append(route))
    change_elsewhere("Flo")
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.locator("h1")).to_have_text("Sessions")
    assert Store().recording_path(session["id"]).exists()
    held.pop().continue_()
    expect(page.get_by_text("The session is deleted.")).to_be_visible()
    assert not Store().recording_path(session["id"]).exists()


def test_a_corner_is_named_and_the_start_line_moved_to_a_click(page, store_log, wait_for):
    session, store = store_log(43), Store()
    before = store.track(session["track"])
    page.goto(f"/#/circuit/{before.id}")
    page.get_by_label("Name of turn 2", exact=True).fill(MARKUP)
    page.keyboard.press("Enter")
    wait_for(lambda: {c.number: c.name for c in store.track(before.id).corners}[2] == MARKUP)

    page.get_by_role("button", name="Move the start line").click()
    x, y = page.locator(".halves .road").evaluate(
        """(road) => {
          const point = road.getPointAtLength(road.getTotalLength() / 2);
          const { x, y } = point.matrixTransform(road.getScreenCTM());
          return [x, y];
        }"""
    )
    page.mouse.click(x, y)
    page.get_by_role("button", name="Move it here").click()
    page.get_by_role("button", name="Move and time again").click()
    expect(page.get_by_text("placed by hand")).to_be_visible()
    expect(page.get_by_label("Name of turn 2", exact=True)).to_have_value(MARKUP)
    after = store.track(before.id)
    moved_m, away_m = before.line.nearest(complex(after.x_m[0], after.y_m[0]))
    assert (moved_m, away_m) == approx((before.length_m / 2, 0), abs=5)
    assert store.session(session["id"]).laps[0].time_s != approx(session["laps"][0]["time_s"])


def test_a_page_from_another_port_can_neither_read_nor_change_anything(
    page, wall, store_log, tmp_path
):
    session = store_log(44)
    page.expected_errors.append("")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as other:
        threading.Thread(target=other.serve_forever, args=(0.05,)).start()
        try:
            page.goto(f"http://127.0.0.1:{other.server_port}/")
            reached = page.evaluate(
                """async ([api, session]) => {
                  const body = JSON.stringify({ remove_session: { session } });
                  const blind = { method: "POST", mode: "no-cors", body };
                  await fetch(`${api}/edits`, blind).catch(() => null);
                  const read = await fetch(`${api}/catalogue`).then(() => true, () => false);
                  const socket = new WebSocket(`${api.replace("http", "ws")}/live`);
                  const opened = await new Promise((resolve) => {
                    [socket.onopen, socket.onerror] = [() => resolve(true), () => resolve(false)];
                  });
                  return [read, opened];
                }""",
                [f"{wall.url}/api", session["id"]],
            )
        finally:
            other.shutdown()
    assert reached == [False, False]
    assert Store().session(session["id"])


def test_a_browser_signs_in_with_the_token_or_a_link(page, tmp_path, wait_for):
    page.expected_errors.append("403")
    address = Address("127.0.0.1", next(free_ports()))
    # "127.1" is loopback to the system but not to Pacenote, so this test opens no real interface.
    environment = {"PACENOTE_BIND": "127.1", "PACENOTE_PITWALL": str(address)}
    command = [sys.executable, "-m", "pacenote_services.cli", "serve", "pitwall"]
    child = Child(command, environment, tmp_path / "log")
    child.start()
    try:
        wait_for(lambda: is_listening(address))
        page.goto(f"http://{address}/")
        page.get_by_label("Token").fill("wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_text("not this pit wall's token")).to_be_visible()
        page.get_by_label("Token").fill(security.token())
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", name="No car is out")).to_be_visible()

        page.context.clear_cookies()
        page.goto(f"http://{address}/driver#token={security.token()}")
        expect(page.get_by_role("heading", name="Which car are you in?")).to_be_visible()
        assert security.token() not in page.url
        page.goto("about:blank")
    finally:
        stop_all([child])
