// Marks and undos that the server has not confirmed. They wait in the browser's storage, so that
// they outlive a reload, the tab and the server. Sending one twice does no harm.

import { send } from "./api.js";
import { coalesced } from "./tasks.js";
import { report } from "./toast.js";
import { events, sync, workspace } from "./workspace.js";

const PREFIX = "unsent:";
const MOST_CHARACTERS = 8000;

/**
 * `unsent` holds `{subject, step, shown}` in order. `isStuck` says that the last try has failed.
 * Fires "answer", with the `batch` and the server's `answer` as the detail, and "change".
 */
export const outbox = Object.assign(new EventTarget(), { unsent: [], isStuck: false });

const nameOf = ({ step }) => `${PREFIX}${step.key}${step.is_undo ? ":undo" : ""}`;

export function enqueue(item) {
  const order = Math.max(Date.now(), (outbox.unsent.at(-1)?.order ?? 0) + 1);
  const stored = { ...item, order, folder: workspace.folder };
  localStorage.setItem(nameOf(stored), JSON.stringify(stored));
  outbox.unsent.push(stored);
  outbox.dispatchEvent(new Event("change"));
  flush();
}

const flush = coalesced(async () => {
  while (outbox.unsent.length) {
    const batch = firstBatch();
    let answer;
    try {
      answer = await (await sendBatch(batch)).json();
    } catch (error) {
      const isRefused = error.status >= 400 && error.status < 500 && !error.isDisconnection;
      if (!isRefused) return getStuck(error);
      report({ message: `That mark was not stored. ${error.message}` });
    }
    for (const item of outbox.unsent.splice(0, batch.length)) localStorage.removeItem(nameOf(item));
    outbox.isStuck = false;
    outbox.dispatchEvent(new CustomEvent("answer", { detail: { batch, answer } }));
    outbox.dispatchEvent(new Event("change"));
    sync();
  }
});

let lastTold;

function getStuck(error) {
  if (lastTold !== outbox.unsent.at(-1))
    report({
      message: `That mark was not stored yet, and waits in this browser. ${error.message}`,
    });
  [lastTold, outbox.isStuck] = [outbox.unsent.at(-1), true];
  outbox.dispatchEvent(new Event("change"));
}

/** The first steps that have one subject, and that fit in one request. */
function firstBatch() {
  const subject = JSON.stringify(outbox.unsent[0].subject);
  let size = 0;
  const end = outbox.unsent.findIndex(
    (each) =>
      (size += JSON.stringify(each.step).length) > MOST_CHARACTERS ||
      JSON.stringify(each.subject) !== subject,
  );
  return outbox.unsent.slice(0, end < 0 ? undefined : end);
}

const sendBatch = (batch) =>
  send("lesson/steps", { ...batch[0].subject, steps: batch.map((each) => each.step) }, true);

// What an earlier page has left for this workspace is taken over once the server has named that.
let folder;
events.addEventListener("status", () => {
  if (workspace.failure) return;
  if (folder !== workspace.folder) {
    folder = workspace.folder;
    outbox.unsent = Object.keys(localStorage)
      .filter((name) => name.startsWith(PREFIX))
      .map((name) => JSON.parse(localStorage.getItem(name)))
      .filter((item) => item?.folder === folder)
      .sort((a, b) => a.order - b.order);
  }
  flush();
});
addEventListener("pagehide", () => outbox.unsent.length && sendBatch(firstBatch()).catch(() => {}));
