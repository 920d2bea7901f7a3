// The large view: one image of a list, with its files, its probabilities and its actions.

import { get } from "./api.js";
import { Outline } from "./box.js";
import { detailsView, partView } from "./details.js";
import { modal } from "./dialog.js";
import { fill, h, icon, keyOf, named } from "./dom.js";
import { largePicture } from "./picture.js";
import { enterOverlay, go } from "./route.js";
import { Selection } from "./selection.js";
import { markName, markOf, removal } from "./tile.js";
import { report } from "./toast.js";

const LOOK_AHEAD = 20;

/** Opens an image that is in no list. */
export const viewImage = (hit) => openViewer({ index: 0, total: 1, hitAt: () => hit });

/**
 * `hitAt(index)` gives each of `total` hits, or a promise of it. With `marks` they can be marked,
 * and the view then moves on to `afterMark(index)`, or closes if that is undefined. An undo leads
 * back to `find(hit)`. `onReturn(index)` is called if the user goes back to the list, and `onClose`
 * in any case.
 */
export function openViewer(list) {
  const { hitAt, marks, afterMark = (index) => Math.min(index + 1, list.total - 1) } = list;
  const leave = enterOverlay();
  let { index } = list;
  let hit = null;
  let isFromElsewhere = false;
  let selection;
  let hasFollowedLink = false;

  const arrow = (label, symbol, by) =>
    h(
      `button.turn.${symbol}`,
      { "aria-label": label, "data-repeats": true, onclick: () => turnTo(index + by) },
      icon(symbol),
    );
  const [previous, next] = [arrow("Previous", "left", -1), arrow("Next", "right", 1)];
  const verdict = (holds, label, symbol) =>
    h(`button.verdict.${markName(holds)}`, { onclick: () => mark(holds) }, icon(symbol), label);
  const verdicts = marks ? [verdict(true, "Like", "like"), verdict(false, "Unlike", "cross")] : [];
  const [canvas, heading, details] = [h("div.canvas"), h("h2"), h("div.details")];
  const [place, part] = [h("span.place"), h("div.actions")];
  const sheet = h(
    "div.sheet",
    {},
    h("button.close", { "aria-label": "Close", onclick: leave }, icon("cross")),
    h("div.stage", {}, canvas, list.total > 1 && [previous, next, place]),
    h("div.facts", {}, heading, marks && h("div.verdicts", {}, verdicts), part, details),
  );
  const { dialog, close, signal } = modal(".viewer", "Large view", sheet);
  // It closes by going back in the history, so the page is never used before that has happened.
  dialog.addEventListener("cancel", (event) => {
    event.preventDefault();
    leave();
  });
  dialog.addEventListener("click", ({ target }) => target === dialog && leave());
  dialog.addEventListener("keydown", onKey);
  dialog.addEventListener("click", followLink);
  signal.addEventListener("abort", () => {
    if (!hasFollowedLink) {
      leave();
      list.onReturn?.(index);
    }
    list.onClose?.();
  });
  marks?.addEventListener("change", showMark, { signal });
  marks?.addEventListener("undo", ({ detail }) => returnTo(detail), { signal });
  turnTo(index);

  function turnTo(wanted) {
    if (wanted < 0 || wanted >= list.total) return;
    [index, hit, isFromElsewhere] = [wanted, null, false]; // Nothing is marked until it is there.
    const found = hitAt(wanted);
    if (found instanceof Promise) found.then((late) => index === wanted && show(late), report);
    else show(found);
    // The next page of the list is fetched before a key needs it.
    Promise.resolve(hitAt(Math.min(wanted + LOOK_AHEAD, list.total - 1))).catch(() => {});
  }

  function returnTo(undone) {
    const found = list.find(undone);
    if (found !== undefined) return turnTo(found);
    isFromElsewhere = true;
    show(undone);
  }

  async function show(shown) {
    if (!shown) return;
    hit = shown;
    dialog.dataset.id = hit.id;
    [previous.ariaDisabled, next.ariaDisabled] = [index === 0, index === list.total - 1];
    const position = `${(index + 1).toLocaleString("en")} of ${list.total.toLocaleString("en")}`;
    fill(place, position).hidden = isFromElsewhere;
    const image = largePicture(hit.id);
    const outline = new Outline(image);
    outline.show(hit.box);
    const like = marks && (() => mark(true));
    selection = new Selection(image, () => fill(part, partView(shown.id, selection, like)));
    selection.set(null);
    fill(canvas, image, outline.element, selection.element);
    fill(heading, named(hit.name));
    details.ariaBusy = true; // The last image's stay, so that no button moves between two clicks.
    showMark();
    const described = await get(`images/${hit.id}`).catch(report);
    if (hit !== shown) return;
    fill(heading, named(shown.name ?? described?.name ?? "Image"));
    fill(details, described && detailsView(shown, described, Boolean(marks))).ariaBusy = false;
  }

  function showMark() {
    const holds = hit && marks?.intended(hit.id);
    dialog.dataset.mark = markName(hit && marks?.get(hit.id));
    dialog.dataset.intended = markName(holds);
    verdicts.forEach((button, number) => (button.ariaPressed = holds === (number === 0)));
  }

  function mark(holds) {
    if (!hit) return;
    const more = holds && selection.box ? { box: selection.box } : removal(holds, list.isRemovable);
    marks.set(hit, holds, more, () => {
      if (holds === null) return;
      const following = isFromElsewhere ? index : afterMark(index);
      if (following !== undefined) return turnTo(following);
      hit = null;
      leave();
    });
  }

  function onKey(event) {
    const key = keyOf(event);
    if (key && selection?.onKey(event)) event.preventDefault();
    else if (key === "escape" && selection?.box) selection.set(null);
    else if (key === "arrowleft") turnTo(index - 1);
    else if (key === "arrowright") turnTo(index + 1);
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
    close();
    go(hash);
  }
}
