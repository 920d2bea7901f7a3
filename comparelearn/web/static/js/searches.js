// A search, as the address holds it and as the API takes it.

import { current, link } from "./route.js";

const THRESHOLD = 0.5;

/** The search in the address of the Search or the Check page. On any other, the empty one. */
export function currentSearch() {
  const { page, parameters: given } = current();
  const parameters = ["search", "check"].includes(page) ? given : new URLSearchParams();
  return {
    q: parameters.get("q") ?? "",
    threshold: Number(parameters.get("threshold") ?? THRESHOLD),
    all: parameters.has("all"), // Sets the threshold aside, for this query alone.
    showing: parameters.getAll("showing"),
    like: parameters.get("like"),
    box: parameters.get("box"),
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
  q === search.q ? search : { ...search, q, threshold: THRESHOLD, all: false, showing: [] };

/** A search for images like this one, or like a part of it. It keeps only the filters. */
export function likeSearch(like, box) {
  const { within, since, until, distinct } = currentSearch();
  return { like, box, within, since, until, distinct };
}

export const checkLink = ({ q, threshold, within, since, until }) =>
  link("check", { q, threshold: threshold === THRESHOLD ? null : threshold, within, since, until });

export const apiParameters = ({ all, threshold, ...rest }) => ({
  ...rest,
  threshold: all ? 0 : threshold,
});
