// The nodes as a grid, in groups.

import { badge, cells, count, empty, h, mark, number, update } from "./dom.js";
import { link, linkToTarget } from "./place.js";

export const HEALTHS = {
  failing: "Its last run failed, or its catalog does not compile",
  stale: "No run has arrived for twice its interval",
  offline: "It is not connected",
  paused: "Reeve may not change it",
  new: "It has yet to run",
  changed: "Its last run changed something",
  ok: "Its last run found nothing to change",
};

const GROUPINGS = {
  tag: { keys: (node) => node.tags, rest: "No tag", prefix: "T@" },
  relay: { keys: (node) => (node.via ? [node.via] : []), rest: "Direct", prefix: "R@" },
  none: { keys: () => [], rest: "All" },
};

const byName = new Intl.Collator("en", { numeric: true }).compare;

/** [key, nodes] pairs in order, and last those with no key. A node is in the group of each of its tags. */
function groupsOf(nodes, grouping) {
  const groups = new Map();
  for (const node of nodes.toSorted((a, b) => byName(a.node, b.node))) {
    const keys = grouping.keys(node);
    for (const key of keys.length ? keys : [""]) {
      if (!groups.has(key)) groups.set(key, []);
      groups.get(key).push(node);
    }
  }
  return [...groups].sort(([a], [b]) => !a - !b || byName(a, b));
}

const sizeFor = (total) => (total <= 72 ? "named" : total <= 600 ? "large" : total <= 2500 ? "medium" : "small");

function paint(cell, node) {
  const label = `${node.node}: ${node.health}`;
  if (cell.ariaLabel === label) return;
  cell.ariaLabel = label;
  (cell.firstChild ?? cell).dataset.status = node.health;
}

function buildGroup(key, names, grouping, size) {
  const start = link({ node: "NAME" });
  const cellOf = (name) => {
    const href = start.replace("node=NAME", `node=${encodeURIComponent(name)}`);
    const attributes = { href, tabindex: -1, "data-key": `${key} ${name}`, "data-tip": true };
    return size === "named"
      ? h("a", attributes, mark(), h("span", {}, name))
      : h("a", { class: "mark", ...attributes });
  };
  const title = key ? h("a", { href: linkToTarget(grouping.prefix + key), "data-key": key }, key) : grouping.rest;
  return h(
    "section",
    { class: "group" },
    h("header", {}, h("h3", {}, title), h("span", { class: "dim" }, count(names.length, "node")), h("p")),
    cells({ class: `grid ${size}`, "aria-label": key || grouping.rest }, names.map(cellOf)),
  );
}

function troubles(nodes) {
  return ["failing", "stale", "offline", "paused"]
    .map((health) => [health, nodes.filter((node) => node.health === health).length])
    .filter(([, total]) => total > 0);
}

/** Cells are made only when the groups' members change. Most updates just paint a few of them. */
export function showGrid(part, nodes, place) {
  const grouping = Object.hasOwn(GROUPINGS, place.group) ? GROUPINGS[place.group] : GROUPINGS.tag;
  const chosen = nodes.filter((node) => !place.health || node.health === place.health);
  const groups = groupsOf(chosen, grouping);
  const names = groups.map(([key, members]) => [key, members.map((node) => node.node)]);
  update(part, [names, place, nodes.length > 0], () => {
    if (chosen.length > 0) return names.map(([key, each]) => buildGroup(key, each, grouping, sizeFor(chosen.length)));
    return empty(nodes.length ? `No node is ${place.health}.` : "No node has joined. Start with 'reeve token create'.");
  });
  groups.forEach(([, members], index) => {
    const [header, grid] = part.children[index].children;
    update(header.lastChild, troubles(members), (all) => all.map(([kind, n]) => badge(kind, `${number(n)} ${kind}`)));
    let cell = grid.firstChild;
    for (const node of members) {
      paint(cell, node);
      cell = cell.nextSibling;
    }
  });
}
