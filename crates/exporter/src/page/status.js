// Keeps the page current without losing anyone's place, and reads values off the charts.
const EVERY_MS = 3000;
const PATIENCE_MS = 10000;
const live = document.getElementById("live");
const lost = document.getElementById("lost");
/** For each chart that is being read, by its id, the second that is pointed at. */
const pointedAt = new Map();

/** @param {Node} node */
function isSelected(node) {
  const selection = getSelection();
  return !selection.isCollapsed && selection.containsNode(node, true);
}

/** @param {Node} node */
function keyOf(node) {
  return `${node.nodeName} ${node.id || node.dataset?.key || ""}`;
}

/**
 * Makes `node` like `fresh` in place, so that focus, typing and selections survive.
 * @param {Node} node
 * @param {Node} fresh
 */
function update(node, fresh) {
  if (node.isEqualNode(fresh) || node.nodeName === "FORM") return;
  if (!(node instanceof Element)) {
    if (!isSelected(node)) node.nodeValue = fresh.nodeValue;
    return;
  }
  for (const { name } of [...node.attributes]) {
    if (name !== "open" && !fresh.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) node.setAttribute(name, value);

  const spare = Map.groupBy(node.childNodes, keyOf);
  const children = [...fresh.childNodes].map((next) => {
    const same = spare.get(keyOf(next))?.shift();
    if (same) update(same, next);
    return same ?? next;
  });
  for (const gone of [...spare.values()].flat()) {
    if (gone.contains(document.activeElement)) node.closest("[data-live]").focus({ preventScroll: true });
    gone.remove();
  }
  arrange(node, children);
}

/**
 * Moving a node ends its focus and its selection, so the others move around one that has either.
 * @param {Element} parent
 * @param {Node[]} children
 */
function arrange(parent, children) {
  const inUse = (child) => child.parentNode === parent && (child.contains(document.activeElement) || isSelected(child));
  const fixed = Math.max(children.findIndex(inUse), 0);
  if (children.length && children[fixed].parentNode !== parent) parent.prepend(children[fixed]);
  for (let at = fixed - 1; at >= 0; at--) {
    if (children[at].nextSibling !== children[at + 1]) children[at + 1].before(children[at]);
  }
  for (let at = fixed + 1; at < children.length; at++) {
    if (children[at - 1].nextSibling !== children[at]) children[at - 1].after(children[at]);
  }
}

async function refresh() {
  const reply = await fetch(location.href, { signal: AbortSignal.timeout(PATIENCE_MS) });
  if (!reply.ok) throw new Error(reply.statusText);
  const fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
  document.title = fresh.title;
  const parts = [...document.querySelectorAll("[data-live]")];
  const inView = parts.find((part) => part.matches("section") && part.getBoundingClientRect().bottom > 0) ?? parts[0];
  const topBefore = inView.getBoundingClientRect().top;
  for (const part of parts) update(part, fresh.getElementById(part.id));
  for (const [id, second] of pointedAt) showValues(document.getElementById(id), second);
  if (scrollY > 0) scrollBy(0, inView.getBoundingClientRect().top - topBefore); // the parts above may have grown
}

async function keepCurrent() {
  if (live.checked && !document.hidden) {
    lost.hidden = await refresh().then(() => true, () => false);
  }
  setTimeout(keepCurrent, EVERY_MS);
}

/**
 * @param {HTMLElement | null} chart
 * @param {number} second
 * @param {number} [steps] How many points to go on from the nearest.
 */
function showValues(chart, second, steps = 0) {
  if (!chart) return;
  const points = JSON.parse(chart.dataset.points);
  const distances = points.map(([time]) => Math.abs(time - second));
  const at = distances.indexOf(Math.min(...distances)) + steps;
  const [time, cpu, nodes, recommended, shadow] = points[Math.max(0, Math.min(at, points.length - 1))];
  const x = (1000 * (time - points[0][0])) / (points.at(-1)[0] - points[0][0] || 1);
  const when = new Date(1000 * time).toISOString().slice(0, 19).replace("T", " ");
  pointedAt.set(chart.id, time);
  for (const cursor of chart.querySelectorAll(".cursor")) cursor.setAttribute("d", `M${x} 0V100`);
  chart.querySelector("output").textContent =
    `${when} UTC: CPU ${cpu ?? "?"}%, ${nodes ?? "?"} nodes, recommended ${recommended ?? "?"}, shadow ${shadow ?? "?"}`;
}

/** @param {PointerEvent} event */
function point(event) {
  const chart = event.target.closest(".chart");
  if (!chart) return;
  const points = JSON.parse(chart.dataset.points);
  const { left, width } = chart.querySelector("svg").getBoundingClientRect();
  showValues(chart, points[0][0] + ((event.clientX - left) / width) * (points.at(-1)[0] - points[0][0]));
}

document.addEventListener("pointermove", point);
document.addEventListener("pointerdown", point);
document.addEventListener("focusin", ({ target }) => {
  if (target.matches(".chart")) showValues(target, pointedAt.get(target.id) ?? Number.MAX_SAFE_INTEGER);
});
document.addEventListener("keydown", (event) => {
  const steps = { ArrowLeft: -1, ArrowRight: 1, PageUp: -30, PageDown: 30 }[event.key];
  if (!steps || !event.target.matches(".chart")) return;
  event.preventDefault();
  showValues(event.target, pointedAt.get(event.target.id), steps);
});

live.parentElement.hidden = false;
setTimeout(keepCurrent, EVERY_MS);
