// All that the page shows is in its address, so that the address can be shared.

const DEFAULTS = { node: "", target: "", health: "", group: "tag", since: "24h" };

export function here() {
  const given = new URLSearchParams(location.search);
  return Object.fromEntries(Object.entries(DEFAULTS).map(([name, usual]) => [name, given.get(name) ?? usual]));
}

/** This address with those changes. */
export function link(changes) {
  const unusual = Object.entries({ ...here(), ...changes }).filter(([name, value]) => value !== DEFAULTS[name]);
  return unusual.length ? `?${new URLSearchParams(unusual)}` : "./";
}

export const linkToTarget = (target) => link({ target, node: "", health: "" });
