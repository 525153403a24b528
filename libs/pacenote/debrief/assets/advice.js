// The top of the page: the session in figures, one thing done well and three to fix.

const EVIDENCE = {
  coast: ["throttle", "lift_m"],
  lift: ["throttle", "lift_m"],
  hot: ["brake", "brake_m"],
  brake_late: ["brake", "brake_m"],
  brake_early: ["brake", "brake_m"],
  slow_entry: ["brake"],
  over_slow: ["brake"],
  brake_long: ["brake", "release_m"],
  late_throttle: ["throttle", "throttle_m"],
  later_bends: ["throttle"],
  slow_exit: ["throttle"],
  line: ["throttle"],
};

/** Keeps each number on the same line as its unit. */
function unbroken(text) {
  return text.replace(/(\d) (km\/h|mph|ft|m|s)\b/g, "$1\u00a0$2").replaceAll("km/h", "km/\u2060h");
}

function heading() {
  const [session] = DATA.sessions;
  const { track } = DATA;
  const title = track?.name || session.venue || session.name;
  const day = { day: "numeric", month: "long", year: "numeric", timeZone: "UTC" };
  const facts = [
    session.driver !== "driver" && session.driver,
    session.car !== "car" && session.car,
    session.started && new Date(session.started).toLocaleDateString("en-GB", day),
    track && `${fixed(track.length_m / units().farM, 2)} ${units().far}, ${plural(track.corners.length, "corner")}`,
    title !== session.name && session.name,
  ];
  return el("div.heading", null,
    el("p.eyebrow", null, "Session debrief"),
    el("h1", null, title),
    el("p.muted", null, facts.filter(Boolean).join(" · ")));
}

function figures() {
  const { summary, ideal_lap: ideal, sessions: [session] } = DATA;
  const laps = DATA.laps.filter((lap) => lap.session === 0).length;
  const top = tile("Top speed", fixed(speedOf(session.top_speed_kmh)), units().speed);
  const length = tile("Session", lapClock(session.duration_s, 0), plural(laps, "complete lap"));
  if (!summary.flying_laps) return el("div.tiles", null, length, top);
  const best = tile("Best lap", lapClock(summary.best_s), `Lap ${summary.best_lap} of ${laps}`);
  if (summary.flying_laps === 1 || !ideal) return el("div.tiles", null, best, top, length);
  const spread = summary.spread_s == null ? "" : `±${fixed(summary.spread_s, 2)} s, `;
  return el("div.tiles", null, best,
    tile("Ideal lap", lapClock(ideal.time_s), `${fixed(summary.best_s - ideal.time_s, 2)} s under your best`),
    tile("Typical lap", lapClock(summary.typical_s), spread + plural(summary.flying_laps, "flying lap")),
    summary.gain_s ? tile("To gain", `${fixed(summary.gain_s, 2)} s`, "a lap, from the fixes below") : top);
}

function praise() {
  const { done_well: well } = DATA.advice[view.units];
  return well && el("div.card.praise", null, el("p.eyebrow", null, "Done well"), el("p", null, unbroken(well.text)));
}

function opportunities() {
  const found = DATA.advice[view.units].opportunities;
  if (found.length) {
    const title = ["One thing to fix", "Two things to fix", "Three things to fix"][found.length - 1];
    const note = found.every(({ habit }) => habit)
      ? "Habits, measured against quicker passes. Traffic and one-off mistakes are left out."
      : "There are too few laps to tell a habit from a one-off, so treat these as leads.";
    return part("advice", "Advice", title, note, el("div.grid", null, found.map(opportunity)));
  }
  return part("advice", "Advice", "What to fix", "", whyNoAdvice());
}

function whyNoAdvice() {
  const { summary, sessions: [session] } = DATA;
  if (!(session.top_speed_kmh > 10)) {
    return emptyState("The car did not move", "This log was recorded at a standstill. What the sensors read is below.");
  }
  if (!BY_DISTANCE) {
    return emptyState("No complete lap in this log",
      "Advice comes from comparing passes through the same corner, so it needs two laps of a closed circuit. ",
      "The whole drive is below, against time.");
  }
  if (summary.flying_laps < 2) {
    return emptyState(summary.flying_laps ? "One flying lap, and nothing to compare it with" : "No flying lap in this log",
      "Advice needs two flying laps, and four to find habits. Or add another session on this circuit: ",
      el("code", null, "pacenote debrief THIS OTHER"));
  }
  return emptyState("No habit costs you time", "Your passes through each corner agree. To find more, compare with a quicker driver's log.");
}

function opportunity(found, rank) {
  const [lap, reference] = [found.example, found.reference].map((each) => findLap(each.session, each.lap));
  const section = DATA.sections.find(({ from_m: from }) => from === found.from_m);
  const inside = new Set(pointsBetween(found.from_m, found.to_m).map(wrapped));
  const map = trackMap(EAST, NORTH, { width: 140, tallest: 105, stroke: 5, margin: 7 });
  const often = !found.habit ? "" : found.reference.session ? ` Typical of your ${found.passes} passes.`
    : ` On ${found.laps.length} of ${found.passes} passes.`;
  return el("article.card.opportunity", null,
    el("header", null,
      el("div", null,
        el("p.eyebrow", null, `${rank + 1} · ${found.label}`),
        el("h3", null, found.title),
        el("p.gain", null, `${fixed(found.gain_s, 2)} s `, el("span", null, "a lap"))),
      map.paint((point) => (inside.has(point) ? "var(--orange)" : null))),
    el("p", null, unbroken(found.cause), el("span.muted", { title: `Laps ${found.laps.join(", ")}` }, often)),
    el("p.action", null, unbroken(found.action)),
    evidence(found, section, lap, reference),
    el("footer.row.spread", null,
      el("button", { onclick: () => showInComparison({ lap, reference, zoom: [found.from_m, found.to_m] }) }, "Compare these laps"),
      el("span.muted.small", null, whereToWatch(found.example))));
}

function whereToWatch({ video, time_s: time }) {
  if (!video) return `${lapClock(time, 0)} into the log`;
  return `▶ ${video.file ?? `Video ${video.index}`} at ${lapClock(video.time_s, 0)}`;
}

function evidence(found, section, lap, reference) {
  const laps = [{ lap: reference, style: "good.dashed" }, { lap, style: "bad" }];
  const [pedal, mark] = EVIDENCE[found.kind];
  const lead = section.apex_m - found.from_m;
  const reach = ["later_bends", "line"].includes(found.kind) ? Infinity : Math.max(1.3 * lead, TRACES.length / 16);
  // In a chicane, a slow exit shows only in the next corner.
  const end = pedal === "throttle" ? Math.max(found.to_m, section.apex_m + 0.6 * lead) : found.to_m;
  const points = pointsBetween(found.from_m, Math.min(end, section.apex_m + reach));
  const x = points.map((point) => (point * STEP - section.apex_m) * units().perM);
  const formatX = (value) => (value ? `${signed(value, 0)} ${units().distance}` : "apex");
  const marks = ({ toX, top, bottom }) => [[found.reference, "good"], [found.example, "bad"]].map(([pass, style]) => {
    const at = toX((pass[mark] - section.apex_m) * units().perM);
    return pass[mark] != null && svg(`line.mark.${style}`, { x1: at, x2: at, y1: top, y2: bottom });
  });
  const chart = (name, options) => {
    const series = laps.map((each) => ({ y: along(points, each.lap, (one) => valuesOf(name, one)), style: each.style }));
    const [good, bad] = series.map(({ y }) => y);
    if (name === "speed") series.unshift({ y: good.map((value, i) => Math.max(value, bad[i])), low: bad, style: "bad" });
    return lineChart(`${name} through ${found.label}`).draw({ x, series, left: 30, over: marks, ...options });
  };
  const title = (text) => el("span.muted.small", null, text);
  return el("div", null,
    el("div.row.spread", null, title(`Speed, ${units().speed}`), keysOf(laps)),
    CHANNELS.has(pedal)
      ? [chart("speed", { height: 124 }), title(pedal === "brake" ? "Brake, %" : "Throttle, %"),
        chart(pedal, { height: 78, range: [0, 100], formatX })]
      : chart("speed", { height: 190, formatX }));
}
