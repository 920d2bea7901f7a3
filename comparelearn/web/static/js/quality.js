// The cross-validated estimate of a concept, or how many more marks it needs.

import { get } from "./api.js";
import { count, fill, h } from "./dom.js";
import { coalesced, sleep } from "./tasks.js";

// An estimate costs five fits, and the marks themselves should have the processor first.
const REST_MILLISECONDS = 1500;
const HOW =
  "Each marked image is classified by a model fitted without it and similar images. " +
  "Suggested images are the hard ones, so the collection as a whole usually does better.";

/** An element that follows the marks, and says so while its estimate lags behind them. */
export function qualityView(subject, marks, signal) {
  const element = h("div.quality", { role: "status" });
  let estimate, basis;

  const update = coalesced(async () => {
    const { revision } = marks.concept;
    if (revision === basis || signal.aborted) return;
    estimate = await get("lesson/quality", subject);
    basis = revision;
    show();
    await sleep(REST_MILLISECONDS);
  });

  function show() {
    const { concept, isSending } = marks;
    const lags = isSending || concept.queued > 0 || concept.revision !== basis;
    element.ariaBusy = lags;
    if (estimate) fill(element, estimateView(estimate, concept, lags));
  }

  const onChange = () => {
    if (!marks.concept) return;
    show();
    update();
  };
  marks.addEventListener("change", onChange, { signal });
  return element;
}

function estimateView({ quality, least_marks: least, available }, { likes, unlikes }, lags) {
  if (!available) return h("span.quiet", {}, "There is no estimate of quality for this learner.");
  if (!quality) {
    const missing = [
      [least - likes.length, "more like"],
      [least - unlikes.length, "more unlike"],
    ]
      .filter(([number]) => number > 0)
      .map(([number, noun]) => count(number, noun));
    const share = (Math.min(likes.length, least) + Math.min(unlikes.length, least)) / (2 * least);
    const needed = missing.join(" and ") || "a few more marks";
    const isDue = lags && !missing.length;
    const text = isDue ? "Estimating the quality…" : `Quality can be estimated after ${needed}.`;
    return [h("span.quiet", {}, text), meter(share, "waiting")];
  }
  const share = quality.balanced_accuracy;
  const counts =
    `Finds ${quality.likes_found} of ${count(quality.likes, "like")}, ` +
    `refuses ${quality.unlikes_refused} of ${count(quality.unlikes, "unlike")}`;
  return [
    h(
      "span",
      { title: HOW },
      h("b", {}, `${Math.round(100 * share)}%`),
      " right on held-out marks",
    ),
    meter(share, share >= 0.85 ? "good" : "fair"),
    h("small.quiet", { title: HOW }, lags ? "Without your latest marks. Updating…" : counts),
  ];
}

function meter(share, kind) {
  const bar = h(`div.meter.${kind}`, { "aria-hidden": "true" });
  bar.style.setProperty("--share", share);
  return bar;
}
