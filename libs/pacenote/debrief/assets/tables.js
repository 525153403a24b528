// The laps, the corners, the cues and the sensors.

const CUES_AT_ONCE = 200;

function lapsPart() {
  if (!DATA.laps.length) return null;
  const several = DATA.summary.flying_laps > 1;
  return part("laps", "Laps", "Laps", LAPS.length > 1 ? "Choose a lap to compare it. The quickest time in each column is boxed." : "",
    el(several ? "div.laps" : "div", null,
      el("div.card", null, el("div.scroll.tall", null, lapTable())),
      several && el("div.stack", null, lapTimes(), idealLap())));
}

function lapTable() {
  const own = DATA.laps.filter((lap) => lap.session === 0 && counts(lap));
  const sectors = DATA.laps[0].splits_s.map((_, i) => `S${i + 1}`);
  const timed = (lap, read, text) => {
    const quickest = own.length > 1 && own.includes(lap) && own.every((other) => read(lap) <= read(other));
    return el(quickest ? "span.quickest" : "span", null, text);
  };
  return table(["Lap", "Time", "Gap", ...sectors, `Top, ${units().speed}`], DATA.laps.map((lap) => {
    const drawn = findLap(lap.session, lap.number);
    const tag = lapNote(lap);
    return {
      onclick: drawn && view.reference && (() => showInComparison({ lap: drawn, zoom: null })),
      cells: [
        [lap.session ? `${DATA.sessions[lap.session].name}, ` : "", `${lap.number} `, tag && el("span.badge", null, tag)],
        timed(lap, (each) => each.time_s, lapClock(lap.time_s)),
        signed(lap.time_s - (DATA.summary.best_s ?? NaN), 3),
        ...sectors.map((_, i) => timed(lap, (each) => each.splits_s[i], fixed(lap.splits_s[i], 2))),
        fixed(speedOf(lap.top_speed_kmh)),
      ],
    };
  }));
}

function lapTimes() {
  const laps = DATA.laps.filter((lap) => lap.session === 0);
  const [x, y] = [laps.map((lap) => lap.number), laps.map((lap) => (counts(lap) ? lap.time_s : NaN))];
  const dots = ({ toX, toY }) => laps.filter(counts).map((lap) => {
    const best = lap.number === DATA.summary.best_lap;
    const circle = { cx: toX(lap.number), cy: toY(lap.time_s), r: best ? 5.5 : 3, fill: "currentColor" };
    return svg(best ? "circle.good" : "circle.muted", circle, svg("title", null, `Lap ${lap.number}: ${lapClock(lap.time_s)}`));
  });
  return el("div.card.stack", null, el("h3", null, "Flying laps through the session"),
    lineChart("Lap times").draw({
      x, series: [{ y, style: "muted" }], height: 190, left: 52, least: 0.5, over: dots,
      xRange: [x[0] - 0.5, x.at(-1) + 0.5],
      formatX: (number) => (Number.isInteger(number) ? `Lap ${number}` : ""),
      formatY: (seconds, digits) => lapClock(seconds, digits),
    }));
}

function idealLap() {
  const ideal = DATA.ideal_lap;
  if (!ideal) return null;
  const pieces = [];
  for (const { lap, from_m: from, to_m: to } of ideal.parts) {
    if (pieces.at(-1)?.lap === lap) pieces.at(-1).length += to - from;
    else pieces.push({ lap, length: to - from });
  }
  const jump = `${fixed(speedOf(Math.max(0, ...ideal.jumps_kmh)), 1)} ${units().speed}`;
  const compare = () => showInComparison({ lap: findLap(0, DATA.summary.best_lap), reference: LAPS.at(-1), zoom: null });
  return el("div.card.stack", { style: { flex: 1 } },
    el("h3", null, `Ideal lap: ${lapClock(ideal.time_s)}`),
    el("p.muted.small", null, pieces.length > 1
      ? `From these laps, in order from the line. It can be driven: the largest step in speed at a join is ${jump}.`
      : "No other lap has a quicker section that joins your best lap at a speed the car could hold."),
    el("div.strip", null, pieces.map(({ lap, length }) => el("span", { title: `Lap ${lap}`, style: { flex: `${length} 1 12px` } }, lap))),
    pieces.length > 1 && el("div", null, el("button", { onclick: compare }, "Compare with your best")));
}

function cornersPart() {
  if (!DATA.corners.length) return null;
  const { distance, speed, perM } = units();
  const several = DATA.summary.flying_laps > 1;
  const cell = (figures, scale, digits) => (figures
    ? [fixed(figures.typical * scale, digits), several && el("span.muted", null, fixed((figures.quickest ?? NaN) * scale, digits))]
    : "–");
  const [, widest] = extent(DATA.corners.map(({ time_s: time }) => time.spread ?? 0));
  const headers = ["Corner", `Brake, ${distance} before apex`, `Braking, ${distance}`, "Others", `Minimum, ${speed}`, `Throttle, ${distance} after apex`, "Coasting, s", "Time, s"];
  const rows = DATA.corners.map((corner, i) => {
    const section = DATA.sections[i];
    const others = section.corners.filter((number) => number !== corner.corner);
    const { spread } = corner.time_s;
    const reference = view.reference && findLap(0, corner.quickest_lap);
    return {
      onclick: () => showInComparison({ zoom: [section.from_m, section.to_m], ...(reference && { reference }) }),
      cells: [
        [el("b", null, corner.label), others.length > 0 && el("span.muted", null, `with ${others.join(", ")}`)],
        cell(corner.brake_before_apex_m, perM, 0),
        cell(corner.braking_m, perM, 0),
        el("span.muted", null, fixed((corner.others_braking_m ?? NaN) * perM)),
        cell(corner.min_speed_kmh, speedOf(1), 0),
        cell(corner.throttle_after_apex_m, perM, 0),
        cell(corner.coast_s, 1, 1),
        cell(corner.time_s, 1, 2),
        ...(widest ? [spread == null ? "–" : `±${fixed(spread, 2)}`, meter(0, spread / widest, spread > 0.7 * widest ? "bad" : "muted")] : []),
      ],
    };
  });
  const note = several ? "Your typical pass, with your quickest beside it in grey. " : "";
  const model = "A corner's time includes the straight after it. “Others” is a model of how long people stay on the brake for such a stop.";
  return part("corners", "Corners", "Corners", note + model,
    el("div.card", null, el("div.scroll", null, table(widest ? [...headers, "Consistency, s", ""] : headers, rows))));
}

function cuesCard() {
  if (!DATA.cues.length) {
    return emptyState("The coach said nothing", "It is silent in the pits, on slow laps, until it has seen two flying laps, and whenever you are on target.");
  }
  const list = el("div.scroll.tall");
  let limit = CUES_AT_ONCE;
  const row = (cue) => {
    const [lap, at] = [findLap(0, cue.lap), cue.lap_distance_m];
    const zoom = [Math.max(at - TRACES.length / 30, 0), at + TRACES.length / 10];
    return {
      onclick: lap && at != null && (() => showInComparison({ lap, zoom })),
      cells: [lapClock(cue.time_s, 1), cue.lap || "–", cue.corner ?? "–",
        cue.text ? el("b", null, `“${cue.text}”`) : el("span.badge", null, cueName(cue)), capital(cue.reason)],
    };
  };
  const more = () => {
    limit *= 4;
    draw();
  };
  const kinds = new Map(DATA.cues.map((cue) => [cue.kind, cueName(cue)]));
  const filter = el("select", { "aria-label": "Kind of cue", onchange: draw },
    el("option", { value: "" }, "Every kind"), [...kinds].map(([kind, name]) => el("option", { value: kind }, name)));
  function draw() {
    const cues = DATA.cues.filter(({ kind }) => !filter.value || kind === filter.value);
    replace(list, table(["Time", "Lap", "Turn", "<Cue", "<Reason"], cues.slice(0, limit).map(row)),
      cues.length > limit && el("button", { onclick: more }, `Show more of ${cues.length}`));
  }
  draw();
  return el("div.card.stack.cues", null, el("div.row.spread", null, el("h3", null, plural(DATA.cues.length, "cue")), filter), list);
}

function sensorsPart() {
  const rows = sensorsIn(DATA.health).map(([name, { status, reason }]) => [name, statusBadge(status), capital(reason)]);
  return part("sensors", "Sensors", "Sensors", "", el("div.card.stack", null,
    el("div.scroll", null, table(["Channel", "<Status", "<Why"], rows)),
    DATA.notes.map((note) => el("p.muted.small", null, note))));
}
