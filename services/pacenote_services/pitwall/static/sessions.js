// Every stored session, by circuit. Tick any at one circuit to compare them.

import { circuitTitle, debriefLink, loadCatalogue, quickest } from "./catalogue.js";
import { heading } from "./parts.js";
import { el, emptyState, lapClock, plural, setText, table } from "./shared.js";
import { chooseLogButton, owner } from "./upload.js";
import { driverName, duration, when } from "./words.js";

const FIRST_ROWS = 12;
/** They outlast a redraw, which any car that finishes a session can cause. */
const [ticked, unfolded] = [new Set(), new Set()];
let filter = "";

export async function sessionsPage() {
  const { sessions, circuits } = await loadCatalogue();
  const lapless = { id: "", sessions: sessions.filter((session) => !session.track) };
  const list = el("div.column");

  function drawList() {
    const cards = [...circuits, lapless].map((circuit) => {
      const words = (s) => [circuit.name, s.driver, s.car, s.source, when(s)].join(" ").toLowerCase();
      const found = circuit.sessions.filter((session) => words(session).includes(filter.trim().toLowerCase()));
      return found.length > 0 && sessionsCard(circuit, found.toReversed(), drawList);
    }).filter(Boolean);
    list.replaceChildren(...cards.length ? cards : [sessions.length
      ? emptyState("No session matches", "Search by driver, car, circuit, file or date.")
      : emptyState("No session is stored yet", "Drop a log on this page. A live car's session appears here when it ends.")]);
  }

  const search = el("input", {
    type: "search", placeholder: "Search", "aria-label": "Search", value: filter, "data-key": "search",
    oninput() {
      filter = search.value;
      drawList();
    },
  });
  drawList();
  const note = sessions.length > 0 && `${plural(sessions.length, "session")} at ${plural(circuits.length, "circuit")}`;
  return el("div", null, heading(null, "Sessions", note, sessions.length > 0 && search),
    el("div.column", null, uploadCard(sessions), list));
}

function uploadCard(sessions) {
  const field = (key, label) => [
    el("input", {
      placeholder: label, "aria-label": label, value: owner[key], maxlength: 80, list: `known-${key}`, "data-key": key,
      oninput: (event) => (owner[key] = event.target.value),
    }),
    el("datalist", { id: `known-${key}` },
      [...new Set(sessions.map((session) => session[key]))].map((value) => el("option", { value }))),
  ];
  return el("div.card.upload", null,
    el("div", null, el("h3", null, "Drop a log anywhere to get its debrief"),
      el("p.muted.small", null, "VBO, CSV, AiM, NMEA or a Pacenote recording. The driver and the car are optional.")),
    el("div.row", null, field("driver", "Driver"), field("car", "Car"), chooseLogButton()));
}

function sessionsCard(circuit, sessions, redraw) {
  const chosen = () => [...ticked].map((id) => circuit.sessions.find((each) => each.id === id)).filter(Boolean);
  const compare = el("button.primary", { onclick: () => (location.hash = debriefLink(chosen())) });
  const hint = el("span.muted.small");
  const best = quickest(circuit.sessions);

  function showChoice() {
    const [first, ...others] = chosen();
    compare.disabled = !others.length;
    setText(compare, others.length ? `Compare ${others.length + 1}` : "Compare");
    setText(hint, others.length ? `Debriefs ${driverName(first.driver)}, ${when(first)}` : "Tick two or more");
  }

  function row(session) {
    const onchange = ({ target }) => {
      ticked[target.checked ? "add" : "delete"](session.id);
      showChoice();
    };
    const label = `Compare ${driverName(session.driver)}, ${when(session)}`;
    return [
      circuit.id && el("label.tick", null,
        el("input", { type: "checkbox", checked: ticked.has(session.id), onchange, "aria-label": label })),
      el("a", { href: `#/session/${session.id}` }, el("strong", null, driverName(session.driver)),
        el("p.muted.small", null, when(session))),
      [session.car === "car" ? "" : session.car, el("p.muted.small", null, session.source === "live" ? "Live" : session.source)],
      duration(session.duration_s), `${session.flying_laps}`, lapClock(session.typical_s),
      el(session === best ? "span.quickest" : "span", null, lapClock(session.best_s)),
      el("a.button", { href: debriefLink([session]) }, "Debrief"),
    ];
  }

  function unfold() {
    unfolded.add(circuit.id);
    redraw();
  }

  showChoice();
  const shown = unfolded.has(circuit.id) ? sessions : sessions.slice(0, FIRST_ROWS);
  const title = circuit.id ? circuitTitle(circuit) : el("h2", null, "Without a complete lap");
  return el("div.card.stack", null,
    el("div.row.spread", null, title, circuit.id && circuit.sessions.length > 1 && el("div.row", null, hint, compare)),
    el("div.scroll.sessions", null,
      table(["", "<Driver", "<Car and source", "Length", "Flying laps", "Typical", "Best", ""], shown.map(row))),
    shown.length < sessions.length && el("button", { onclick: unfold }, `Show all ${sessions.length}`));
}
