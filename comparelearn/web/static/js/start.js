// The form that starts teaching a concept, from a phrase or from one image.

import { get, post } from "./api.js";
import { fill, h, named } from "./dom.js";
import { go, teachingLink } from "./route.js";
import { picture } from "./tile.js";
import { standsAlone, workspace } from "./workspace.js";

function labelled(label, input, help) {
  Object.assign(input, { ariaLabel: label, ariaDescription: help });
  return h("label.entry", {}, h("b", {}, label), input, h("span.quiet", {}, help));
}

export function startPage(parameters) {
  const image = parameters.get("image");
  const text = (attributes) =>
    h("input", { type: "text", autocomplete: "off", autocapitalize: "off", ...attributes });
  const name = text({ required: true, placeholder: "rusty", "data-focus": true });
  const start = text({ value: parameters.get("start"), placeholder: "a rusty piece of metal" });
  const attribute = text({ list: "attributes", placeholder: "condition" });
  const problem = h("div.problem", { role: "alert" });

  async function onsubmit(event) {
    event.preventDefault();
    const subject = { name: name.value, attribute: attribute.value.trim() || null };
    try {
      const concept = await (image
        ? post("lesson/mark", { ...subject, image, holds: true })
        : get("lesson", subject));
      const phrase = concept.taught ? null : start.value.trim() || concept.word;
      go("teach", { name: concept.word, attribute: concept.attribute, start: phrase });
    } catch (error) {
      fill(problem, h("p", {}, error.message));
    }
  }

  const attributes = new Set(
    workspace.concepts.filter((each) => !standsAlone(each)).map((each) => each.attribute),
  );
  const form = h(
    "form.card",
    { onsubmit },
    h("h1", {}, "Teach a concept"),
    h(
      "p.quiet",
      {},
      "You mark some images as like it or unlike it. It learns from each mark, and asks about the images that it is least sure of.",
    ),
    image &&
      h("div.seed", {}, h("div.picture", {}, picture(image)), "This image is its first example."),
    labelled("Name", name, "What you will call it in queries."),
    !image &&
      labelled(
        "What does it look like?",
        start,
        "Finds the first images to mark. Left empty, the name is used.",
      ),
    h(
      "details",
      {},
      h("summary", {}, "Make it one value of an attribute"),
      labelled("Attribute", attribute, "Values of one attribute exclude each other, as colors do."),
      h(
        "datalist",
        { id: "attributes" },
        [...attributes].map((value) => h("option", { value })),
      ),
    ),
    problem,
    h("button.primary", {}, "Start teaching"),
  );
  const chips = workspace.concepts
    .filter((each) => each.likes > 0)
    .map((each) => h("a.chip", { href: teachingLink(each) }, named(each.name)));
  const more =
    !image &&
    chips.length > 0 &&
    h("section", {}, h("h2", {}, "Or go on teaching"), h("div.chips", {}, chips));
  return { element: h("div.start", {}, form, more), title: "Teach" };
}
