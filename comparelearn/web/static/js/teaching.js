// The page on which a concept is taught, and its examples are reviewed.

import { get } from "./api.js";
import { empty, fill, h, icon, keyOf, named, prose } from "./dom.js";
import { estimateView } from "./estimate.js";
import { Grid } from "./grid.js";
import { LISTS } from "./lists.js";
import { Marks } from "./marks.js";
import { tellOfDropped } from "./notices.js";
import { Round } from "./round.js";
import { amend, link, remember } from "./route.js";
import { coalesced } from "./tasks.js";
import { report, toast } from "./toast.js";
import { events, standsAlone } from "./workspace.js";

export function teachingPage(parameters, signal) {
  const subject = Object.fromEntries(
    ["name", "attribute", "start", "since"].map((key) => [key, parameters.get(key)]),
  );
  const marks = new Marks(subject, signal);
  const round = new Round((skip) => get("lesson/offers", { ...marks.subject, skip }), marks);
  const grid = new Grid("Images", signal);
  const [title, note, rankedBy] = [h("h1"), h("div.note"), h("p.ranked-by")];
  const undoButton = h(
    "button",
    { "aria-label": "Undo", "data-repeats": true, onclick: () => marks.undo() },
    icon("undo"),
    h("span", {}, "Undo"),
  );
  const searchLink = h(
    "a.button",
    { "aria-label": "Search" },
    icon("search"),
    h("span", {}, "Search"),
  );
  const tabs = [...LISTS].map(([name, { label }]) => {
    const onclick = () => amend(link("teach", { ...subject, tab: name }));
    const badge = name.endsWith("likes") && h("span.badge");
    return { name, badge, button: h("button", { onclick }, label, badge) };
  });
  const element = h(
    "div.teaching",
    {},
    h(
      "header.bar.sticky",
      {},
      title,
      estimateView(marks, signal),
      h("div.tools", {}, grid.updateButton, undoButton, searchLink),
    ),
    h(
      "div.tabs",
      { role: "group", "aria-label": "Views" },
      tabs.map((each) => each.button),
    ),
    round.element,
    rankedBy,
    note,
    grid.element,
  );
  let tab;
  let listed = null;
  let lastDropped;
  let lastWord = subject.since && subject.name.trim().toLowerCase();

  async function show(shown) {
    tab = LISTS.has(shown.get("tab")) ? shown.get("tab") : "ranking";
    round.element.hidden = rankedBy.hidden = tab !== "ranking";
    for (const { name, button } of tabs) button.ariaPressed = name === tab;
    listed = null;
    grid.clear(); // The last tab's images must not pass for this one's.
    fill(note, h("p.loading", {}, h("span.spinner"), "Loading…"));
    try {
      await marks.load();
    } catch (error) {
      return showFailure(error);
    }
    if (signal.aborted) return;
    // With it, this address follows the concept through a later rename.
    if (!subject.since) remember({ since: (subject.since = `${marks.concept.change}`) });
    await list().catch(report);
  }

  function showFailure(error) {
    if (error.isDisconnection) return;
    const instead = h("a.button", { href: link("teach") }, "Teach another concept");
    fill(element, empty("This cannot be taught", h("p", {}, prose(error.message)), instead));
  }

  async function list() {
    const { source, options, ifEmpty } = LISTS.get(tab);
    const hits = source(marks.subject, marks.concept);
    if (listed === tab) return grid.refresh(hits);
    listed = tab;
    const onList = ({ total }) => fill(note, !total && ifEmpty && empty(ifEmpty));
    return grid.show(hits, { ...options, marks, onList });
  }

  // Two loops, so that a slow list never keeps the marks of another tab from being shown.
  const relist = coalesced(list);
  const refresh = coalesced(() => marks.load().then(() => void relist()));

  // A mark that changes nothing changes no revision either.
  events.addEventListener("status", () => marks.concept?.queued && refresh(), { signal });

  function showConcept() {
    const { concept, isSending } = marks;
    if (!concept) return;
    const parent = !standsAlone(concept) && h("span.quiet", {}, named(concept.attribute), ": ");
    fill(title, h("span", { title: concept.word }, parent, named(concept.word)));
    fill(round.heading, "Which show “", named(concept.word), "”?");
    fill(
      rankedBy,
      concept.taught
        ? "All images, the likeliest first"
        : ["Until the first like, ranked by ", named(concept.query)],
    );
    element.classList.toggle("learning", isSending || concept.queued > 0);
    undoButton.ariaDisabled = !marks.canUndo;
    searchLink.href = link("search", { q: concept.query });
    for (const { name, badge } of tabs)
      if (badge) fill(badge, concept[name].length.toLocaleString("en"));
    round.update();
    grid.showMarks();
    if (lastWord && !lastWord.includes(concept.word)) {
      toast(h("span", {}, named(lastWord), " has been renamed to ", named(concept.word), "."));
      document.title = `${concept.word} · comparelearn`;
    }
    lastWord = concept.word;
    const dropped = concept.dropped.at(-1);
    if (dropped && lastDropped !== undefined && dropped.number !== lastDropped)
      tellOfDropped(dropped);
    lastDropped = dropped?.number ?? null;
  }

  /** The next key must meet the image whose mark was undone, or none. */
  function returnTo({ detail: hit }) {
    if (document.querySelector("dialog[open]")) return;
    const prefersGrid = round.element.hidden || document.activeElement.closest(".grid");
    if (prefersGrid && grid.returnTo(hit.id)) return;
    if (round.element.hidden) grid.element.focus({ preventScroll: true });
    else round.returnTo(hit);
  }

  marks.addEventListener("change", showConcept, { signal });
  marks.addEventListener("undo", returnTo, { signal });

  function onKey(event) {
    const isShortcut = (event.ctrlKey || event.metaKey) && event.key === "z";
    if (keyOf(event) === "z" || isShortcut) event.repeat || marks.undo();
    else if (!grid.onKey(event)) round.onKey(event);
  }

  return { element, title: subject.name, show, refresh, onKey };
}
