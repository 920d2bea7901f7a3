// The page on which a concept is taught.

import { coalesced, get, post, report } from "./api.js";
import { empty, fill, h, icon, isTyping, named, toast } from "./dom.js";
import { Grid } from "./grid.js";
import { Suggestions } from "./suggestions.js";
import { qualityView } from "./quality.js";
import { link, remember } from "./route.js";
import { openViewer } from "./viewer.js";
import { standsAlone, workspace } from "./workspace.js";

const TABS = { ranking: "Ranking", likes: "Likes", unlikes: "Unlikes" };

export function teachingPage(parameters, signal) {
  const subject = Object.fromEntries(
    ["name", "attribute", "start"].map((key) => [key, parameters.get(key)]),
  );
  let tab = Object.keys(TABS).find((each) => each === parameters.get("tab")) ?? "ranking";
  let concept;
  let shownMarks = new Map();
  let requests = Promise.resolve();
  let unanswered = 0;

  const marks = {
    get: (id) => shownMarks.get(id),
    set(id, holds) {
      if ((shownMarks.get(id) ?? null) === holds) return;
      shownMarks.set(id, holds); // The server's answer confirms or reverts this.
      showMarks();
      send(() => post("lesson/mark", { ...subject, image: id, holds }));
    },
  };
  const options = { onOpen: openViewer, marks };
  const grid = new Grid("Images", options, signal);
  const suggestions = new Suggestions(
    (skip) => get("lesson/offers", { ...subject, skip }),
    options,
  );
  const [title, quality, note] = [h("h1"), h("div.quality", { role: "status" }), h("div.note")];
  const undoButton = h("button", { onclick: undo, disabled: true }, icon("undo"), "Undo");
  const searchLink = h("a.button", { hidden: true }, icon("search"), "Search");
  const tabs = Object.keys(TABS).map((name) =>
    h("button", { "data-tab": name, onclick: () => choose(name) }),
  );
  const element = h(
    "div.teaching",
    {},
    h("header.bar", {}, title, quality, h("div.tools", {}, undoButton, searchLink)),
    suggestions.element,
    h("div.tabs", { role: "group", "aria-label": "Images to list" }, tabs),
    note,
    grid.element,
  );

  /** Requests go one by one and in order, so that Undo reverses the last mark made. */
  function send(request, { isUndo = false } = {}) {
    unanswered++;
    element.classList.add("learning");
    requests = requests.then(async () => {
      const answer = await request().catch((error) => {
        report(error);
        return get("lesson", subject).catch(() => concept);
      });
      unanswered--;
      if (!signal.aborted && answer) show(answer, isUndo);
    });
  }

  function undo() {
    if (!concept?.can_undo && !unanswered) return;
    const request = async () => {
      const answer = await post("lesson/undo", subject);
      toast("Undid the last mark.");
      return answer;
    };
    send(request, { isUndo: true });
  }

  function choose(name) {
    tab = name;
    remember("teach", { ...subject, tab });
    showTabs();
    list(false).catch(report);
  }

  function show(answer, isUndone = false) {
    concept = answer;
    const parent = !standsAlone(concept) && h("span.quiet", {}, named(concept.attribute), ": ");
    fill(title, parent, named(concept.word));
    fill(suggestions.heading, "Which of these show “", named(concept.word), "”?");
    undoButton.disabled = !concept.can_undo;
    Object.assign(searchLink, {
      hidden: !concept.taught,
      href: link("search", { q: concept.query }),
    });
    showTabs();
    relist();
    if (unanswered) return; // This answer does not include the marks that are still being sent.
    element.classList.remove("learning");
    shownMarks = new Map([
      ...concept.likes.map((id) => [id, true]),
      ...concept.unlikes.map((id) => [id, false]),
    ]);
    showMarks();
    if (isUndone) suggestions.goBack();
    suggestions.advance();
    estimate();
  }

  function showMarks() {
    suggestions.showMarks();
    grid.showMarks();
  }

  function showTabs() {
    for (const button of tabs) {
      const name = button.dataset.tab;
      const number =
        concept?.[name] && h("span.badge", {}, concept[name].length.toLocaleString("en"));
      fill(button, TABS[name], number && " ", number).ariaPressed = name === tab;
    }
  }

  async function list(keepPlace) {
    const { query, taught, [tab]: ids } = concept;
    const ranked = (offset, limit) => get("search", { q: query, threshold: 0, offset, limit });
    const marked = async (offset, limit) => ({
      total: ids.length,
      hits: ids.slice(offset, offset + limit).map((id) => ({ id })),
    });
    if (ids) fill(note, !ids.length && empty(`No ${tab} yet`));
    else
      fill(
        note,
        !taught &&
          h(
            "p.hint",
            {},
            query && ["Ranked by ", named(query), " for now. "],
            "The concept begins with your first like.",
          ),
      );
    await grid.show(ids ? marked : ranked, { keepPlace });
  }

  const relist = coalesced(() => list(true));
  const estimate = coalesced(async () => {
    const asked = concept;
    const answer = await get("lesson/quality", subject);
    if (asked === concept) fill(quality, qualityView(answer, concept));
  });

  function onKey(event) {
    if (isTyping(event) || event.defaultPrevented || event.repeat) return;
    if (event.key.toLowerCase() === "z" && !event.shiftKey) undo();
    else suggestions.markByKey(event);
  }

  function refresh() {
    if (concept && !unanswered && concept.revision !== workspace.revision)
      send(() => get("lesson", subject));
  }

  get("lesson", subject).then(show, (error) => {
    const instead = h("a.button", { href: link("teach") }, "Teach another concept");
    fill(element, empty("This cannot be taught", h("p", {}, error.message), instead));
  });
  return { element, title: subject.name, refresh, onKey };
}
