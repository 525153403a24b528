// How things are named on the page.

import { units } from "./settings.js";
import { fixed } from "./shared.js";

export function speed(mps) {
  return fixed(mps == null ? null : mps * units().perMps);
}

export function length(metres) {
  return `${fixed(metres / units().farM, 2)} ${units().far}`;
}

export function distance(metres) {
  return `${fixed(metres * units().perM)} ${units().distance}`;
}

export function circuitName(circuit) {
  return circuit.name || "Unnamed circuit";
}

export function cornerName({ number, name }) {
  return name ? `T${number} ${name}` : `Turn ${number}`;
}

/** "driver" and "car" are what a session has when nobody said. */
export function driverName(driver, unnamed = "Unnamed driver") {
  return driver && driver !== "driver" ? driver : unnamed;
}

export function crewName({ driver, car }) {
  return car === "car" ? driverName(driver) : `${driverName(driver)} · ${car}`;
}

function dated(session, format) {
  const date = new Date(session.started_unix_s * 1000);
  return Number.isNaN(date.getTime()) ? null : date.toLocaleString("en-GB", format);
}

export function day(session) {
  return dated(session, { day: "numeric", month: "short", year: "numeric" }) ?? "No date";
}

export function when(session) {
  const time = dated(session, { hour: "2-digit", minute: "2-digit" });
  return time ? `${day(session)}, ${time}` : day(session);
}

export function duration(seconds) {
  const minutes = Math.max(1, Math.round(seconds / 60));
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}
