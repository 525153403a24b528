// The debrief's data, its laps as arrays, and what the reader has chosen.

const DATA = JSON.parse(document.getElementById("data").textContent);
const TRACES = DATA.traces;
const BY_DISTANCE = TRACES.axis === "distance";
const STEP = TRACES.length / (TRACES.points - 1);
const CHANNELS = new Map(TRACES.channels.map((channel) => [channel.name, channel]));

const PHASES = {
  straight: ["Flat out", "#56b4e9"],
  braking: ["Braking", "#d55e00"],
  trail_braking: ["Trail braking", "#e69f00"],
  cornering_coast: ["Cornering, no pedal", "#cc79a7"],
  cornering_powered: ["Cornering on power", "#0072b2"],
  coasting: ["Coasting", "#e6d42e"],
  transition: ["Part throttle", "#8a94a3"],
};

function bytesOf(text) {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return bytes.buffer;
}

function unpack(packed) {
  packed.values ??= new Float64Array(new Uint16Array(bytesOf(packed.data)))
    .map((count) => (count === 0xffff ? NaN : packed.low + count * packed.step));
  return packed.values;
}

const [EAST, NORTH] = [unpack(TRACES.x), unpack(TRACES.y)];
const ELAPSED = new Float32Array(bytesOf(TRACES.elapsed));

/** The laps that can be drawn. `row` is where each one's values are in every channel. */
const LAPS = TRACES.rows.map((index, row) => {
  const lap = DATA.laps[index];
  const whose = lap.session ? `${DATA.sessions[lap.session].name}, lap` : "Lap";
  return { ...lap, row, label: `${whose} ${lap.number}` };
});
if (DATA.ideal_lap && DATA.summary.flying_laps > 1) LAPS.push({ ...DATA.ideal_lap, row: LAPS.length, label: "Ideal lap", kind: "ideal" });
if (!BY_DISTANCE) LAPS.push({ row: 0, label: "Session", session: 0, phases_s: DATA.phases_s });

function findLap(session, number) {
  return LAPS.find((lap) => lap.session === session && lap.number === number);
}

function rowOf(values, lap) {
  return values.subarray(lap.row * TRACES.points, (lap.row + 1) * TRACES.points);
}

/** A channel of a lap, in the reader's units. */
function valuesOf(name, lap) {
  const channel = CHANNELS.get(name);
  if (!channel) return new Float64Array(TRACES.points).fill(NaN);
  const factor = { "m/s": units().perMps, m: units().perM }[channel.unit] ?? 1;
  return rowOf(unpack(channel), lap).map((value) => value * factor);
}

function unitOf(name) {
  const { unit } = CHANNELS.get(name);
  return { "m/s": units().speed, m: units().distance }[unit] ?? unit;
}

function deltaOf(lap, reference) {
  const theirs = rowOf(ELAPSED, reference);
  return Float64Array.from(rowOf(ELAPSED, lap), (seconds, i) => seconds - theirs[i]);
}

/** The points between two places. Across the line, they count on or back. */
function pointsBetween(from, to) {
  const first = Math.round(from / STEP);
  return Array.from({ length: Math.max(Math.round(to / STEP) - first + 1, 2) }, (_, i) => first + i);
}

/** −1 for a point before the line, 1 for a point past it, and 0 for one on the lap. */
function lapOf(point) {
  return point < 0 ? -1 : Number(point >= TRACES.points);
}

function wrapped(point) {
  return point - lapOf(point) * (TRACES.points - 1);
}

/** The lap before or after, if it was a flying one; otherwise the lap itself stands in. */
function neighbour(lap, way) {
  const found = findLap(lap.session, lap.number + way);
  return found?.kind === "flying" ? found : lap;
}

/** `read(lap)` at these points, which can be across the line. */
function along(points, lap, read) {
  const laps = [read(neighbour(lap, -1)), read(lap), read(neighbour(lap, 1))];
  return points.map((point) => laps[lapOf(point) + 1][wrapped(point)]);
}

const view = { units: DATA.units, lap: null, reference: null, zoom: null, extra: "", colour: null };
let watchers = [];

function units() {
  return unitsNamed(view.units);
}

function speedOf(kmh) {
  return kmh == null ? NaN : (kmh / 3.6) * units().perMps;
}

/** Runs `draw` now, and whenever one of these parts of the view changes. */
function watch(keys, draw) {
  watchers.push({ keys, draw });
  draw();
}

function show(changes) {
  Object.assign(view, changes);
  for (const { keys, draw } of watchers) if (keys.some((key) => key in changes)) draw();
}

function showInComparison(changes) {
  show(changes);
  document.getElementById("compare").scrollIntoView();
}

/** The laps on show, the reference first so that the chosen lap is drawn over it. */
function shownLaps() {
  const chosen = { lap: view.lap, style: "bad" };
  return view.reference ? [{ lap: view.reference, style: "good.dashed" }, chosen] : [chosen];
}

function keysOf(laps) {
  return el("div.row", null, laps.toReversed().map(({ lap, style }) => el(`span.key.${style}`, null, lap.label)));
}

function meter(from, to, style) {
  const bar = { left: `${Math.min(from, to) * 100}%`, width: `${Math.abs(to - from) * 100}%` };
  return el(`span.meter.${style}`, null, el("i", { style: bar }));
}
