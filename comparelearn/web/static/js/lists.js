// The lists of the teaching page. Each has a `source` and the `options` for a Grid.

import { get } from "./api.js";
import { chance, h, named } from "./dom.js";
import { chanceLines } from "./tile.js";
import { workspace } from "./workspace.js";

const line = (title, ...content) => h("div.line", { title }, content);

const nameLine = ({ name }) => line(name, named(name));

function exampleCaption(example) {
  const { other_value: value } = example;
  return [nameLine(example), line(value, value && h("span.quiet", {}, "A like of ", named(value)))];
}

const examples = (holds) => (subject) => (offset, limit) =>
  get("lesson/examples", { ...subject, holds, offset, limit });

function suspects(subject) {
  let audit;
  return async (offset, limit) => {
    const all = await (audit ??= get("lesson/suspects", subject));
    return { total: all.length, hits: all.slice(offset, offset + limit) };
  };
}

export const LISTS = new Map([
  [
    "ranking",
    {
      label: "Teach",
      source:
        (subject, { query }) =>
        (offset, limit, list_id) =>
          workspace.images
            ? get("search", { q: query, threshold: 0, offset, limit, list_id, estimate: true })
            : { total: 0, hits: [] },
      options: { caption: chanceLines },
      ifEmpty: "No image is indexed",
    },
  ],
  [
    "likes",
    {
      label: "Likes",
      source: examples(true),
      options: { caption: (hit) => [nameLine(hit)], isRemovable: true },
      ifEmpty: "No likes yet",
    },
  ],
  [
    "unlikes",
    {
      label: "Unlikes",
      source: examples(false),
      options: { caption: exampleCaption, isRemovable: true },
      ifEmpty: "No unlikes yet",
    },
  ],
  [
    "suspects",
    {
      label: "Likely wrong",
      source: suspects,
      options: {
        caption: (hit) => [nameLine(hit), chance(`Seems ${hit.suggested}`, hit.probability)],
        isRemovable: true,
        isSuspect: true,
      },
      ifEmpty: "No example contradicts the others",
    },
  ],
]);
