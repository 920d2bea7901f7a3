// The page that lists the concepts, with their examples and their relations.

import { get } from "./api.js";
import { count, empty, fill, h, icon, named } from "./dom.js";
import { askToForget, askToRename } from "./editing.js";
import { picture } from "./picture.js";
import { relationsView } from "./relations.js";
import { link, teachingLink } from "./route.js";
import { checkLink } from "./searches.js";
import { coalesced } from "./tasks.js";
import { openViewer } from "./viewer.js";
import { standsAlone, workspace } from "./workspace.js";

export function conceptsPage() {
  const element = h("div.concepts");
  const teach = h("a.button.primary", { href: link("teach") }, icon("plus"), "Teach a concept");
  const relations = h("section.relations", { "aria-label": "Relations" });

  const refresh = coalesced(async () => {
    if (!workspace.concepts.length) {
      const help = "A concept is a word of your own, learned from a few images that you mark.";
      return fill(element, empty("Nothing is taught yet", h("p", {}, help), teach));
    }
    const groups = Map.groupBy(workspace.concepts, (each) =>
      standsAlone(each) ? "" : each.attribute,
    );
    const sections = [...groups].sort(([a], [b]) => Boolean(a) - Boolean(b)).map(section);
    const body = h("div.columns", {}, h("div", {}, sections), relations);
    fill(element, h("div.bar", {}, h("h1", {}, "Concepts"), teach), body);
    if (workspace.images) fill(relations, relationsView(await get("relations")));
  });

  return { element, title: "Concepts", show: refresh, refresh };
}

function section([attribute, concepts]) {
  const label = `Rename the attribute ${attribute}`;
  const rename = h(
    "button",
    { "aria-label": label, onclick: () => askToRename(attribute) },
    "Rename",
  );
  const heading = h(
    "div.links",
    {},
    h("h2", {}, named(attribute)),
    concepts[0].likes > 0 && rename,
  );
  return h("section", {}, attribute ? heading : null, h("div.cards", {}, concepts.map(card)));
}

function card(concept) {
  const { examples, name } = concept;
  const example = (id, index) => {
    const image = Object.assign(picture(id), { loading: "lazy" });
    const onclick = () =>
      openViewer({ index, total: examples.length, hitAt: (each) => ({ id: examples[each] }) });
    return h("button.picture", { "aria-label": `Example ${index + 1} of ${name}`, onclick }, image);
  };
  const isOwn = concept.likes > 0;
  const marks = `${count(concept.likes, "like")}, ${count(concept.unlikes, "unlike")}`;
  const threshold = concept.threshold && ` · threshold ${Number(concept.threshold.toPrecision(3))}`;
  return h(
    "article.card",
    { "aria-label": name },
    h(
      "div.bar",
      {},
      h("h3", { title: concept.word }, named(concept.word)),
      h("small.quiet", {}, isOwn ? marks : "From a pack", threshold),
    ),
    isOwn
      ? h("div.examples", {}, examples.map(example))
      : h("p.quiet", {}, "A pack carries no examples."),
    h(
      "div.links",
      {},
      h("a", { href: link("search", { q: concept.spelling }) }, "Search"),
      h("a", { href: checkLink({ q: concept.spelling }) }, "Check"),
      isOwn && [
        h("a", { href: teachingLink(concept) }, "Teach"),
        h("a", { href: teachingLink(concept, { tab: "likes" }) }, "Examples"),
        h("button", { onclick: () => askToRename(name) }, "Rename"),
      ],
      h("button", { onclick: () => askToForget(concept) }, "Forget"),
    ),
  );
}
