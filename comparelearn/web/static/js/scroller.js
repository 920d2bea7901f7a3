// Scroll through a list that is taller than a browser lets an element be.
//
// The element gets a height that browsers allow, and the list is shifted inside it. A wheel or a
// finger moves the list pixel for pixel. Dragging the scrollbar moves it in proportion, and
// whenever scrolling rests, the scrollbar is put where the list is.

const TALLEST = 8_000_000;
// Within this distance of either end nothing is shifted, so that both ends can be reached.
const MARGIN = 100_000;
const REST_MILLISECONDS = 200;

/** Maps a position in a span of one height to a span of another. */
function rescale(position, from, to) {
  if (from === to || position <= MARGIN) return position;
  if (position >= from - MARGIN) return to - (from - position);
  return MARGIN + ((position - MARGIN) * (to - 2 * MARGIN)) / (from - 2 * MARGIN);
}

export class Scroller {
  /** What to subtract from a position in the list for that in the element. */
  shift = 0;
  #element;
  #height = 0;
  #last = 0;

  constructor(element, onMove, signal) {
    this.#element = element;
    let resting;
    const onScroll = () => {
      const now = this.#scrolled;
      const isJump = Math.abs(now - this.#last) > 4 * innerHeight;
      if (isJump || now <= 0 || now + innerHeight >= this.#room) {
        this.shift = Math.round(rescale(now, this.#room, this.#height) - now);
      }
      this.#last = now;
      onMove();
      clearTimeout(resting);
      resting = setTimeout(() => {
        const hasMovedAgain = this.#scrolled !== this.#last; // Its event is still to come.
        if (signal.aborted || hasMovedAgain || this.#room === this.#height) return;
        this.moveTo(this.top);
        onMove();
      }, REST_MILLISECONDS);
    };
    addEventListener("scroll", onScroll, { passive: true, signal });
  }

  /** The position in the list that is at the top of the window. */
  get top() {
    return this.#scrolled + this.shift;
  }

  set height(pixels) {
    if (pixels === this.#height) return;
    this.#height = pixels;
    this.#element.style.height = `${this.#room}px`;
    this.shift = Math.min(this.shift, pixels - this.#room);
  }

  moveTo(top) {
    scrollBy(0, Math.round(rescale(top, this.#height, this.#room) - this.#scrolled));
    this.#last = this.#scrolled;
    this.shift = Math.min(Math.max(0, Math.round(top - this.#last)), this.#height - this.#room);
    if (top <= MARGIN) this.shift = 0;
  }

  get #room() {
    return Math.min(this.#height, TALLEST);
  }

  get #scrolled() {
    return -this.#element.getBoundingClientRect().top;
  }
}
