// Build elements. A string always becomes a text node, so no name is ever read as markup.

const SVG = "http://www.w3.org/2000/svg";
const CONTROLS = "a[href], button, input, summary";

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

/** Replaces the children. If one had the focus, the control that stands for it now gets it. */
export function fill(element, ...children) {
  const focused = document.activeElement;
  const role = focused !== element && element.contains(focused) && roleOf(focused);
  element.replaceChildren(
    ...children.flat(Infinity).filter((child) => child != null && child !== false),
  );
  if (role) {
    const controls = [...element.querySelectorAll(CONTROLS)];
    const twin = focused.isConnected ? focused : controls.find((each) => roleOf(each) === role);
    (twin ?? controls[0])?.focus({ preventScroll: true });
    catchFocus();
  }
  return element;
}

function roleOf(control) {
  const group = control.parentElement.closest("[aria-label]");
  return [group?.ariaLabel, control.tagName, control.ariaLabel ?? control.textContent].join("\n");
}

/** If nothing has the focus, gives it to the open dialog or the page. */
export function catchFocus() {
  if (document.activeElement !== document.body) return;
  const holder = document.querySelector("dialog[open]") ?? document.querySelector("main");
  holder.focus({ preventScroll: true });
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

export const textField = (attributes) =>
  h("input", { type: "text", autocomplete: "off", autocapitalize: "off", ...attributes });

export function labelled(label, input, help) {
  Object.assign(input, { ariaLabel: label, ariaDescription: help });
  return h("label.entry", {}, h("b", {}, label), input, help && h("span.quiet", {}, help));
}

export const empty = (heading, ...more) => h("div.empty", {}, h("h2", {}, heading), ...more);

export const count = (number, noun) =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** The key in lower case, or null if it is being typed into a field or is a browser's shortcut. */
export function keyOf(event) {
  const isTaken = event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented;
  return isTaken || event.target.matches("input[type=text]") ? null : event.key.toLowerCase();
}

/** A message in which backticks enclose code. */
export const prose = (text) =>
  text.split(/`([^`]+)`/).map((part, place) => (place % 2 ? h("code", {}, part) : part));

const stickyHeader = () => document.querySelector(".sticky");

/** The height of the page's sticky header. */
export const coveredHeight = () => (stickyHeader()?.offsetHeight ?? 0) + 6;

/** Whether the middle of the element is in the window, and not behind the header. */
export function isInView(element) {
  const { top, height } = element.getBoundingClientRect();
  const middle = top + height / 2;
  return middle > (stickyHeader()?.getBoundingClientRect().bottom ?? 0) && middle < innerHeight;
}

export function reveal(element) {
  const { top, bottom } = element.getBoundingClientRect();
  scrollBy(0, Math.min(top - coveredHeight(), Math.max(0, bottom + 12 - innerHeight)));
}

export const keyHints = (...hints) =>
  h(
    "span.keys.quiet",
    {},
    hints.map(([keys, text]) => [[...keys].map((key) => h("kbd", {}, key)), ` ${text} `]),
  );

/** A double click acts once. Its second half would meet whatever the first has put there. */
export function ignoreSecondClicks() {
  const ignore = (event) => {
    const { detail, target } = event;
    const acts = target.matches("dialog") || target.closest("a, button:not([data-repeats])");
    if (detail < 2 || !acts) return;
    event.preventDefault();
    event.stopPropagation();
  };
  for (const type of ["mousedown", "click"]) addEventListener(type, ignore, { capture: true });
}
