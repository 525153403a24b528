// Two laps overlaid by position, with one cursor for the charts and the map.

const TIME_COLOURS = ["var(--blue)", "var(--road)", "var(--orange)"];

function comparison() {
  const map = Number.isFinite(EAST[0]) && trackMap(EAST, NORTH, {
    closed: BY_DISTANCE,
    stroke: BY_DISTANCE ? 7 : 5,
    labels: (DATA.track?.corners ?? []).map(({ number, apex_m }) => ({ index: Math.round(apex_m / STEP), text: number })),
  });
  const charts = lanes((point) => map && map.car(point));
  const title = !BY_DISTANCE ? "The drive" : LAPS.length > 1 ? "Compare laps" : "The lap";
  return part("compare", BY_DISTANCE ? "Compare" : "Drive", title, "Point at a chart or at the map. Drag across a chart to zoom.",
    el("div.explorer", null,
      el("div.card.stack", null, map ? mapPanel(map, charts) : el("p.muted", null, "This log has no positions."), losses()),
      el("div.card.stack", null, pickers(), charts)));
}

function pickers() {
  const lapPicker = (key, label, style) => {
    const text = (lap) => [lap.label, lapClock(lap.time_s), lapNote(lap)].filter(Boolean).join(" · ");
    const select = el("select", { "aria-label": label, onchange: () => show({ [key]: LAPS[select.value] }) },
      LAPS.map((lap) => el("option", { value: lap.row }, text(lap))));
    watch([key], () => (select.value = view[key].row));
    return el("label.picker", null, el(`span.key.${style}`), select);
  };
  const extra = el("select", { "aria-label": "Another channel", onchange: () => show({ extra: extra.value }) },
    el("option", { value: "" }, "Add a channel…"),
    TRACES.channels.filter((channel) => channel.extra).map(({ name }) => el("option", { value: name }, name)));
  extra.value = view.extra;
  const whole = el("button", { onclick: () => show({ zoom: null }) }, "Zoom out");
  watch(["zoom"], () => (whole.hidden = !view.zoom));
  return el("div.row", null,
    view.reference && [lapPicker("lap", "Lap", "bad"), lapPicker("reference", "Reference lap", "good.dashed")],
    el("label.picker", null, extra), whole);
}

/** On a wide screen, a long list of corners beside the charts leaves room for a taller one. */
function roomBeside() {
  return innerWidth > 980 ? clamp(DATA.sections.length - 6, 0, 6) * 24 : 0;
}

function lanes(onPoint) {
  const node = el("div.lanes", { tabindex: 0, "aria-label": "Traces. The arrow keys move the cursor." });
  const scaleX = BY_DISTANCE ? units().perM : 1;
  let drawn = [], points = [], cursor = 0, anchor = null;

  function describe() {
    const channel = (name, title, options) => CHANNELS.has(name) && {
      title: [title, unitOf(name)].filter(Boolean).join(", "),
      series: shownLaps().map(({ lap, style }) => ({ y: along(points, lap, (one) => valuesOf(name, one)), style })),
      ...options,
    };
    const pedal = { height: 76, range: [0, 100] };
    const pedals = CHANNELS.has("throttle") || CHANNELS.has("brake");
    return [
      channel("speed", "Speed", { height: (pedals ? 230 : 290) + roomBeside(), top: 22, least: 5, floor: 0, under: cornerBands, over: cueMarks }),
      view.reference && { title: "Time lost, s", height: 104, zero: true, least: 0.1, digits: 2, series: deltaSeries() },
      channel("throttle", "Throttle", pedal),
      channel("brake", "Brake", pedal),
      !pedals && view.extra !== "Longitudinal g" && channel("Longitudinal g", "Acceleration", { height: 110, zero: true, least: 0.4, digits: 2 }),
      channel(view.extra, view.extra.trim(), { height: 120, digits: 2 }),
    ].filter(Boolean);
  }

  function deltaSeries() {
    const times = [view.lap, view.reference].map((lap) => along(points, lap, (one) => rowOf(ELAPSED, one))
      .map((seconds, i) => seconds + [-neighbour(lap, -1).time_s, 0, lap.time_s][lapOf(points[i]) + 1]));
    const y = times[0].map((seconds, i) => seconds - times[0][0] - (times[1][i] - times[1][0]));
    return [{ y, low: y.map(() => 0), style: "bad" }, { y, style: "bad" }];
  }

  function cornerBands({ toX, from, to, bottom }) {
    let lastLabel = -Infinity;
    return [-TRACES.length, 0, TRACES.length].flatMap((lap) => (DATA.track?.corners ?? []).map((corner) => {
      const exit = corner.exit_m + (corner.exit_m < corner.entry_m ? TRACES.length : 0);
      const [x1, x2] = [corner.entry_m, exit].map((metres) => toX(clamp((metres + lap) * scaleX, from, to)));
      const middle = (x1 + x2) / 2;
      const labelled = x2 > x1 && middle - lastLabel > 15;
      if (labelled) lastLabel = middle;
      return [
        x2 > x1 && svg("rect.shade", { x: x1, width: x2 - x1, y: 18, height: bottom - 18 }),
        labelled && svg("text", { x: middle, y: 13, "text-anchor": "middle" }, corner.number),
      ];
    }));
  }

  function cueMarks({ toX, from, to, bottom }) {
    const heard = DATA.cues.filter((cue) => view.lap.session === 0 && (!BY_DISTANCE || cue.lap === view.lap.number));
    return heard.map((cue) => {
      const at = BY_DISTANCE ? (cue.lap_distance_m ?? NaN) * scaleX : cue.time_s;
      return at >= from && at <= to && svg("path.cue-mark", { d: `M${toX(at)} ${bottom - 7}l4 7h-8z` },
        svg("title", null, `${cue.text || cueName(cue)}: ${cue.reason}`));
    });
  }

  function draw() {
    points = pointsBetween(...(view.zoom ?? [0, TRACES.length]));
    const x = points.map((point) => point * STEP * scaleX);
    const formatX = (value) => (BY_DISTANCE ? `${fixed(value)} ${units().distance}` : lapClock(value, x.at(-1) - x[0] < 10 ? 1 : 0));
    drawn = describe().map((lane) => ({ ...lane, chart: lineChart(lane.title), output: el("output") }));
    replace(node, drawn.map(({ title, output, chart }) => [el("div.lane-title", null, el("span", null, title), output), chart]));
    for (const lane of drawn) lane.chart.draw({ ...lane, x, formatX: lane === drawn.at(-1) && formatX });
    onPoint(null);
  }

  node.moveTo = (point) => {
    const index = points.findIndex((each) => each === point || wrapped(each) === point);
    onPoint(wrapped(point));
    cursor = point;
    for (const { chart, output, series, digits } of drawn) {
      chart.cursor(index < 0 ? null : points[index] * STEP * scaleX);
      const lines = index < 0 ? [] : series.filter((each) => !each.low).toReversed();
      replace(output, lines.map(({ y, style }) => el(`span.${style}`, null, fixed(y[index], Math.abs(y[index]) < 100 ? digits : 0))));
    }
  };

  const placeOf = (event) => drawn[0].chart.xAt(event);
  const follow = (event) => drawn.length && node.moveTo(Math.round(placeOf(event) / scaleX / STEP));
  watch(["lap", "reference", "zoom", "extra"], draw);
  return fill(node, {
    onpointerdown(event) {
      follow(event);
      // A finger scrubs, and only a mouse selects. On a phone, the list of corners zooms.
      if (event.pointerType !== "mouse" || event.button || !drawn.length) return;
      anchor = placeOf(event);
      node.setPointerCapture(event.pointerId);
    },
    onpointermove(event) {
      follow(event);
      if (anchor != null) for (const { chart } of drawn) chart.select(anchor, placeOf(event));
    },
    onpointerup(event) {
      if (anchor == null) return;
      const [from, to] = extent([anchor / scaleX, placeOf(event) / scaleX]);
      anchor = null;
      if (to - from > 8 * STEP) show({ zoom: [from, to] });
      else for (const { chart } of drawn) chart.select(0, 0);
    },
    ondblclick: () => show({ zoom: null }),
    onkeydown(event) {
      const way = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (way) node.moveTo(clamp(cursor + way * Math.ceil(points.length / 200), points[0], points.at(-1)));
    },
  }, []);
}

function mapPanel(map, charts) {
  const legend = el("div.row.legend");
  const ramp = (low, colours, high) => [low, el("span.ramp", { style: { background: `linear-gradient(90deg, ${colours})` } }), high];
  const colourings = {
    time() {
      const delta = deltaOf(view.lap, view.reference);
      const reach = Math.ceil(TRACES.points / 120);
      const rate = delta.map((_, i) => delta[Math.min(i + reach, delta.length - 1)] - delta[Math.max(i - reach, 0)]);
      const strong = Math.max(rate.map(Math.abs).sort()[Math.floor(rate.length * 0.93)], 0.01);
      return [(point) => colourAt(TIME_COLOURS, 0.5 + rate[point] / strong / 2), ramp("Gaining", TIME_COLOURS, "Losing")];
    },
    speed() {
      const speed = valuesOf("speed", view.lap);
      const [low, high] = extent(speed);
      const colourOf = (point) => (speed[point] >= 0 ? colourAt(SPEED_COLOURS, (speed[point] - low) / (high - low || 1)) : null);
      return [colourOf, ramp(fixed(low), SPEED_COLOURS, `${fixed(high)} ${units().speed}`)];
    },
    phase() {
      const [phase, kinds] = [valuesOf("phase", view.lap), Object.values(PHASES)];
      const entry = ([name, background]) => el("span", null, el("i.swatch", { style: { background } }), ` ${name}`);
      return [(point) => kinds[Math.round(phase[point])]?.[1], kinds.map(entry)];
    },
  };
  watch(["lap", "reference", "colour"], () => {
    const [colourOf, key] = colourings[view.colour]();
    map.paint(colourOf);
    replace(legend, key);
  });
  const follow = (event) => charts.moveTo(map.nearest(event));
  const choices = { ...(view.reference && { time: "Time lost" }), speed: "Speed", phase: "Phase" };
  return [
    el("div", null, segmented("Colour the map by", choices, view.colour, (colour) => show({ colour }))),
    fill(map, { onpointermove: follow, onpointerdown: follow }, []),
    legend,
  ];
}

function losses() {
  if (!DATA.sections.length) return null;
  const node = el("div.losses");
  watch(["lap", "reference"], () => {
    const { lap, reference } = view;
    const lost = lap.sections_s.map((seconds, i) => seconds - (reference?.sections_s[i] ?? 0));
    const [low, high] = extent(lost, [0, 0.05]);
    const share = (seconds) => (seconds - low) / (high - low);
    const line = (label, seconds, zoom) => el("button", { onclick: () => show({ zoom }) },
      el("span", null, label),
      zoom ? meter(share(0), share(seconds), !reference ? "muted" : seconds > 0 ? "bad" : "good") : el("span"),
      el("span", null, reference ? signed(seconds) : fixed(seconds, 2)));
    replace(node,
      DATA.sections.map((section, i) => line(section.label, lost[i], [section.from_m, section.to_m])),
      line("Whole lap", lap.time_s - (reference?.time_s ?? 0), null));
  });
  return [el("h3", null, view.reference ? "Seconds lost, corner by corner" : "Seconds, corner by corner"), node];
}
