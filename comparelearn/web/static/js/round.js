// One round of suggestions: the images that a concept would learn most from.
//
// A round does not change while it is being marked. The next one takes its place only once its
// pictures are there and the keys have paused, so no key lands on an image that nobody has seen.

import { coveredHeight, fill, h, keyHints, keyOf, reveal } from "./dom.js";
import { preload } from "./picture.js";
import { coalesced, sleep } from "./tasks.js";
import { Tile, markOf, step } from "./tile.js";
import { openViewer } from "./viewer.js";

const SIZE = 8;
const MOST_SKIPPED = 96;
const PAUSE_MILLISECONDS = 400;
// Time to see that a click was wrong, and to click again.
const PAUSE_AFTER_CLICK_MILLISECONDS = 1500;
const PICTURES_MILLISECONDS = 3000;

export class Round {
  heading = h("h2");
  #source;
  #marks;
  #tiles = [];
  #earlier = [];
  #skipped = [];
  #pausedUntil = 0;
  #isViewing = false;
  #list = h(
    "div.suggestions",
    {
      role: "list",
      tabindex: -1,
      "aria-label": "Images to mark",
      onkeydown: (event) => this.#onKeyInside(event),
      onpointerdown: () => this.#pause(PAUSE_AFTER_CLICK_MILLISECONDS),
    },
    h(
      "p.waiting",
      {},
      h("span.spinner"),
      "Finding images. The first phrase waits for the model to load.",
    ),
  );

  /** `source(skip)` gives the hits of a round. */
  constructor(source, marks) {
    [this.#source, this.#marks] = [source, marks];
    const hints = keyHints(["Y", "like"], ["N", "unlike"], ["Z", "undo"], ["←→", "move"]);
    const others = h("button", { onclick: () => this.#skip() }, "Show others");
    const bar = h("div.bar", {}, this.heading, hints, others);
    this.element = h("section.card.round", {}, bar, this.#list);
  }

  /** Shows the marks, and goes on to the next round if this one is over. */
  update() {
    for (const tile of this.#tiles) tile.showMark();
    this.#advance();
  }

  /** Puts the focus on an image whose mark was undone, even if its round is over. */
  returnTo(hit) {
    this.#pause();
    const index = this.#bringBack(hit);
    this.#focus(this.#tiles[index]);
  }

  /** For keys that are pressed anywhere on the page. Outside any image, Y and N only lead here. */
  onKey(event) {
    if (/^[yn]$/.test(keyOf(event)) && !this.element.hidden && !event.target.closest(".grid")) {
      this.#pause();
      this.#focus(this.#unmarked()[0]);
    }
  }

  /** Shows the image's round, or else makes it the first of this one. Returns its position. */
  #bringBack(hit) {
    const has = (hits) => hits.some(({ id }) => id === hit.id);
    if (!has(this.#hits)) {
      const place = this.#earlier.findLastIndex(has);
      const rest = this.#hits.slice(0, SIZE - 1);
      this.#show(place >= 0 ? this.#earlier.splice(place)[0] : [hit, ...rest]);
    }
    this.#skipped = this.#skipped.filter((id) => id !== hit.id);
    return this.#hits.findIndex(({ id }) => id === hit.id);
  }

  #pause(milliseconds = PAUSE_MILLISECONDS) {
    this.#pausedUntil = Math.max(this.#pausedUntil, performance.now() + milliseconds);
  }

  get #hits() {
    return this.#tiles.map((tile) => tile.hit);
  }

  #unmarked() {
    return this.#tiles.filter((tile) => this.#marks.intended(tile.hit.id) === null);
  }

  #isOver() {
    const isOpen = this.#unmarked().some((tile) => !this.#skipped.includes(tile.hit.id));
    return !(isOpen || this.#marks.isSending || this.#isViewing || this.element.hidden);
  }

  #advance = coalesced(async () => {
    if (!this.#isOver()) return;
    this.#list.ariaBusy = true;
    try {
      const hits = await this.#source(this.#skipped);
      const pictures = Promise.all(hits.map((hit) => preload(hit.id)));
      await Promise.race([pictures, sleep(PICTURES_MILLISECONDS)]);
      while (performance.now() < this.#pausedUntil) await sleep(50);
      if (!this.#isOver()) return; // A mark was undone meanwhile.
      this.#earlier.push(this.#hits);
      this.#show(hits.filter(({ id }) => this.#marks.intended(id) === null));
    } catch (error) {
      if (this.#tiles.length) throw error;
      this.#show([], error.message);
    } finally {
      this.#list.ariaBusy = false;
    }
  });

  #skip() {
    const ids = this.#unmarked().map((tile) => tile.hit.id);
    this.#skipped = this.#tiles.length ? [...this.#skipped, ...ids].slice(-MOST_SKIPPED) : [];
    this.#focus(undefined);
    this.#advance();
  }

  #show(hits, ifEmpty = "Every image is marked or skipped.") {
    const hadFocus = this.#list.contains(document.activeElement);
    const options = {
      marks: this.#marks,
      onOpen: (tile) => this.#open(tile),
      // After a click, scrolling would move the images under the pointer.
      onMark: (tile, { isByKey }) => this.#moveOn(this.#tiles.indexOf(tile), isByKey),
    };
    this.#tiles = hits.map((hit) => new Tile(hit, options));
    const elements = this.#tiles.map((tile) => tile.element);
    fill(this.#list, hits.length ? elements : h("p.waiting", {}, ifEmpty));
    if (!hits.length) return;
    this.#tiles[0].opener.tabIndex = 0;
    if (hadFocus)
      scrollBy(0, Math.min(0, this.element.getBoundingClientRect().top - coveredHeight()));
    if (hadFocus || document.activeElement.matches("body, main"))
      this.#focus(this.#tiles[0], false);
  }

  /** The position of the first unmarked image from `index` on, else of any. Undefined if none. */
  #nextUnmarked(index) {
    const places = this.#unmarked().map((tile) => this.#tiles.indexOf(tile));
    return places.find((each) => each >= index) ?? places[0];
  }

  #moveOn(index, scrolls = true) {
    this.#focus(this.#tiles[this.#nextUnmarked(index)], scrolls);
  }

  /** Without a tile the list itself takes the focus, and there no key marks anything. */
  #focus(target, scrolls = true) {
    if (!target) return this.#list.focus({ preventScroll: true });
    for (const tile of this.#tiles) tile.opener.tabIndex = tile === target ? 0 : -1;
    target.opener.focus({ preventScroll: true });
    if (scrolls) reveal(target.element);
  }

  #onKeyInside(event) {
    if (markOf(event) !== undefined) this.#pause();
    const index = this.#tiles.findIndex((tile) => tile.element.contains(event.target));
    if (this.#tiles[index]?.markByKey(event)) return;
    const total = this.#tiles.length;
    const columns = getComputedStyle(this.#list).gridTemplateColumns.split(" ").length;
    const target = step(event, index < 0 ? total : index, total, columns);
    if (target === undefined || event.key.startsWith("Page")) return;
    event.preventDefault();
    this.#focus(this.#tiles[target]);
  }

  #open(tile) {
    const round = this;
    this.#isViewing = true;
    openViewer({
      index: this.#tiles.indexOf(tile),
      get total() {
        return round.#tiles.length;
      },
      hitAt: (index) => this.#hits[index],
      find: (hit) => this.#bringBack(hit),
      marks: this.#marks,
      afterMark: (index) => this.#nextUnmarked(index),
      onReturn: (index) => this.#moveOn(index),
      onClose: () => {
        this.#isViewing = false;
        this.#pause();
        this.#advance();
      },
    });
  }
}
