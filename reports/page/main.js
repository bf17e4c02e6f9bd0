// The navigation bar, the keys that work anywhere, and the order of the sections.

function setUpTheme(button) {
  const system = matchMedia("(prefers-color-scheme: dark)");
  let isDark;
  function apply(dark) {
    isDark = dark;
    document.documentElement.style.colorScheme = dark ? "dark" : "light";
    fill(button, dark ? "Light" : "Dark");
    document.dispatchEvent(new Event("theme"));
  }
  button.addEventListener("click", () => apply(!isDark));
  system.addEventListener("change", () => apply(system.matches));
  apply(system.matches);
}

function saveReport() {
  const file = new Blob([document.getElementById("report").textContent], { type: "application/json" });
  html("a", { href: URL.createObjectURL(file), download: `${report.model}.report.json` }).click();
}

function drawSelection() {
  const text = `${highlight.label}: ${counted(highlight.nodes.size, "node")} · Esc clears`;
  fill(document.getElementById("selection"), highlight.nodes.size > 0 && html("button.clip", { click: () => choose(null) }, text));
}

document.title = `${printable(report.model)} · ortdiag`;
document.getElementById("save").addEventListener("click", saveReport);
document.addEventListener("keydown", (event) => {
  if (event.target.matches("input[type=search]")) return;
  if (event.key === "Escape") choose(null);
  if (event.key !== "/") return;
  event.preventDefault();
  document.querySelector("input[type=search]").focus();
});
// Inside a frame, as in a notebook, a link to a section would load the page around the frame.
for (const link of window.self === window.top ? [] : document.querySelectorAll("nav a")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    document.querySelector(link.getAttribute("href")).scrollIntoView();
  });
}
setUpTheme(document.getElementById("theme"));
onHighlight(drawSelection);

const sections = { summary: drawSummary, time: drawTime, islands: drawIslands, run: drawRun, roofline: drawRoofline, nodes: drawNodes };
for (const [id, draw] of Object.entries(sections)) draw(document.getElementById(id));
add(
  document.querySelector("footer"),
  [`ortdiag ${report.ortdiag_version}`, report.onnxruntime.library && `ONNX Runtime library ${report.onnxruntime.library}`, report.timing?.libraries]
    .filter(Boolean)
    .join(" · "),
  " · This page holds the whole report: ",
  html("code", {}, "ortdiag report"),
  " reads it.",
);
