// An image from the server. If it cannot be loaded, the reason stands in its place.

import { address, request } from "./api.js";
import { h, icon } from "./dom.js";
import { events } from "./workspace.js";

export const pictureAddress = (id, size = "thumbnail") =>
  address(`images/${encodeURIComponent(id)}/${size}`);

export function picture(id) {
  const image = h("img", {
    src: pictureAddress(id),
    alt: "",
    decoding: "async",
    fetchpriority: "low",
    draggable: "false",
    onload: () => explain(image, null),
    onerror: () => findCause(image),
  });
  return image;
}

/** The thumbnail is usually at hand, and stands in until the larger picture has arrived. */
export function largePicture(id) {
  const image = picture(id);
  preload(id, "preview").then((isThere) => isThere && (image.src = pictureAddress(id, "preview")));
  return image;
}

/** Resolves once the picture is in the browser's cache, or has failed. */
export const preload = (id, size) =>
  h("img", { src: pictureAddress(id, size) })
    .decode()
    .then(
      () => true,
      () => false,
    );

/** An image's error does not say whether the file is gone or the server is, so ask again. */
async function findCause(image) {
  if (!image.src) return;
  const error = await request(image.src).then(
    () => new Error("The picture could not be loaded."),
    (refusal) => refusal,
  );
  explain(image, error);
}

function explain(image, error) {
  image.parentElement?.querySelector(".missing")?.remove();
  image.hidden = Boolean(error);
  if (!error) return;
  const brief = h("span.brief", {}, error.status === 404 ? "No picture" : "Not loaded");
  const cause = h("span.cause", {}, error.message);
  image.after(h("span.missing", { title: error.message }, icon("missing"), brief, cause));
}

events.addEventListener("reconnect", () => {
  for (const image of document.querySelectorAll("img[hidden]"))
    image.setAttribute("src", address(new URL(image.src).pathname.slice("/api/".length)));
});
