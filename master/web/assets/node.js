// The view of one node. A node's reports and facts may hold anything, in any shape.

import { ask, Refusal } from "./api.js";
import { ago, badge, card, count, duration, empty, h, update } from "./dom.js";
import { HEALTHS } from "./grid.js";
import { link, linkToTarget } from "./place.js";

const RUNS_SHOWN = 30;
const LONGEST_UNBOXED = 200;
const ALL_TIME = "3650d";
const MARKS = { ok: "ok", changed: "changed", failed: "failing", error: "failing", skipped: "offline" };
const DIFF_LINES = { "+": "added", "-": "removed", "@": "dim" };

const isMap = (value) => value !== null && typeof value === "object" && !Array.isArray(value);
const plain = (value) => (typeof value === "string" ? value : JSON.stringify(value ?? null));

const pairs = (entries) =>
  h(
    "dl",
    {},
    entries.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]),
  );

function chips(names, prefix) {
  if (names.length === 0) return h("span", { class: "dim" }, "none");
  const chip = (name) => h("a", { href: linkToTarget(prefix + name), "data-key": prefix + name }, name);
  return h("span", { class: "chips" }, names.map(chip));
}

function diff(text) {
  const lines = text.replace(/\n$/, "").split("\n");
  const kind = (line, index) => (index < 2 && /^(---|\+\+\+) /.test(line) ? "dim" : DIFF_LINES[line[0]]);
  return h(
    "pre",
    { class: "diff", tabindex: 0 },
    lines.map((line, index) => h("span", { class: kind(line, index) }, line, "\n")),
  );
}

function change(value) {
  const isPair = isMap(value) && ("old" in value || "new" in value);
  const text = isPair ? `${plain(value.old)} → ${plain(value.new)}` : plain(value);
  return text.includes("\n") || text.length > LONGEST_UNBOXED ? h("pre", { tabindex: 0 }, text) : text;
}

function state(result) {
  const changes = Object.entries(isMap(result.changes) ? result.changes : { changes: result.changes });
  const isDiff = ([name, value]) => name === "diff" && typeof value === "string";
  const others = changes.filter((each) => !isDiff(each) && each[1] !== "");
  return h(
    "li",
    {},
    h(
      "header",
      {},
      h("h3", {}, h("span", { class: "dim" }, result.function), " ", result.id),
      result.cause && h("span", { class: "dim" }, result.cause),
      badge(MARKS[result.status], result.status),
    ),
    result.name !== result.id && h("p", { class: "text dim" }, result.name),
    result.comment && h("p", { class: "text" }, result.comment),
    changes.filter(isDiff).map(([, text]) => diff(text)),
    others.length > 0 && pairs(others.map(([name, value]) => [name, change(value)])),
  );
}

function run(each, index) {
  const counts = ["failed", "skipped", "changed", "ok"]
    .filter((kind) => each[kind] > 0)
    .map((kind) => `${each[kind]} ${each.test && kind === "changed" ? "would change" : kind}`);
  const unlisted = each.failed + each.skipped + each.changed - each.states.length;
  const notes = [each.test && "dry run", each.cached && "from the cache", each.from_share && "from a share"];
  return h(
    "details",
    { open: index === 0 },
    h(
      "summary",
      { "data-key": each.run },
      h("strong", {}, badge(MARKS[each.status], counts.join(", ") || each.status)),
      h("span", { class: "dim" }, [...notes.filter(Boolean), duration(each.duration_ms)].join(" · ")),
      each.revision && h("code", { class: "dim" }, each.revision),
      ago(each.started),
    ),
    each.error && h("pre", { tabindex: 0 }, each.error),
    each.states.length > 0 && h("ul", { class: "causes" }, each.states.map(state)),
    each.status === "ok" && empty("Every state was as declared."),
    unlisted > 0 && empty(`The report has no details of ${count(unlisted, "state")}.`),
  );
}

function history([last, eventful]) {
  const runs = [...eventful, ...last.filter((one) => !eventful.some((other) => other.run === one.run))];
  runs.sort((a, b) => b.received.localeCompare(a.received));
  return runs.length ? runs.map(run) : empty("It has not reported a run.");
}

function standing(node) {
  const { paused, interval_ms } = node;
  const rows = [
    ["Agent", [node.online ? "online" : "offline", node.cut_off_by && ` (cut off by ${node.cut_off_by})`]],
    ["Last seen", ago(node.last_seen)],
    ["Last run", [ago(node.last_run), node.stale && " (stale)"]],
    node.failing_since && ["Began failing", ago(node.failing_since)],
    paused && ["Paused", `by ${paused.by}: ${paused.reason}`],
    ["Interval", interval_ms ? duration(interval_ms) : "jobs only"],
    ["Revision", [h("code", {}, node.assigned), node.behind && " (behind)"]],
    node.relays.length > 0 && ["Relays", chips(node.relays, "R@")],
    ["Tags", chips(node.tags, "T@")],
    ["Version", node.version ?? "unknown"],
    ["Key", h("code", {}, node.fingerprint)],
  ];
  return pairs(rows.filter(Boolean));
}

function leaves(value, path) {
  if (!isMap(value) || Object.keys(value).length === 0) return path ? [[path, plain(value)]] : [];
  return Object.entries(value).flatMap(([key, inner]) => leaves(inner, path ? `${path}.${key}` : key));
}

/** They may be too large for one answer, which is no reason to show nothing of the node. */
const eventfulRuns = (target) =>
  ask("runs", { target, failed: true, changed: true, since: ALL_TIME, limit: RUNS_SHOWN }).catch((problem) => {
    if (!(problem instanceof Refusal) || problem.status !== 400) throw problem;
    return { runs: [], problem: `Only the last run is shown. Ask 'reeve results' for the others: ${problem.message}` };
  });

export function nodeView() {
  const heading = h("header", { class: "title" });
  const [runs, about, classes] = Array.from({ length: 3 }, () => h("div"));
  const facts = h("div", { class: "facts", tabindex: 0, role: "group", "aria-label": "Facts" });
  const filter = h("input", { type: "search", placeholder: "Filter", "aria-label": "Filter the facts" });
  const hint = h("span", { class: "dim" }, `The last, and the latest ${RUNS_SHOWN} that changed or failed something`);
  const side = [card("Standing", null, about), card("Classes", null, classes), card("Facts", filter, facts)];
  const element = h("div", {}, heading, h("div", { class: "columns" }, card("Runs", hint, runs), h("div", {}, side)));
  let known = [];

  function showFacts() {
    const wanted = filter.value.toLowerCase();
    const found = known.filter((fact) => fact.join(" ").toLowerCase().includes(wanted));
    update(facts, found, () => (found.length ? pairs(found) : empty("There are none.")));
  }
  filter.addEventListener("input", showFacts);

  async function load({ node: target }) {
    const node = await ask(`nodes/${encodeURIComponent(target)}`);
    return [node, ...(await Promise.all([ask("runs", { target, last: true }), eventfulRuns(target)]))];
  }

  function show([node, last, eventful], place) {
    update(heading, [node.node, node.health, place], () => [
      h("a", { href: link({ node: "" }), class: "back", "data-key": "back" }, "Fleet"),
      h("h1", {}, node.node),
      h("span", { class: "pill", title: HEALTHS[node.health] }, badge(node.health)),
    ]);
    update(runs, [last.runs, eventful.runs], history);
    update(about, { ...node, facts: null }, standing);
    update(classes, node.classes, (names) => chips(names, "C@"));
    known = leaves(node.facts, "");
    showFacts();
    return { title: node.node, notices: [node.warning, node.problem, eventful.problem].filter(Boolean) };
  }

  return { element, load, show };
}
