// A page's state lives in the address, so that reload, Back and bookmarks all keep it.

import { encode } from "./api.js";

export const link = (page, parameters = {}) => `#/${page}?${encode(parameters)}`.replace(/\?$/, "");

export const teachingLink = ({ word, attribute }) => link("teach", { name: word, attribute });

export const go = (page, parameters) => (location.hash = link(page, parameters));

/** Changes the address without showing the page anew. */
export function remember(page, parameters, { isStep = false } = {}) {
  const target = link(page, parameters);
  if (target !== location.hash) history[isStep ? "pushState" : "replaceState"](null, "", target);
}

export function current() {
  const [, page, query] = location.hash.match(/^#\/([a-z]*)\??(.*)$/s) ?? [];
  return { page: page || "search", parameters: new URLSearchParams(query) };
}
