// Build elements. A string always becomes a text node, so no name is ever read as markup.

const SVG = "http://www.w3.org/2000/svg";

/** `h("a.button", {href, onclick}, "text")`. Children that are null or false are left out. */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false)
      element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(
    ...children.flat(Infinity).filter((child) => child != null && child !== false),
  );
  return element;
}

export function icon(name) {
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(SVG, "use")).setAttribute("href", `#icon-${name}`);
  return svg;
}

/** Isolates a user's word, so that right-to-left text cannot reorder the sentence around it. */
export const named = (name) => h("bdi", {}, name);

/** A name and its probability, over a bar of that length. */
export function chance(name, probability) {
  const row = h("div.chance", { title: name }, named(name), h("b", {}, probability.toFixed(2)));
  row.style.setProperty("--share", probability);
  return row;
}

export const empty = (heading, ...more) => h("div.empty", {}, h("h2", {}, heading), ...more);

export const count = (number, noun) =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export const isTyping = (event) => event.target.matches("input:not([type=range]), select");

let toastTimer;

export function toast(message, { isError = false } = {}) {
  const element = fill(document.querySelector("#toast"), message);
  element.className = isError ? "shown error" : "shown";
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (element.className = ""), isError ? 8000 : 2500);
}

/** A modal dialog that is removed when it closes, or when the page changes. */
export function modal(selector, label, ...children) {
  const dialog = h(`dialog${selector}`, { "aria-label": label }, ...children);
  const close = () => dialog.close();
  dialog.addEventListener("click", (event) => event.target === dialog && close());
  dialog.addEventListener("close", () => {
    dialog.remove();
    removeEventListener("hashchange", close);
  });
  addEventListener("hashchange", close);
  document.body.appendChild(dialog).showModal();
  return dialog;
}
