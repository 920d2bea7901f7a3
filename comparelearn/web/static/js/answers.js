// The user's answers to the check of a query. They stay in this browser until they are taught.

import { post } from "./api.js";
import { workspace } from "./workspace.js";

const COUNT = 100;

export class Answers {
  #name;

  constructor(query) {
    this.#name = `answers:${JSON.stringify([workspace.folder, query.trim().toLowerCase()])}`;
  }

  /** `given` lists `{id, name, holds}` in order, and `count` is the size of the sample. */
  get state() {
    return JSON.parse(localStorage.getItem(this.#name)) ?? { given: [], count: COUNT };
  }

  update(changes) {
    localStorage.setItem(this.#name, JSON.stringify({ ...this.state, ...changes }));
  }

  /** After a rename, the answers are those of the new name, unless that has its own. */
  moveTo(other) {
    if (this.state.given.length && !other.state.given.length) other.update(this.state);
    this.clear();
  }

  clear() {
    localStorage.removeItem(this.#name);
  }

  /** The server's figures for these answers. `asked` has the other fields of the request. */
  check(asked) {
    const { given, count } = this.state;
    const answers = Object.fromEntries(given.map(({ id, holds }) => [id, holds]));
    return post("check", { ...asked, answers, count });
  }
}

/** Fewer answers give intervals that say nothing. */
export const hasFigures = ({ answered, unanswered }) => answered >= 20 || !unanswered.length;

export const percent = (share) => `${Math.round(100 * share)}%`;
export const whole = (number) => number.toLocaleString("en");

/** An interval, as "84–96%". It is rounded outwards, so that it stays one of 95%. */
export const percentRange = ({ low, high }) =>
  `${Math.floor(100 * low + 1e-9)}–${Math.ceil(100 * high - 1e-9)}%`;
export const wholeRange = ({ low, high }) => `${whole(low)}–${whole(high)}`;
