// Modal dialogs.

import { catchFocus, fill, h } from "./dom.js";
import { submitting } from "./tasks.js";

/** A dialog that is removed when it closes, or when the address changes. */
export function modal(selector, label, content) {
  const dialog = h(`dialog${selector}`, { "aria-label": label, tabindex: -1 }, content);
  const life = new AbortController();
  dialog.addEventListener("close", () => {
    life.abort();
    dialog.remove();
    catchFocus();
  });
  addEventListener("popstate", () => dialog.close(), { signal: life.signal });
  document.body.appendChild(dialog).showModal();
  return dialog;
}

/** Asks before `act` is called. The dialog stays open, with the reason, if that is refused. */
export function ask({ heading, body, submit, cancel = "Cancel", act }) {
  const problem = h("div.problem", { role: "alert" });
  const onsubmit = submitting(
    () => act().then(() => dialog.close()),
    (error) => fill(problem, h("p", {}, error.message)),
  );
  const back = h("button", { type: "button", onclick: () => dialog.close() }, cancel);
  const title = h("h2", {}, heading);
  const form = h(
    "form.sheet",
    { onsubmit },
    title,
    body,
    problem,
    h("div.tools", {}, back, submit),
  );
  const dialog = modal(".confirm", title.textContent, form);
}
