// The outline of a hit's match, drawn over its picture.

const SVG = "http://www.w3.org/2000/svg";

export class Outline {
  element = document.createElementNS(SVG, "svg");
  #image;
  #box = null;

  /** The outline scales as `image` does with `object-fit: contain`, so both must fill one parent. */
  constructor(image) {
    this.#image = image;
    this.element.setAttribute("class", "outline");
    this.element.setAttribute("aria-hidden", "true");
    image.addEventListener("load", () => this.show(this.#box));
  }

  /** `box` is left, top, right and bottom as fractions of the image, or null. */
  show(box) {
    this.#box = box;
    this.#image.classList.toggle("whole", Boolean(box));
    const { naturalWidth: width, naturalHeight: height } = this.#image;
    if (!box || !width) return this.element.replaceChildren();
    const [left, top, right, bottom] = box.map((share, n) => share * (n % 2 ? height : width));
    const edge = document.createElementNS(SVG, "path");
    edge.setAttribute("d", `M${left} ${top}H${right}V${bottom}H${left}Z`);
    this.element.setAttribute("viewBox", `0 0 ${width} ${height}`);
    this.element.replaceChildren(edge);
  }
}
