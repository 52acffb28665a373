// The view of the whole fleet, or of a target.

import { ask } from "./api.js";
import { chart } from "./chart.js";
import { ago, badge, card, choice, count, empty, h, number, update } from "./dom.js";
import { HEALTHS, showGrid } from "./grid.js";
import { link, linkToTarget } from "./place.js";

const GROUPS = { tag: "By tag", relay: "By relay", none: "Together" };
const SPANS = { "1h": "1 h", "6h": "6 h", "24h": "24 h", "7d": "7 d", "30d": "30 d" };
const DEPLOY_MARKS = { running: "changed", halted: "failing", done: "ok", aborted: "paused" };
const LONGEST_TARGET = 2000;

function tiles([counts, place]) {
  const tile = (health, title, total, help) => {
    const chosen = health === place.health;
    return h(
      "a",
      {
        href: link({ health: chosen ? "" : health }),
        class: total === 0 && "none",
        title: help,
        "aria-current": chosen && "true",
        "data-key": health || "all",
      },
      h("strong", {}, number(total)),
      title,
    );
  };
  const total = Object.values(counts).reduce((sum, each) => sum + each);
  return [
    tile("", h("span", { class: "badge" }, place.target ? "matching" : "nodes"), total),
    Object.entries(HEALTHS).map(([health, help]) => tile(health, badge(health), counts[health], help)),
  ];
}

function failure(cause) {
  const href = cause.count === 1 ? link({ node: cause.example }) : linkToTarget(cause.nodes);
  const key = `${cause.function} ${cause.id} ${cause.example}`;
  const what = cause.function ? [h("span", { class: "dim" }, cause.function), " ", cause.id] : "The run as a whole";
  return h(
    "li",
    {},
    h("header", {}, h("h3", {}, what), badge("failing", count(cause.count, "node"))),
    cause.comment && h("pre", { tabindex: 0 }, cause.comment),
    h(
      "footer",
      {},
      h("a", { class: "range", href: cause.nodes.length <= LONGEST_TARGET && href, "data-key": key }, cause.nodes),
      h("span", { class: "dim" }, "began ", ago(cause.since)),
    ),
  );
}

function failures([shown, causes]) {
  if (causes === 0) return empty("No node has reported a failure.");
  const more = causes > shown.length && empty(`${count(causes - shown.length, "more cause")}; narrow the target.`);
  return [h("ul", { class: "causes" }, shown.map(failure)), more];
}

/** parts are [status, size, text]. */
function meter(parts) {
  const present = parts.filter(([, size]) => size > 0);
  const segment = ([status, size]) => {
    const part = h("span", { "data-part": status });
    part.style.flexGrow = size;
    return part;
  };
  const caption = ([status, size, text]) => badge(status, `${number(size)} ${text}`);
  return [
    h("div", { class: "meter", "aria-hidden": "true" }, present.map(segment)),
    h("p", { class: "parts" }, present.length ? present.map(caption) : "No node had to run."),
  ];
}

const headline = (status, title, kind, revision) =>
  h(
    "p",
    { class: "legend" },
    h("strong", {}, badge(status, title)),
    h("span", { class: "dim" }, `${kind} `, h("code", {}, revision)),
  );

const isOpen = (deploy) => deploy.status === "running" || deploy.status === "halted";

/** A staged deploy counts only the nodes of its waves so far. */
function deployProgress(deploy, fleetSize, stranded) {
  const staged = deploy.waves || deploy.canary;
  const total = staged && isOpen(deploy) ? Math.max(fleetSize, deploy.nodes) : deploy.nodes;
  const title = staged && isOpen(deploy) ? `${deploy.status}, wave ${deploy.wave}` : deploy.status;
  const status = deploy.status === "done" && deploy.failed > 0 ? "failing" : DEPLOY_MARKS[deploy.status];
  return [
    headline(status, title, `${deploy.kind} of`, deploy.revision),
    meter([
      ["ok", deploy.succeeded, "succeeded"],
      ["failing", deploy.failed, "failed"],
      ["offline", deploy.no_result, "gave no result"],
      ["new", total - deploy.succeeded - deploy.failed - deploy.no_result, "to go"],
    ]),
    deploy.reason && h("pre", {}, deploy.reason),
    stranded > 0 && h("p", {}, `It stays on ${count(stranded, "node")} until the next deploy or a rollback.`),
    h("p", { class: "dim" }, `Started by ${deploy.operator}, `, ago(deploy.started)),
  ];
}

/** A revision that the master took up by itself has no deploy, and spreads as the nodes run. */
function progress({ deploy, stranded, revision, fleetSize, shown, behind }) {
  const matters = deploy && (isOpen(deploy) || deploy.revision === revision || stranded > 0);
  if (matters) return deployProgress(deploy, fleetSize, stranded);
  return [
    headline(behind ? "changed" : "ok", "in service", "revision", revision),
    meter([
      ["ok", shown - behind, "up to date"],
      ["new", behind, "yet to run it"],
    ]),
  ];
}

/** An abort undoes nothing, so it may leave nodes stranded on a revision that is not the base. */
async function latestDeploy() {
  const [deploy] = (await ask("deploys", { limit: 1 })).deploys;
  const { revisions } = deploy?.status === "aborted" ? await ask("revisions") : { revisions: [] };
  return { deploy, stranded: revisions.find((each) => each.revision === deploy.revision && !each.base)?.nodes ?? 0 };
}

function summary([revision, behind, pending]) {
  return [
    "Revision ",
    h("code", {}, revision),
    behind > 0 && ` · ${count(behind, "node")} behind`,
    pending > 0 && ` · ${count(pending, "host")} waiting for approval`,
  ];
}

export function fleetView() {
  const [heading, subtitle] = [h("h1"), h("p", { class: "dim" })];
  const counts = h("nav", { class: "tiles", "aria-label": "Nodes by health" });
  const [grouping, grid, span, activity, deploy, causes] = Array.from({ length: 6 }, () => h("div"));
  const side = [card("Deploy", null, deploy), card("Activity", span, activity), card("Failures", null, causes)];
  const element = h(
    "div",
    {},
    h("header", { class: "title" }, heading, subtitle),
    counts,
    h("div", { class: "columns" }, card("Nodes", grouping, grid), h("div", {}, side)),
  );

  const load = (place) =>
    Promise.all([
      ask("fleet", { target: place.target }),
      ask("activity", { target: place.target, since: place.since }),
      latestDeploy(),
    ]);

  function show([fleet, history, latest], place, status) {
    const [{ revision }, { behind }] = [status, fleet];
    update(heading, place.target, (target) => (target ? h("code", {}, target) : "Fleet"));
    update(subtitle, [revision, behind, status.pending_keys], summary);
    update(counts, [fleet.counts, place], tiles);
    update(grouping, place, () => choice("Grouping", GROUPS, place.group, (group) => link({ group })));
    update(span, place, () => choice("Time span", SPANS, place.since, (since) => link({ since })));
    update(deploy, { ...latest, revision, fleetSize: status.nodes, shown: fleet.nodes.length, behind }, progress);
    update(activity, history, chart);
    update(causes, [fleet.failures, fleet.causes, place], failures);
    showGrid(grid, fleet.nodes, place);
    const failing = fleet.counts.failing ? `${number(fleet.counts.failing)} failing · ` : "";
    return { title: `${failing}${place.target || "Fleet"}`, notices: fleet.notices };
  }

  return { element, load, show };
}
