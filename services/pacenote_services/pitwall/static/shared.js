// The debrief's building blocks. They are classic scripts, since it must open as a single file.

export const {
  el, svg, replace, table, segmented, tile, emptyState, themeButton,
  fixed, signed, lapClock, clamp, extent, lineChart, polyline, trackMap,
  unitsNamed, plural, capital, counts, lapNote, cueName, sensorsIn, statusBadge,
} = globalThis;

/** Writing the same text again would lay the page out again. */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

export function setBadge(node, { text, tone }) {
  setText(node, text);
  setClass(node, `badge ${tone}`);
}

export function setClass(node, name) {
  if (node.className !== name) node.className = name;
}
