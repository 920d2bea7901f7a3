// A part of the large picture, which the user drags out with the pointer or moves with the keys.

import { Outline } from "./box.js";

const LEAST_SIDE = 0.02;
const STEP = 0.025;
const MOVES = new Map([
  ["ArrowLeft", [-STEP, 0]],
  ["ArrowRight", [STEP, 0]],
  ["ArrowUp", [0, -STEP]],
  ["ArrowDown", [0, STEP]],
]);

const within = (value, least, most) => Math.min(Math.max(value, least), most);

export class Selection {
  /** Left, top, right and bottom, as fractions of the picture, or null. */
  box = null;
  #image;
  #outline;
  #onChange;

  constructor(image, onChange) {
    [this.#image, this.#onChange] = [image, onChange];
    this.#outline = new Outline(image);
    this.element = this.#outline.element;
    this.element.classList.add("selection");
    image.addEventListener("pointerdown", (event) => this.#drag(event));
  }

  set(box) {
    this.box = box && box.map((side) => Number(side.toFixed(3)));
    this.#outline.show(this.box);
    this.#image.classList.toggle("selecting", Boolean(box));
    this.#onChange();
  }

  /** Arrows move the box, and with Shift resize it. Returns whether the key was one of those. */
  onKey(event) {
    if (!this.box || !MOVES.has(event.key)) return false;
    const [x, y] = MOVES.get(event.key).map((by, axis) => {
      const [start, end] = [this.box[axis], this.box[axis + 2]];
      if (event.shiftKey) return [start, within(end + by, start + LEAST_SIDE, 1)];
      const move = within(by, -start, 1 - end);
      return [start + move, end + move];
    });
    this.set([x[0], y[0], x[1], y[1]]);
    return true;
  }

  #drag(down) {
    if (down.button !== 0 || !this.#image.naturalWidth) return;
    const [start, before, life] = [this.#placeOf(down), this.box, new AbortController()];
    const on = (type, listener) =>
      this.#image.addEventListener(type, listener, { signal: life.signal });
    this.#image.setPointerCapture(down.pointerId);
    on("pointermove", (event) => {
      const now = this.#placeOf(event);
      const box = [Math.min, Math.max].flatMap((end) => [0, 1].map((n) => end(start[n], now[n])));
      if (Math.min(box[2] - box[0], box[3] - box[1]) >= LEAST_SIDE) this.set(box);
    });
    on("pointercancel", () => this.set(before)); // A finger that scrolls.
    on("lostpointercapture", () => life.abort());
  }

  /** The picture fills only a part of its element. */
  #placeOf({ clientX, clientY }) {
    const { naturalWidth, naturalHeight } = this.#image;
    const { left, top, width, height } = this.#image.getBoundingClientRect();
    const scale = Math.min(width / naturalWidth, height / naturalHeight);
    return [
      0.5 + (clientX - left - width / 2) / (scale * naturalWidth),
      0.5 + (clientY - top - height / 2) / (scale * naturalHeight),
    ].map((share) => within(share, 0, 1));
  }
}
