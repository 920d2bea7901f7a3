// A short message at the bottom of the window, above any dialog.

import { fill, h, prose } from "./dom.js";

const element = document.querySelector("#toast");
let timer;

export function toast(...children) {
  show("", children);
}

export function report(error) {
  show("error", h("span", {}, prose(error.message)));
}

function show(className, children) {
  const hide = () => element.togglePopover(false);
  hide(); // Showing it again puts it above a dialog that has opened since.
  element.className = className;
  element.showPopover();
  fill(element, children);
  clearTimeout(timer);
  timer = setTimeout(hide, className || element.querySelector("button") ? 10_000 : 5000);
}
