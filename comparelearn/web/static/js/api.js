// Calls to the server. /openapi.json describes them.

// The server's cookie counts only with this key, which no other port of the host can read.
const token = new URLSearchParams(location.search).get("token");
if (token) localStorage.setItem("key", token.slice(0, Math.floor(token.length / 2)));
const key = () => localStorage.getItem("key") ?? "";

export class Refusal extends Error {
  /** `status` is that of the response, or 0 if there was none. */
  constructor(problem, status) {
    super(problem.message);
    Object.assign(this, { problem, status });
  }

  /** Whether the server is gone or has a new token, so that every other call fails too. */
  get isDisconnection() {
    return this.status === 0 || this.status === 401;
  }
}

/** Fires "lost" when any call meets a disconnection, which may be over before the next poll. */
export const connection = new EventTarget();

/** Builds a query string. A list repeats its key, and empty values are left out. */
export function encode(parameters) {
  const pairs = Object.entries(parameters).flatMap(([key, value]) =>
    [value].flat().map((each) => [key, each]),
  );
  return new URLSearchParams(pairs.filter(([, value]) => value != null && value !== "")).toString();
}

/** The address of a picture or a download, which the browser fetches by itself. */
export const address = (path, parameters = {}) =>
  `/api/${path}?${encode({ ...parameters, key: key() })}`;

export const get = async (path, parameters = {}) =>
  (await request(`/api/${path}?${encode(parameters)}`)).json();

export const post = async (path, body) => (await send(path, body)).json();

/** Like `post`, but gives the whole response. With `keepalive`, the request outlives the page. */
export const send = (path, body, keepalive = false) =>
  request(`/api/${path}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
    keepalive,
    priority: "high",
  });

/** Gives a successful response, or throws a Refusal. */
export async function request(url, options = {}) {
  const headers = { ...options.headers, "Comparelearn-Key": key() };
  const response = await fetch(url, { ...options, headers }).catch(() => null);
  if (response?.ok) return response;
  const refusal = new Refusal(await problemOf(response), response?.status ?? 0);
  if (refusal.isDisconnection) connection.dispatchEvent(new Event("lost"));
  throw refusal;
}

async function problemOf(response) {
  if (!response)
    return { message: "The server does not answer. Is `comparelearn serve` still running?" };
  if (response.status === 401)
    return { message: "Open the address that `comparelearn serve` printed when it last started." };
  return response.json().catch(() => ({ message: "The server failed. Its terminal says why." }));
}
