// One image, with its probabilities and, while teaching, its marks.

import { Outline } from "./box.js";
import { chance, fill, h, icon } from "./dom.js";

const MARK_KEYS = new Map([
  ["y", true],
  ["n", false],
  ["backspace", null],
  ["delete", null],
]);
export const MOST_LINES = 5;

export function picture(id, size = "thumbnail") {
  const source = `/api/images/${encodeURIComponent(id)}/${size}`;
  const image = h("img", {
    src: source,
    alt: "",
    decoding: "async",
    fetchpriority: "low",
    draggable: "false",
  });
  const why = "The file is not indexed, is gone, or has changed since it was indexed.";
  const text = size === "preview" ? why : "No picture";
  const placeholder = () => h("span.missing", { title: why }, icon("missing"), h("span", {}, text));
  image.addEventListener("error", () => image.replaceWith(placeholder()));
  return image;
}

/** The rows under a hit: its probability, unless the query is one term, then each term's. */
export function chancesOf({ terms = {}, probability }) {
  const rows = Object.entries(terms);
  const isSaid = !rows.length || (rows.length === 1 && Math.abs(rows[0][1] - probability) < 1e-4);
  return isSaid ? rows : [["match", probability], ...rows];
}

/** The mark that a key stands for, or undefined. */
export function markOf(event) {
  return event.ctrlKey || event.metaKey || event.altKey
    ? undefined
    : MARK_KEYS.get(event.key.toLowerCase());
}

export class Tile {
  #marks;
  #outline;
  #caption = h("div.caption");
  #buttons = [];

  /** `marks`, if given, has `get(id)` and `set(id, holds)`. */
  constructor(hit, { onOpen, marks }) {
    this.#marks = marks;
    const image = picture(hit.id);
    this.#outline = new Outline(image);
    this.opener = h(
      "button.picture",
      { tabindex: -1, onclick: () => onOpen(this.hit, marks) },
      image,
      this.#outline.element,
    );
    if (marks)
      this.#buttons = [
        this.#button(true, "Like (Y)", "like"),
        this.#button(false, "Unlike (N)", "cross"),
      ];
    const frame = h("div.frame", {}, this.opener, this.#buttons);
    this.element = h("div.tile", { role: "listitem", "data-id": hit.id }, frame, this.#caption);
    this.update(hit);
  }

  update(hit = this.hit) {
    this.hit = hit;
    this.#outline.show(hit.box);
    const rows = chancesOf(hit);
    fill(
      this.#caption,
      rows.slice(0, MOST_LINES).map((row) => chance(...row)),
    );
    this.#caption.classList.toggle("summed", rows.length > Object.keys(hit.terms ?? {}).length);
    const holds = this.#marks?.get(hit.id);
    const mark = holds == null ? "" : holds ? "like" : "unlike";
    this.element.dataset.mark = mark;
    this.#buttons.forEach((button, number) => (button.ariaPressed = holds === (number === 0)));
    this.opener.title = hit.name ?? "";
    this.opener.ariaLabel = `${hit.name ?? "Example"}${mark && `, marked as ${mark}`}`;
  }

  /** Returns whether the key was one that marks. */
  markByKey(event) {
    const holds = markOf(event);
    if (!this.#marks || holds === undefined) return false;
    if (!event.repeat) this.#marks.set(this.hit.id, holds);
    return true;
  }

  #button(holds, label, symbol) {
    const onclick = (event) => {
      this.opener.focus({ preventScroll: true });
      // A double click must not clear the mark that its first click made.
      const isMarkedSo = this.#marks.get(this.hit.id) === holds;
      if (event.detail < 2) this.#marks.set(this.hit.id, isMarkedSo ? null : holds);
    };
    const attributes = { tabindex: -1, title: label, "aria-label": label, onclick };
    return h(`button.mark.${holds ? "like" : "unlike"}`, attributes, icon(symbol));
  }
}

/** Where an arrow key, Home or End leads from `index`, or undefined for any other key. */
export function step(event, index, columns, total) {
  const moves = {
    ArrowLeft: -1,
    ArrowRight: 1,
    ArrowUp: -columns,
    ArrowDown: columns,
    Home: -total,
    End: total,
  };
  if (!Object.hasOwn(moves, event.key) || event.altKey) return undefined;
  return Math.min(Math.max(index + moves[event.key], 0), total - 1);
}
