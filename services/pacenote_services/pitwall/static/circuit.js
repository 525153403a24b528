// One stored circuit: its name, its corners' names, its start line and its locked references.

import { edit, get } from "./api.js";
import { change, loadCatalogue, quickest } from "./catalogue.js";
import { indexAt, largeMap, pointOf } from "./map.js";
import { ask, card, complain, heading, notify } from "./parts.js";
import { progressOf } from "./progress.js";
import { unlock } from "./session.js";
import { capital, el, lapClock, plural, replace, table } from "./shared.js";
import { circuitName, crewName, distance, length } from "./words.js";

export async function circuitPage(id) {
  const [outline, { circuits }] = await Promise.all([get("circuits", id), loadCatalogue()]);
  const circuit = circuits.find((each) => each.id === outline.id);
  const map = largeMap(outline);
  const rename = () => ask({
    title: "Rename the circuit",
    fields: { name: { label: "Name", value: outline.name } },
    act: ({ name }) => change({ rename_track: { track: outline.id, name } }),
  });
  const facts = [length(outline.length_m), plural(outline.corners.length, "corner"), plural(circuit.sessions.length, "session")];
  return el("div", null,
    heading("Circuit", circuitName(outline), facts.join(" · "), el("button", { onclick: rename }, "Rename")),
    el("div.column", null,
      el("div.halves", null, mapCard(outline, map, circuit.sessions.length), cornersCard(outline, map)),
      quickest(circuit.sessions) && card("Progress", null, progressOf(circuit)),
      referencesCard(circuit.references)));
}

function mapCard(outline, map, sessions) {
  const controls = el("div.stack");
  const last = outline.x_m.length - 1;
  const slider = el("input", { type: "range", min: 0, max: last - 1, value: 0, "aria-label": "The new start line", oninput: preview });
  const where = el("p.muted.small");
  const save = el("button.primary", { onclick: confirm }, "Move it here");

  function rest() {
    map.car(null);
    map.onclick = null;
    replace(controls, el("div.row.spread", null,
      el("p.muted.small", null, outline.pinned ? "The start line was placed by hand." : "The start line is the logger's, or was found from the laps."),
      el("button", { onclick: begin }, "Move the start line")));
  }

  function begin() {
    map.onclick = (event) => {
      slider.value = map.nearest(event) % last;
      preview();
    };
    replace(controls, slider, el("div.row.spread", null, where, el("div.row", null, el("button", { onclick: rest }, "Cancel"), save)));
    slider.value = 0;
    slider.focus();
    preview();
  }

  function preview() {
    const index = slider.valueAsNumber;
    map.car(index);
    save.disabled = !index;
    replace(where, index ? `${distance((index / last) * outline.length_m)} after the present line` : "Click the map, or drag the slider.");
  }

  function confirm() {
    const point = pointOf(outline, slider.valueAsNumber);
    ask({
      title: "Move the start line?",
      note: `${plural(sessions, "stored session")} will be timed again. Corners keep their numbers and names. Cars on the circuit take the new line from their next session.`,
      button: "Move and time again",
      async act() {
        await change({ move_start_line: { track: outline.id, point } });
        notify("The start line has moved, and the laps are timed from it.");
      },
    });
  }

  rest();
  return card("Map", null, map, controls);
}

function cornersCard(outline, map) {
  const rows = outline.corners.map(({ number, name, direction, apex_m }) => [
    `T${number}`,
    el("input", {
      value: name, placeholder: "Add a name", maxlength: 80, "aria-label": `Name of turn ${number}`, "data-key": `corner-${number}`,
      onfocus: () => map.car(indexAt(outline, apex_m)),
      onblur: () => map.car(null),
      // The page is not drawn again, since the user may be typing the next name.
      onchange: ({ target }) => edit({ name_corner: { track: outline.id, corner: number, name: target.value } })
        .then(() => notify(`Turn ${number} is saved.`), complain),
    }),
    capital(direction), distance(apex_m),
  ]);
  return card("Corners", null, el("div.scroll.corners", null, table(["Turn", "<Name", "<Way", "Apex"], rows)));
}

function referencesCard(references) {
  const row = (reference) => [
    crewName(reference),
    el("a", { href: `#/session/${reference.session}` }, `Lap ${reference.lap}, ${lapClock(reference.time_s)}`),
    el("button", { onclick: () => unlock([reference]) }, "Unlock"),
  ];
  return card("Locked references", null, references.length
    ? el("div.scroll", null, table(["<For", "Lap", ""], references.map(row)))
    : el("p.muted", null, "None: each driver is measured against their own best laps. To lock a lap, open its session."));
}
