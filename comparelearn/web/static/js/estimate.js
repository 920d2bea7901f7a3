// How many images pass for the concept being taught, and what its last check says of them.

import { Answers, hasFigures, percentRange, whole, wholeRange } from "./answers.js";
import { get } from "./api.js";
import { count, fill, h } from "./dom.js";
import { checkLink } from "./searches.js";
import { coalesced } from "./tasks.js";
import { workspace } from "./workspace.js";

/** An element that follows the marks, and says so while it lags behind them. */
export function estimateView(marks, signal) {
  const element = h("div.estimate", { role: "status" });
  let found, basis, lastQuery;

  const lags = () => marks.isSending || marks.concept.queued > 0;

  const update = coalesced(async () => {
    const { revision, taught, query: q } = marks.concept;
    if (revision === basis || lags() || signal.aborted) return;
    const answers = new Answers(q);
    if (taught && lastQuery && lastQuery !== q) new Answers(lastQuery).moveTo(answers);
    lastQuery = taught && q;
    if (!taught || !workspace.images) found = null;
    else if (answers.state.given.length) found = await answers.check({ q });
    else found = { hits: (await get("search", { q, limit: 1 })).total };
    basis = revision;
    show();
  });

  function show() {
    const isBehind = lags() || marks.concept.revision !== basis;
    element.ariaBusy = isBehind;
    if (!found) return fill(element, !marks.concept.taught && h("span.quiet", {}, "No like yet"));
    const isChecked = found.precision && hasFigures(found);
    const lacking = isChecked && found.unanswered.length;
    const action = lacking ? `Answer ${whole(lacking)} more` : "Check";
    fill(
      element,
      h(
        "span",
        {},
        h("b", {}, whole(found.hits)),
        ` of ${count(workspace.images, "image")} pass · `,
        h("a", { href: checkLink({ q: marks.concept.query }) }, action),
      ),
      h("small.quiet", {}, isBehind ? "Without your latest marks. Updating…" : summary(found)),
    );
  }

  const onChange = () => {
    if (!marks.concept) return;
    show();
    update();
  };
  marks.addEventListener("change", onChange, { signal });
  return element;
}

function summary(found) {
  if (!found.precision || !hasFigures(found)) return "A check says how many are right, and missed";
  const precision = found.hits ? `precision ${percentRange(found.precision)} · ` : "";
  return `${wholeRange(found.matches)} true · ${precision}recall ${percentRange(found.recall)}`;
}
