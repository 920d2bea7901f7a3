// The page that stands in for the others while there is no image, or no connection yet.

import { empty, fill, h, named, prose } from "./dom.js";
import { progressView } from "./status.js";
import { events, workspace } from "./workspace.js";

export function welcomePage(parameters, signal) {
  const element = h("div.welcome");
  let shown;

  function show() {
    const next = view();
    // Left alone while it says the same, so that the command can be selected.
    if (next.textContent !== shown?.textContent) fill(element, (shown = next));
  }

  events.addEventListener("status", show, { signal });
  return { element, title: "Welcome", show };
}

function view() {
  const { failure, revision, indexing, sources, unfinished, index_command: command } = workspace;
  if (!revision && !failure) return h("span.spinner");
  if (!revision)
    return empty(
      failure.status === 401 ? "This app is private" : "Not connected",
      h("p", {}, prose(failure.message)),
    );
  if (indexing)
    return empty(
      "Indexing your images",
      progressView(indexing),
      h(
        "p",
        {},
        "They appear here as they are read. The very first start also prepares the model, which takes a few minutes.",
      ),
    );
  const wasEmpty = sources.length > 0 && !unfinished.length;
  return empty(
    wasEmpty ? "No image was found" : "No image is indexed yet",
    wasEmpty && h("p", {}, "There is none that can be read in ", named(sources.join(", ")), "."),
    h(
      "p",
      {},
      "Run this in another terminal, with your folder in place of photos/. The images appear here as they are read.",
    ),
    h("pre", {}, command),
  );
}
