// Modal dialogs.

import { catchFocus, fill, h, prose } from "./dom.js";
import { submitting } from "./tasks.js";

/**
 * A dialog that is removed when it closes, or when the address changes. Returns it with `close()`,
 * and with a `signal` that is aborted then. The dialog's own event would come after the next key.
 */
export function modal(selector, label, content) {
  const dialog = h(`dialog${selector}`, { "aria-label": label, tabindex: -1 }, content);
  const life = new AbortController();
  function close() {
    dialog.close();
    dialog.remove();
    life.abort();
    catchFocus();
  }
  dialog.addEventListener("close", close, { signal: life.signal });
  addEventListener("popstate", close, { signal: life.signal });
  document.body.appendChild(dialog).showModal();
  return { dialog, close, signal: life.signal };
}

/**
 * Asks before `act(signal)` is called. The signal is aborted if the user cancels meanwhile.
 * The dialog stays open if `act` gives false, or with the reason if it is refused.
 */
export function ask({ heading, body, submit, cancel = "Cancel", act }) {
  const problem = h("div.problem", { role: "alert" });
  const onsubmit = submitting(
    async () => {
      fill(problem);
      if ((await act(signal)) !== false) close();
    },
    (error) => fill(problem, h("p", {}, prose(error.message))),
  );
  const back = h("button.cancel", { type: "button", onclick: () => close() }, cancel);
  const title = h("h2", {}, heading);
  const form = h(
    "form.sheet",
    { onsubmit },
    title,
    body,
    problem,
    h("div.tools", {}, back, submit),
  );
  const { close, signal } = modal(".confirm", title.textContent, form);
}
