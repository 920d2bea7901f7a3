// Show the page that the address names, and refresh it when the workspace changes.
//
// A page is a function of the address's parameters. It returns its element and its title, and may
// return `refresh`, called when the workspace has changed, and `onKey`. Its signal is aborted
// when the user leaves it.

import { report } from "./api.js";
import { conceptsPage } from "./concepts.js";
import { count, empty, fill, h } from "./dom.js";
import { teachingPage } from "./teaching.js";
import { current } from "./route.js";
import { searchPage } from "./search.js";
import { startPage } from "./start.js";
import { sync, workspace } from "./workspace.js";

const POLL_MILLISECONDS = 2500;
const PAGES = new Map([
  ["search", searchPage],
  [
    "teach",
    (parameters, signal) => (parameters.has("name") ? teachingPage : startPage)(parameters, signal),
  ],
  ["concepts", conceptsPage],
]);

let page;
let life = new AbortController();

function welcomePage() {
  const element = empty(
    "No image is indexed yet",
    h(
      "p",
      {},
      "Run this in another terminal, with the same workspace. The images appear here as they are read.",
    ),
    h("pre", {}, "comparelearn index photos/"),
  );
  return { element, title: "Welcome", refresh: show };
}

function show() {
  const { page: name, parameters } = current();
  life.abort();
  life = new AbortController();
  const needsImages = !workspace.images && name !== "concepts";
  page = (needsImages ? welcomePage : (PAGES.get(name) ?? searchPage))(parameters, life.signal);
  fill(document.querySelector("main"), page.element);
  document.title = `${page.title} · comparelearn`;
  for (const each of document.querySelectorAll("nav a")) {
    each.ariaCurrent = each.hash === `#/${name}` ? "page" : null;
  }
  scrollTo(0, 0);
  // On a phone, focus would cover half of the page with the keyboard.
  if (matchMedia("(hover: hover)").matches) page.element.querySelector("[data-focus]")?.focus();
}

async function poll() {
  const census = document.querySelector("#census");
  try {
    if (!page || !document.hidden) {
      const hasChanged = await sync();
      fill(census, count(workspace.images, "image"));
      if (!page) show();
      else if (hasChanged) page.refresh?.();
    }
  } catch (error) {
    if (census.textContent !== "Not connected") report(error);
    fill(census, "Not connected");
  }
  setTimeout(poll, POLL_MILLISECONDS);
}

addEventListener("hashchange", () => sync().then(show, report));
addEventListener("keydown", (event) => document.querySelector("dialog") || page?.onKey?.(event));
poll();
