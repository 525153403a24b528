// The pit wall's frame: signing in, the address, and the page that it names.

import { circuitPage } from "./circuit.js";
import { debriefPage } from "./debrief.js";
import { Feed } from "./feed.js";
import { livePage } from "./live.js";
import { signIn } from "./login.js";
import { failure } from "./parts.js";
import { progressPage } from "./progress.js";
import { sessionPage } from "./session.js";
import { sessionsPage } from "./sessions.js";
import { settingButtons } from "./settings.js";
import { el, replace, setText } from "./shared.js";
import { remember } from "./traces.js";
import { acceptDrops } from "./upload.js";

/**
 * draw(argument, feed) gives a page's element, or a promise of it. A page that is `stored` is drawn
 * again when the store changes; if it is a `form`, only after its own changes, since it may hold
 * half-made ones. An element with .update() is called with each update of the feed.
 */
const PAGES = new Map(Object.entries({
  live: { draw: livePage, tab: "live" },
  sessions: { draw: sessionsPage, tab: "sessions", stored: true },
  session: { draw: sessionPage, tab: "sessions", stored: true },
  debrief: { draw: debriefPage, tab: "sessions" },
  progress: { draw: progressPage, tab: "progress", stored: true },
  circuit: { draw: circuitPage, tab: "progress", stored: true, form: true },
}));
const IDLE_PAUSE_MS = 300;

const byId = (id) => document.getElementById(id);
let feed, page, shown, drawing, storeChanges;

async function draw() {
  const [, name, argument = ""] = location.hash.split("/");
  page = PAGES.get(name) ?? PAGES.get("live");
  for (const link of document.querySelectorAll(".bar a")) {
    link.ariaCurrent = link.hash === `#/${page.tab}` ? "page" : null;
  }
  const mine = (drawing = Promise.resolve().then(() => page.draw(argument, feed)).catch((error) =>
    failure("This page cannot be shown", error, el("button", { onclick: draw }, "Try again"))));
  const node = await mine;
  // A button that is replaced while it is held down is never clicked.
  while (byId("main").matches(":active")) await new Promise(requestAnimationFrame);
  if (mine !== drawing || (page.stored && !page.form && node.isEqualNode(shown))) return;
  const focused = document.activeElement?.dataset.key;
  shown = node;
  replace(byId("main"), node);
  const again = focused && node.querySelector(`[data-key="${focused}"]`);
  again?.focus({ preventScroll: true });
  again?.setSelectionRange?.(again.value.length, again.value.length);
  document.title = [node.querySelector("h1")?.textContent, "Pacenote"].filter(Boolean).join(" · ");
  feed.pauseMs = node.update ? 0 : IDLE_PAUSE_MS;
  node.update?.();
}

function onNews() {
  const trouble = !feed.connected ? "The pit wall does not answer. Trying again…"
    : feed.broker ? "" : "The pit wall cannot reach the broker, so it hears no car. Trying again…";
  setText(byId("trouble"), trouble);
  byId("trouble").hidden = !trouble;
  const running = [...feed.cars.values()].filter((car) => car.about.link === "live").length;
  setText(byId("car-count"), `${running}`);
  byId("car-count").hidden = !running;
  feed.cars.forEach(remember);
  if (storeChanges !== feed.storeChanges) {
    if (storeChanges != null && page.stored && !page.form) draw();
    storeChanges = feed.storeChanges;
  }
  shown?.update?.();
}

try {
  const { upload } = await signIn(byId("main"));
  feed = new Feed(onNews);
  replace(byId("settings"), settingButtons(draw));
  acceptDrops(byId("drop"), upload);
  addEventListener("hashchange", () => draw().then(() => scrollTo(0, 0)));
  addEventListener("storechange", () => page.stored && draw());
  draw();
} catch (error) {
  replace(byId("main"), failure("The pit wall cannot be shown", error));
}
