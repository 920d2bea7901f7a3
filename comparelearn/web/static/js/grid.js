// A grid of any number of hits. Only those near the window exist, and only their pages are fetched.
//
// Images never move while the user may be about to act on one. A new order waits until the pointer
// and the focus have left the grid, or until the user asks for it.

import { coveredHeight, h, icon, keyOf } from "./dom.js";
import { HitList } from "./hitlist.js";
import { Scroller } from "./scroller.js";
import { coalesced } from "./tasks.js";
import { Tile, step } from "./tile.js";
import { openViewer } from "./viewer.js";

const GAP = 12;
const LEAST_WIDTH = 140;
const LINE = 20;
const SPARE_ROWS = 2;

let usesTouch = false;
addEventListener("pointerdown", (event) => (usesTouch = event.pointerType === "touch"));

export class Grid {
  /** For the page to place. It is visible while a new order waits. */
  updateButton = h(
    "button.update",
    {
      title: "Show the new order (R)",
      onclick: () => this.#update(),
      onmousedown: (event) => event.preventDefault(), // Or the grid's loss of focus would hide it.
    },
    icon("refresh"),
    h("span", {}, "Update list"),
  );
  #scroller;
  #options;
  #list = new HitList();
  #latest;
  #waiting = null;
  #isViewing = false;
  #tiles = new Map();
  #lines = 0;
  #cursor = 0;
  #awaitsFocus = false;
  #shape = { columns: 1, width: 0, pitch: 1 };

  constructor(label, signal) {
    const release = () => setTimeout(() => this.#release());
    this.element = h("div.grid", {
      role: "list",
      tabindex: -1,
      "aria-label": label,
      onkeydown: (event) => this.#onKeyInside(event),
      onfocusin: ({ target }) => (this.#cursor = this.#indexOf(target) ?? this.#cursor),
      onfocusout: release,
      onpointerleave: release,
    });
    const onScroll = () => {
      this.#draw();
      this.#release();
    };
    this.#scroller = new Scroller(this.element, onScroll, signal);
    const observer = new ResizeObserver(() => requestAnimationFrame(() => this.#draw()));
    observer.observe(this.element);
    addEventListener("resize", () => this.#draw(), { signal });
    signal.addEventListener("abort", () => observer.disconnect());
  }

  /**
   * Shows another list. `source` is that of a HitList, and `options` are those of a Tile, with any
   * `onList(answer)` to call when a list is put in place. The old hits stay until then.
   */
  async show(source, options) {
    this.#waiting = null;
    await this.#fetch({ source, options }, 0, 1);
  }

  /** Shows the present state of the same list, as soon as no image would move under the user. */
  async refresh(source = this.#latest?.source) {
    if (source) await this.#fetch({ source, options: this.#latest.options }, ...this.#range());
  }

  /** Shows nothing until the next list is there. */
  clear() {
    [this.#list, this.#waiting, this.#latest] = [new HitList(), null, undefined];
    this.#draw();
    this.#release();
  }

  /** Puts the focus on an image. Returns whether the list has it. */
  returnTo(id) {
    const index = this.#list.indexOf(id);
    if (index !== undefined) this.#moveTo(index);
    return index !== undefined;
  }

  showMarks() {
    for (const tile of this.#tiles.values()) tile.showMark();
  }

  /** For keys that are pressed anywhere on the page. Returns whether the key was the grid's. */
  onKey(event) {
    const isUpdate = keyOf(event) === "r" && this.#waiting !== null;
    if (isUpdate) this.#update();
    return isUpdate;
  }

  async #fetch(request, first, end) {
    this.#latest = request;
    this.element.ariaBusy = true;
    try {
      const list = await new HitList(request.source).load(first, end);
      if (this.#latest !== request) return;
      this.#waiting = { list, options: request.options };
      this.#release();
    } catch (error) {
      if (this.#latest === request) throw error;
    } finally {
      if (this.#latest === request) this.element.ariaBusy = false;
    }
  }

  /** Puts the waiting list in place, unless the user is at this one and its images would move. */
  #release() {
    const { list, options } = this.#waiting ?? {};
    const moves = () => [...this.#tiles].some(([index, { hit }]) => list.at(index)?.id !== hit.id);
    const mustWait = list && options === this.#options && this.#isInUse() && moves();
    if (list && !mustWait) this.#putInPlace();
    this.updateButton.classList.toggle("shown", Boolean(mustWait));
  }

  #isInUse() {
    // A finger gives no warning before it lands.
    const { top, bottom } = this.element.getBoundingClientRect();
    const isNear = usesTouch ? bottom > 0 && top < innerHeight : this.element.matches(":hover");
    return isNear || this.#isViewing || this.element.contains(document.activeElement);
  }

  #update() {
    if (!this.#waiting) return;
    this.#putInPlace();
    this.element.focus({ preventScroll: true });
    this.#release();
  }

  #putInPlace() {
    const { list, options } = this.#waiting;
    const isAnother = options !== this.#options;
    if (isAnother) this.#cursor = 0;
    [this.#list, this.#options, this.#waiting] = [list, options, null];
    const lines = list.answer.hits.slice(0, 10).map((hit) => options.caption?.(hit).length ?? 0);
    this.#lines = Math.max(0, ...lines);
    options.onList?.(list.answer);
    this.#draw({ reuses: !isAnother, glides: !isAnother });
  }

  /** The positions that have tiles: the first, and the one after the last. */
  #range() {
    const { columns, pitch } = this.#shape;
    const { total } = this.#list;
    const top = this.#scroller.top;
    const first = Math.max(0, Math.floor(top / pitch) - SPARE_ROWS) * columns;
    const rows = Math.max(1, Math.ceil((top + innerHeight) / pitch) + SPARE_ROWS);
    return [Math.min(total, first), Math.min(total, rows * columns)];
  }

  // One range at a time, so that dragging the scrollbar asks only for where it ends up.
  #fetchMissing = coalesced(async () => {
    await this.#list.load(...this.#range());
    this.#draw();
    if (this.#list.isOutdated && !this.#waiting) await this.refresh();
  });

  #draw({ reuses = true, glides = false } = {}) {
    if (!this.element.isConnected || !this.#options) return;
    const room = this.element.clientWidth + GAP;
    const columns = Math.max(1, Math.floor(room / (LEAST_WIDTH + GAP)));
    const width = room / columns - GAP;
    this.#shape = { columns, width, pitch: Math.round(width) + this.#lines * LINE + GAP + 4 };
    this.#scroller.height = Math.ceil(this.#list.total / columns) * this.#shape.pitch;

    const focused = this.element.contains(document.activeElement) && document.activeElement;
    const [first, end] = this.#range();
    this.#makeTiles(first, end, reuses);
    this.#place(glides);
    this.#keepFocus(focused);
    if (first < end && !this.#list.has(first, end)) this.#fetchMissing();
  }

  #makeTiles(first, end, reuses) {
    const unused = new Set(this.#tiles.values());
    const spare = new Map(reuses ? [...unused].map((tile) => [tile.hit.id, tile]) : []);
    const options = { ...this.#options, onOpen: (tile) => this.#open(tile) };
    this.#tiles = new Map();
    for (let index = first; index < end; index++) {
      const hit = this.#list.at(index);
      if (!hit) continue;
      const tile = spare.get(hit.id) ?? new Tile(hit, options);
      if (tile.hit !== hit) tile.show(hit);
      spare.delete(hit.id);
      unused.delete(tile);
      this.#tiles.set(index, tile);
    }
    for (const tile of unused) {
      tile.opener.querySelector("img").removeAttribute("src"); // Stops its download.
      tile.element.remove();
    }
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
      Object.assign(element, { ariaPosInSet: index + 1, ariaSetSize: this.#list.total });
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

  /** The focus stays with its image. If that has no tile any more, the grid itself holds it. */
  #keepFocus(focused) {
    const atCursor = this.#tiles.get(this.#cursor);
    const entrance = atCursor ?? this.#tiles.values().next().value;
    for (const tile of this.#tiles.values()) tile.opener.tabIndex = tile === entrance ? 0 : -1;
    let target = focused && (focused.isConnected ? focused : this.element);
    if (this.#awaitsFocus) target = atCursor?.opener ?? this.element;
    this.#awaitsFocus &&= !atCursor;
    if (target) target.focus({ preventScroll: true });
  }

  #indexOf(element) {
    return [...this.#tiles].find(([, tile]) => tile.element.contains(element))?.[0];
  }

  #onKeyInside(event) {
    const index = this.#indexOf(event.target);
    if (this.#tiles.get(index)?.markByKey(event)) return;
    const { columns, pitch } = this.#shape;
    const rowsInView = Math.max(1, Math.floor((innerHeight - coveredHeight()) / pitch));
    const target = step(event, this.#cursor, this.#list.total, columns, rowsInView);
    if (target === undefined) return;
    event.preventDefault();
    const isLost = index === undefined && !this.#awaitsFocus && !/Home|End/.test(event.key);
    const firstInView = Math.max(0, Math.ceil((this.#scroller.top + coveredHeight()) / pitch));
    this.#moveTo(isLost ? Math.min(firstInView * columns, this.#list.total - 1) : target);
  }

  #moveTo(index) {
    const { columns, pitch } = this.#shape;
    const y = Math.floor(index / columns) * pitch;
    const top = this.#scroller.top;
    if (y < top + coveredHeight()) this.#scroller.moveTo(y - coveredHeight());
    else if (y + pitch > top + innerHeight) this.#scroller.moveTo(y + pitch - innerHeight);
    [this.#cursor, this.#awaitsFocus] = [index, true];
    this.#draw();
  }

  #open(tile) {
    const list = this.#list;
    this.#isViewing = true;
    openViewer({
      index: this.#indexOf(tile.element),
      total: list.total,
      hitAt: (index) => list.at(index) ?? list.load(index, index + 1).then(() => list.at(index)),
      find: ({ id }) => list.indexOf(id),
      marks: this.#options.marks,
      isRemovable: this.#options.isRemovable,
      onReturn: (index) => list === this.#list && this.#moveTo(index),
      onClose: () => (this.#isViewing = false),
    });
  }
}
