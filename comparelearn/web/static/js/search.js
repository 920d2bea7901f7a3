// The search page. It keeps no search of its own: every control goes to another address.

import { address, get } from "./api.js";
import { Outline } from "./box.js";
import { count, empty, fill, h, icon, keyOf, named, prose } from "./dom.js";
import { askForFilters, filterChips, removableChip } from "./filters.js";
import { Grid } from "./grid.js";
import { changeChoices, changeLabel } from "./likeness.js";
import { Menu } from "./menu.js";
import { picture } from "./picture.js";
import { QueryBox } from "./querybox.js";
import { amend, go, link } from "./route.js";
import { apiParameters, checkLink, currentSearch, searchLink, withQuery } from "./searches.js";
import { coalesced } from "./tasks.js";
import { chanceLines } from "./tile.js";
import { viewImage } from "./viewer.js";
import { workspace } from "./workspace.js";

const SUGGESTED = 12;

export function searchPage(parameters, signal) {
  const box = new QueryBox((q) => go(searchLink(withQuery(currentSearch(), q))));
  const grid = new Grid("Hits", signal);
  const downloads = new Menu();
  const summary = h("p.summary", { role: "status" });
  const [likeness, filters, note] = [h("div.likeness"), h("div.chips.filters"), h("div.note")];
  const teach = h("a.button", {}, icon("plus"), "Teach from this");
  const check = h(
    "a.button",
    { title: "How many are right, and how many are missed?" },
    icon("like"),
    "Check",
  );
  const level = h("output", { "aria-hidden": "true" });
  const showLevel = () => fill(level, slider.valueAsNumber.toFixed(2));
  const slider = h("input", {
    type: "range",
    min: 0,
    max: 1,
    step: 0.01,
    oninput: showLevel,
    onchange: () =>
      amend(searchLink({ ...currentSearch(), threshold: slider.valueAsNumber, all: false })),
  });
  const threshold = h("label.threshold", {}, "Threshold", slider, level);
  const filter = h(
    "button",
    { onclick: () => askForFilters(currentSearch()) },
    icon("filter"),
    "Filters",
  );
  let hasFailed = false;
  let listed;

  // The downloads are of the list on the screen. If the server has dropped it, both are renewed.
  const keepListed = coalesced(async () => {
    if (!downloads.element.open) return;
    const { list_id: kept } = await get("search", { ...listed, limit: 1, estimate: true });
    if (kept !== listed.list_id) await show();
  });
  downloads.element.addEventListener("toggle", keepListed);

  async function show() {
    const search = currentSearch();
    const asked = apiParameters(search);
    box.show(search.q);
    slider.value = asked.threshold;
    showLevel();
    threshold.hidden = !search.q.trim();
    Object.assign(teach, {
      href: link("teach", { start: search.q }),
      hidden: threshold.hidden || Boolean(search.like),
    });
    const isUncheckable = search.distinct || search.showing.length > 0;
    Object.assign(check, { href: checkLink(search), hidden: teach.hidden || isUncheckable });
    fill(likeness, search.like && likenessView(search));
    fill(filters, filterChips(search));
    fill(summary, h("span.spinner"), "Searching…");
    const source = (offset, limit, list_id) =>
      get("search", { ...asked, offset, limit, list_id, estimate: true });
    const onList = (answer) => showAnswer(search, answer);
    await grid.show(source, { caption: chanceLines, onList }).catch(showFailure);
  }

  function showAnswer(search, answer) {
    hasFailed = false;
    box.showProblem(null);
    fill(summary, summaryView(search, answer));
    downloads.show([icon("download"), "Download"], downloadChoices(search, answer));
    listed = { ...apiParameters(search), list_id: answer.list_id };
    fill(note, notesView(search, answer));
  }

  function showFailure(error) {
    hasFailed = true;
    box.showProblem(error.problem ?? error);
    grid.show(async () => ({ total: 0, hits: [] }), {});
    threshold.hidden = teach.hidden = check.hidden = downloads.element.hidden = true;
    fill(summary);
    fill(note);
  }

  // A concept that is forgotten may have been in the query, but a lost connection clears no hit.
  const refresh = coalesced(async () =>
    hasFailed
      ? show()
      : grid.refresh().catch((error) => error.isDisconnection || showFailure(error)),
  );

  function onKey(event) {
    if (grid.onKey(event) || keyOf(event) !== "/") return;
    event.preventDefault();
    box.input.focus();
  }

  const tools = h("div.tools", {}, teach, check, filter, downloads.element);
  box.element.append(grid.updateButton);
  const element = h(
    "div.search",
    {},
    h("h1.unseen", {}, "Search"),
    box.element,
    likeness,
    h("div.bar", {}, summary, threshold, tools),
    filters,
    note,
    grid.element,
  );
  return { element, title: "Search", show, refresh, onKey };
}

const isBrowsing = (search) => !search.q.trim() && !search.like;

/** The number of hits, which may be an estimate. */
const countHits = ({ total, is_total_exact: isExact = true }, noun) =>
  isExact ? count(total, noun) : `about ${count(Number(total.toPrecision(2)), noun)}`;

function summaryView(search, answer) {
  const { untaught } = answer;
  const asText =
    untaught.length > 0 &&
    h("span.quiet", {}, " · read as free text: ", named(untaught.join(", ")));
  return h("span", {}, h("b", {}, countHits(answer, isBrowsing(search) ? "image" : "hit")), asText);
}

function notesView(search, { total, reading, untaught, notes = [] }) {
  const queryChip = (q, label = q) =>
    h("button.chip", { onclick: () => go(searchLink(withQuery(search, q))) }, named(label));
  const isPlain = !reading || reading === search.q.trim() || untaught.includes(reading);
  const suggested = workspace.concepts.slice(0, SUGGESTED);
  const invitation = suggested.length
    ? h(
        "div.chips",
        {},
        h("span.quiet", {}, "Try"),
        suggested.map((each) => queryChip(each.spelling, each.name)),
      )
    : h(
        "p.hint",
        {},
        "Describe what you are looking for, open an image to find more like it, or ",
        h("a", { href: link("teach") }, "teach a concept of your own"),
        ".",
      );
  return [
    !isPlain && h("p.advice", {}, "Read as", h("code", {}, named(reading))),
    notes.map(({ text, query }) =>
      h("p.advice", {}, h("span", {}, prose(text)), query && queryChip(query)),
    ),
    total === 0 ? nothingFound(search) : isBrowsing(search) && invitation,
  ];
}

function nothingFound(search) {
  if (!apiParameters(search).threshold || !search.q.trim()) return empty("No image fits");
  const onclick = () => go(searchLink({ ...search, all: true }));
  return empty(
    `No image reaches ${search.threshold.toFixed(2)}`,
    h("p", {}, "The nearest may still be right."),
    h("button.primary", { onclick }, "Rank all images"),
  );
}

function downloadChoices(search, answer) {
  const { total, list_id } = answer;
  const choice = (kind, top, label) => {
    const href = address(`hits.${kind}`, { ...apiParameters(search), list_id, top });
    return h("a", { href, download: `hits.${kind}` }, label);
  };
  if (!total) return [];
  return [
    choice("csv", 0, `Table of ${countHits(answer, "hit")} (CSV)`),
    ...[100, 1000]
      .filter((top) => top < total)
      .map((top) => choice("zip", top, `The first ${count(top, "image")} (zip)`)),
    choice("zip", 0, `${total > 1 ? "All " : ""}${countHits(answer, "image")} (zip)`),
  ];
}

function likenessView(search) {
  const { like, set } = search;
  const box = search.box?.split(",").map(Number);
  const image = picture(like);
  const outline = new Outline(image);
  outline.show(box);
  const chip = (change) =>
    removableChip(changeLabel(change), { ...search, set: set.filter((each) => each !== change) });
  const onclick = () => viewImage({ id: like, box });
  const href = searchLink({ ...search, like: null, box: null, set: [] });
  return [
    h("button.picture", { "aria-label": "Open the image", onclick }, image, outline.element),
    h("b", {}, set.length ? "Like this, but" : box ? "Like this part" : "Like this"),
    set.map(chip),
    !box && new Menu().show(set.length ? "and…" : "but…", changeChoices(search)),
    h("a.button.close", { href, "aria-label": "Stop comparing with this image" }, icon("cross")),
  ];
}
