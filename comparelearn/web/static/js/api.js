// Calls to the server. /openapi.json describes them.

import { toast } from "./dom.js";

export class Refusal extends Error {
  constructor(problem) {
    super(problem.message);
    this.problem = problem;
  }
}

/** Builds a query string. A list repeats its key, and empty values are left out. */
export function encode(parameters) {
  const pairs = Object.entries(parameters).flatMap(([key, value]) =>
    [value].flat().map((each) => [key, each]),
  );
  return new URLSearchParams(pairs.filter(([, value]) => value != null && value !== "")).toString();
}

export const address = (path, parameters = {}) => `/api/${path}?${encode(parameters)}`;

export const get = (path, parameters) => call(address(path, parameters));

export const post = (path, body) =>
  call(`/api/${path}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
    keepalive: true,
  });

export const report = (error) => toast(error.message, { isError: true });

async function call(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Refusal({
      message: "The server does not answer. Is `comparelearn serve` still running?",
    });
  });
  const fault = { message: "The server failed. Its terminal says why." };
  if (!response.ok) throw new Refusal(await response.json().catch(() => fault));
  return response.status === 204 ? null : response.json();
}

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
      await work().catch(report);
    }
    running = false;
  };
}
