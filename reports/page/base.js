// A model's report, and the highlight that all sections share.

// With no GPU, what was measured is a CPU's time, so the estimate is what ranks things.
const ranOnHost = report.timing?.basis === "cpu" && Boolean(report.estimate);
const basis = report.estimate ? "estimated" : "measured";
const split = (report.estimate ?? report.timing)?.split;
const timeOf = (item) => (report.estimate ? item.estimated_us : item.time_us);
const nodes = report.nodes;

function sum(items, value) {
  let total = 0;
  for (const item of items) total += value(item) ?? 0;
  return total;
}

const nodesByName = Map.groupBy(nodes, (node) => node.name);
const nodesNamed = (names) => names.flatMap((name) => nodesByName.get(name) ?? []);
const byFallingTime = (items) => items.toSorted((a, b) => (timeOf(b) ?? 0) - (timeOf(a) ?? 0));

function scaled(value, units, wholeAtFirstUnit) {
  if (value === null || value === undefined) return "–";
  let unit = 0;
  for (; value >= 999.5 && unit + 1 < units.length; ++unit) value /= 1000;
  const whole = value === 0 || value >= 99.95 || (wholeAtFirstUnit && unit === 0);
  return `${value.toFixed(whole ? 0 : value >= 9.995 ? 1 : 2)} ${units[unit]}`;
}
const formatTime = (microseconds) => scaled(microseconds, ["us", "ms", "s"], false);
const formatBytes = (bytes) => scaled(bytes, ["B", "kB", "MB", "GB", "TB"], true);
const formatFlops = (flops) => scaled(flops, ["FLOP", "kFLOP", "MFLOP", "GFLOP", "TFLOP"], true);
const formatShape = (shape) => (shape ? shape.join("×") || "scalar" : "–");
const formatCount = (count) => count?.toLocaleString("en") ?? "–";
const counted = (count, noun, plural = `${noun}s`) => `${formatCount(count)} ${count === 1 ? noun : plural}`;

function formatShare(time) {
  if (time === null || !split?.total_us) return "–";
  const percent = (100 * time) / split.total_us;
  return percent > 0 && percent < 0.5 ? "<1%" : `${percent.toFixed(0)}%`;
}

// Without a run, a size that depends on the data is unknown, and a sum over it is only a floor.
const isTimed = (item) => timeOf(item) !== null || item.calls === 0;
const atLeast = (isWhole, figure, format) => (isWhole ? format(figure) : figure > 0 ? `≥ ${format(figure)}` : "?");
const formatRepeats = (known, assumed) => (known === null && assumed !== null ? `${formatCount(assumed)}?` : formatCount(known));

function listed(items, most) {
  const shown = items.slice(0, most).join(", ");
  return items.length > most ? `${shown} and ${formatCount(items.length - most)} more` : shown;
}

// The end of a node's name says the most.
const shortened = (text, length) => (text.length <= length ? text : `…${text.slice(1 - length)}`);

// `key` tells which control made it, so that the same control can undo it.
const highlight = { key: null, label: "", nodes: new Set(), listeners: [] };
const isMarked = (node) => highlight.nodes.has(node);

function choose(key, label = "", chosen = []) {
  const undoes = key === highlight.key;
  Object.assign(highlight, { key: undoes ? null : key, label, nodes: new Set(undoes ? [] : chosen) });
  for (const listener of highlight.listeners) listener();
}
const chooseNode = (node) => choose(node, node.name, [node]);

function onHighlight(listener) {
  highlight.listeners.push(listener);
  listener();
}

// Marks are redrawn in place, so that a control keeps the keyboard's focus when it is chosen.
const painters = new WeakMap();
function painted(element, paint) {
  painters.set(element, paint);
  element.dataset.painted = "";
  paint(element);
  return element;
}
const markedIf = (element, test) => painted(element, () => element.classList.toggle("marked", test()));
highlight.listeners.push(() => {
  for (const element of document.querySelectorAll("[data-painted]")) painters.get(element)(element);
});

// Appends the items to `container` a batch at a time, and returns the button that asks for the next.
function showInBatches(container, items, draw, first, noun) {
  let shown = 0;
  const button = html("button", { click: () => show(Math.max(first, 30)) });
  const controls = html("div.controls", {}, button);
  function show(count) {
    add(container, items.slice(shown, (shown += count)).map(draw));
    controls.hidden = shown >= items.length;
    fill(button, `Show more ${noun} (${formatCount(items.length - shown)} left)`);
  }
  show(first);
  return controls;
}

const legend = (...entries) =>
  html("div.legend", {}, entries.map(([kind, label]) => html(`span.dot.${kind}`, {}, label)));
