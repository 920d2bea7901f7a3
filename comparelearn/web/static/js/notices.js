// Messages about one mark, each beside the picture of its image.

import { h, named } from "./dom.js";
import { picture } from "./picture.js";
import { markName } from "./tile.js";
import { toast } from "./toast.js";

/** Most marks need no message. One that also changes another concept does. */
export function tellOfMark(mark) {
  if (mark.other_value) tell(mark, otherValue(mark));
}

export function tellOfUndo(mark) {
  const undone = mark.before == null ? "removal" : markName(mark.before);
  tell(mark, `Undid the ${undone}. `, mark.other_value && otherValue(mark));
}

export function tellOfDropped(mark) {
  tell(mark, `This mark had to be dropped. ${mark.problem}`);
}

const otherValue = ({ holds, other_value: value }) =>
  holds
    ? ["It is no longer a like of ", named(value), ", as an image has one value."]
    : ["It is a like of ", named(value), " again."];

function tell({ id, name }, ...message) {
  const text = h("span", {}, h("b", {}, named(name)), h("span", {}, message));
  toast(h("span.picture", { "data-id": id }, picture(id)), text);
}
