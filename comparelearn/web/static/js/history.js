// The page that lists the changes to the examples and concepts, each with its undo.

import { get } from "./api.js";
import { empty, fill, h, icon, named } from "./dom.js";
import { askToUndo } from "./editing.js";
import { coalesced } from "./tasks.js";

const AT_ONCE = 100;
const TIME = new Intl.DateTimeFormat("en", { dateStyle: "medium", timeStyle: "short" });

export function historyPage() {
  const list = h("div");
  const heading = h("div.bar", {}, h("h1", {}, "History"));
  const element = h("div.history", {}, heading, list);
  let last = AT_ONCE;
  let newest;

  const refresh = coalesced(async () => {
    const changes = await get("history", { last });
    if (!changes.length) return fill(list, empty("Nothing has been taught yet"));
    const onclick = () => {
      last *= 4;
      refresh();
    };
    const older = changes.length === last && h("button", { onclick }, "Show older changes");
    fill(list, h("ol.card", {}, changes.map(line)), older);
    if (newest === undefined && document.activeElement.matches("main"))
      list.querySelector("button")?.focus();
    newest = changes[0].number;
  });

  return { element, title: "History", show: refresh, refresh };
}

function line(change) {
  const { number, time, summary, undoes, undone_by: undoneBy, expired } = change;
  const verb = undoes ? "Reverse" : "Undo";
  async function onclick({ currentTarget: button }) {
    if (button.ariaDisabled === "true") return;
    button.ariaDisabled = true;
    await askToUndo(change);
    button.ariaDisabled = false;
  }
  const state = undoneBy ? `Undone by ${undoneBy}` : expired && "Too late to undo";
  return h(
    undoneBy ? "li.undone" : "li",
    {},
    h(
      "div",
      {},
      h("p", {}, named(summary)),
      h(
        "small.quiet",
        {},
        `${number} · `,
        h("time", { datetime: time }, TIME.format(new Date(time))),
      ),
    ),
    state
      ? h("small.quiet", {}, state)
      : h("button", { "aria-label": `${verb} change ${number}`, onclick }, icon("undo"), verb),
  );
}
