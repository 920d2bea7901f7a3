// The search field: it completes the names of concepts, and highlights the position of an error.

import { fill, h, icon, named, prose } from "./dom.js";
import { standsAlone, workspace } from "./workspace.js";

const MOST_CHOICES = 8;
// The word before the caret, which may be inside quotation marks that are still open.
const UNFINISHED = /^(?:[^"]|"[^"]*")*?((?:[^\s()!&|"]*"[^"]*)|[^\s()!&|"]*)$/;
const ENDS_IN_OPERATOR =
  /(?:^|[(!&|,]|(?:^|\s)(?:and|or|not|but|with|without|except|excluding)\s)\s*$/i;
// A name with its attribute, or else one word or sign.
const FAULT = /^(?:(?:"[^"]*"|[^\s()!&|"])+|.|)/su;

const bare = (text) => text.replaceAll('"', "").normalize("NFKC").toLowerCase();

function completions(typed) {
  const start = bare(typed);
  if (!start || ["and", "or", "not"].includes(start)) return [];
  const nearestFirst = [
    ({ word }) => bare(word).startsWith(start),
    ({ word, attribute }) => bare(`${attribute}:${word}`).startsWith(start),
    ({ word }) => start.length >= 3 && word.includes(start),
  ];
  const found = [...new Set(nearestFirst.flatMap((fits) => workspace.concepts.filter(fits)))].slice(
    0,
    MOST_CHOICES,
  );
  return found.length === 1 && found[0].spelling === typed ? [] : found;
}

export class QueryBox {
  #onSubmit;
  #query;
  #choices = [];
  #chosen = -1;
  #list = h("ul.choices", {
    id: "choices",
    role: "listbox",
    "aria-label": "Concepts",
    hidden: true,
  });
  #problem = h("div.problem", { id: "problem", role: "alert" });

  constructor(onSubmit) {
    this.#onSubmit = onSubmit;
    this.input = h("input", {
      type: "text",
      role: "combobox",
      placeholder: "Describe an image, or combine concepts with and, or, not",
      autocomplete: "off",
      autocapitalize: "off",
      spellcheck: "false",
      enterkeyhint: "search",
      "aria-label": "Query",
      "aria-autocomplete": "list",
      "aria-controls": "choices",
      "aria-describedby": "problem",
      "aria-expanded": "false",
      "data-focus": true,
      oninput: () => this.#showChoices(completions(this.#typed())),
      onkeydown: (event) => this.#onKey(event),
      onblur: () => this.#showChoices([]),
      onclick: () => this.#showChoices([]),
    });
    const onsubmit = (event) => {
      event.preventDefault();
      this.submit();
    };
    const field = h("div.field", {}, icon("search"), this.input, this.#list);
    const row = h("div.row", {}, field, h("button.primary", {}, "Search"));
    this.element = h("form.query.sticky", { role: "search", onsubmit }, row, this.#problem);
  }

  /** Shows the address's query. What the user is typing stays while that is the same. */
  show(query) {
    if (query !== this.#query) this.input.value = this.#query = query;
  }

  submit(query = this.input.value) {
    this.input.value = query;
    this.#showChoices([]);
    this.#onSubmit(query);
  }

  /** `problem` is the server's answer to the query, or null. */
  showProblem(problem) {
    this.input.ariaInvalid = Boolean(problem);
    if (!problem) return fill(this.#problem);
    const { message, position, meant = [], as_text: asText } = problem;
    const [before, fault, after] = this.#splitAt(position ?? 0);
    const fix = (label, query) =>
      h("button", { type: "button", onclick: () => this.submit(query) }, named(label));
    const fixes = meant.map((name) => fix(name, before + name + after));
    if (asText) fixes.push(fix("Search for it as text", asText));
    const end = before.length + fault.length;
    if (position != null && this.input.value === this.#query)
      this.input.setSelectionRange(end, end);
    fill(
      this.#problem,
      position != null && h("code", {}, before, h("mark", {}, fault || "\u00a0"), after),
      h("p", {}, prose(message)),
      fixes.length > 0 && h("div.tools", {}, fixes),
    );
  }

  /** The server counts code points, and JavaScript's strings count UTF-16 units. */
  #splitAt(position) {
    const before = [...this.#query].slice(0, position).join("");
    const [fault] = this.#query.slice(before.length).match(FAULT);
    return [before, fault, this.#query.slice(before.length + fault.length)];
  }

  /** Whether a name is being typed, rather than a whole one or the last word of a phrase. */
  #isNameBegun() {
    const typed = this.#typed();
    const before = this.input.value.slice(0, this.input.selectionStart - typed.length);
    const names = this.#choices.flatMap(({ word, attribute }) => [word, `${attribute}:${word}`]);
    const fitting = names.map(bare).filter((name) => name.startsWith(bare(typed)));
    const last = ` ${bare(before).trimEnd()}`.replaceAll(/[(!&|:]/g, " ");
    const followsName = workspace.concepts.some(({ word }) => last.endsWith(` ${bare(word)}`));
    const isInPlace = followsName || ENDS_IN_OPERATOR.test(before);
    return isInPlace && fitting.length > 0 && !fitting.includes(bare(typed));
  }

  #typed() {
    return this.input.value.slice(0, this.input.selectionStart).match(UNFINISHED)?.[1] ?? "";
  }

  #showChoices(choices, chosen = -1) {
    this.#choices = choices;
    this.#chosen = chosen;
    const option = (concept, number) =>
      h(
        "li",
        {
          id: `choice-${number}`,
          role: "option",
          "aria-selected": String(number === chosen),
          onmousedown: (event) => event.preventDefault(), // The field keeps the focus.
          onclick: () => this.#accept(concept),
        },
        named(concept.spelling),
        !standsAlone(concept) && h("span.quiet", {}, concept.attribute),
      );
    fill(this.#list, choices.map(option)).hidden = !choices.length;
    this.input.ariaExpanded = choices.length > 0;
    if (chosen < 0) this.input.removeAttribute("aria-activedescendant");
    else this.input.setAttribute("aria-activedescendant", `choice-${chosen}`);
  }

  #accept({ spelling }) {
    const { value, selectionStart: caret } = this.input;
    const typed = this.#typed();
    const [rest] = value.slice(caret).match(typed.includes('"') ? /^(?:[^"]*")?/ : /^[^\s()!&|]*/);
    const space = caret + rest.length === value.length ? " " : "";
    this.input.setRangeText(spelling + space, caret - typed.length, caret + rest.length, "end");
    this.#showChoices([]);
  }

  #onKey(event) {
    const choices = this.#choices;
    if (!choices.length || event.isComposing) return;
    if (event.key === "ArrowDown") this.#showChoices(choices, (this.#chosen + 1) % choices.length);
    else if (event.key === "ArrowUp")
      this.#showChoices(choices, (this.#chosen > 0 ? this.#chosen : choices.length) - 1);
    else if (event.key === "Escape") this.#showChoices([]);
    else if (event.key === "Tab" && !event.shiftKey && (this.#chosen >= 0 || this.#isNameBegun()))
      this.#accept(choices[Math.max(0, this.#chosen)]);
    else if (event.key === "Enter" && this.#chosen >= 0) this.#accept(choices[this.#chosen]);
    else return (event.key === "ArrowLeft" || event.key === "ArrowRight") && this.#showChoices([]);
    event.preventDefault();
  }
}
