// The first screen: the verdict, the changes, the findings, and the few figures that most complaints turn on.

function drawHeading() {
  const { release, level } = report.onnxruntime;
  const inputs = report.inputs.map((input) => `${input.name} ${input.dtype} ${formatShape(input.shape)}`);
  const facts = [release && `ONNX Runtime ${release}, level ${level}`, listed(inputs, 3)];
  return html("header", {}, html("h1", {}, report.model), html("span.muted", {}, facts.filter(Boolean).join(" · ")));
}

function drawVerdict() {
  const [answer, ...rest] = report.verdict.split(/(?<=\.) (?=[A-Z])/);
  return html("p.verdict", {}, html("strong", {}, prose(answer)), " ", prose(rest.join(" ")));
}

function drawChange(change, i) {
  return html(
    "li.change",
    {},
    html("p", {}, context.advice.changes[i]),
    change.command && drawSnippet(change.command),
    change.code && html("details", {}, html("summary", {}, "The Python to run it with"), drawSnippet(change.code.trimEnd())),
  );
}

function drawChanges() {
  if (!report.changes) return null;
  const list = html("ol.changes");
  const more = showInBatches(list, [...report.changes.entries()], ([i, change]) => drawChange(change, i), 3, "changes");
  return [html("h2", {}, context.advice.heading), list, more];
}

function drawThroughput() {
  return context.advice.throughput.map(([label, text]) => html("p.throughput", {}, html("strong", {}, `${label}: `), text));
}

function drawFinding(finding) {
  const cost = finding.cost_us;
  const button = html(
    "button.plain",
    { click: () => choose(finding, finding.code, nodesNamed(finding.nodes)) },
    html("span.severity", {}, finding.severity),
    html("span.code", {}, finding.code),
    cost !== null && html("span.number.muted", { title: finding.cost_basis }, `${formatTime(cost)} · ${formatShare(cost)}`),
  );
  const item = html(
    `li.finding.${finding.severity}`,
    {},
    button,
    html("p", {}, prose(finding.message)),
    drawRemedy(finding.remedy),
    finding.nodes.length > 0 && html("p.when-chosen.muted", {}, `Nodes: ${listed(finding.nodes, 4)}`),
  );
  return painted(item, () => {
    item.classList.toggle("chosen", highlight.key === finding);
    button.setAttribute("aria-expanded", highlight.key === finding);
  });
}

function drawFindings() {
  const list = html("ol.findings");
  const more = showInBatches(list, report.findings, drawFinding, 12, "findings");
  const title = report.findings.length ? "Findings: choose one for its remedy and to highlight its nodes" : "No findings";
  return html("div", {}, drawChanges(), html("h2", {}, title), list, more, drawThroughput());
}

function drawFacts(facts) {
  return html("dl.facts", {}, facts.map(([term, value]) => [html("dt", {}, term), html("dd", {}, value)]));
}

function placementFacts() {
  const onCpu = nodes.filter((node) => node.device === "cpu").length;
  const onShapes = nodes.filter((node) => node.reason === "shape-arithmetic").length;
  const copied = (...kinds) => {
    const copies = report.copies.filter((copy) => kinds.includes(copy.kind));
    const bytes = sum(copies, (copy) => copy.total_bytes);
    const isWhole = copies.every((copy) => copy.bytes !== null || copy.count === 0);
    return formatCount(copies.length) + (bytes ? ` (${atLeast(isWhole, bytes, formatBytes)} per run)` : "");
  };
  const has = (...kinds) => report.copies.some((copy) => kinds.includes(copy.kind));
  return [
    ["Nodes on CUDA", formatCount(nodes.length - onCpu)],
    ["Shape arithmetic on the CPU", formatCount(onShapes)],
    ["Other nodes on the CPU", formatCount(onCpu - onShapes)],
    ["Memcpy nodes", copied("internal")],
    has("input", "output") && ["Input and output copies", copied("input", "output")],
    has("implicit") && ["Implicit copies", copied("implicit")],
  ].filter(Boolean);
}

function drawGlance() {
  const time = split && [
    html("div", {}, html("span.total", {}, atLeast(nodes.every(isTimed), split.total_us, formatTime)), " per run"),
    html("div.muted", {}, context.basis),
    drawSplitBar(),
    drawFacts(
      splitParts().map(({ kind, label, time }) => [
        html(`span.dot.${kind}`, {}, label),
        html("span.number", {}, `${formatTime(time)} · ${formatShare(time)}`),
      ]),
    ),
    html("h3", {}, context.launch_times ? "Op types by time on the host" : "Costliest op types"),
    opTypes.slice(0, 7).map((group) => drawBarRow(group, opTypes[0].time)),
  ];
  return html("aside.glance", { "aria-label": "At a glance" }, time, html("h3", {}, "Placement"), drawFacts(placementFacts()));
}

function drawSummary(section) {
  add(
    section,
    drawHeading(),
    drawVerdict(),
    html("ul.notes", {}, report.notes.map((note, i) => html(context.is_warning[i] ? "li.warning" : "li", {}, prose(note)))),
    html("div.first-screen", {}, drawFindings(), drawGlance()),
  );
}
