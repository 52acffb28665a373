// Building the page. Strings only ever become text nodes, and the content security policy forbids any other way.

/** Children may be lists, and those that are null or false are left out. */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  for (const child of children.flat(Infinity)) {
    if (child !== false && child != null) element.append(child);
  }
  return element;
}

const shown = new WeakMap();

/** Builds a part anew only if its data has changed. Focus, and what is unfolded, follow the data-key. */
export function update(part, data, build) {
  const signature = JSON.stringify(data);
  if (shown.get(part) === signature) return;
  const focused = part.contains(document.activeElement) && document.activeElement.dataset.key;
  const folds = () => [...part.querySelectorAll("details")];
  const wasOpen = new Map(folds().map((fold) => [fold.firstChild.dataset.key, fold.open]));
  part.replaceChildren(...h("div", {}, build(data)).childNodes);
  shown.set(part, signature); // only now, so that a part that could not be built does not pass for current
  for (const fold of folds()) fold.open = wasOpen.get(fold.firstChild.dataset.key) ?? fold.open;
  if (focused) part.querySelector(`[data-key="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
}

export const number = (value) => value.toLocaleString("en");
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

export const card = (title, tools, ...body) =>
  h("section", { class: "card" }, h("header", {}, h("h2", {}, title), tools), body);

export const empty = (text) => h("p", { class: "empty" }, text);

/** Each status has a shape as well as a colour. */
export const mark = (status) => h("span", { class: "mark", "data-status": status, "aria-hidden": "true" });
export const badge = (status, text = status) => h("span", { class: "badge" }, mark(status), text);

/** A row of links, of which one is chosen. options maps values to labels. */
export function choice(label, options, chosen, linkTo) {
  const links = Object.entries(options).map(([value, text]) =>
    h("a", { href: linkTo(value), "aria-current": value === chosen && "true", "data-key": `${label} ${value}` }, text),
  );
  return h("nav", { class: "choice", "aria-label": label }, links);
}

const parseTime = (timestamp) => Date.parse(timestamp.replace(" ", "T"));

/** Its text is set by tellTimes. */
export const ago = (timestamp) =>
  timestamp ? h("time", { datetime: timestamp, title: `${timestamp.slice(0, 19)} UTC` }) : "never";

const MINUTE = 60000;
const UNITS = Object.entries({ d: 24 * 60 * MINUTE, h: 60 * MINUTE, min: MINUTE, s: 1000, ms: 1 });

/** In whole units, of which there are at least two. */
export function duration(ms) {
  const [unit, length] = UNITS.find(([, each]) => ms >= 2 * each) ?? UNITS.at(-1);
  return `${Math.floor(ms / length)} ${unit}`;
}

/** now is by the master's clock, which the browser's may not agree with. */
export function tellTimes(now) {
  for (const time of document.querySelectorAll("time")) {
    const age = parseTime(now) - parseTime(time.dateTime);
    const text = age < -MINUTE ? time.title : age < 2 * MINUTE ? "just now" : `${duration(age)} ago`;
    if (time.textContent !== text) time.textContent = text;
  }
}

/** A set of cells that Tab passes in one step and the arrow keys walk. */
export function cells(attributes, children) {
  const set = h("div", { role: "group", ...attributes }, children);
  let stop = set.firstChild;
  if (stop) stop.tabIndex = 0;
  set.addEventListener("focusin", ({ target }) => {
    stop.tabIndex = -1;
    stop = target;
    stop.tabIndex = 0;
  });
  set.addEventListener("keydown", (event) => {
    const all = [...set.children];
    const row = getComputedStyle(set).gridTemplateColumns.split(" ").length;
    const steps = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -row, ArrowDown: row, Home: -all.length, End: all.length };
    if (!(event.key in steps) || event.altKey || event.metaKey) return;
    event.preventDefault();
    all[Math.min(Math.max(all.indexOf(stop) + steps[event.key], 0), all.length - 1)].focus();
  });
  return set;
}
