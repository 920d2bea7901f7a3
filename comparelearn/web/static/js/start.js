// The form that starts teaching a concept, from a phrase or from one image.

import { Outline } from "./box.js";
import { count, fill, h, labelled, named, prose, textField } from "./dom.js";
import { Marks } from "./marks.js";
import { picture } from "./picture.js";
import { go, teachingLink } from "./route.js";
import { submitting } from "./tasks.js";
import { standsAlone, workspace } from "./workspace.js";

export function startPage(parameters, signal) {
  const image = parameters.get("image");
  const box = parameters.get("box")?.split(",").map(Number);
  const name = textField({ required: true, placeholder: "rusty", "data-focus": true });
  const start = textField({
    value: parameters.get("start"),
    placeholder: "a rusty piece of metal",
  });
  const attribute = textField({ list: "attributes", placeholder: "condition" });
  const problem = h("div.problem", { role: "alert" });
  const question = h("div.question", { role: "alert" });
  const submit = h("button.primary");
  let isTakenNameKnown;

  function reset() {
    isTakenNameKnown = false;
    [problem, question].forEach((each) => fill(each));
    fill(submit, "Start teaching");
  }

  async function begin() {
    const typed = { name: name.value, attribute: attribute.value.trim() || null };
    const marks = new Marks(typed, signal);
    await marks.load();
    if (signal.aborted) return;
    const { concept } = marks;
    if (image && concept.likes.length && !isTakenNameKnown) return askAboutTakenName(concept);
    const phrase = concept.taught ? null : start.value.trim() || concept.word;
    const goOn = () => go(teachingLink(concept, { start: phrase }));
    if (image) marks.set({ id: image, name: "The first example" }, true, { box }, goOn);
    else goOn();
  }

  function askAboutTakenName({ word, likes }) {
    isTakenNameKnown = true;
    const text = `” is taught already, from ${count(likes.length, "like")}.`;
    fill(question, "“", named(word), text, " Add this image to those, or type another name.");
    fill(submit, "Add to that concept");
  }

  const attributes = new Set(
    workspace.concepts.filter((each) => !standsAlone(each)).map((each) => each.attribute),
  );
  const onsubmit = submitting(begin, (error) => fill(problem, h("p", {}, prose(error.message))));
  const form = h(
    "form.card",
    { onsubmit, oninput: reset },
    h("h1", {}, "Teach a concept"),
    h(
      "p.quiet",
      {},
      "You mark some images as like it or unlike it. It learns from each mark, and asks about the images that it is least sure of.",
    ),
    image && seedView(image, box),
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
      labelled(
        "Attribute",
        attribute,
        "Values of one attribute exclude each other, as colors do. The name color:orange does the same.",
      ),
      h(
        "datalist",
        { id: "attributes" },
        [...attributes].map((value) => h("option", { value })),
      ),
    ),
    problem,
    question,
    submit,
  );
  const chips = workspace.concepts
    .filter((each) => each.likes > 0)
    .map((each) => h("a.chip", { href: teachingLink(each) }, named(each.name)));
  const more =
    !image &&
    chips.length > 0 &&
    h("section", {}, h("h2", {}, "Or go on teaching"), h("div.chips", {}, chips));
  reset();
  return { element: h("div.start", {}, form, more), title: "Teach" };
}

function seedView(id, box) {
  const image = picture(id);
  const outline = new Outline(image);
  outline.show(box);
  const text = `This ${box ? "part" : "image"} is its first example.`;
  return h("div.seed", {}, h("div.picture", {}, image, outline.element), text);
}
