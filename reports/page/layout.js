// Lays a small acyclic graph out in rows, from the top down.

const BOX = { width: 148, height: 38, gap: 14, rowGap: 26, copyRowGap: 46, passing: 6 };

// Sets each box's row: below all that feed it, and for a source no higher than it needs to be.
function assignRows(boxes, edges) {
  for (const box of boxes) box.row = 0;
  for (let pass = 0; pass < boxes.length; ++pass) {
    for (const { from, to } of edges) to.row = Math.min(Math.max(to.row, from.row + 1), boxes.length);
  }
  for (const box of boxes.toSorted((a, b) => b.row - a.row)) {
    const below = edges.filter((edge) => edge.from === box).map((edge) => edge.to.row);
    const above = edges.filter((edge) => edge.to === box);
    if (below.length > above.length) box.row = Math.max(box.row, Math.min(...below) - 1);
  }
}

// Moves each item towards those that it is joined to in the next row, without letting two overlap or one pass
// `reach` on either side.
function alignRow(row, neighbours, reach) {
  for (const item of row) item.wish = item[neighbours].length ? sum(item[neighbours], (other) => other.x) / item[neighbours].length : item.x;
  row.sort((a, b) => a.wish - b.wish);
  let edge = -Infinity;
  for (const item of row) {
    item.x = Math.max(item.wish, edge + item.width / 2);
    edge = item.x + item.width / 2 + BOX.gap;
  }
  const drift = sum(row, (item) => item.x - item.wish) / row.length;
  for (const item of row) item.x -= drift;
  for (const [side, inwards] of [[-1, row], [1, row.toReversed()]]) {
    let limit = reach;
    for (const item of inwards) {
      item.x = side * Math.min(side * item.x, limit - item.width / 2);
      limit = side * item.x - item.width / 2 - BOX.gap;
    }
  }
}

// Gives each box an x (its centre) and a y (its top), and each edge the `stops` that it passes. Returns the size.
function layOut(boxes, edges) {
  assignRows(boxes, edges);
  const items = boxes.map((box) => Object.assign(box, { width: BOX.width, x: 0, above: [], below: [] }));
  for (const edge of edges) {
    // An edge that skips a row takes a slot of its own there, so that it crosses no box.
    edge.stops = [edge.from];
    for (let row = edge.from.row + 1; row < edge.to.row; ++row) {
      edge.stops.push({ row, width: BOX.passing, x: 0, above: [], below: [] });
      items.push(edge.stops.at(-1));
    }
    edge.stops.push(edge.to);
    edge.stops.slice(1).forEach((stop, i) => {
      stop.above.push(edge.stops[i]);
      edge.stops[i].below.push(stop);
    });
  }
  const rows = [...Map.groupBy(items, (item) => item.row).values()].sort((a, b) => a[0].row - b[0].row);
  const reach = Math.max(...rows.map((row) => sum(row, (item) => item.width + BOX.gap) - BOX.gap)) / 2;
  for (let sweep = 0; sweep < 3; ++sweep) {
    for (const row of rows) alignRow(row, "above", reach);
    for (const row of rows.toReversed()) alignRow(row, "below", reach);
  }
  for (const row of rows) alignRow(row, "above", reach);

  const left = Math.min(...items.map((item) => item.x - item.width / 2)) - 2;
  let y = 2;
  for (const row of rows) {
    if (row !== rows[0]) y += edges.some((edge) => edge.copy && edge.to.row === row[0].row) ? BOX.copyRowGap : BOX.rowGap;
    for (const item of row) Object.assign(item, { x: item.x - left, y });
    y += BOX.height;
  }
  return { width: Math.max(...items.map((item) => item.x + item.width / 2)) + 2, height: y + 2 };
}
