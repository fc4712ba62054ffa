// Calls to the server, and the token that they carry.

const TOKEN_KEY = "panewatch-token";
const READ_TIMEOUT_MS = 20_000;
const POST_TIMEOUT_MS = 30_000;

export class Failure extends Error {
  /** `status` is 0 if the server did not answer. */
  constructor(status, sentence) {
    super(sentence);
    this.status = status;
  }
}

export const token = () => localStorage.getItem(TOKEN_KEY);

export async function pair(code) {
  const paired = await post("pair", { code });
  localStorage.setItem(TOKEN_KEY, paired.token);
  return paired.name;
}

export function get(path, query = {}, timeoutMs = READ_TIMEOUT_MS) {
  return call(`${path}?${new URLSearchParams(query)}`, timeoutMs);
}

/** The server carries on after a timeout, as when accepting a job runs its checks again. */
export function post(path, body) {
  return call(path, POST_TIMEOUT_MS, { method: "POST", body: JSON.stringify(body) });
}

async function call(path, timeoutMs, options = {}) {
  const headers = { Authorization: `Bearer ${token()}`, "Content-Type": "application/json" };
  let response, body;
  try {
    response = await fetch(`api/${path}`, { ...options, headers, signal: AbortSignal.timeout(timeoutMs) });
    body = await response.json();
  } catch {
    // A tunnel whose far end is down answers too, but not in JSON.
    throw new Failure(0, "The server does not answer.");
  }
  if (!response.ok) throw new Failure(response.status, body.error ?? `The server answered ${response.status}.`);
  return body;
}
