// The marks of one concept: those that the server has stored, and then those in the outbox.
//
// A key takes effect here at once, and so does its undo. The server's answers only confirm them.

import { get } from "./api.js";
import { ask } from "./dialog.js";
import { h, named } from "./dom.js";
import { tellOfOutcome, tellOfUndo } from "./notices.js";
import { enqueue, outbox } from "./outbox.js";

const MOST_UNDONE = 1000;

/** Names this tab. It is stored only between two loads, as a duplicated tab would copy it. */
const AUTHOR = sessionStorage.getItem("author") ?? crypto.randomUUID();
addEventListener("pagehide", () => sessionStorage.setItem("author", AUTHOR));
addEventListener("pageshow", () => sessionStorage.removeItem("author"));

/** This tab's marks that are not undone, oldest first. Each is an item as the outbox has it. */
let made = JSON.parse(sessionStorage.getItem(`made:${AUTHOR}`)) ?? [];

function setMade(items) {
  made = items.slice(-MOST_UNDONE);
  sessionStorage.setItem(`made:${AUTHOR}`, JSON.stringify(made));
}

outbox.addEventListener("answer", ({ detail: { batch, answer } }) =>
  batch.forEach((item, place) => {
    const outcome = answer?.outcomes[place];
    if (!outcome?.mark) setMade(made.filter(({ step }) => step.key !== item.step.key));
    if (outcome && item.subject.author === AUTHOR) tellOfOutcome(item, outcome, answer);
  }),
);

const keyOf = ({ name, attribute }) => JSON.stringify([attribute, name]);

/** Fires "change", and "undo" with the image's `id` and `name` as the event's `detail`. */
export class Marks extends EventTarget {
  /** The server's last description of the concept. */
  concept;
  /** What names the concept in a request. It follows a rename. */
  subject;
  #names = new Set();
  #stored = new Map();
  #answers = 0;
  #earlyUndos = 0;

  constructor(subject, signal) {
    super();
    this.subject = { ...subject, author: AUTHOR };
    const onAnswer = ({ detail: { batch, answer } }) => {
      this.#answers++;
      if (answer && this.#isOwn(batch[0])) this.#accept(answer);
    };
    outbox.addEventListener("answer", onAnswer, { signal });
    outbox.addEventListener("change", () => this.dispatchEvent(new Event("change")), { signal });
  }

  /** As the server has stored it: true for a like, false for an unlike, and null for neither. */
  get(id) {
    return this.#stored.get(id) ?? null;
  }

  /** The same, as the user has left it. */
  intended(id) {
    const last = outbox.unsent.findLast((each) => each.shown.id === id && this.#isOwn(each));
    return last ? last.shown.holds : this.get(id);
  }

  get isSending() {
    return outbox.unsent.some((each) => this.#isOwn(each));
  }

  get canUndo() {
    return made.some((each) => this.#isOwn(each));
  }

  /**
   * Marks a hit, and then calls `onMade`. If that would remove another value, it asks first.
   * `more` has further fields of the API's Step. With a `word`, this is a like of that value.
   */
  set({ id, name }, holds, more = {}, onMade = () => {}) {
    const act = () => {
      const [before, after] = [this.intended(id), more.word ? false : holds];
      if (before !== after || more.box || more.word) {
        const step = { key: crypto.randomUUID(), image: id, holds, ...more };
        const item = { subject: this.subject, step, shown: { id, name, holds: after } };
        setMade([...made, { ...item, before }]);
        enqueue(item);
      }
      onMade();
    };
    const lost = holds && this.#valueLostWith(id);
    if (!lost || lost === more.word) return act();
    ask({
      heading: ["Remove “", named(lost), "”?"],
      body: h("p", {}, "This image is its last like, and an image has one value."),
      submit: h("button.danger", {}, "Like it, and remove that"),
      act: async () => void setTimeout(act),
    });
  }

  undo() {
    if (!this.concept) return void this.#earlyUndos++;
    const last = made.findLast((each) => this.#isOwn(each));
    if (!last) return;
    setMade(made.filter((each) => each !== last));
    const { key, image, word } = last.step;
    const shown = { ...last.shown, holds: last.before };
    enqueue({ subject: this.subject, step: { key, image, word, is_undo: true }, shown });
    tellOfUndo(last);
    this.dispatchEvent(new CustomEvent("undo", { detail: { id: shown.id, name: shown.name } }));
  }

  /** Reads what other tabs and the command line have changed. */
  async load() {
    const answers = this.#answers;
    const concept = await get("lesson", this.subject);
    if (answers !== this.#answers) return this.load(); // It may be from before that answer's marks.
    this.#accept(concept);
    for (; this.#earlyUndos > 0; this.#earlyUndos--) this.undo();
    this.dispatchEvent(new Event("change"));
  }

  /** The other value whose last like this image is, once the unsent marks have taken theirs. */
  #valueLostWith(id) {
    const likes = this.concept.scarce_likes;
    const left = Object.keys(likes).filter(
      (each) => likes[each] === likes[id] && !this.intended(each),
    );
    return left.length === 1 && left[0] === id && likes[id];
  }

  #isOwn(item) {
    return this.#names.has(keyOf(item.subject));
  }

  #accept(concept) {
    const { word: name, attribute, change: since } = concept;
    if (!this.concept || keyOf(this.subject) !== keyOf({ name, attribute }))
      this.subject = { ...this.subject, name, attribute, since };
    this.#names.add(keyOf(this.subject));
    this.concept = concept;
    this.#stored = new Map([
      ...concept.likes.map((id) => [id, true]),
      ...concept.unlikes.map((id) => [id, false]),
    ]);
  }
}
