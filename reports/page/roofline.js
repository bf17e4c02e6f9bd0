// Each node's arithmetic rate against its arithmetic per byte, under the card's limits.

const PLOT = { width: 940, height: 380, left: 88, right: 10, top: 14, bottom: 42, mostPoints: 400 };

const intensityOf = (node) => node.flops / node.bytes;
const rateOf = (node) => (node.flops / timeOf(node)) * 1e6;

// Whole decades around the values, and a function from a value to its place between two pixels.
function logScale(values, fromPixel, toPixel) {
  const logs = values.map(Math.log10);
  const low = Math.floor(logs.reduce((a, b) => Math.min(a, b)) - 0.05);
  const high = Math.ceil(logs.reduce((a, b) => Math.max(a, b)) + 0.05);
  const place = (value) => fromPixel + ((Math.log10(value) - low) / (high - low)) * (toPixel - fromPixel);
  return Object.assign(place, { decades: Array.from({ length: high - low + 1 }, (_, i) => 10 ** (low + i)) });
}

// Types with one peak share a roof.
function roofsOf({ tflops }) {
  const peaks = Object.entries(tflops).filter(([, peak]) => peak > 0);
  return Array.from(Map.groupBy(peaks, ([, peak]) => peak), ([peak, types]) => ({
    rate: peak * 1e12,
    label: `${types.map(([type]) => type).join(", ")}: ${peak} TFLOP/s`,
  }));
}

function drawPlot(points, readout) {
  const roofs = context.roofs ? roofsOf(context.roofs) : [];
  const bandwidth = context.roofs?.memory_gbps * 1e9;
  const [right, bottom] = [PLOT.width - PLOT.right, PLOT.height - PLOT.bottom];
  const x = logScale([...points.map(intensityOf), ...roofs.map((roof) => (4 * roof.rate) / bandwidth)], PLOT.left, right);
  const y = logScale([...points.map(rateOf), ...roofs.map((roof) => roof.rate)], bottom, PLOT.top);
  const start = Math.max(x.decades[0], y.decades[0] / bandwidth);

  function drawPoint(node) {
    const text = `${node.op_type} · ${formatTime(timeOf(node))} · ${formatFlops(rateOf(node))}/s · ${formatBytes((node.bytes / timeOf(node)) * 1e6)}/s`;
    const circle = svg(`circle.${node.device}`, {
      cx: x(intensityOf(node)),
      cy: y(rateOf(node)),
      r: 2.5 + 22 * Math.sqrt(Math.min(timeOf(node) / split.total_us, 1)),
      click: () => chooseNode(node),
      pointerenter: () => fill(readout, html("strong", {}, node.name), ` ${text}`),
    });
    if (highlight.nodes.size) circle.classList.add(isMarked(node) ? "marked" : "dimmed");
    return circle;
  }
  const circles = svg("g");
  onHighlight(() => {
    const costliest = (test) => points.filter(test).slice(0, PLOT.mostPoints);
    fill(circles, [...costliest((node) => !isMarked(node)), ...costliest(isMarked)].map(drawPoint));
  });

  const roofLabel = (roof, i) =>
    svg("text.muted", { x: right - 4, y: y(roof.rate) + (i === 0 && roofs.length > 1 ? 14 : -5), "text-anchor": "end" }, roof.label);
  return svg(
    "svg.plot",
    { viewBox: `0 0 ${PLOT.width} ${PLOT.height}`, role: "img", "aria-label": "Roofline plot. The node table has the same figures." },
    x.decades.map((value) => [
      svg("line.grid", { x1: x(value), x2: x(value), y1: PLOT.top, y2: bottom }),
      svg("text.muted", { x: x(value), y: bottom + 16, "text-anchor": value === x.decades.at(-1) ? "end" : "middle" }, value.toLocaleString("en", { maximumSignificantDigits: 1 })),
    ]),
    y.decades.map((value) => [
      svg("line.grid", { x1: PLOT.left, x2: right, y1: y(value), y2: y(value) }),
      svg("text.muted", { x: PLOT.left - 8, y: y(value) + 4, "text-anchor": "end" }, `${formatFlops(value).replace(/\.0+/, "")}/s`),
    ]),
    svg("text.muted", { x: (PLOT.left + right) / 2, y: PLOT.height - 6, "text-anchor": "middle" }, "FLOP per byte of memory traffic"),
    roofs.map((roof, i) => [
      svg("path.roof", { d: `M${x(start)} ${y(start * bandwidth)}L${x(roof.rate / bandwidth)} ${y(roof.rate)}H${right}` }),
      roofLabel(roof, i),
    ]),
    circles,
  );
}

function describeRoofline(count) {
  const roofs = context.roofs;
  return [
    `Each circle is a node, larger the longer it takes; times are ${context.basis}.`,
    count > PLOT.mostPoints && `The costliest ${PLOT.mostPoints} of ${formatCount(count)} are drawn.`,
    roofs
      ? `The lines are the datasheet limits of the ${roofs.gpu}: memory (${roofs.memory_gbps} GB/s) bounds a node under the slope, and arithmetic one under the flat part.`
      : "The device's limits are not known, so there is no roof.",
    report.estimate && "The estimate is made from those limits, so the plot shows what bounds each node, not how good its kernel is.",
  ]
    .filter(Boolean)
    .join(" ");
}

function drawRoofline(section) {
  if (context.launch_times) {
    return add(section, html("p.lead", {}, "A roofline needs the time of each kernel, and this profile has only that of its launch."));
  }
  const device = nodes.some((node) => node.device === "cuda") ? "cuda" : "cpu";
  const points = byFallingTime(nodes.filter((node) => node.device === device && node.flops > 0 && node.bytes > 0 && timeOf(node) > 0));
  if (!points.length) return add(section, html("p.lead", {}, "No node has both arithmetic and a time."));
  const readout = html("div.readout.clip");
  add(section, html("p.lead", {}, describeRoofline(points.length)), drawPlot(points, readout), readout);
}
