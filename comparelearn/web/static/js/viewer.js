// One image at a larger size, with its files, its probabilities and its actions.

import { get, report } from "./api.js";
import { Outline } from "./box.js";
import { chance, fill, h, icon, isTyping, modal, named } from "./dom.js";
import { go, link } from "./route.js";
import { Outline } from "./box.js";
import { chancesOf, markOf, picture } from "./tile.js";
import { possibleChanges } from "./workspace.js";

const MOST_CONCEPTS = 8;

/** A menu of changes, except to the attributes in `taken`. Null if it would be empty. */
export function changeMenu(label, onChoose, taken = []) {
  const changes = possibleChanges().filter((each) => !taken.includes(each.attribute));
  if (!changes.length) return null;
  const groups = new Map(
    changes.map(({ attribute }) => [attribute, h("optgroup", { label: attribute })]),
  );
  for (const each of changes)
    groups.get(each.attribute).append(h("option", { value: each.set }, each.label));
  const onchange = ({ target }) => target.value && onChoose(target.value);
  return h("select", { "aria-label": label, onchange }, h("option", { value: "" }, `${label}…`), [
    ...groups.values(),
  ]);
}

/** While teaching, `marks` lets the image be marked from here. */
export async function openViewer(hit, marks) {
  const facts = h("div.facts");
  const close = h(
    "button.close",
    { "aria-label": "Close", onclick: () => dialog.close() },
    icon("cross"),
  );
  const preview = picture(hit.id, "preview");
  const outline = new Outline(preview);
  outline.show(hit.box);
  const stage = h("div.stage", {}, preview, outline.element);
  const dialog = modal(".viewer", hit.name ?? "Image", h("div.sheet", {}, close, stage, facts));
  const mark = (holds) => {
    dialog.close();
    marks.set(hit.id, holds);
  };
  dialog.addEventListener("keydown", (event) => {
    if (!marks || isTyping(event) || markOf(event) === undefined) return;
    event.preventDefault();
    mark(markOf(event));
  });
  const verdict = (holds, label, symbol) =>
    h(`button.verdict.${label.toLowerCase()}`, { onclick: () => mark(holds) }, icon(symbol), label);
  const image = await get(`images/${hit.id}`).catch(report);
  if (!image) return;
  const section = (heading, rows) =>
    rows.length > 0 &&
    h(
      "section",
      {},
      h("h3", {}, heading),
      rows.map((row) => chance(...row)),
    );
  const likeliest = Object.entries(image.concepts).sort(([, a], [, b]) => b - a);
  const actions = h(
    "div.actions",
    { onclick: ({ target }) => target.href && dialog.close() },
    marks &&
      h("div.verdicts", {}, verdict(true, "Like", "like"), verdict(false, "Unlike", "cross")),
    h(
      marks ? "a.button" : "a.button.primary",
      { href: link("search", { like: hit.id }) },
      "More like this",
    ),
    changeMenu("Like this, but", (set) => go("search", { like: hit.id, set })),
    image.paths.length > 0 &&
      h("a.button", { href: link("teach", { image: hit.id }) }, "Teach a concept from this"),
  );
  fill(
    facts,
    h("h2", {}, named(image.name ?? "An example that is not indexed")),
    image.paths.map((path) => h("p.path", {}, named(path))),
    actions,
    section("This query", chancesOf(hit)),
    section("Likeliest concepts", likeliest.slice(0, MOST_CONCEPTS)),
  );
}
