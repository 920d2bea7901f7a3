// One image, with a caption and, while teaching, its marks.

import { Outline } from "./box.js";
import { chance, fill, h, icon, isInView, keyOf, reveal } from "./dom.js";
import { outbox } from "./outbox.js";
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

/** Removing an example brings back no label that it had replaced. */
export const removal = (holds, isRemovable) =>
  holds === null && isRemovable ? { give_back: false } : {};

export class Tile {
  #options;
  #outline;
  #caption = h("div.caption");
  #files = h("span.files");
  #buttons = [];
  #remover;
  #accepter;

  /**
   * Options: `onOpen(tile)`; `caption(hit)`, which gives the lines under the picture; `marks`, to
   * make it markable; `onMark(tile, {isByKey})`; `isRemovable`, for a button that removes an
   * example; and `isSuspect`, for one that accepts what the hit seems to show.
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
    if (options.isSuspect) {
      const title = "Label it as what it seems to be (A)";
      const accept = () => this.#accept();
      this.#accepter = h("button.accept", { tabindex: -1, title, onclick: accept }, "Accept");
    }
    const buttons = [this.#buttons, this.#accepter, this.#remover];
    const frame = h("div.frame", {}, this.opener, this.#files, buttons);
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
    const intended = marks?.intended(this.hit.id);
    this.element.dataset.intended = markName(intended);
    this.element.classList.toggle("sending", intended !== holds && !outbox.isStuck);
    this.#buttons.forEach((button, number) => (button.ariaPressed = intended === (number === 0)));
    // A like of another value is that value's example, and is removed there.
    if (this.#remover) this.#remover.hidden = !mark || (!holds && Boolean(this.hit.other_value));
    this.opener.ariaLabel = `${this.hit.name}${mark && `, marked as ${mark}`}`;
  }

  /** Returns whether the key is one that marks. An image that is out of view is shown instead. */
  markByKey(event) {
    const holds = markOf(event);
    const accepts = keyOf(event) === "a" && this.#accepter;
    if (!this.#options.marks || (holds === undefined && !accepts)) return false;
    event.preventDefault();
    if (!isInView(this.opener)) reveal(this.element);
    else if (!event.repeat) accepts ? this.#accept() : this.#mark(holds, true);
    return true;
  }

  #mark(holds, isByKey = false) {
    const { marks, onMark, isRemovable } = this.#options;
    this.opener.focus({ preventScroll: true });
    marks.set(this.hit, holds, removal(holds, isRemovable), () => onMark?.(this, { isByKey }));
  }

  #accept() {
    const { marks } = this.#options;
    const word = this.hit.suggested_word;
    this.opener.focus({ preventScroll: true });
    const isOwn = word === marks.concept.word;
    marks.set(this.hit, Boolean(word), word && !isOwn ? { word } : {});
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
