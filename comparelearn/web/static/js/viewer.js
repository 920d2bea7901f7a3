// The large view: one image of a list, with its files, its probabilities and its actions.

import { get } from "./api.js";
import { Outline } from "./box.js";
import { modal } from "./dialog.js";
import { chance, fill, h, icon, keyOf, named } from "./dom.js";
import { changeChoices } from "./likeness.js";
import { Menu } from "./menu.js";
import { picture, pictureAddress, preload } from "./picture.js";
import { enterOverlay, go, link } from "./route.js";
import { currentSearch, searchLink } from "./searches.js";
import { chancesOf, markName, markOf } from "./tile.js";
import { report } from "./toast.js";

const MOST_CONCEPTS = 8;

/** Opens an image that is in no list. */
export const viewImage = (id) => openViewer({ index: 0, total: 1, hitAt: () => ({ id }) });

/**
 * `hitAt(index)` gives each of `total` hits, and may be async. With `marks` they can be marked, and
 * the view then moves on to `afterMark(index)`, or closes if there is none. `onReturn(index)` is
 * called if the user goes back to the list, and `onClose` in any case.
 */
export function openViewer(list) {
  const { total, hitAt, marks, afterMark = (index) => index + 1 } = list;
  const leave = enterOverlay();
  const life = new AbortController();
  let { index } = list;
  let hit = null;
  let hasFollowedLink = false;

  const arrow = (label, symbol, by) =>
    h(
      `button.turn.${symbol}`,
      { "aria-label": label, "data-repeats": true, onclick: () => show(index + by) },
      icon(symbol),
    );
  const [previous, next] = [arrow("Previous", "left", -1), arrow("Next", "right", 1)];
  const verdict = (holds, label, symbol) =>
    h(`button.verdict.${markName(holds)}`, { onclick: () => mark(holds) }, icon(symbol), label);
  const verdicts = marks ? [verdict(true, "Like", "like"), verdict(false, "Unlike", "cross")] : [];
  const [canvas, heading, details] = [h("div.canvas"), h("h2"), h("div.details")];
  const place = h("span.place");
  const sheet = h(
    "div.sheet",
    {},
    h("button.close", { "aria-label": "Close", onclick: leave }, icon("cross")),
    h("div.stage", {}, canvas, total > 1 && [previous, next, place]),
    h("div.facts", {}, heading, marks && h("div.verdicts", {}, verdicts), details),
  );
  const dialog = modal(".viewer", "Large view", sheet);
  // It closes by going back in the history, so the page is never used before that has happened.
  dialog.addEventListener("cancel", (event) => {
    event.preventDefault();
    leave();
  });
  dialog.addEventListener("click", ({ target }) => target === dialog && leave());
  dialog.addEventListener("keydown", onKey);
  dialog.addEventListener("click", followLink);
  dialog.addEventListener("close", () => {
    life.abort();
    if (!hasFollowedLink) {
      leave();
      list.onReturn?.(index);
    }
    list.onClose?.();
  });
  marks?.addEventListener("change", showMark, { signal: life.signal });
  show(index);

  async function show(wanted) {
    if (wanted < 0 || wanted >= total) return;
    [index, hit] = [wanted, null]; // Nothing is marked until the next image is there.
    const found = await Promise.resolve(hitAt(wanted)).catch(report);
    if (index !== wanted || !found) return;
    hit = found;
    dialog.dataset.id = found.id;
    [previous.ariaDisabled, next.ariaDisabled] = [index === 0, index === total - 1];
    fill(place, `${(index + 1).toLocaleString("en")} of ${total.toLocaleString("en")}`);
    fill(canvas, largePicture(found));
    fill(heading, named(found.name));
    showMark();
    const image = await get(`images/${found.id}`).catch(report);
    if (hit !== found) return;
    fill(heading, named(image?.name ?? found.name ?? "Image"));
    fill(details, image && detailsView(found, image, Boolean(marks)));
  }

  function showMark() {
    const holds = hit && marks?.get(hit.id);
    dialog.dataset.mark = markName(holds);
    verdicts.forEach((button, number) => (button.ariaPressed = holds === (number === 0)));
  }

  function mark(holds) {
    if (!hit) return;
    marks.set(hit.id, holds);
    const following = afterMark(index);
    if (following < total) return show(following);
    hit = null;
    leave();
  }

  function onKey(event) {
    const key = keyOf(event);
    if (key === "arrowleft") show(index - 1);
    else if (key === "arrowright") show(index + 1);
    else if (marks && key === "z") event.repeat || marks.undo();
    else if (marks && markOf(event) !== undefined) event.repeat || mark(markOf(event));
    else return;
    event.preventDefault();
  }

  /** The new page takes the place of this view in the browser's history. */
  function followLink(event) {
    const { hash } = event.target.closest("a") ?? {};
    if (!hash || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    hasFollowedLink = true;
    dialog.close();
    go(hash);
  }
}

/** The thumbnail is usually at hand, and stands in until the larger picture has arrived. */
function largePicture({ id, box }) {
  const image = picture(id);
  preload(id, "preview").then((isThere) => isThere && (image.src = pictureAddress(id, "preview")));
  const outline = new Outline(image);
  outline.show(box);
  return [image, outline.element];
}

function detailsView(hit, image, isTeaching) {
  const section = (heading, rows) =>
    rows.length > 0 &&
    h(
      "section",
      {},
      h("h3", {}, heading),
      rows.map((row) => chance(...row)),
    );
  const isIndexed = image.paths.length > 0;
  const search = { ...currentSearch(), like: hit.id };
  const folder = image.paths[0]?.replace(/(?<=.)[/\\][^/\\]*$/, "");
  const actions = h(
    "div.actions",
    {},
    h(
      isTeaching ? "a.button" : "a.button.primary",
      { href: searchLink({ like: hit.id }) },
      "More like this",
    ),
    new Menu().show("Like this, but…", changeChoices(search)),
    isIndexed && [
      h(
        "a.button",
        { href: searchLink({ ...currentSearch(), within: [folder] }) },
        "Only this folder",
      ),
      h("a.button", { href: link("teach", { image: hit.id }) }, "Teach a concept from this"),
    ],
  );
  const likeliest = Object.entries(image.concepts).sort(([, a], [, b]) => b - a);
  return [
    (isIndexed ? image.paths : image.taught_from).map((path) => h("p.path", {}, named(path))),
    !isIndexed && h("p.quiet", {}, "This example is not indexed, so no search finds it."),
    actions,
    section("This query", chancesOf(hit)),
    section("Likeliest concepts", likeliest.slice(0, MOST_CONCEPTS)),
  ];
}
