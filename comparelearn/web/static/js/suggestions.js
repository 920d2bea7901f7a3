// One round of suggestions: the images that a concept would learn most from.
//
// A round does not change while it is being marked. The next loads when it is finished or skipped.

import { coalesced } from "./api.js";
import { fill, h } from "./dom.js";
import { Tile, step } from "./tile.js";

const MOST_SKIPPED = 96;

export class Suggestions {
  #tiles = [];
  #finished = [];
  #skipped = [];
  #source;
  #options;
  #list = h("div.suggestions", {
    role: "list",
    "aria-label": "Images to mark",
    onkeydown: (event) => this.#onKey(event),
  });

  /** `source(skip)` gives the hits of a round. `options` are those of a Tile. */
  constructor(source, options) {
    this.#options = options;
    this.heading = h("h2");
    this.#source = source;
    const key = (name) => h("kbd", {}, name);
    const keys = h(
      "span.keys.quiet",
      {},
      key("Y"),
      " like ",
      key("N"),
      " unlike ",
      key("Z"),
      " undo ",
      key("←"),
      key("→"),
      " move",
    );
    const others = h("button", { onclick: () => this.#skip() }, "Show others");
    this.element = h(
      "section.card.round",
      {},
      h("div.bar", {}, this.heading, keys, others),
      this.#list,
    );
    fill(
      this.#list,
      h(
        "p.waiting",
        {},
        h("span.spinner"),
        "Finding images. The first phrase waits for CLIP to load.",
      ),
    );
  }

  /** Fetches the next round, if every image of this one is marked or skipped. */
  advance = coalesced(async () => {
    if (this.#unmarked().some((tile) => !this.#skipped.includes(tile.hit.id))) return;
    this.#list.ariaBusy = true;
    try {
      const hits = await this.#source(this.#skipped);
      if (this.#tiles.length && !this.#unmarked().length)
        this.#finished.push(this.#tiles.map((tile) => tile.hit));
      this.#show(hits);
    } catch (error) {
      this.#show([], error.message);
    }
    this.#list.ariaBusy = false;
  });

  /** After an undo, returns to the image that lost its mark, even if its round is over. */
  goBack() {
    if (this.#finished.at(-1)?.some((hit) => this.#options.marks.get(hit.id) == null))
      this.#show(this.#finished.pop());
    const [tile] = this.#unmarked();
    if (tile && this.#list.contains(document.activeElement)) this.#focus(tile);
  }

  showMarks() {
    for (const tile of this.#tiles) tile.update();
  }

  /** Lets a key that was pressed outside any image mark the round's next one. */
  markByKey(event) {
    const [tile] = this.#unmarked();
    if (!tile || !/^[yn]$/i.test(event.key) || this.#list.getBoundingClientRect().bottom < 0)
      return;
    if (tile.markByKey(event)) this.#focus(this.#unmarked()[0] ?? tile);
  }

  #unmarked() {
    return this.#tiles.filter((tile) => this.#options.marks.get(tile.hit.id) == null);
  }

  #skip() {
    const ids = this.#unmarked().map((tile) => tile.hit.id);
    this.#skipped = this.#tiles.length ? [...this.#skipped, ...ids].slice(-MOST_SKIPPED) : [];
    this.advance();
  }

  #show(hits, ifEmpty = "Every image is marked or skipped.") {
    const hadFocus = this.#list.contains(document.activeElement);
    this.#tiles = hits.map((hit) => new Tile(hit, this.#options));
    fill(
      this.#list,
      hits.length ? this.#tiles.map((tile) => tile.element) : h("p.waiting", {}, ifEmpty),
    );
    if (!hits.length) return;
    this.#tiles[0].opener.tabIndex = 0;
    if (hadFocus || document.activeElement === document.body)
      this.#tiles[0].opener.focus({ preventScroll: true });
  }

  #focus(target) {
    for (const tile of this.#tiles) tile.opener.tabIndex = tile === target ? 0 : -1;
    target.opener.focus();
  }

  #onKey(event) {
    const index = this.#tiles.findIndex((tile) => tile.element.contains(event.target));
    const tile = this.#tiles[index];
    if (tile.markByKey(event)) {
      const unmarked = this.#unmarked();
      this.#focus(
        unmarked.find((each) => this.#tiles.indexOf(each) >= index) ?? unmarked[0] ?? tile,
      );
      return event.preventDefault();
    }
    const columns = getComputedStyle(this.#list).gridTemplateColumns.split(" ").length;
    const target = step(event, index, columns, this.#tiles.length);
    if (target === undefined) return;
    event.preventDefault();
    this.#focus(this.#tiles[target]);
  }
}
