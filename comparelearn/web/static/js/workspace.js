// The workspace's status and concepts. They are polled, since the command line may change them.

import { connection, get } from "./api.js";
import { coalesced } from "./tasks.js";

const IDLE_MILLISECONDS = 2500;
const BUSY_MILLISECONDS = 500;

/** The server's status, with its `concepts`, and the `failure` of the last poll if it failed. */
export const workspace = { images: 0, revision: null, concepts: [], failure: null };

/** Fires "status" after each poll, "change" if the workspace has changed, and "reconnect". */
export const events = new EventTarget();

let timer;
let wasLost = false;
connection.addEventListener("lost", () => (wasLost = true));

/** Polls now, and then every so often. The answer waits for the fit of any new marks. */
export const sync = coalesced(async () => {
  clearTimeout(timer);
  const before = { ...workspace };
  let isBack = false;
  try {
    if (!document.hidden || !workspace.revision) {
      await load();
      [isBack, wasLost] = [wasLost || Boolean(before.failure), false];
    }
  } catch (error) {
    workspace.failure = error;
  }
  const isBusy = workspace.queued_marks > 0 || workspace.indexing;
  timer = setTimeout(sync, isBusy ? BUSY_MILLISECONDS : IDLE_MILLISECONDS);
  const hasChanged = ["revision", "queued_marks"].some((key) => before[key] !== workspace[key]);
  events.dispatchEvent(new Event("status"));
  if (isBack) events.dispatchEvent(new Event("reconnect"));
  if (isBack || hasChanged) events.dispatchEvent(new Event("change"));
});

async function load() {
  const status = await get("status");
  const isSame = status.revision === workspace.revision;
  const concepts = isSame ? workspace.concepts : await get("concepts");
  Object.assign(workspace, status, { concepts, failure: null });
}

export const standsAlone = (concept) => concept.attribute === concept.word;
