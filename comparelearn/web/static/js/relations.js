// Which concepts imply, exclude or overlap which. Each line leads to the images behind it.

import { count, h, named } from "./dom.js";
import { searchLink } from "./searches.js";
import { workspace } from "./workspace.js";

const SHOWN = 8;

export function relationsView(found) {
  const spellings = new Map(workspace.concepts.map((each) => [each.name, each.spelling]));
  const sizes = new Map(Object.entries(found.concepts));
  const covered = ({ first, both }) =>
    `${both.toLocaleString("en")} of ${count(sizes.get(first), "image")}`;
  const kinds = [
    ["Implications", found.implications, "implies", covered],
    ["Exclusions", found.exclusions, "excludes", together],
    ["Overlaps", found.overlaps, "overlaps", together],
  ];
  const sections = kinds.map(([heading, relations, verb, evidence]) => {
    const line = (each) => {
      // The images in which each concept holds. Fewer reach a threshold with both multiplied.
      const showing = [each.first, each.second];
      const q = showing.map((name) => spellings.get(name)).join(" and ");
      const href = searchLink({ q, showing, all: true });
      const sentence = h(
        "span",
        {},
        h("b", {}, named(each.first)),
        ` ${verb} `,
        h("b", {}, named(each.second)),
      );
      return h("li", {}, h("a", { href }, sentence, h("small.quiet", {}, evidence(each))));
    };
    const rest = relations.slice(SHOWN);
    const more =
      rest.length > 0 &&
      h("details", {}, h("summary", {}, `${rest.length} more`), h("ul", {}, rest.map(line)));
    return (
      relations.length > 0 && [
        h("h3", {}, heading),
        h("ul", {}, relations.slice(0, SHOWN).map(line)),
        more,
      ]
    );
  });
  const none =
    sizes.size < 2
      ? "Teach a second concept to see how the two relate."
      : "No concept tells anything of another.";
  const basis = `Among ${count(found.images, "image")}, where a concept holds from the probability ${found.threshold}.`;
  return h(
    "div.card",
    {},
    h("h2", {}, "Relations"),
    h("p.quiet", {}, sections.some(Boolean) ? basis : none),
    sections,
  );
}

function together({ both, expected }) {
  return `${both.toLocaleString("en")} shared, ${Math.round(expected).toLocaleString("en")} by chance`;
}
