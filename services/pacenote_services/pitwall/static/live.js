// The live page: each circuit with its cars, beside the chosen car.

import { carPanel } from "./car_panel.js";
import { circuitCard } from "./circuit_card.js";
import { isNear, pointOf } from "./map.js";
import { heading } from "./parts.js";
import { el, plural, setText } from "./shared.js";
import { chooseLogButton } from "./upload.js";

const SAME_LENGTH = 0.03;
const SAME_VENUE_M = 400;

export function livePage(wanted, feed) {
  const cards = new Map();
  const circuits = el("div.column");
  const panel = carPanel();
  const top = heading(null, "Live", " ");
  const wall = el("div.wall", { hidden: true }, circuits, panel.now, panel.laps, panel.sensors);
  const nobody = noCars();
  let grouped = [], groups = [];

  function choose(id) {
    wanted = id;
    history.replaceState(null, "", `#/live/${id}`);
    update();
    if (matchMedia("(max-width: 980px)").matches) panel.now.scrollIntoView({ behavior: "smooth" });
  }

  function update() {
    const cars = [...feed.cars.values()];
    nobody.hidden = cars.length > 0 || !feed.connected;
    wall.hidden = !cars.length;
    const running = cars.filter((car) => car.about.link === "live").length;
    setText(top.querySelector("p"), cars.length ? `${plural(running, "car")} sending` +
      (running < cars.length ? `, ${cars.length - running} silent` : "") : "");
    if (!cars.length) return;
    const chosen = feed.cars.get(wanted) ?? cars.find((car) => car.about.link === "live") ?? cars[0];
    wanted ||= chosen.id;
    const keys = cars.flatMap((car) => [car, car.outline]);
    if (keys.length !== grouped.length || keys.some((key, i) => key !== grouped[i])) {
      [grouped, groups] = [keys, byCircuit(cars)];
      arrange();
    }
    for (const group of groups) cards.get(group[0].id).update(group, chosen);
    panel.update(chosen);
  }

  function arrange() {
    const ids = groups.map(([first]) => first.id);
    for (const [id, card] of cards) {
      if (ids.includes(id)) continue;
      card.remove();
      cards.delete(id);
    }
    for (const id of ids.filter((id) => !cards.has(id))) {
      cards.set(id, circuits.appendChild(circuitCard(choose)));
    }
  }

  return Object.assign(el("div", null, top, nobody, wall), { update });
}

/** Each car finds its circuit for itself, so cars are put together by where it lies. */
function byCircuit(cars) {
  const known = (car) => (car.outline?.length_m ? 0 : car.outline ? 1 : 2);
  const groups = [];
  for (const car of cars.toSorted((a, b) => known(a) - known(b))) {
    const group = groups.find(([first]) => sharesMap(first.outline, car.outline));
    if (group) group.push(car);
    else groups.push([car]);
  }
  return groups;
}

function sharesMap(map, own) {
  if (!map || !own) return map === own;
  const sameLength = !own.length_m || Math.abs(own.length_m / map.length_m - 1) < SAME_LENGTH;
  return sameLength && isNear(map, pointOf(own, own.x_m.length - 1), SAME_VENUE_M);
}

function noCars() {
  const way = (title, words, action) =>
    el("div.card.stack", null, el("h3", null, title), el("p.muted", null, words), action);
  const command = (text) => el("pre", null, el("code", null, text));
  return el("div.column", { hidden: true },
    el("div.card.empty", null, el("h2", null, "No car is out"),
      el("p", null, "A car appears here as soon as its gateway reaches the paddock.")),
    el("div.grid", null,
      way("Debrief a log", "Drop a logger's file anywhere on this page, and get the three things to fix.",
        el("div", null, chooseLogButton())),
      way("Replay a session", "Send a log through the coach as a car would, and watch it here.",
        command("pacenote gateway --replay LOG --car demo")),
      way("Connect a car", "Give a car its own login, then start the gateway in it.", command("pacenote pair CAR"))));
}
