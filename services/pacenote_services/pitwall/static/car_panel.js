// The chosen car: what it is doing now, what its driver hears, its laps and its sensors.

import { control } from "./api.js";
import { tagOf } from "./circuit_card.js";
import { deltaBar } from "./delta.js";
import { bestLap, present, stateOf } from "./feed.js";
import { lapTable } from "./lap_table.js";
import { ask, card, complain, notify } from "./parts.js";
import { sensorList } from "./sensors.js";
import { units } from "./settings.js";
import { capital, cueName, el, lapClock, replace, setBadge, setText } from "./shared.js";
import { lapCharts } from "./traces.js";
import { cornerName, driverName, speed } from "./words.js";

/** Three elements to lay out (now, laps, sensors), and update(car). */
export function carPanel() {
  let car, drawn = {};
  const [tag, name, crew, state] = [el("span.tag"), el("h2"), el("p.muted.small"), el("span")];
  const mute = el("button", { onclick: () => control(car.id, { muted: !car.about.muted }).catch(complain) });
  const change = el("button", { onclick: () => changeDriver(car) }, "Change driver");
  const phone = el("a.button", { target: "_blank" }, "Driver view");
  const debrief = el("a.button.primary", null, "Debrief last session");
  const [delta, charts] = [deltaBar(), lapCharts()];
  const figures = [units().speed, "This lap", "Last", "Best"].map((label) => el("output", { "aria-label": label, "aria-live": "off" }));
  const pedals = [el("i.good"), el("i.bad")];
  const pedalRow = el("div.pedals", null, ["Throttle", "Brake"].map((label, i) =>
    el("div", null, el("p.eyebrow", null, label), el("div.pedal", null, pedals[i]))));
  const [cues, laps, sensors] = [el("div.scroll.cues", { tabindex: 0 }), el("div.scroll.live-laps"), el("div")];

  const now = el("div.column", null,
    el("div.card.stack.car-now", null,
      el("div.who.chosen", null, tag, el("div", null, name, crew), state),
      delta,
      el("div.figures", null, figures.map((figure) => el("div", null, el("p.eyebrow", null, figure.ariaLabel), figure))),
      pedalRow, charts, el("div.row", null, change, mute, phone, debrief)),
    card("What the driver hears", null, cues));

  function update(chosen) {
    if (car !== chosen) [car, drawn] = [chosen, {}];
    const frame = present(car);
    setBadge(state, stateOf(car));
    delta.show(frame.delta_s);
    setText(figures[0], speed(frame.speed_mps));
    setText(figures[1], lapClock(frame.lap_time_s, 1));
    [frame.throttle, frame.brake].forEach((share, i) => (pedals[i].style.transform = `scaleX(${share ?? 0})`));
    pedalRow.hidden = car.now?.throttle == null && car.now?.brake == null;
    charts.update(car);

    const changed = (...parts) => parts.some((part) => drawn[part] !== car[part]);
    if (changed("about")) showAbout(car.about);
    if (changed("about", "health")) replace(sensors, sensorList(car));
    if (changed("cues", "outline")) replace(cues, cueList(car));
    if (changed("laps")) {
      setText(figures[2], lapClock(car.laps.at(-1)?.time_s));
      setText(figures[3], lapClock(bestLap(car)?.time_s));
      replace(laps, car.laps.length ? lapTable(car.laps.toReversed())
        : el("p.muted", null, "Each lap appears here as the car crosses the line."));
    }
    drawn = { ...car };
  }

  function showAbout({ driver, coach, muted, obeys, link, stored }) {
    setText(tag, tagOf(car.id));
    setText(name, driverName(driver));
    setText(crew, [car.id, coach === "car" ? "coached in the car" : `coach: ${coach}`, muted && "muted"].filter(Boolean).join(" · "));
    setText(mute, muted ? "Unmute" : "Mute");
    mute.disabled = change.disabled = !obeys || link === "lost";
    Object.assign(debrief, { hidden: !stored, href: `#/debrief/${stored}` });
    phone.href = `/driver?${new URLSearchParams({ car: car.id })}`;
  }

  const provisional = el("span.muted.small", null, "Provisional until the session ends");
  return { now, laps: card("Laps", provisional, laps), sensors: card("Sensors", null, sensors), update };
}

function cueList({ cues, outline }) {
  if (!cues.length) return el("p.muted", null, "Nothing yet. Each call and pulse appears here with its reason.");
  return el("ul.lines", null, cues.toReversed().map(({ kind, text, reason, corner, lap }) => {
    const turn = corner != null && cornerName(outline?.corners.find((each) => each.number === corner) ?? { number: corner });
    return el("li", null,
      el("div", null, el("strong", null, text ? `“${text}”` : cueName({ kind })),
        reason && el("p.muted.small", null, capital(reason))),
      el("span.muted.small.where", null, [lap && `Lap ${lap}`, turn].filter(Boolean).join(" · ")));
  }));
}

function changeDriver(car) {
  ask({
    title: `Change the driver of ${car.id}`,
    note: "This ends the session and starts another, with the new driver's own reference laps.",
    fields: { driver: { label: "Driver", required: true } },
    button: "Change driver",
    async act({ driver }) {
      await control(car.id, { driver });
      notify(`Sent to ${car.id}. The name changes here once the car has it.`);
    },
  });
}
