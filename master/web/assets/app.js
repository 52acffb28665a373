// The page's frame: which view is shown, keeping it fresh, and saying so when it is not.

import { ask, hasToken, keepToken, Refusal } from "./api.js";
import { h, tellTimes, update } from "./dom.js";
import { fleetView } from "./fleet.js";
import { nodeView } from "./node.js";
import { here, linkToTarget } from "./place.js";

const LEAST_REST_MS = 2000;
const LONGEST_REST_MS = 60000;
const OVERDUE_MS = 10000;
/** The page rests this many times as long as the master took, so that a large fleet is asked about less often. */
const REST_FACTOR = 10;
const THEMES = ["auto", "light", "dark"];

const byId = (id) => document.getElementById(id);
const views = { fleet: fleetView(), node: nodeView() };
let turn = 0;
let timer;
let tookBefore = 0;
let shownAt = null;
let shownTitle;
let tipped;

/** A message of several lines may point at a column. */
function say(messages) {
  const paragraph = (text) => h("p", { class: text.includes("\n") ? "alert lines" : "alert" }, text);
  update(byId("alerts"), messages, () => messages.map(paragraph));
}

function setLive(live) {
  document.body.classList.toggle("outdated", !live);
  document.title = shownAt ? `${live ? "" : "(old) "}${shownTitle}` : "Reeve";
  const [word, from] = live ? ["Live", 11] : ["Last updated", 0];
  byId("pulse").textContent = shownAt ? `${word} · ${shownAt.slice(from, 19)} UTC` : "";
}

function present(view, place, status, data) {
  const main = byId("view");
  const { title, notices } = view.show(data, place, status);
  if (main.firstChild !== view.element) {
    const moved = main.contains(document.activeElement);
    main.replaceChildren(view.element);
    if (moved) main.focus({ preventScroll: true });
    scrollTo(0, 0);
  }
  shownTitle = `${title} · Reeve`;
  shownAt = status.time;
  say([...new Set([status.refusal, ...notices].filter(Boolean))]);
  tellTimes(status.time);
  if (!byId("tip").hidden) showTip(tipped);
}

function admitSilence(why) {
  say([`The master gives no answer (${why}).${shownAt ? " What is shown may be out of date." : ""}`]);
  setLive(false);
}

/** What is on the screen stays only while the master is silent, and is then marked as old. */
function complain(problem) {
  if (!(problem instanceof Refusal) || problem.status >= 500) return admitSilence(problem.message);
  byId("view").replaceChildren();
  shownAt = null;
  if (problem.status !== 401) say([problem.message]);
  else say(hasToken() ? ["The master does not accept this browser's token. It may have been rotated."] : []);
}

async function refresh() {
  const [mine, place, started] = [++turn, here(), performance.now()];
  const view = place.node ? views.node : views.fleet;
  clearTimeout(timer);
  const overdue = setTimeout(() => mine === turn && admitSilence("still waiting"), OVERDUE_MS);
  let problem = null;
  try {
    const [status, data] = await Promise.all([ask("status"), view.load(place)]);
    if (mine === turn) present(view, place, status, data);
  } catch (caught) {
    problem = caught;
  }
  clearTimeout(overdue);
  if (mine !== turn) return;
  if (problem) complain(problem);
  setLive(!problem);
  byId("gate").hidden = problem?.status !== 401;
  // One slow answer, as after a hiccup, must not leave the page standing as "live" for a minute.
  const took = performance.now() - started;
  const rest = Math.min(Math.max(REST_FACTOR * Math.min(took, tookBefore), LEAST_REST_MS), LONGEST_REST_MS);
  tookBefore = took;
  timer = setTimeout(() => (document.hidden ? setLive(false) : refresh()), rest);
}

function arrive() {
  if (location.hash.startsWith("#token=")) {
    keepToken(location.hash);
    history.replaceState(null, "", location.pathname + location.search);
  }
  byId("target").value = here().target;
  byId("tip").hidden = true;
  refresh();
}

function go(href) {
  history.pushState(null, "", href);
  arrive();
}

function showTip(cell) {
  const tip = byId("tip");
  tipped = cell;
  tip.hidden = !cell?.isConnected;
  if (tip.hidden) return;
  const box = cell.getBoundingClientRect();
  tip.textContent = cell.ariaLabel;
  const left = Math.min(box.left + (box.width - tip.offsetWidth) / 2, document.body.clientWidth - tip.offsetWidth - 8);
  tip.style.left = `${scrollX + Math.max(left, 8)}px`;
  tip.style.top = `${scrollY + box.top - tip.offsetHeight - 6}px`;
}

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  byId("theme").textContent = `Theme: ${theme}`;
}

document.addEventListener("click", (event) => {
  const anchor = event.target.closest("a[href]");
  if (!anchor || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  go(anchor.href);
});
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") byId("tip").hidden = true;
  if (event.key !== "/" || event.target.matches("input")) return;
  event.preventDefault();
  byId("target").select();
});
for (const type of ["pointerover", "focusin"]) {
  document.addEventListener(type, ({ target }) => showTip(target.closest("[data-tip]")));
}
document.addEventListener("visibilitychange", () => document.hidden || refresh());
addEventListener("popstate", arrive);

byId("search").addEventListener("submit", (event) => {
  event.preventDefault();
  go(linkToTarget(byId("target").value.trim()));
});
byId("gate").addEventListener("submit", (event) => {
  event.preventDefault();
  keepToken(byId("token").value);
  event.target.reset();
  refresh();
});
byId("theme").addEventListener("click", () => {
  const next = THEMES[(THEMES.indexOf(document.documentElement.dataset.theme) + 1) % THEMES.length];
  localStorage.setItem("reeve-theme", next);
  setTheme(next);
});

setTheme(localStorage.getItem("reeve-theme") ?? THEMES[0]);
arrive();
