// The cross-validated estimate of a concept, or how many more marks it needs.

import { count, h } from "./dom.js";

const HOW =
  "Each marked image is classified by a model fitted without it and similar images. " +
  "Suggested images are the hard ones, so the collection as a whole usually does better.";

export function qualityView({ quality, least_marks: least, available }, { likes, unlikes }) {
  if (!available) return h("span.quiet", {}, "There is no estimate of quality for this learner.");
  if (!quality) {
    const missing = [
      [least - likes.length, "more like"],
      [least - unlikes.length, "more unlike"],
    ]
      .filter(([number]) => number > 0)
      .map(([number, noun]) => count(number, noun));
    const share = (Math.min(likes.length, least) + Math.min(unlikes.length, least)) / (2 * least);
    const text = `Quality can be estimated after ${missing.join(" and ") || "a few more marks"}.`;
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
    h("small.quiet", { title: HOW }, counts),
  ];
}

function meter(share, kind) {
  const bar = h(`div.meter.${kind}`, { "aria-hidden": "true" });
  bar.style.setProperty("--share", share);
  return bar;
}
