// One image, with a caption and, while teaching, its marks.

import { Outline } from "./box.js";
import { chance, fill, h, icon, isInView, keyOf } from "./dom.js";
import { picture } from "./picture.js";

const MARK_KEYS = new Map([
  ["y", true],
  ["n", false],
  ["backspace", null],
  ["delete", null],
]);
const MOST_LINES = 5;

/** A hit's probability, unless the query is one term, and then each term's. */
export function chancesOf({ terms = {}, probability }) {
  const rows = Object.entries(terms);
  const isSaid = !rows.length || (rows.length === 1 && Math.abs(rows[0][1] - probability) < 1e-4);
  return isSaid ? rows : [["match", probability], ...rows];
}

/** The usual caption, as an element for each line. */
export function chanceLines(hit) {
  const rows = chancesOf(hit);
  const lines = rows.slice(0, MOST_LINES).map((row) => chance(...row));
  if (rows.length > Object.keys(hit.terms ?? {}).length) lines[0].classList.add("sum");
  return lines;
}

/** The mark that a key stands for, or undefined. */
export const markOf = (event) => MARK_KEYS.get(keyOf(event));

export const markName = (holds) => (holds == null ? "" : holds ? "like" : "unlike");

export class Tile {
  #options;
  #outline;
  #caption = h("div.caption");
  #files = h("span.files");
  #buttons = [];
  #remover;

  /**
   * Options: `onOpen(tile)`; `caption(hit)`, which gives the lines under the picture; `marks`, to
   * make it markable; `onMark(tile, {isByKey})`; and `isRemovable`, for a button that clears a mark.
   */
  constructor(hit, options) {
    this.#options = options;
    const image = picture(hit.id);
    this.#outline = new Outline(image);
    const onclick = () => options.onOpen(this);
    this.opener = h("button.picture", { tabindex: -1, onclick }, image, this.#outline.element);
    if (options.marks)
      this.#buttons = [
        this.#button(true, "Like (Y)", "like"),
        this.#button(false, "Unlike (N)", "cross"),
      ];
    if (options.isRemovable) {
      const title = "Remove this example (Backspace)";
      const remove = () => this.#mark(null);
      this.#remover = h("button.remove", { tabindex: -1, title, onclick: remove }, "Remove");
    }
    const frame = h("div.frame", {}, this.opener, this.#files, this.#buttons, this.#remover);
    this.element = h("div.tile", { role: "listitem", "data-id": hit.id }, frame, this.#caption);
    this.show(hit);
  }

  show(hit) {
    this.hit = hit;
    this.#outline.show(hit.box);
    fill(this.#caption, this.#options.caption?.(hit));
    fill(this.#files, `${hit.files} copies`).hidden = !(hit.files > 1);
    this.opener.title = hit.name;
    this.showMark();
  }

  showMark() {
    const { marks } = this.#options;
    const holds = marks?.get(this.hit.id);
    const mark = markName(holds);
    this.element.dataset.mark = mark;
    this.element.classList.toggle("sending", marks?.intended(this.hit.id) !== holds);
    this.#buttons.forEach((button, number) => (button.ariaPressed = holds === (number === 0)));
    // A like of another value is that value's example, and is removed there.
    if (this.#remover) this.#remover.hidden = !mark || (!holds && Boolean(this.hit.other_value));
    this.opener.ariaLabel = `${this.hit.name}${mark && `, marked as ${mark}`}`;
  }

  /** Returns whether the key is one that marks. An image that is out of view is shown instead. */
  markByKey(event) {
    const holds = markOf(event);
    if (!this.#options.marks || holds === undefined) return false;
    event.preventDefault();
    if (!isInView(this.opener)) this.element.scrollIntoView({ block: "nearest" });
    else if (!event.repeat) this.#mark(holds, true);
    return true;
  }

  #mark(holds, isByKey = false) {
    this.opener.focus({ preventScroll: true });
    this.#options.marks.set(this.hit.id, holds);
    this.#options.onMark?.(this, { isByKey });
  }

  #button(holds, label, symbol) {
    const onclick = () =>
      this.#mark(this.#options.marks.intended(this.hit.id) === holds ? null : holds);
    const attributes = { tabindex: -1, title: label, "aria-label": label, onclick };
    return h(`button.mark.${markName(holds)}`, attributes, icon(symbol));
  }
}

/** Where a key that moves leads from `index`, or undefined for any other key. */
export function step(event, index, total, columns, rowsInView = total) {
  const moves = new Map([
    ["ArrowLeft", -1],
    ["ArrowRight", 1],
    ["ArrowUp", -columns],
    ["ArrowDown", columns],
    ["PageUp", -columns * rowsInView],
    ["PageDown", columns * rowsInView],
    ["Home", -total],
    ["End", total],
  ]);
  if (!total || !moves.has(event.key) || event.altKey) return undefined;
  return Math.min(Math.max(index + moves.get(event.key), 0), total - 1);
}
