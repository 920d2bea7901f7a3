// A grid of any number of hits. Only those near the window exist, and only their pages are fetched.

import { coalesced } from "./api.js";
import { h } from "./dom.js";
import { Scroller } from "./scroller.js";
import { MOST_LINES, Tile, chancesOf, step } from "./tile.js";

const PAGE = 200;
const PAGES_KEPT = 20;
const GAP = 12;
const LEAST_WIDTH = 140;
const LINE = 20;
const SPARE_ROWS = 2;

export class Grid {
  #options;
  #scroller;
  #source;
  #wanted;
  #pages = new Map();
  #tiles = new Map();
  #total = 0;
  #lines = 0;
  #cursor = 0;
  #awaitsFocus = false;
  #shape = { columns: 1, width: 0, pitch: 1 };

  /** `options` are those of a Tile. */
  constructor(label, options, signal) {
    this.#options = options;
    this.element = h("div.grid", {
      role: "list",
      "aria-label": label,
      onkeydown: (event) => this.#onKey(event),
      onfocusin: (event) => (this.#cursor = event.target.closest(".tile").ariaPosInSet - 1),
    });
    this.#scroller = new Scroller(this.element, () => this.#draw(), signal);
    const observer = new ResizeObserver(() => requestAnimationFrame(() => this.#draw()));
    observer.observe(this.element);
    addEventListener("resize", () => this.#draw(), { signal });
    signal.addEventListener("abort", () => observer.disconnect());
  }

  /**
   * `source(offset, limit)` gives `{total, hits}`. The old hits stay until the new ones are there.
   * Returns the first answer, or null if another source has been given since.
   */
  async show(source, { keepPlace = false } = {}) {
    this.#wanted = source;
    const numbers = keepPlace ? this.#visiblePages() : [0];
    this.element.ariaBusy = true;
    let answers;
    try {
      answers = await Promise.all(numbers.map((number) => source(number * PAGE, PAGE)));
    } catch (error) {
      if (this.#wanted === source) throw error;
    } finally {
      if (this.#wanted === source) this.element.ariaBusy = false;
    }
    if (this.#wanted !== source) return null;
    this.#source = source;
    this.#pages = new Map(numbers.map((number, n) => [number, answers[n].hits]));
    this.#total = answers[0].total;
    this.#lines = Math.min(
      MOST_LINES,
      Math.max(0, ...answers[0].hits.map((hit) => chancesOf(hit).length)),
    );
    if (!keepPlace) {
      this.#cursor = 0;
      if (this.#scroller.top > 0) scrollTo(0, (this.#scroller.shift = 0));
    }
    this.#draw({ isNew: true, glides: keepPlace });
    return answers[0];
  }

  showMarks() {
    for (const tile of this.#tiles.values()) tile.update();
  }

  #visibleRange() {
    const { columns, pitch } = this.#shape;
    const top = this.#scroller.top;
    const first = Math.max(0, Math.floor(top / pitch) - SPARE_ROWS) * columns;
    const rows = Math.max(1, Math.ceil((top + innerHeight) / pitch) + SPARE_ROWS);
    return [first, Math.min(this.#total, rows * columns)];
  }

  #visiblePages() {
    const [first, end] = this.#visibleRange();
    const start = Math.floor(first / PAGE);
    return Array.from({ length: Math.max(1, Math.ceil(end / PAGE) - start) }, (_, n) => start + n);
  }

  // One page at a time, so that dragging the scrollbar asks only for where it ends up.
  #fetchMissing = coalesced(async () => {
    const [source, pages] = [this.#source, this.#pages];
    const number = this.#visiblePages().find((each) => !pages.has(each));
    if (number === undefined) return;
    pages.set(number, (await source(number * PAGE, PAGE)).hits);
    if (pages.size > PAGES_KEPT) pages.delete(pages.keys().next().value);
    this.#draw();
  });

  #draw({ isNew = false, glides = false } = {}) {
    if (!this.element.isConnected || !this.#source) return;
    const room = this.element.clientWidth + GAP;
    const columns = Math.max(1, Math.floor(room / (LEAST_WIDTH + GAP)));
    const width = room / columns - GAP;
    this.#shape = { columns, width, pitch: Math.round(width) + this.#lines * LINE + GAP + 4 };
    this.#scroller.height = Math.ceil(this.#total / columns) * this.#shape.pitch;

    const hadFocus = this.#awaitsFocus || this.element.contains(document.activeElement);
    const spare = new Map([...this.#tiles.values()].map((tile) => [tile.hit.id, tile]));
    const [first, end] = this.#visibleRange();
    this.#tiles = new Map();
    for (let index = first; index < end; index++) {
      const hit = this.#pages.get(Math.floor(index / PAGE))?.[index % PAGE];
      if (!hit) continue;
      const tile = spare.get(hit.id) ?? new Tile(hit, this.#options);
      if (spare.delete(hit.id) && isNew) tile.update(hit);
      this.#tiles.set(index, tile);
    }
    for (const tile of spare.values()) {
      tile.opener.querySelector("img")?.removeAttribute("src"); // Stops its download.
      tile.element.remove();
    }
    this.#place(glides);
    this.#keepFocus(hadFocus);
    if (this.#total && this.#visiblePages().some((each) => !this.#pages.has(each)))
      this.#fetchMissing();
  }

  #place(glides) {
    const { columns, width, pitch } = this.#shape;
    const animates = glides && matchMedia("(prefers-reduced-motion: no-preference)").matches;
    let next = this.element.firstChild;
    for (const [index, { element }] of this.#tiles) {
      const x = (index % columns) * (width + GAP);
      const y = Math.floor(index / columns) * pitch - this.#scroller.shift;
      const from = element.style.transform;
      Object.assign(element.style, { width: `${width}px`, transform: `translate(${x}px, ${y}px)` });
      Object.assign(element, { ariaPosInSet: index + 1, ariaSetSize: this.#total });
      if (element === next) next = next.nextSibling;
      else this.element.insertBefore(element, next);
      if (animates && from !== element.style.transform) {
        element.animate([from ? { transform: from } : { opacity: 0 }, {}], {
          duration: 250,
          easing: "ease-out",
        });
      }
    }
  }

  /** The focus stays at a position in the grid, even if another image moves there. */
  #keepFocus(hadFocus) {
    this.#cursor = Math.max(0, Math.min(this.#cursor, this.#total - 1));
    const atCursor = this.#tiles.get(this.#cursor);
    const entrance = atCursor ?? this.#tiles.values().next().value;
    for (const tile of this.#tiles.values()) tile.opener.tabIndex = tile === entrance ? 0 : -1;
    if (!atCursor) return;
    this.#awaitsFocus = false;
    if (hadFocus) atCursor.opener.focus({ preventScroll: true });
  }

  #onKey(event) {
    if (this.#tiles.get(this.#cursor)?.markByKey(event)) return event.preventDefault();
    const { columns, pitch } = this.#shape;
    const target = step(event, this.#cursor, columns, this.#total);
    if (target === undefined) return;
    event.preventDefault();
    this.#cursor = target;
    this.#awaitsFocus = true;
    const y = Math.floor(target / columns) * pitch;
    const covered = parseFloat(getComputedStyle(this.element).scrollMarginTop);
    const top = this.#scroller.top;
    if (y < top + covered) this.#scroller.moveTo(y - covered);
    else if (y + pitch > top + innerHeight) this.#scroller.moveTo(y + pitch - innerHeight);
    this.#draw();
  }
}
