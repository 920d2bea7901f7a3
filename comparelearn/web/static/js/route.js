// The address is the only record of what a page shows, so reload, Back and bookmarks all keep it.
//
// Each entry of the browser's history has an id, under which its scroll position is kept. The large
// view adds an entry with the same id, so that Back closes the view and changes nothing else.

import { encode } from "./api.js";

const positions = new Map(JSON.parse(sessionStorage.getItem("positions")));
let entry;
let listener;

export const link = (page, parameters = {}) => `#/${page}?${encode(parameters)}`.replace(/\?$/, "");

export const teachingLink = ({ word, attribute }, more) =>
  link("teach", { name: word, attribute, ...more });

export function current() {
  const [, page, query] = location.hash.match(/^#\/([a-z]*)\??(.*)$/s) ?? [];
  return { page: page || "search", parameters: new URLSearchParams(query) };
}

/** Calls `onChange(position)` now and for each new address. A null position means to stay put. */
export function follow(onChange) {
  listener = onChange;
  history.scrollRestoration = "manual";
  addEventListener("popstate", arrive);
  addEventListener("pagehide", () =>
    sessionStorage.setItem("positions", JSON.stringify([...positions.set(entry, scrollY)])),
  );
  arrive();
}

/** Goes to another address, as a step that Back takes back. */
export function go(href) {
  const isStep = href !== location.hash && !history.state?.isOverlay;
  history[isStep ? "pushState" : "replaceState"](null, "", href);
  arrive();
}

/** Changes the address without a step. */
export function amend(href) {
  history.replaceState({ id: entry }, "", href);
  listener(null);
}

/** Adds parameters to the address, unnoticed by the page. */
export function remember(more) {
  const { page, parameters } = current();
  history.replaceState(
    history.state,
    "",
    link(page, { ...Object.fromEntries(parameters), ...more }),
  );
}

/** Adds the entry of a view that lies over the page. Returns the function that leaves it. */
export function enterOverlay() {
  history.pushState({ id: entry, isOverlay: true }, "");
  let isLeaving = false;
  return () => {
    if (!isLeaving && history.state?.isOverlay) history.back();
    isLeaving = true;
  };
}

function arrive() {
  const id = history.state?.id ?? crypto.randomUUID();
  // This also takes the token out of the address, once `api.js` has read it.
  history.replaceState({ id }, "", `/${location.hash}`);
  if (id === entry) return;
  if (entry) positions.set(entry, scrollY);
  entry = id;
  listener(positions.get(id) ?? 0);
}
