// An outline from the server, on the debrief's map.

import { extent, trackMap } from "./shared.js";

export function indexAt(outline, distanceM) {
  return Math.round((distanceM / outline.length_m) * (outline.x_m.length - 1));
}

export function outlineMap(outline, { numbered = true, ...options } = {}) {
  const corners = numbered ? outline.corners : [];
  const labels = corners.map(({ number, apex_m }) => ({ index: indexAt(outline, apex_m), text: `${number}` }));
  return trackMap(outline.x_m, outline.y_m, { closed: outline.length_m != null, labels, ...options });
}

export function largeMap(outline) {
  return outlineMap(outline, innerWidth < 720 ? { width: 360, tallest: 280, stroke: 7 } : { width: 700, tallest: 400, stroke: 10 });
}

/** Metres east and north on the outline's own plane. */
export function toPlane({ origin_deg, m_per_deg }, { latitude_deg, longitude_deg }) {
  const turn = ((longitude_deg - origin_deg[1] + 540) % 360) - 180;
  return [turn * m_per_deg[0], (latitude_deg - origin_deg[0]) * m_per_deg[1]];
}

export function pointOf({ origin_deg, m_per_deg, x_m, y_m }, index) {
  return {
    latitude_deg: origin_deg[0] + y_m[index] / m_per_deg[1],
    longitude_deg: origin_deg[1] + x_m[index] / m_per_deg[0],
  };
}

export function isNear(outline, point, withinM) {
  const [x, y] = toPlane(outline, point);
  const [[west, east], [south, north]] = [extent(outline.x_m), extent(outline.y_m)];
  return Math.max(west - x, x - east, south - y, y - north) < withinM;
}
