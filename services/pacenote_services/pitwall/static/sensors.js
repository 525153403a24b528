// A live car's sensors and its link.

import { capital, el, sensorsIn, statusBadge } from "./shared.js";

const FRAME_HZ = 10;
/** A car uploads once a second, so a few seconds are always waiting. */
const BACKLOG_S = 5;

export function faultsOf(car) {
  const dead = sensorsIn(car.health).filter(([, [status]]) => status === "dead");
  return [...car.about.faults, ...dead.map(([name]) => `${name} is dead`)];
}

export function sensorList(car) {
  const line = (name, badge, reason) => el("li", null,
    el("div", null, name, reason && el("p.muted.small", null, capital(reason))), badge);
  const waitingS = Math.round(car.about.frames_waiting / FRAME_HZ);
  const channels = sensorsIn(car.health);
  return el("ul.lines", null,
    car.about.faults.map((fault) => line(capital(fault), el("span.badge.bad", null, "Fault"))),
    waitingS > BACKLOG_S && line("Recording", el("span.badge", null, "Catching up"), `${waitingS} s of driving are still only in the car`),
    channels.map(([name, [status, reason]]) => line(name, statusBadge(status), status !== "missing" && reason)),
    !channels.length && el("li.muted", null, "Sensors are judged once frames arrive."));
}
