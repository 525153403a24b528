// Laps with their sectors. The quickest of each column is marked.

import { counts, el, extent, fixed, lapClock, lapNote, signed, table } from "./shared.js";

/** `badgesOf(lap)` goes beside its number, and `actionsOf(lap)` in a last column. */
export function lapTable(laps, { badgesOf, actionsOf } = {}) {
  const counted = laps.filter(counts);
  const least = (timeOf) => extent(counted.map((lap) => timeOf(lap) ?? NaN))[0];
  const bestS = least((lap) => lap.time_s);
  const sectors = Array.from({ length: Math.max(0, extent(laps.map((lap) => lap.splits_s.length))[1]) },
    (_, sector) => least((lap) => lap.splits_s[sector]));
  const headers = ["<Lap", "Time", "Gap", ...sectors.map((_, sector) => `S${sector + 1}`)];
  const node = table(actionsOf ? [...headers, ""] : headers, laps.map((lap) => {
    const time = (seconds, leastS, text) =>
      el(!counts(lap) ? "span.muted" : seconds === leastS ? "span.quickest" : "span", null, text);
    const why = lapNote(lap);
    return [
      [`${lap.number} `, why && el("span.badge", null, why), badgesOf?.(lap)],
      time(lap.time_s, bestS, lapClock(lap.time_s)),
      el("span.muted", null, counts(lap) && lap.time_s > bestS ? signed(lap.time_s - bestS, 3) : ""),
      ...sectors.map((leastS, sector) => time(lap.splits_s[sector], leastS, fixed(lap.splits_s[sector], 2))),
      ...(actionsOf ? [el("div.row.end.actions", null, actionsOf(lap))] : []),
    ];
  }));
  node.classList.add("lap-table");
  return node;
}
