// The figures of a check, and what can be done with them.

import { hasFigures, percent, percentRange, whole, wholeRange } from "./answers.js";
import { ask } from "./dialog.js";
import { count, fill, h, named, prose } from "./dom.js";
import { finish } from "./editing.js";
import { searchLink } from "./searches.js";
import { workspace } from "./workspace.js";

const MORE = 50;
const TARGETS = [0.8, 0.9, 0.95, 0.99];

export class Figures {
  #answers;
  #asked;
  #onChange;
  #table = h("div");
  #proposal = h("div.actions");
  #actions = h("div.actions");
  #targets = h(
    "select",
    { onchange: () => this.#onChange() },
    h("option", { value: "" }, "Any"),
    TARGETS.map((value) => h("option", { value }, percent(value))),
  );
  element = h(
    "section.card.figures",
    { "aria-label": "Figures" },
    this.#table,
    h("label.check", {}, "Wanted precision", this.#targets),
    this.#proposal,
    this.#actions,
  );

  /** `onChange` is called when the sample or the wanted precision has changed. */
  constructor(answers, asked, onChange) {
    [this.#answers, this.#asked, this.#onChange] = [answers, asked, onChange];
  }

  get target() {
    return Number(this.#targets.value) || null;
  }

  show(found) {
    const isDone = !found.unanswered.length;
    const more = (selector) =>
      h(selector, { onclick: () => this.#askAboutMore() }, `Answer ${MORE} more`);
    const advice = found.needs_more && isDone && "More answers are needed for a firm result.";
    const notes = hasFigures(found) ? [...found.notes, advice].filter(Boolean) : [];
    fill(
      this.#table,
      h("h2", {}, `${whole(found.hits)} of ${count(found.images, "image")} pass`),
      hasFigures(found) ? table(found) : h("p.quiet", {}, "The figures come with 20 answers."),
      notes.map((note) => h("p.advice", {}, h("span", {}, prose(note)))),
    );
    fill(this.#proposal, found.proposed && hasFigures(found) && this.#proposalView(found));
    const concept = workspace.concepts.find((each) => each.name === found.word);
    fill(
      this.#actions,
      isDone &&
        found.answered >= this.#answers.state.count &&
        more(advice ? "button.primary" : "button"),
      concept?.likes > 0 &&
        found.answered > 0 &&
        h("button", { onclick: () => this.#askToKeep(found) }, "Keep as examples"),
      found.answered > 0 && h("button", { onclick: () => this.#askToClear() }, "Start again"),
    );
  }

  #proposalView({ proposed: { threshold, hits, precision, recall }, word }) {
    const there = `precision ${percentRange(precision)}, recall ${percentRange(recall)}`;
    const save = () =>
      this.#confirm(
        ["Save this threshold for “", named(word), "”?"],
        "Its probabilities are rescaled so that this threshold becomes 0.5, in every query.",
        "Save",
        { precision_target: this.target, save: true },
      );
    return [
      h("p", {}, "The threshold ", h("b", {}, `${threshold}`), ` gives ${there}.`),
      h(
        "a.button",
        { href: searchLink({ ...this.#asked, threshold }) },
        `Show ${count(hits, "hit")}`,
      ),
      word && threshold !== 0.5 && h("button", { onclick: save }, "Save this threshold"),
    ];
  }

  #askAboutMore() {
    this.#answers.update({ count: this.#answers.state.count + MORE });
    this.#onChange();
  }

  #askToKeep({ word, answered }) {
    this.#confirm(
      [`Teach “`, named(word), `” with ${count(answered, "answer")}?`],
      "It learns from them, so a further check needs new answers.",
      "Keep them",
      { keep: true },
    );
  }

  #confirm(heading, text, verb, more) {
    const act = async (signal) => {
      const { changes } = await this.#answers.check({ ...this.#asked, ...more });
      const numbers = changes.map((each) => each.number);
      if (changes.length) finish(changes.map((each) => each.summary).join(" "), numbers, signal);
      this.#onChange();
    };
    ask({ heading, body: h("p", {}, text), submit: h("button.primary", {}, verb), act });
  }

  #askToClear() {
    const act = async () => {
      this.#answers.clear();
      this.#onChange({ isNewSample: true });
    };
    const heading = `Discard ${count(this.#answers.state.given.length, "answer")}?`;
    ask({ heading, submit: h("button.danger", {}, "Discard"), act });
  }
}

function table({ hits, matches, missed, precision, recall, answered }) {
  const row = (name, title, estimate, range) =>
    h(
      "tr",
      { title },
      h("th", { scope: "row" }, name),
      h("td", {}, estimate),
      h("td.quiet", {}, range),
    );
  const counted = (name, title, own) => row(name, title, whole(own.estimate), wholeRange(own));
  const shared = (name, title, own) => row(name, title, percent(own.estimate), percentRange(own));
  return h(
    "table",
    {},
    h("caption.quiet", {}, `With 95% intervals, from ${count(answered, "answer")}.`),
    counted("True matches", "Whether or not they pass", matches),
    counted("Missed", "True matches that do not pass", missed),
    hits > 0 && shared("Precision", "The share of the hits that truly match", precision),
    shared("Recall", "The share of the true matches that pass", recall),
  );
}
