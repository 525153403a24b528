// One stored session: its laps, which of them count, and who drove it.

import { get } from "./api.js";
import { change, debriefLink, loadCatalogue } from "./catalogue.js";
import { lapTable } from "./lap_table.js";
import { ask, card, complain, heading, notify } from "./parts.js";
import { counts, el, emptyState, lapClock, plural, tile } from "./shared.js";
import { circuitName, crewName, duration, when } from "./words.js";

export async function sessionPage(id) {
  const [session, { sessions, circuits }] = await Promise.all([get("sessions", id), loadCatalogue()]);
  const circuit = circuits.find((each) => each.id === session.track);
  const crewFields = Object.fromEntries([["driver", "Driver"], ["car", "Car"]].map(([key, label]) =>
    [key, { label, value: session[key], required: true, choices: sessions.map((each) => each[key]) }]));
  const where = circuit ? el("a", { href: `#/circuit/${circuit.id}` }, circuitName(circuit)) : "No circuit";
  const source = session.source === "live" ? "recorded live" : session.source;
  return el("div", null,
    heading("Session", crewName(session), [where, ` · ${when(session)} · ${source}`],
      el("button", { onclick: () => remove(session) }, "Delete"),
      el("button", { onclick: () => reassign(session, crewFields) }, "Change driver"),
      el("a.button.primary", { href: debriefLink([session]) }, "Debrief")),
    el("div.column", null,
      el("div.tiles", null,
        tile("Best lap", lapClock(session.best_s)), tile("Typical lap", lapClock(session.typical_s)),
        tile("Flying laps", `${session.flying_laps}`, `of ${plural(session.laps.length, "lap")}`),
        tile("Length", duration(session.duration_s))),
      session.laps.length ? lapsCard(session, circuit?.references ?? [], crewFields)
        : emptyState("No complete lap", "The car never came round to the same place twice. The debrief still shows its speed and its sensors.")));
}

function lapsCard(session, references, crewFields) {
  const chasers = (lap) => references.filter((each) => each.session === session.id && each.lap === lap.number);
  const badgesOf = (lap) => chasers(lap).map((who) => el("span.badge.good", null, `Reference for ${crewName(who)}`));
  const actionsOf = (lap) => {
    const exclude_lap = { session: session.id, lap: lap.number, excluded: !lap.excluded };
    return [
      counts(lap) && el("button", { onclick: () => lock(session, lap, crewFields), "data-key": `lock-${lap.number}` }, "Lock"),
      chasers(lap).length > 0 && el("button", { onclick: () => unlock(chasers(lap)) }, "Unlock"),
      el("button", { onclick: () => change({ exclude_lap }).catch(complain), "data-key": `exclude-${lap.number}` },
        lap.excluded ? "Count" : "Exclude"),
    ];
  };
  const csv = el("a.button", { href: `/api/sessions/${session.id}/laps.csv`, download: `laps-${session.id}.csv` }, "Download CSV");
  return card("Laps", csv,
    el("p.muted.small", null, "Exclude a lap to keep it out of bests, targets and the debrief. Lock one to make it the reference."),
    el("div.scroll", null, lapTable(session.laps, { badgesOf, actionsOf })));
}

function lock(session, lap, fields) {
  ask({
    title: `Lock lap ${lap.number} as the reference`,
    note: "For its own driver and car it becomes the coach's one target. For anyone else it drives only the delta. It applies from their next session.",
    fields,
    button: "Lock",
    act: (who) => change({ lock_reference: { session: session.id, lap: lap.number, ...who } }),
  });
}

export async function unlock(references) {
  for (const { track, driver, car } of references) {
    await change({ unlock_reference: { track, driver, car } }).catch(complain);
  }
}

function reassign(session, fields) {
  ask({
    title: "Who drove this session?",
    note: "Its laps then count towards that driver's targets in that car.",
    fields,
    act: (who) => change({ reassign: { session: session.id, ...who } }),
  });
}

function remove(session) {
  ask({
    title: "Delete this session?",
    note: "Its recording and its laps are deleted for good.",
    button: "Delete",
    async act() {
      // Leave first: news of the change redraws the open page, which would ask for what is gone.
      location.hash = "#/sessions";
      await change({ remove_session: { session: session.id } });
      notify("The session is deleted.");
    },
  });
}
