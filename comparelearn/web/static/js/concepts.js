// The page that lists the concepts, with their examples and their relations.

import { coalesced, get, post, report } from "./api.js";
import { count, empty, fill, h, icon, modal, named } from "./dom.js";
import { relationsView } from "./relations.js";
import { teachingLink, link } from "./route.js";
import { picture } from "./tile.js";
import { openViewer } from "./viewer.js";
import { standsAlone, sync, workspace } from "./workspace.js";

export function conceptsPage() {
  const element = h("div.concepts");
  const teach = () =>
    h("a.button.primary", { href: link("teach") }, icon("plus"), "Teach a concept");
  const relations = h("section.relations", { "aria-label": "Relations" });

  const refresh = coalesced(async () => {
    if (!workspace.concepts.length) {
      const help = h(
        "p",
        {},
        "A concept is a word of your own, learned from a few images that you mark.",
      );
      return fill(element, empty("Nothing is taught yet", help, teach()));
    }
    const groups = new Map();
    for (const concept of workspace.concepts) {
      const heading = standsAlone(concept) ? "" : concept.attribute;
      groups.set(heading, [...(groups.get(heading) ?? []), concept]);
    }
    const sections = [...groups]
      .sort(([a], [b]) => Boolean(a) - Boolean(b))
      .map(([heading, concepts]) =>
        h(
          "section",
          {},
          heading ? h("h2", {}, named(heading)) : null,
          h("div.cards", {}, concepts.map(card)),
        ),
      );
    const body = h("div.columns", {}, h("div", {}, sections), relations);
    fill(element, h("div.bar", {}, h("h1", {}, "Concepts"), teach()), body);
    if (workspace.images) fill(relations, relationsView(await get("relations")));
  });

  function card(concept) {
    const example = (id) => {
      const image = picture(id);
      image.loading = "lazy";
      return h(
        "button.picture",
        { "aria-label": `Example of ${concept.name}`, onclick: () => openViewer({ id }) },
        image,
      );
    };
    const isOwn = concept.likes > 0;
    const marks = `${count(concept.likes, "like")}, ${count(concept.unlikes, "unlike")}`;
    return h(
      "article.card",
      { "aria-label": concept.name },
      h(
        "div.bar",
        {},
        h("h3", {}, named(concept.word)),
        h("small.quiet", {}, isOwn ? marks : "From a pack"),
      ),
      isOwn
        ? h("div.examples", {}, concept.examples.map(example))
        : h("p.quiet", {}, "A pack carries no examples."),
      h(
        "div.links",
        {},
        h("a", { href: link("search", { q: concept.spelling }) }, "Search"),
        isOwn && h("a", { href: teachingLink(concept) }, "Teach"),
        isOwn && h("a", { href: `${teachingLink(concept)}&tab=likes` }, "Examples"),
        h("button", { onclick: () => confirmForgetting(concept) }, "Forget"),
      ),
    );
  }

  function confirmForgetting({ name, word, attribute }) {
    const forget = () =>
      post("lesson/forget", { name: word, attribute })
        .then(sync)
        .then(refresh, report)
        .finally(() => dialog.close());
    const keep = h("button", { onclick: () => dialog.close() }, "Keep it");
    const dialog = modal(
      ".confirm",
      "Forget a concept",
      h(
        "div.sheet",
        {},
        h("h2", {}, "Forget “", named(name), "”?"),
        h("p", {}, "Its marks go with it, and this cannot be undone. Your images are not touched."),
        h("div.tools", {}, keep, h("button.danger", { onclick: forget }, "Forget")),
      ),
    );
  }

  refresh();
  return { element, title: "Concepts", refresh };
}
