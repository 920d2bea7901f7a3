// What the large view says of an image, and the links that lead on from it.

import { chance, h, named } from "./dom.js";
import { changeChoices } from "./likeness.js";
import { Menu } from "./menu.js";
import { link } from "./route.js";
import { currentSearch, likeSearch, searchLink } from "./searches.js";
import { chancesOf } from "./tile.js";

const MOST_CONCEPTS = 8;

/** `hit` is as its list has it, and `image` is the server's description. */
export function detailsView(hit, image, isTeaching) {
  const section = (heading, rows) =>
    rows.length > 0 &&
    h(
      "section",
      {},
      h("h3", {}, heading),
      rows.map((row) => chance(...row)),
    );
  const paths = hit.paths ?? image.paths;
  const isIndexed = paths.length > 0;
  const folder = paths[0]?.replace(/(?<=.)[/\\][^/\\]*$/, "");
  const actions = h(
    "div.actions",
    {},
    h(
      isTeaching ? "a.button" : "a.button.primary",
      { href: searchLink(likeSearch(hit.id)) },
      "More like this",
    ),
    new Menu().show(
      "Like this, but…",
      changeChoices({ ...currentSearch(), like: hit.id, box: null }),
    ),
    isIndexed && [
      h(
        "a.button",
        { href: searchLink({ ...currentSearch(), within: [folder] }) },
        "Only this folder",
      ),
      h("a.button", { href: link("teach", { image: hit.id }) }, "Teach a concept from this"),
    ],
  );
  const likeliest = Object.entries(image.concepts).sort(([, a], [, b]) => b - a);
  const taken = image.taken?.slice(0, 16).replace("T", " ");
  return [
    h(
      "div",
      {},
      (isIndexed ? paths : image.taught_from).map((path) => h("p.path", {}, named(path))),
      taken && h("p.taken", {}, "Taken ", h("time", {}, taken)),
    ),
    !isIndexed && h("p.quiet", {}, "This example is not indexed, so no search finds it."),
    actions,
    section("This query", chancesOf(hit)),
    section("Likeliest concepts", likeliest.slice(0, MOST_CONCEPTS)),
  ];
}

/** What can be done with a selected part. `like` marks it, while a concept is being taught. */
export function partView(id, selection, like) {
  const { box } = selection;
  const toggle = h(
    "button",
    { onclick },
    box ? "Select the whole image" : "Select a part, or drag on the picture",
  );
  function onclick() {
    selection.set(selection.box ? null : [0.25, 0.25, 0.75, 0.75]);
  }
  if (!box) return toggle;
  return [
    toggle,
    h("small.quiet", {}, "Drag on the picture. Arrows move the box, and with Shift resize it."),
    like
      ? h("button.primary", { onclick: like }, "Like this part")
      : h(
          "a.button",
          { href: link("teach", { image: id, box: `${box}` }) },
          "Teach from this part",
        ),
    h("a.button", { href: searchLink(likeSearch(id, `${box}`)) }, "Search by this part"),
  ];
}
