// The workspace's status and concepts. They are polled, since the command line may change them.

import { get } from "./api.js";

export const workspace = { images: 0, revision: null, concepts: [] };

/** Returns whether anything has changed since the last call. */
export async function sync() {
  const status = await get("status");
  if (status.revision === workspace.revision) return false;
  Object.assign(workspace, status, { concepts: await get("concepts") });
  return true;
}

export const standsAlone = (concept) => concept.attribute === concept.word;

/** The changes that "like this, but..." can make, each as the API's `set` spells it. */
export function possibleChanges() {
  return workspace.concepts.flatMap(({ attribute, word, name }) => {
    const set = (value) => `${attribute}=${value}`;
    const isOnlyValue = workspace.concepts.every(
      (other) => other.attribute !== attribute || other.word === word,
    );
    if (attribute !== word || !isOnlyValue) return [{ attribute, label: name, set: set(word) }];
    return [
      { attribute, label: name, set: set("yes") },
      { attribute, label: `not ${name}`, set: set("no") },
    ];
  });
}
