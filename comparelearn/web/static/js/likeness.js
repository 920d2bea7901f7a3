// "Like this, but...": the changes that a search by likeness can make to its image.

import { h, named } from "./dom.js";
import { searchLink } from "./searches.js";
import { workspace } from "./workspace.js";

/** Each change, with its `set` as the API spells it. */
function possibleChanges() {
  const values = Map.groupBy(workspace.concepts, (each) => each.attribute);
  return workspace.concepts.flatMap(({ attribute, word, name }) => {
    const change = (label, value) => ({ attribute, label, set: `${attribute}=${value}` });
    if (attribute !== word || values.get(attribute).length > 1) return [change(name, word)];
    return [change(name, "yes"), change(`not ${name}`, "no")];
  });
}

export const changeLabel = (set) =>
  possibleChanges().find((each) => each.set === set)?.label ?? set;

/** A link for each change. It keeps the rest of the search, but for a change to the same attribute. */
export function changeChoices(search) {
  const changes = possibleChanges();
  const attributeOf = new Map(changes.map((each) => [each.set, each.attribute]));
  return changes.map(({ attribute, label, set }) => {
    const others = search.set.filter((each) => attributeOf.get(each) !== attribute);
    const href = searchLink({ ...search, set: [...others, set] });
    return h(
      "a",
      { href },
      named(label),
      !label.endsWith(attribute) && h("span.quiet", {}, attribute),
    );
  });
}
