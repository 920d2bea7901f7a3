// A button that opens a list of links or buttons. Nothing is chosen until one is pressed.

import { fill, h } from "./dom.js";

const STEPS = new Map([
  ["ArrowDown", 1],
  ["ArrowUp", -1],
]);

export class Menu {
  #button = h("summary.button");
  #choices = h("div.choices", {
    onclick: () => this.#close(),
    onmousedown: (event) => event.preventDefault(), // Safari would move the focus out of the menu.
  });
  element = h(
    "details.menu",
    {
      hidden: true,
      onkeydown: (event) => this.#onKey(event),
      onfocusout: ({ relatedTarget }) => {
        if (relatedTarget && !this.element.contains(relatedTarget)) this.element.open = false;
      },
    },
    this.#button,
    this.#choices,
  );

  /** Without choices, the menu is hidden. */
  show(label, choices) {
    fill(this.#button, label);
    fill(this.#choices, choices);
    this.element.hidden = !choices.length;
    return this.element;
  }

  #close() {
    this.element.open = false;
    this.#button.focus({ preventScroll: true });
  }

  #onKey(event) {
    const choices = [...this.#choices.children];
    if (event.key === "Escape" && this.element.open) this.#close();
    else if (STEPS.has(event.key)) {
      this.element.open = true;
      const next = choices.indexOf(event.target) + STEPS.get(event.key);
      choices.at(Math.max(-1, next) % choices.length).focus();
    } else return;
    event.preventDefault();
  }
}

addEventListener("click", ({ target }) => {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(target);
});
