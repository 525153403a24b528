// One circuit: its cars on the map, and the timing tower, quickest first.

import { toneOf } from "./delta.js";
import { bestLap, present, stateOf } from "./feed.js";
import { largeMap, toPlane } from "./map.js";
import { faultsOf } from "./sensors.js";
import { clamp, el, lapClock, plural, replace, setBadge, setClass, setText, signed, table } from "./shared.js";
import { circuitName, driverName, length } from "./words.js";

/** "gt-77" is 77, and "kart" is KAR. */
export function tagOf(id) {
  return id.match(/\d{1,3}$/)?.[0] ?? id.slice(0, 3).toUpperCase();
}

/** An element with .update(cars, chosen). It touches only what has changed. */
export function circuitCard(choose) {
  const [title, note, drawing, markers] = [el("h2"), el("p.muted.small"), el("div"), el("div.markers")];
  const tower = table(["Car", "<Driver", "<State", "Lap", "Delta", "Last", "Best"], []);
  const node = el("div.card.stack.circuit", null, el("div.row.spread", null, title, note),
    el("div.live-map", null, drawing, markers), el("div.scroll.tower", null, tower));
  const entries = new Map();
  let outline, map, order = "";

  function drawMap(venue) {
    map = outline && largeMap(outline);
    replace(drawing, map);
    const known = outline?.length_m;
    setText(title, known ? circuitName({ ...outline, name: outline.name || venue }) : outline ? "Learning the circuit" : "No position yet");
    setText(note, known ? `${length(known)} · ${plural(outline.corners.length, "corner")}`
      : outline ? "The map and the timing come after one full lap" : "");
  }

  function place(marker, now) {
    marker.hidden = !map || now?.latitude_deg == null;
    if (marker.hidden) return;
    const { width, height } = map.viewBox.baseVal;
    const [x, y] = map.toView(...toPlane(outline, now));
    const at = (value, limit) => `${((100 * clamp(value, 10, limit - 10)) / width).toFixed(2)}cqw`;
    marker.style.transform = `translate(${at(x, width)}, ${at(y, height)})`;
  }

  function update(cars, chosen) {
    const mapped = cars.includes(chosen) && chosen.outline?.length_m ? chosen : cars[0];
    if (mapped.outline !== outline) {
      outline = mapped.outline;
      drawMap(mapped.about.venue);
    }
    for (const [car, { row, marker }] of entries) {
      if (cars.includes(car)) continue;
      row.remove();
      marker.remove();
      entries.delete(car);
    }
    for (const car of cars) {
      if (!entries.has(car)) {
        entries.set(car, entryOf(car, choose));
        markers.append(entries.get(car).marker);
        order = "";
      }
      entries.get(car).update(car === chosen);
      place(entries.get(car).marker, car.now);
    }
    const best = (car) => entries.get(car).bestS ?? Number.MAX_VALUE;
    const ranked = cars.toSorted((a, b) => best(a) - best(b) || a.id.localeCompare(b.id, "en", { numeric: true }));
    if (order !== (order = ranked.map((car) => car.id).join())) {
      tower.tBodies[0].append(...ranked.map((car) => entries.get(car).row));
    }
  }

  return Object.assign(node, { update });
}

function entryOf(car, choose) {
  const onclick = () => choose(car.id);
  const [driver, state] = [el("span"), el("span")];
  const warning = el("span.badge.bad", { hidden: true }, "!");
  const [lap, delta, last, best] = Array.from({ length: 4 }, () => el("td"));
  const row = el("tr.clickable", { onclick, "data-car": car.id },
    el("td", null, el("button.tag", { title: car.id, "aria-label": car.id }, tagOf(car.id))),
    el("td.text", null, driver, " ", warning), el("td.text", null, state), lap, delta, last, best);
  const marker = el("div.marker", { onclick, title: car.id, "data-car": car.id }, el("span.tag", null, tagOf(car.id)));
  const entry = { row, marker, update };
  let laps, about, health;

  function update(chosen) {
    const now = present(car);
    setBadge(state, stateOf(car));
    setText(lap, car.now?.lap ? `${car.now.lap}` : "–");
    setText(delta, signed(now.delta_s));
    setClass(delta, toneOf(now.delta_s));
    for (const part of [row, marker]) {
      part.classList.toggle("chosen", chosen);
      part.classList.toggle("silent", car.about.link !== "live");
    }
    if (laps !== car.laps) {
      laps = car.laps;
      entry.bestS = bestLap(car)?.time_s;
      setText(last, lapClock(laps.at(-1)?.time_s));
      setText(best, lapClock(entry.bestS));
    }
    if (about !== car.about || health !== car.health) {
      ({ about, health } = car);
      setText(driver, driverName(about.driver, car.id));
      warning.title = faultsOf(car).join("\n");
      warning.hidden = !warning.title;
    }
  }

  return entry;
}
