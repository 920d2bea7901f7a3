// What the frame of every page says of the workspace: its size, its indexing, and what has failed.

import { get } from "./api.js";
import { ask } from "./dialog.js";
import { count, fill, h, icon, named, prose } from "./dom.js";
import { report } from "./toast.js";
import { workspace } from "./workspace.js";

export function showStatus() {
  const { failure, problem, images, indexing, revision } = workspace;
  const census = h("span", {}, failure ? "Not connected" : count(images, "image"));
  fill(document.querySelector("#census"), census, !failure && indexing && progressView(indexing));
  const unfitted = problem && `Your marks are stored, but cannot be learned from yet. ${problem}`;
  // Before the first answer, the page itself says what has failed.
  const message = (revision && failure?.message) || unfitted || "";
  const banner = document.querySelector("#banner");
  if (banner.dataset.message !== message) fill(banner, prose(message)).hidden = !message;
  banner.dataset.message = message;
  showNotices();
}

function showNotices() {
  const { index_problem: problem, unfinished = [], skipped, indexing, index_command } = workspace;
  const rescan = `\`${index_command?.replace(" photos/", "")}\``;
  const notices = [
    problem && [`The images could not be indexed. ${problem}`],
    unfinished.length > 0 &&
      !indexing &&
      !problem && [
        `The indexing of ${unfinished.join(", ")} has not finished, so images are lacking. ` +
          `If it is not running any more, ${rescan} does the rest.`,
      ],
    skipped > 0 &&
      !indexing && [
        `${count(skipped, "file")} could not be indexed.`,
        h("button", { onclick: () => listSkipped().catch(report) }, "Show which"),
      ],
  ].filter((each) => each && !sessionStorage.getItem(`dismissed:${each[0]}`));
  const element = document.querySelector("#notices");
  const texts = notices.map(([text]) => text).join("\n");
  if (element.dataset.texts !== texts) fill(element, notices.map(noticeView));
  element.dataset.texts = texts;
}

function noticeView([text, action]) {
  function onclick() {
    sessionStorage.setItem(`dismissed:${text}`, "yes");
    showNotices();
  }
  const dismiss = h("button.close", { "aria-label": "Dismiss", onclick }, icon("cross"));
  return h("div.notice", {}, h("p", {}, prose(text)), action, dismiss);
}

async function listSkipped() {
  const files = await get("skipped");
  const line = ({ path, reason }) => h("li", {}, h("p.path", {}, named(path)), prose(reason));
  const rest = workspace.skipped - files.length;
  ask({
    heading: "Files that could not be indexed",
    body: [
      h("ul.skipped", { tabindex: 0 }, files.map(line)),
      rest > 0 && h("p.quiet", {}, `And ${count(rest, "other")}.`),
    ],
    cancel: "Close",
  });
}

export function progressView({ name, done, total }) {
  const text = total
    ? `${name}: ${done.toLocaleString("en")} of ${total.toLocaleString("en")}`
    : name;
  const bar = h("progress", { "aria-label": "Indexing", max: total, value: total && done });
  return h("span.progress", { title: text }, h("span", {}, text), bar);
}
