// The search page.

import { address, get } from "./api.js";
import { count, empty, fill, h, icon, isTyping, named } from "./dom.js";
import { Grid } from "./grid.js";
import { QueryBox } from "./querybox.js";
import { link, remember } from "./route.js";
import { picture } from "./tile.js";
import { changeMenu, openViewer } from "./viewer.js";
import { possibleChanges, workspace } from "./workspace.js";

const SUGGESTED = 12;

export function searchPage(parameters, signal) {
  const state = {
    q: parameters.get("q") ?? "",
    threshold: Number(parameters.get("threshold") ?? 0.5),
    like: parameters.get("like"),
    set: parameters.getAll("set"),
  };
  const box = new QueryBox(state.q, (q) => change({ q }));
  const grid = new Grid("Hits", { onOpen: openViewer }, signal);
  const summary = h("p.summary", { role: "status" });
  const [likeness, tools, note] = [h("div.likeness"), h("div.tools"), h("div.note")];
  const level = h("output", { "aria-hidden": "true" });
  const slider = h("input", {
    type: "range",
    min: 0,
    max: 1,
    step: 0.01,
    value: state.threshold,
    oninput: () => fill(level, slider.valueAsNumber.toFixed(2)),
    onchange: () => change({ threshold: slider.valueAsNumber }, false),
  });
  const threshold = h("label.threshold", {}, "Threshold", slider, level);

  function change(changes, isStep = true) {
    remember("search", Object.assign(state, changes), { isStep });
    run();
  }

  async function run({ keepPlace = false } = {}) {
    const asked = { ...state };
    slider.value = asked.threshold;
    fill(level, asked.threshold.toFixed(2));
    threshold.hidden = !asked.q.trim();
    showLikeness();
    if (!keepPlace) fill(summary, h("span.spinner"), "Searching…");
    try {
      const found = await grid.show((offset, limit) => get("search", { ...asked, offset, limit }), {
        keepPlace,
      });
      if (!found) return;
      box.showProblem(null);
      showOutcome(found);
    } catch (error) {
      box.showProblem(error.problem ?? error, asked.q);
      grid.show(async () => ({ total: 0, hits: [] }));
      threshold.hidden = true;
      [summary, tools, note].forEach((each) => fill(each));
    }
  }

  function showOutcome({ total, reading, untaught, notes }) {
    const isBrowsing = !state.q.trim() && !state.like;
    const asText =
      untaught.length > 0 &&
      h("span.quiet", {}, " · read by CLIP as text: ", named(untaught.join(", ")));
    fill(summary, h("span", {}, h("b", {}, count(total, isBrowsing ? "image" : "hit")), asText));
    const teach = h(
      "a.button",
      { href: link("teach", { start: state.q }) },
      icon("plus"),
      "Teach from this",
    );
    fill(tools, state.q.trim() && !state.like ? teach : null, total > 0 && downloads(total));
    const isPlain = reading === state.q.trim() || untaught.includes(reading);
    fill(
      note,
      !isPlain && h("p.advice", {}, "Read as", h("code", {}, named(reading))),
      notes.map(advice),
      isBrowsing ? suggestions() : total === 0 && nothingFound(),
    );
  }

  function advice({ text, query }) {
    const other = query && h("button.chip", { onclick: () => box.submit(query) }, named(query));
    return h("p.advice", {}, text, other);
  }

  function downloads(total) {
    const choice = (kind, top, label) =>
      h("a", { href: address(`hits.${kind}`, { ...state, top }), download: `hits.${kind}` }, label);
    const choices = h(
      "div.choices",
      { onclick: () => (menu.open = false) },
      choice("csv", 0, `Table of ${count(total, "hit")} (CSV)`),
      [100, 1000]
        .filter((top) => top < total)
        .map((top) => choice("zip", top, `The first ${count(top, "image")} (zip)`)),
      choice("zip", 0, `${total > 1 ? "All " : ""}${count(total, "image")} (zip)`),
    );
    const menu = h(
      "details.menu",
      {},
      h("summary.button", {}, icon("download"), "Download"),
      choices,
    );
    menu.addEventListener(
      "focusout",
      (event) => menu.contains(event.relatedTarget) || (menu.open = false),
    );
    menu.addEventListener("keydown", (event) => event.key === "Escape" && (menu.open = false));
    choices.addEventListener("mousedown", (event) => event.preventDefault()); // Safari's links take no focus.
    return menu;
  }

  function suggestions() {
    if (!workspace.concepts.length) {
      const teach = h("a", { href: link("teach") }, "teach a concept of your own");
      return h(
        "p.hint",
        {},
        "Describe what you are looking for, open an image to find more like it, or ",
        teach,
        ".",
      );
    }
    const chip = (each) =>
      h("button.chip", { onclick: () => box.submit(each.spelling) }, named(each.name));
    return h(
      "div.chips",
      {},
      h("span.quiet", {}, "Try"),
      workspace.concepts.slice(0, SUGGESTED).map(chip),
    );
  }

  function nothingFound() {
    if (!state.threshold || !state.q.trim()) return empty("There is no other image");
    const lower = h(
      "button.primary",
      { onclick: () => change({ threshold: 0 }) },
      "Rank all images",
    );
    return empty(
      `No image reaches ${state.threshold.toFixed(2)}`,
      h("p", {}, "The nearest may still be right."),
      lower,
    );
  }

  function showLikeness() {
    if (!state.like) return fill(likeness);
    const known = new Map(possibleChanges().map((each) => [each.set, each]));
    const chip = (set) => {
      const label = known.get(set)?.label ?? set;
      const onclick = () => change({ set: state.set.filter((other) => other !== set) });
      return h(
        "button.chip",
        { onclick, "aria-label": `Remove ${label}` },
        named(label),
        icon("cross"),
      );
    };
    const taken = state.set.map((set) => known.get(set)?.attribute);
    fill(
      likeness,
      h(
        "button.picture",
        { "aria-label": "Open the image", onclick: () => openViewer({ id: state.like }) },
        picture(state.like),
      ),
      h("b", {}, state.set.length ? "Like this, but" : "Like this"),
      state.set.map(chip),
      changeMenu(
        state.set.length ? "and" : "but",
        (set) => change({ set: [...state.set, set] }),
        taken,
      ),
      h(
        "button.close",
        {
          "aria-label": "Stop comparing with this image",
          onclick: () => change({ like: null, set: [] }),
        },
        icon("cross"),
      ),
    );
  }

  function onKey(event) {
    if (event.key !== "/" || isTyping(event)) return;
    event.preventDefault();
    box.input.focus();
  }

  run();
  const bar = h("div.bar", {}, summary, threshold, tools);
  const heading = h("h1.unseen", {}, "Search");
  const element = h("div.search", {}, heading, box.element, likeness, bar, note, grid.element);
  return { element, title: "Search", refresh: () => run({ keepPlace: true }), onKey };
}
