// Rename and forget concepts, and undo changes. A concept is named before it is removed.

import { post, send } from "./api.js";
import { ask } from "./dialog.js";
import { count, fill, h, labelled, named, textField } from "./dom.js";
import { report, toast } from "./toast.js";
import { sync, workspace } from "./workspace.js";

const WOULD_REMOVE = 409;

/** `old` is the name of a concept or an attribute. */
export function askToRename(old) {
  const question = h("div.question", { role: "alert" });
  const submit = h("button");
  let removed;

  function warnOf(problem) {
    removed = problem?.removed ?? [];
    fill(question, problem && named(problem.message));
    fill(submit, problem ? "Merge and remove" : "Rename").className = problem
      ? "danger"
      : "primary";
  }

  const field = textField({ value: old, required: true, oninput: () => warnOf(null) });
  const help =
    "A name that is taken merges the two. color:orange makes a concept a value of color.";
  warnOf(null);
  ask({
    heading: ["Rename “", named(old), "”"],
    body: [labelled("New name", field, help), question],
    submit,
    async act(signal) {
      const asked = { old, new: field.value, may_remove: removed };
      try {
        const change = await post("rename", asked);
        if (change) finish(change.summary, [change.number], signal);
      } catch (error) {
        if (error.status !== WOULD_REMOVE) throw error;
        if (field.value === asked.new) warnOf(error.problem);
        return false;
      }
    },
  });
  field.select();
}

export function askToForget({ name, word, attribute, likes }) {
  const values = workspace.concepts.filter((each) => each.attribute === attribute);
  const whole = !likes && values.length > 1;
  const lost = likes ? `Its ${count(likes, "like")} and its own unlikes go with it. ` : "";
  const together = whole && [
    "A pack's values share one model, so all of them go: ",
    named(values.map((each) => each.word).join(", ")),
    ". ",
  ];
  const subject = whole ? attribute : name;
  ask({
    heading: ["Forget “", named(subject), "”?"],
    body: h("p", {}, lost, together, "Your images are not touched, and this can be undone."),
    cancel: "Keep it",
    submit: h("button.danger", {}, "Forget"),
    async act(signal) {
      const { headers } = await send("lesson/forget", { name: word, attribute, whole });
      finish(`Forgot ${subject}.`, [Number(headers.get("Change"))], signal);
    },
  });
}

/** Undoes a change of the history, after a question if that would remove concepts. */
export async function askToUndo({ number, summary }) {
  async function undo(removed, signal) {
    const change = await post("undo", { change: number, may_remove: removed });
    finish(change.summary, [change.number], signal);
  }

  try {
    await undo([]);
  } catch (error) {
    if (error.status !== WOULD_REMOVE) return report(error);
    ask({
      heading: "Undo this change?",
      body: [h("p.quiet", {}, named(summary)), h("p", {}, named(error.message))],
      submit: h("button.danger", {}, "Undo and remove"),
      act: (signal) => undo(error.problem.removed, signal),
    });
  }
}

/** A request cannot be called back, so a change that was cancelled meanwhile is undone. */
export function finish(summary, numbers, signal) {
  async function undo() {
    let done;
    for (const change of numbers.toReversed()) done = await post("undo", { change }).finally(sync);
    return done;
  }

  if (signal?.aborted) return void undo().catch(report);
  const onclick = () => undo().then((done) => toast(h("span", {}, named(done.summary))), report);
  const title = "The History page (H) can also undo it";
  toast(h("span", {}, named(summary)), h("button", { onclick, title }, "Undo"));
  sync();
}
