// The page that checks a query: it asks about a random sample, and shows what the answers imply.
//
// The next images are known ahead, so a key never waits for the server. No probability is shown,
// as it would sway the answers.

import { Answers } from "./answers.js";
import { empty, fill, h, icon, keyHints, keyOf, named, prose } from "./dom.js";
import { Figures } from "./figures.js";
import { largePicture, preload } from "./picture.js";
import { currentSearch, searchLink } from "./searches.js";
import { coalesced } from "./tasks.js";

const KEYS = new Map([
  ["y", true],
  ["n", false],
  ["s", null],
]);
const PRELOADED = 3;

export function checkPage(parameters, signal) {
  const search = currentSearch();
  const { q, threshold, within, since, until } = search;
  const asked = { q, threshold, within, since, until };
  const answers = new Answers(q);
  const [canvas, place] = [h("div.canvas"), h("span.place")];
  const button = (selector, onclick, ...label) =>
    h(selector, { "data-repeats": selector === "button", onclick }, label);
  const question = h(
    "section.card.question-card",
    { "aria-label": "Question" },
    h("div.stage", {}, canvas, place),
    h(
      "div.verdicts",
      {},
      button("button.verdict.like", () => answer(true), icon("like"), "Yes"),
      button("button.verdict.unlike", () => answer(false), icon("cross"), "No"),
      button("button.skip", () => answer(null), "Skip"),
      button("button", undo, "Undo"),
    ),
    keyHints(["Y", "yes"], ["N", "no"], ["S", "cannot tell"], ["Z", "undo"]),
  );
  let ahead = [];
  let shown;
  let isKnown = false;
  let isRefused = false;

  const refresh = coalesced(async () => {
    if (signal.aborted || isRefused) return;
    const sent = JSON.stringify(answers.state);
    try {
      const found = await answers.check({ ...asked, precision_target: figures.target });
      const stays = ahead.slice(0, 1); // No answer of the server replaces the image in view.
      const given = new Set([...answers.state.given, ...stays].map(({ id }) => id));
      ahead = [...stays, ...found.unanswered.filter(({ id }) => !given.has(id))];
      isKnown = sent === JSON.stringify(answers.state);
      figures.show(found);
      showImage();
    } catch (error) {
      if (error.status !== 400 || ahead.length) throw error;
      isRefused = true;
      fill(element, empty("This cannot be checked", h("p", {}, prose(error.message))));
    }
  });

  const figures = new Figures(answers, asked, ({ isNewSample } = {}) => {
    if (isNewSample) ahead = [];
    changed();
  });

  function answer(holds) {
    if (!ahead.length) return;
    answers.update({ given: [...answers.state.given, { ...ahead.shift(), holds }] });
    changed();
  }

  function undo() {
    const { given } = answers.state;
    if (!given.length) return;
    const { id, name } = given.pop();
    ahead.unshift({ id, name });
    answers.update({ given });
    changed();
  }

  function changed() {
    isKnown = false;
    showImage();
    refresh();
  }

  function showImage() {
    const [hit, ...following] = ahead;
    fill(place, `${ahead.length.toLocaleString("en")} to go`).hidden = !hit;
    for (const each of question.querySelectorAll(".verdict, .skip")) each.ariaDisabled = !hit;
    for (const { id } of following.slice(0, PRELOADED)) preload(id, "preview");
    if (hit && hit.id === shown) return;
    question.dataset.id = (shown = hit?.id) ?? "";
    const end = isKnown ? [icon("like"), "The sample is answered"] : h("span.spinner");
    fill(canvas, hit ? largePicture(hit.id) : h("p.loading", {}, end));
  }

  function onKey(event) {
    const key = keyOf(event);
    if (event.repeat || isRefused) return;
    if (KEYS.has(key)) answer(KEYS.get(key));
    else if (key === "z") undo();
  }

  const element = h(
    "div.checking",
    {},
    h(
      "div.bar",
      {},
      h("h1", {}, "Does it match “", named(q), "”?"),
      h("a.button", { href: searchLink(search) }, icon("search"), "Hits"),
    ),
    h("div.columns", {}, question, figures.element),
  );
  showImage();
  return { element, title: "Check", show: refresh, refresh, onKey };
}
