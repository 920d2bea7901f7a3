// Show the page that the address names, and refresh it when the workspace changes.
//
// A page is a function of the address's parameters and of a signal, which is aborted when the user
// leaves it. It returns its `element` and its `title`, and may return:
//
//   show(parameters)  Called at first, and for each new address of the same page. It may be async.
//   refresh()         Called when the workspace has changed.
//   onKey(event)      Called for keys that are pressed outside any dialog.

import { checkPage } from "./check.js";
import { conceptsPage } from "./concepts.js";
import { fill, ignoreSecondClicks, keyOf } from "./dom.js";
import { historyPage } from "./history.js";
import { current, follow, go, link } from "./route.js";
import { searchPage } from "./search.js";
import { startPage } from "./start.js";
import { showStatus } from "./status.js";
import { teachingPage } from "./teaching.js";
import { welcomePage } from "./welcome.js";
import { events, sync, workspace } from "./workspace.js";

const main = document.querySelector("main");
let shown = { life: new AbortController() };
let visit = { position: 0 };

/** The page for the address. Two addresses with the same `key` are states of one page. */
function wanted() {
  const { page, parameters } = current();
  const keyed = (make, ...names) => ({
    make,
    key: JSON.stringify([make.name, ...names.map((name) => parameters.get(name))]),
  });
  if (workspace.revision && page === "concepts") return keyed(conceptsPage);
  if (workspace.revision && page === "history") return keyed(historyPage);
  if (workspace.revision && page === "teach" && parameters.has("name"))
    return keyed(teachingPage, "name", "attribute", "start");
  if (!workspace.images) return keyed(welcomePage);
  if (page === "check") return keyed(checkPage, "q", "threshold", "within", "since", "until");
  return page === "teach" ? keyed(startPage, "image", "box", "start") : keyed(searchPage);
}

async function show(position) {
  const own = (visit = { position });
  const { page: name, parameters } = current();
  const { make, key } = wanted();
  if (key !== shown.key) {
    shown.life.abort();
    const life = new AbortController();
    shown = { key, life, ...make(parameters, life.signal) };
    fill(main, shown.element);
    document.title = `${shown.title} · comparelearn`;
    // On a phone, focus in a field would cover half of the page with the keyboard.
    const field = matchMedia("(hover: none)").matches ? null : main.querySelector("[data-focus]");
    (field ?? main).focus({ preventScroll: true });
  }
  for (const each of document.querySelectorAll("nav a"))
    each.ariaCurrent = each.hash === `#/${name}` ? "page" : null;
  if (position === 0) scrollTo(0, 0);
  await shown.show?.(parameters);
  if (position && visit === own) scrollTo(0, position);
}

events.addEventListener("status", showStatus);
events.addEventListener("change", () =>
  wanted().key === shown.key ? shown.refresh?.() : show(visit.position),
);
addEventListener("keydown", (event) => {
  if (event.target.closest?.("dialog") || document.querySelector("dialog[open]")) return;
  if (keyOf(event) === "h") go(link("history"));
  else shown.onKey?.(event);
});
addEventListener("visibilitychange", () => document.hidden || sync());
ignoreSecondClicks();
follow(show);
sync();
