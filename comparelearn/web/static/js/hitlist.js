// A list of any number of hits, whose pages are fetched when they are asked for.

const PAGE = 200;
const PAGES_KEPT = 20;

const pageOf = (index) => Math.floor(index / PAGE);

export class HitList {
  total = 0;
  /** The first answer, with whatever else the server said in it. */
  answer;
  /** Whether the server no longer keeps this list, so that a page came from a newer one. */
  isOutdated = false;
  #source;
  #pages = new Map();

  /** `source(offset, limit, id)` gives `{total, hits}`, and may name its list with a `list_id`. */
  constructor(source) {
    this.#source = source;
  }

  /** The hit at a position, if its page has been fetched. */
  at(index) {
    return this.#pages.get(pageOf(index))?.[index % PAGE];
  }

  /** The position of an image on the pages that have been fetched, or undefined. */
  indexOf(id) {
    for (const [number, hits] of this.#pages) {
      const place = hits.findIndex((hit) => hit.id === id);
      if (place >= 0) return number * PAGE + place;
    }
  }

  has(first, end) {
    return !this.#lacking(first, end).length;
  }

  /** Fetches what is lacking of the positions from `first` up to `end`. */
  async load(first, end) {
    const fetchPage = async (number) => {
      const answer = await this.#source(number * PAGE, PAGE, this.answer?.list_id);
      this.answer ??= answer;
      this.isOutdated ||= answer.list_id !== this.answer.list_id;
      // An estimated total is corrected by later pages.
      if (!this.isOutdated) this.total = answer.total;
      this.#pages.set(number, answer.hits);
      if (this.#pages.size > PAGES_KEPT) this.#pages.delete(this.#pages.keys().next().value);
    };
    if (!this.answer) await fetchPage(pageOf(first));
    await Promise.all(this.#lacking(first, end).map(fetchPage));
    return this;
  }

  #lacking(first, end) {
    const start = pageOf(first);
    const length = Math.max(1, pageOf(end - 1) - start + 1);
    return Array.from({ length }, (_, n) => start + n).filter((each) => !this.#pages.has(each));
  }
}
