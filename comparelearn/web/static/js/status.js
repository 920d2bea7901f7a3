// What the frame of every page says of the workspace: its size, indexing, and a lost connection.

import { count, fill, h } from "./dom.js";
import { workspace } from "./workspace.js";

export function showStatus() {
  const { failure, problem, images, indexing, revision } = workspace;
  const census = h("span", {}, failure ? "Not connected" : count(images, "image"));
  fill(document.querySelector("#census"), census, !failure && indexing && progressView(indexing));
  const unfitted = problem && `Your marks are stored, but cannot be learned from yet. ${problem}`;
  // Before the first answer, the page itself says what has failed.
  const message = (revision && failure?.message) || unfitted || "";
  const banner = document.querySelector("#banner");
  if (banner.textContent !== message) fill(banner, message).hidden = !message;
}

export function progressView({ name, done, total }) {
  const text = total
    ? `${name}: ${done.toLocaleString("en")} of ${total.toLocaleString("en")}`
    : name;
  const bar = h("progress", { "aria-label": "Indexing", max: total, value: total && done });
  return h("span.progress", { title: text }, h("span", {}, text), bar);
}
