// Keep asynchronous work from overlapping.

import { report } from "./toast.js";

export const sleep = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));

/** Runs `work` one call at a time. Calls made meanwhile become a single one afterwards. */
export function coalesced(work) {
  let running = false;
  let wanted = false;
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    while (wanted) {
      wanted = false;
      // The banner reports a lost connection, and pages refresh when it is back.
      await work().catch((error) => error.isDisconnection || report(error));
    }
    running = false;
  };
}

/** Makes a form's handler, which ignores a second submission while the first is under way. */
export function submitting(work, onError) {
  return async (event) => {
    event.preventDefault();
    const form = event.currentTarget;
    if (form.ariaBusy === "true") return;
    form.ariaBusy = true;
    await work().catch(onError);
    form.ariaBusy = false;
  };
}
