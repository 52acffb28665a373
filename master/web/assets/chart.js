// Runs that changed and that failed, over time. Each has a scale of its own, or a deploy would hide a few failures.

import { badge, cells, count, h, number } from "./dom.js";

const DAY_MS = 86400000;
const TICKS = 4;

function series(buckets, kind, status, title) {
  const top = Math.max(...buckets.map((bucket) => bucket[kind]));
  const total = buckets.reduce((sum, bucket) => sum + bucket[kind], 0);
  const bars = buckets.map((bucket) => {
    const fill = h("span", { hidden: bucket[kind] === 0 });
    const label = `${bucket.start.slice(0, 16)} UTC: ${count(bucket[kind], "run")} ${kind}`;
    fill.style.height = `${(100 * bucket[kind]) / top}%`;
    const attributes = { role: "img", tabindex: -1, "aria-label": label, "data-tip": true };
    return h("div", { ...attributes, "data-key": `${kind} ${bucket.start}` }, fill);
  });
  return [
    h(
      "p",
      { class: "legend" },
      badge(status, `${title}: ${count(total, "run")}`),
      top > 0 && h("span", { class: "dim" }, `peak ${number(top)}`),
    ),
    cells({ class: `bars ${kind}`, "aria-label": title }, bars),
  ];
}

export function chart({ buckets, step_ms }) {
  const [from, to] = buckets.length * step_ms > 2 * DAY_MS ? [5, 10] : [11, 16];
  const ticks = Array.from({ length: TICKS + 1 }, (_, i) => buckets[Math.round((i * (buckets.length - 1)) / TICKS)]);
  return [
    series(buckets, "changed", "changed", "Changed"),
    series(buckets, "failed", "failing", "Failed"),
    h(
      "p",
      { class: "axis", "aria-hidden": "true" },
      ticks.map((tick, i) => h("span", {}, tick.start.slice(from, to), i === TICKS && " UTC")),
    ),
  ];
}
