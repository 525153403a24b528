// The stored sessions, arranged for reading, and changes to them.

import { edit, get } from "./api.js";
import { outlineMap } from "./map.js";
import { el, plural, replace } from "./shared.js";
import { circuitName, length } from "./words.js";

/** Each circuit gains its `sessions`, oldest first. The circuit last driven comes first. */
export async function loadCatalogue() {
  const { sessions, circuits, references } = await get("catalogue");
  for (const circuit of circuits) {
    circuit.sessions = sessions.filter((session) => session.track === circuit.id);
    circuit.references = references.filter((reference) => reference.track === circuit.id);
  }
  const latest = (circuit) => sessions.lastIndexOf(circuit.sessions.at(-1));
  return { sessions, circuits: circuits.sort((a, b) => latest(b) - latest(a)) };
}

/** The page is then drawn again. */
export async function change(edited) {
  await edit(edited);
  dispatchEvent(new Event("storechange"));
}

export function quickest(sessions) {
  const timed = sessions.filter((session) => session.best_s != null);
  return timed.reduce((best, session) => (session.best_s < best.best_s ? session : best), timed[0]);
}

/** The sessions with a flying lap, as a list for each driver and car, quickest first. */
export function byCrew(sessions) {
  const crews = new Map();
  for (const session of sessions.filter((each) => each.best_s != null)) {
    const key = JSON.stringify([session.driver, session.car]);
    if (!crews.has(key)) crews.set(key, []);
    crews.get(key).push(session);
  }
  return [...crews.values()].sort((a, b) => quickest(a).best_s - quickest(b).best_s);
}

export function debriefLink(sessions) {
  return `#/debrief/${sessions.map((session) => session.id).join()}`;
}

const shapes = new Map();

export function circuitTitle(circuit) {
  return el("a.circuit-title", { href: `#/circuit/${circuit.id}` }, thumbnail(circuit), el("div", null,
    el("h2", null, circuitName(circuit)),
    el("p.muted.small", null, `${length(circuit.length_m)} · ${plural(circuit.sessions.length, "session")}`)));
}

/** A small map that fills itself in. Only the shape is shown, so it is fetched once. */
function thumbnail({ id }) {
  const node = el("div.thumbnail", { "aria-hidden": "true" });
  const options = { closed: false, numbered: false, width: 72, tallest: 52, stroke: 3.5, margin: 3 };
  if (!shapes.has(id)) shapes.set(id, get("circuits", id));
  shapes.get(id).then((outline) => replace(node, outlineMap(outline, options)), () => shapes.delete(id));
  return node;
}
