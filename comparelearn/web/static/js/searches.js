// A search, as the address holds it and as the API takes it.

import { current, link } from "./route.js";

const THRESHOLD = 0.5;

/** The search in the address. On any other page, the empty one. */
export function currentSearch() {
  const { page, parameters: given } = current();
  const parameters = page === "search" ? given : new URLSearchParams();
  return {
    q: parameters.get("q") ?? "",
    threshold: Number(parameters.get("threshold") ?? THRESHOLD),
    all: parameters.has("all"), // Sets the threshold aside, for this query alone.
    showing: parameters.getAll("showing"),
    like: parameters.get("like"),
    set: parameters.getAll("set"),
    within: parameters.getAll("within"),
    since: parameters.get("since"),
    until: parameters.get("until"),
    distinct: parameters.has("distinct"),
  };
}

export const searchLink = ({ threshold, all, distinct, ...rest }) =>
  link("search", {
    ...rest,
    threshold: threshold === THRESHOLD ? null : threshold,
    all: all || null,
    distinct: distinct || null,
  });

export const withQuery = (search, q) =>
  q === search.q ? search : { ...search, q, all: false, showing: [] };

export const apiParameters = ({ all, threshold, ...rest }) => ({
  ...rest,
  threshold: all ? 0 : threshold,
});
