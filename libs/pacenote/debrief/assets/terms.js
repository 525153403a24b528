// What the debrief and the pit wall both call things.

const UNITS = new Map(Object.entries({
  metric: { name: "metric", speed: "km/h", perMps: 3.6, distance: "m", perM: 1, far: "km", farM: 1000 },
  imperial: { name: "imperial", speed: "mph", perMps: 1 / 0.44704, distance: "ft", perM: 1 / 0.3048, far: "mi", farM: 1609.344 },
}));
const LAP_KINDS = new Map(Object.entries({ out: "Out lap", in: "In lap", slow: "Slow", pit: "Pit stop", gap: "Signal gap" }));
const PULSES = new Map(Object.entries({
  hot: "Tone: too fast", pace: "Tone: too slow", brake: "Pulse: brake", warning: "Pulse: warning",
}));
const SENSORS = new Map(Object.entries({
  position: "GPS position", speed: "Speed", brake: "Brake", throttle: "Throttle",
  steering: "Steering", rpm: "Engine speed", g_lat: "Lateral g", g_long: "Longitudinal g",
}));
const STATUSES = new Map(Object.entries({ ok: ["Working", "good"], dead: ["Dead", "bad"], missing: ["Not fitted", ""] }));

function unitsNamed(name) {
  return UNITS.get(name) ?? UNITS.get("metric");
}

function plural(count, noun) {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

function capital(text) {
  return text.replaceAll("_", " ").replace(/^./, (letter) => letter.toUpperCase());
}

function counts(lap) {
  return lap.kind === "flying" && !lap.excluded;
}

/** Why a lap does not count, if it does not. */
function lapNote(lap) {
  return lap.excluded ? "Excluded" : LAP_KINDS.get(lap.kind);
}

function cueName({ kind }) {
  return PULSES.get(kind) ?? capital(kind);
}

/** [name, health] for each sensor that `health` has, in the usual order. */
function sensorsIn(health) {
  return [...SENSORS].filter(([key]) => health[key]).map(([key, name]) => [name, health[key]]);
}

function statusBadge(status) {
  const [word, tone] = STATUSES.get(status) ?? [capital(status), ""];
  return el("span", { class: `badge ${tone}` }, word);
}
