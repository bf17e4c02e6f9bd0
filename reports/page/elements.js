// The report that a page holds, and the means to put text and code on the page.

const readJson = (id) => JSON.parse(document.getElementById(id).textContent);
const report = readJson("report");
const context = readJson("context");

// Control characters and direction overrides become escapes, so a name cannot disguise what stands beside it.
const printable = (text) =>
  String(text).replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, (letter) =>
    letter === "\n" ? letter : `\\u{${letter.codePointAt(0).toString(16)}}`,
  );

// All text reaches the page through these, as text nodes and attribute values. Nothing is parsed as markup.
function fill(element, ...children) {
  element.replaceChildren();
  return add(element, ...children);
}

function add(element, ...children) {
  for (const child of children.flat(Infinity)) {
    if (child instanceof Node) element.append(child);
    else if (child !== null && child !== undefined && child !== false) element.append(printable(child));
  }
  return element;
}

function build(element, classes, attributes, children) {
  element.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== null && value !== undefined) element.setAttribute(name, printable(value));
  }
  return add(element, children);
}

// html("button.plain", {title: "Go", click: go}, "Go")
function html(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag), classes, attributes, children);
}

function svg(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, attributes, children);
}

// What stands between backticks is code.
const prose = (text) => text.split(/`([^`]+)`/).map((part, i) => (i % 2 ? html("code", {}, part) : part));

function drawSnippet(code) {
  const text = html("pre", { tabindex: 0 }, code);
  async function copy({ target }) {
    getSelection().selectAllChildren(text);
    try {
      await navigator.clipboard.writeText(code);
      fill(target, "Copied");
    } catch {
      fill(target, "Press Ctrl+C"); // Where the browser denies the clipboard, the text is selected already.
    }
  }
  return html("div.snippet.when-chosen", {}, text, html("button", { click: copy }, "Copy"));
}

// Lines indented by four spaces are code.
function drawRemedy(remedy) {
  const blocks = remedy.match(/(?:^ {4}.*\n?)+|^.+/gm) ?? [];
  return blocks.map((block, i) =>
    block.startsWith("    ")
      ? drawSnippet(block.replace(/^ {4}/gm, "").trimEnd())
      : html(i ? "p.when-chosen" : "p.remedy", {}, i === 0 && html("strong", {}, "Remedy: "), prose(block)),
  );
}
