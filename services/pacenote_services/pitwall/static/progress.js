// Lap times across days, for each driver and car at each circuit.

import { byCrew, circuitTitle, debriefLink, loadCatalogue, quickest } from "./catalogue.js";
import { toneOf } from "./delta.js";
import { heading } from "./parts.js";
import { el, emptyState, extent, lapClock, lineChart, polyline, signed, svg, table } from "./shared.js";
import { crewName, day, when } from "./words.js";

/** Each has a shape of its own, so the chart can be read without colour. */
const MARKS = [
  ["good", "M-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0"],
  ["bad", "M-4-4h8v8h-8z"],
  ["own", "M0-5.5l5.5 9.5h-11z"],
  ["muted", "M0-5.5l5.5 5.5l-5.5 5.5l-5.5-5.5z"],
];
const DAY_LABEL_PX = 76;

export async function progressPage() {
  const circuits = (await loadCatalogue()).circuits.filter((circuit) => quickest(circuit.sessions));
  return el("div", null, heading(null, "Progress", "Each session's best lap, with a line up to its typical lap"),
    el("div.column", null, circuits.length ? circuits.map((circuit) => el("div.card.stack", null,
      el("div.row.spread", null, circuitTitle(circuit), el("a.button", { href: `#/circuit/${circuit.id}` }, "Edit circuit")),
      progressOf(circuit)))
      : emptyState("No flying lap is stored yet", "Drop a log on this page. Progress shows once a circuit has two sessions.")));
}

export function progressOf(circuit) {
  const crews = byCrew(circuit.sessions);
  const charted = crews.slice(0, MARKS.length);
  return [charted.flat().length > 1 && chart(circuit, charted), el("div.scroll.crews", null, standings(crews))];
}

function chart(circuit, crews) {
  const charted = new Set(crews.flat());
  const sessions = circuit.sessions.filter((session) => charted.has(session));
  const [low, high] = extent(sessions.flatMap((session) => [session.best_s, session.typical_s]));
  const margin = Math.max((high - low) * 0.12, 0.3);

  function days({ toX, top, bottom }) {
    let labelled = -Infinity;
    return sessions.map((session, index) => {
      if (index && day(session) === day(sessions[index - 1])) return null;
      const x = toX(index - 0.5), room = x - labelled > DAY_LABEL_PX && toX(sessions.length - 0.5) - x > DAY_LABEL_PX - 10;
      if (room) labelled = x;
      return [svg("line.zero", { x1: x, x2: x, y1: top, y2: bottom + (room ? 16 : 0) }),
        room && svg("text", { x: x + 5, y: bottom + 15 }, day(session))];
    });
  }

  const marks = ({ toX, toY }) => crews.map((own, crew) => {
    const [tone, d] = MARKS[crew], xs = own.map((session) => sessions.indexOf(session));
    return svg(`g.${tone}`, null,
      svg("path.series", { d: polyline(xs, own.map((session) => session.best_s), toX, toY) }),
      own.map((session, i) => svg("a", { href: `#/session/${session.id}` },
        svg("title", null, `${crewName(session)}, ${when(session)}: best ${lapClock(session.best_s)}, typical ${lapClock(session.typical_s)}`),
        svg("path.whisker", { d: `M${toX(xs[i])} ${toY(session.best_s)}V${toY(session.typical_s)}m-4 0h8` }),
        svg("path.point", { d, transform: `translate(${toX(xs[i])} ${toY(session.best_s)})` }))));
  });

  return lineChart("Best lap of each session").draw({
    x: [-0.5, sessions.length - 0.5], series: [], height: 250, left: 52, range: [low - margin, high + margin],
    formatX: () => "", formatY: lapClock, under: days, over: marks,
  });
}

function standings(crews) {
  const leader = quickest(crews[0] ?? []);
  return table(["<Driver", "Sessions", "Latest", "Best", "Since the first", "Gap", ""], crews.map((own, crew) => {
    const [first, latest, best] = [own[0], own.at(-1), quickest(own)];
    const gainS = own.length > 1 ? latest.best_s - first.best_s : null;
    const mark = MARKS[crew] && svg(`svg.crew-mark.${MARKS[crew][0]}`, { viewBox: "-7 -7 14 14" }, svg("path.point", { d: MARKS[crew][1] }));
    const pair = best !== leader ? ["With the quickest", best, leader]
      : latest !== best ? ["Latest with best", latest, best] : first !== best && ["First with best", first, best];
    return [
      [mark, crewName(best)], `${own.length}`, lapClock(latest.best_s),
      el("a", { href: `#/session/${best.id}` }, el(best === leader ? "span.quickest" : "span", null, lapClock(best.best_s))),
      el("span", { class: toneOf(gainS) }, signed(gainS, 3)),
      el("span.muted", null, best === leader ? "" : signed(best.best_s - leader.best_s, 3)),
      pair && el("a.button", { href: debriefLink(pair.slice(1)), title: pair[0] }, "Compare"),
    ];
  }));
}
