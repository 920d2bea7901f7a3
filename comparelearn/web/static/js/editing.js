// Rename and forget concepts. Each change is confirmed first, and can be undone afterwards.

import { post, send } from "./api.js";
import { ask } from "./dialog.js";
import { count, h, labelled, named, textField } from "./dom.js";
import { report, toast } from "./toast.js";
import { sync } from "./workspace.js";

/** `old` is the name of a concept or an attribute. */
export function askToRename(old) {
  const field = textField({ value: old, required: true });
  const help =
    "A name that is taken merges the two. color:orange makes a concept a value of color.";
  ask({
    heading: ["Rename “", named(old), "”"],
    body: labelled("New name", field, help),
    submit: h("button.primary", {}, "Rename"),
    async act() {
      const change = await post("rename", { old, new: field.value });
      if (change) offerUndo(change.summary, change.number);
    },
  });
  field.select();
}

export function askToForget({ name, word, attribute, likes }) {
  const lost = likes ? `Its ${count(likes, "like")} and its own unlikes go with it. ` : "";
  ask({
    heading: ["Forget “", named(name), "”?"],
    body: h("p", {}, lost, "Your images are not touched, and this can be undone."),
    cancel: "Keep it",
    submit: h("button.danger", {}, "Forget"),
    async act() {
      const { headers } = await send("lesson/forget", { name: word, attribute });
      offerUndo(`Forgot ${name}.`, Number(headers.get("Change")));
    },
  });
}

function offerUndo(summary, change) {
  const finish = (text, button) => {
    toast(h("span", {}, named(text)), button);
    sync();
  };
  const onclick = () => post("undo", { change }).then((undo) => finish(undo.summary), report);
  finish(summary, h("button", { onclick }, "Undo"));
}
