// The marks of one concept, as the server has stored them.
//
// A mark counts here only once the server has answered, so whatever is shown as made is on disk.
// Requests go one by one, so that marks and undos arrive in order and no answer is out of date.

import { get, post } from "./api.js";
import { report } from "./toast.js";
import { sync } from "./workspace.js";

/** Names this tab. It is stored only between two loads, as a duplicated tab would copy it. */
export const AUTHOR = sessionStorage.getItem("author") ?? crypto.randomUUID();
addEventListener("pagehide", () => sessionStorage.setItem("author", AUTHOR));
addEventListener("pageshow", () => sessionStorage.removeItem("author"));

/** Fires "change", and "mark" or "undo" with the stored mark as the event's `detail`. */
export class Marks extends EventTarget {
  /** The server's last description of the concept. */
  concept;
  #subject;
  #stored = new Map();
  #unanswered = [];
  #requests = Promise.resolve();

  constructor(subject) {
    super();
    this.#subject = { ...subject, author: AUTHOR };
  }

  /** True for a like, false for an unlike, and null for neither. */
  get(id) {
    return this.#stored.get(id) ?? null;
  }

  /** The same, once the server has answered all that was sent. */
  intended(id) {
    const last = this.#unanswered.findLast((each) => each.id === id);
    return last ? last.holds : this.get(id);
  }

  get isSending() {
    return this.#unanswered.length > 0;
  }

  set(id, holds) {
    if (this.intended(id) !== holds)
      this.#change("mark", { id, holds }, { ...this.#subject, image: id, holds });
  }

  undo() {
    if (this.concept?.can_undo || this.isSending) this.#change("undo", {}, this.#subject);
  }

  /** Reads what other tabs and the command line have changed. */
  load() {
    return this.#inTurn(async () => {
      this.#accept(await get("lesson", this.#subject));
      this.dispatchEvent(new Event("change"));
    });
  }

  #change(action, intent, body) {
    this.#unanswered.push(intent);
    addEventListener("beforeunload", this.#askToStay);
    this.dispatchEvent(new Event("change"));
    this.#inTurn(async () => {
      const answer = await post(`lesson/${action}`, body).catch(({ message }) =>
        report({ message: action === "mark" ? `That mark was not stored. ${message}` : message }),
      );
      this.#unanswered.shift();
      if (!this.isSending) removeEventListener("beforeunload", this.#askToStay);
      if (answer) {
        this.#accept(answer);
        this.dispatchEvent(new CustomEvent(action, { detail: answer.mark }));
      }
      this.dispatchEvent(new Event("change"));
      sync();
    });
  }

  // Only the first of the unanswered marks is on its way, and would outlive the page.
  #askToStay = (event) => this.#unanswered.length > 1 && event.preventDefault();

  #inTurn(work) {
    const done = this.#requests.then(work);
    this.#requests = done.catch(() => {});
    return done;
  }

  #accept(concept) {
    this.concept = concept;
    this.#stored = new Map([
      ...concept.likes.map((id) => [id, true]),
      ...concept.unlikes.map((id) => [id, false]),
    ]);
  }
}
