// Messages about one mark, each beside the picture of its image.

import { h, named } from "./dom.js";
import { picture } from "./picture.js";
import { markName } from "./tile.js";
import { report, toast } from "./toast.js";

/** A mark needs a message only if it is refused, or does more or less than it seems to. */
export function tellOfOutcome({ step }, { mark, refusal }, { word, likes, unlikes }) {
  if (refusal) report({ message: step.is_undo ? refusal : `That mark was not stored. ${refusal}` });
  else if (mark.other_value) tell(mark, otherValue(mark));
  else if (step.is_undo) return;
  else if (mark.before && !mark.holds && !likes.length)
    tell(mark, "That was the last like, so ", named(word), " is not taught any more.");
  else if (mark.holds == null && mark.before == null && unlikes.includes(mark.id))
    tell(mark, "It is a like of another value, and stays an unlike until it is removed there.");
}

export function tellOfUndo({ step, shown }) {
  tell(shown, `Undid the ${markName(step.holds) || "removal"}.`);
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
