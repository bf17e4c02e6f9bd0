// The page of a recorded program. Each model's own page opens in a frame.

const PART_COLOURS = { "session-creation": "copy", "first-runs": "cpu", "steady-runs": "cuda", outside: "idle" };
const colourOf = (part) => PART_COLOURS[part.kind] ?? "other";

function drawTable([heading, ...rows], drawLabel = (text) => text) {
  const isFigure = (column) => rows.some((row) => /^[<\d]/.test(row[column])) && column > 0 && heading[column];
  const cell = (tag, text, column) => html(isFigure(column) ? `${tag}.number` : tag, {}, text);
  const body = rows.map((row, i) =>
    html("tr", {}, row.map((text, column) => cell("td", column ? text : drawLabel(text, i), column))),
  );
  return html("div.scroll", {}, html("table.narrow", {}, html("tr", {}, heading.map((text, column) => cell("th", text, column))), body));
}

function drawProgramTime() {
  const parts = report.time.parts;
  const bar = parts.map((part) => html(`span.${colourOf(part)}`, { style: `flex: ${part.time_us / report.time.total_us}` }));
  return [html("div.split", {}, bar), drawTable(context.time, (text, i) => html(`span.dot.${colourOf(parts[i])}`, {}, text))];
}

function drawProgramChange(change, i) {
  return html(
    "li.change",
    {},
    html("p", {}, prose(context.changes[i])),
    change.command && drawSnippet(change.command),
    change.code && html("details", {}, html("summary", {}, "The Python for it"), drawSnippet(change.code.trimEnd())),
  );
}

function drawProgramFinding(finding) {
  return html(
    `li.finding.chosen.${finding.severity}`,
    {},
    html("span.severity", {}, finding.severity),
    " ",
    html("span.code", {}, finding.code),
    html("p", {}, prose(finding.message)),
    drawRemedy(finding.remedy),
  );
}

// A large model's page takes a while to draw, so that waits until it is opened.
function drawModelPage(page, name) {
  const frame = html("iframe.model-page", { title: name });
  const open = () => (frame.srcdoc ||= page);
  return html("details", { toggle: open }, html("summary", {}, "Its nodes, copies and findings"), frame);
}

function drawSession(session, i) {
  const { facts, runs, page } = context.sessions[i];
  return html(
    "section",
    {},
    html("h2", {}, session.name),
    html("ul.notes", {}, facts.map((fact) => html("li", {}, fact))),
    runs.length > 1 && drawTable(runs),
    page && drawModelPage(page, session.name),
  );
}

document.title = `${printable(report.program)} · ortdiag`;
add(
  document.getElementById("summary"),
  html("p.verdict", {}, html("strong", {}, context.heading)),
  html("ul.notes", {}, report.notes.map((note, i) => html(context.is_warning[i] ? "li.warning" : "li", {}, prose(note)))),
  drawProgramTime(),
  html("h3", {}, context.changes_heading),
  html("ol.changes", {}, report.changes.map(drawProgramChange)),
  report.findings.length > 0 && [html("h3", {}, "Findings"), html("ol.findings", {}, report.findings.map(drawProgramFinding))],
);
add(document.querySelector("main"), report.sessions.map(drawSession));
add(document.querySelector("footer"), `ortdiag ${report.ortdiag_version}`);
