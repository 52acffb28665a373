// Asking the master. The token is in local storage, not in a cookie, which every other port of this host would get too.

const TOKEN_KEY = `reeve-token:${location.pathname}`;
const PATIENCE_MS = 90000;

/** The master's own refusal, as opposed to its silence. */
export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const hasToken = () => Boolean(localStorage.getItem(TOKEN_KEY));

/** Takes a link from `reeve web`, or the token alone. */
export function keepToken(text) {
  localStorage.setItem(TOKEN_KEY, text.replace(/.*#token=/, "").replace(/[^\w-]/g, ""));
}

export async function ask(route, parameters = {}) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value));
  const response = await fetch(`api/v1/${route}?${query}`, {
    headers: { Authorization: `Bearer ${localStorage.getItem(TOKEN_KEY) ?? ""}` },
    signal: AbortSignal.timeout(PATIENCE_MS),
  });
  if (response.ok) return response.json();
  // A proxy's errors, and the one for an address that is too long, are not JSON.
  const body = await response.json().catch(() => null);
  throw new Refusal(response.status, body?.error ?? `HTTP ${response.status} ${response.statusText}`.trim());
}
