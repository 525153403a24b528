// The driver view: one car's delta, large, with its coach's sound.

import { control } from "./api.js";
import { stayAwake } from "./awake.js";
import { deltaBar } from "./delta.js";
import { Feed, bestLap, present, stateOf } from "./feed.js";
import { signIn } from "./login.js";
import { failure, heading } from "./parts.js";
import { el, emptyState, lapClock, replace, setBadge, setText } from "./shared.js";
import { startSpeaker } from "./speaker.js";
import { driverName } from "./words.js";

const STALE_MS = 1000;
const REDRAW_MS = 200;
const WORDS_SHOWN_S = 4;
const SOUND = {
  waiting: ["Waiting for the coach", ""], on: ["Coach on", "good"],
  off: ["Coach off", "bad"], paused: ["Sound paused", "bad"],
};

const main = document.getElementById("main");

function chooseCar() {
  let listed;
  new Feed(({ cars }) => {
    const names = [...cars.values()].map(({ id, about }) => [id, driverName(about.driver)]).sort();
    if (listed === (listed = JSON.stringify(names))) return;
    replace(main, heading("Driver view", "Which car are you in?"), el("div.stack", null, names.length
      ? names.map(([car, driver]) => el("a.card.choice", { href: `?${new URLSearchParams({ car })}` },
        el("h2", null, car), el("p.muted", null, driver)))
      : emptyState("No car is out", "Start the gateway in the car, and it appears here.")));
  }).pauseMs = 500;
}

function dashboard(id) {
  const [who, state, sound] = [el("strong"), el("span"), el("span")];
  const [delta, words, hint] = [deltaBar(), el("p.words"), el("p.muted.small.hint")];
  const times = ["This lap", "Last", "Best"].map((label) => [label, el("output", { "aria-live": "off" })]);
  const start = el("button.primary", { onclick: startSound }, "Start sound");
  const mute = el("button", { onclick: toggleMute });
  let speaker, muted = false, carMuted = false, frame, frameMs = 0;

  async function startSound() {
    if (speaker) return speaker.resume();
    start.disabled = true;
    try {
      speaker = await startSpeaker(id);
      speaker.setMuted(muted);
    } catch (error) {
      setText(hint, error.message);
    }
    start.disabled = false;
  }

  function setMuted(wanted) {
    muted = wanted;
    speaker?.setMuted(muted);
  }

  /** The phone falls silent at once, and the car too if it is in reach. */
  function toggleMute() {
    setMuted(!muted);
    if (feed.cars.get(id)?.about.obeys) control(id, { muted }).catch(() => null);
    draw();
  }

  function draw() {
    const car = feed.cars.get(id), nowMs = performance.now();
    if (car && carMuted !== car.about.muted) setMuted((carMuted = car.about.muted));
    if (frame !== car?.now) [frame, frameMs] = [car?.now, nowMs];
    const fresh = nowMs - frameMs < STALE_MS, now = fresh ? present(car) : {};
    const known = car && (fresh || car.about.link !== "live");
    setText(who, driverName(car?.about.driver, id));
    setBadge(state, known ? stateOf(car) : { text: "No signal", tone: "bad" });
    delta.show(now.delta_s);
    setText(times[0][1], lapClock(now.lap_time_s, 1));
    setText(times[1][1], lapClock(car?.laps.at(-1)?.time_s, 2));
    setText(times[2][1], lapClock(car && bestLap(car)?.time_s, 2));
    drawWords(car, now);

    const [text, tone] = SOUND[speaker?.state()] ?? ["", ""];
    setBadge(sound, { text, tone });
    sound.hidden = !speaker;
    start.hidden = speaker != null && speaker.state() !== "paused";
    setText(mute, muted ? "Unmute" : "Mute");
    mute.classList.toggle("muted-now", muted);
  }

  function drawWords(car, now) {
    const said = car?.cues.findLast((each) => each.text);
    setText(words, said && now.time_s - said.time_s < WORDS_SHOWN_S ? said.text : "");
  }

  const feed = new Feed(draw, id);
  setInterval(draw, REDRAW_MS);
  stayAwake().then((promised) => promised || setText(hint, "If the screen dims, turn off auto-lock. Over HTTPS it stays on by itself."));
  replace(main, el("div.dash", null,
    el("header.row.spread", null, who, el("div.row", null, state, sound)),
    el("div.centre", null, delta, words),
    el("div.times", null, times.map(([label, figure]) => el("div", null, el("p.eyebrow", null, label), figure))),
    el("footer", null, start, mute), hint));
  draw();
}

// At a glance in a car, dark is easier, unless the driver has chosen light on the pit wall.
document.documentElement.dataset.theme ??= "dark";
try {
  await signIn(main);
  const id = new URLSearchParams(location.search).get("car");
  if (id) dashboard(id);
  else chooseCar();
} catch (error) {
  replace(main, failure("The driver view cannot be shown", error));
}
