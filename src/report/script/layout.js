/* A layout of sampled cells on a canvas, in colours that can change. */
/* global data, html, svg, svgName, bytesOf, median, count */
/* exported GREY, pointsOf, paint, groupRows, layoutView, sampleNote */

const GREY = "#dcdfe4";
const UNITS = 65536;

/* `order` mixes the cells, so that no sample lies on top of the others. */
function pointsOf(layout) {
  const length = atob(layout.places).length / 4;
  const order = Uint32Array.from({length}, (_, i) => i);
  for (let i = length - 1, state = 1; i > 0; i--) {
    state = state * 48271 % 2147483647;
    const other = state % (i + 1);
    [order[i], order[other]] = [order[other], order[i]];
  }
  return {name: layout.name, length, order, places: bytesOf(layout.places, 2 * length)};
}

function paint(canvas, points, rows, colourOf, leastRadius = 0) {
  const context = canvas.getContext("2d");
  const scale = canvas.width / UNITS;
  const usual = canvas.width * Math.min(0.01, 0.062 * points.length ** -0.31);
  const radius = Math.max(usual, leastRadius);
  for (const row of rows) {
    context.fillStyle = colourOf(row);
    context.beginPath();
    context.arc(points.places[2 * row] * scale, points.places[2 * row + 1] * scale, radius, 0, 7);
    context.fill();
  }
}

/* The rows of each level, from codes that count from 1. */
function groupRows(points, codes, levels) {
  const groups = levels.map(() => []);
  for (const row of points.order) if (codes[row]) groups[codes[row] - 1].push(row);
  return groups;
}

/* A name on the cell nearest to the middle of each compact group, while there is room. */
function labelsOf(points, groups, levels) {
  const placed = [];
  const at = (row, axis) => points.places[2 * row + axis] / UNITS;
  const distancesOf = (rows) => {
    const middle = [0, 1].map((axis) => median(rows.map((row) => at(row, axis))));
    return rows.map((row) => Math.hypot(at(row, 0) - middle[0], at(row, 1) - middle[1]));
  };
  const widest = Math.min(0.12, 0.7 * median(distancesOf([...points.order])));
  const bySize = [...groups.keys()].sort((a, b) => groups[b].length - groups[a].length);
  return bySize.filter((level) => groups[level].length).map((level) => {
    const rows = groups[level];
    const away = distancesOf(rows);
    const nearest = rows[away.indexOf(away.reduce((a, b) => Math.min(a, b)))];
    const half = 0.008 * (1 + Math.min(levels[level].length, 22));
    const x = Math.min(Math.max(at(nearest, 0), half), 1 - half);
    const y = at(nearest, 1) - (median(away) < 0.012 ? 0.028 : 0); /* so as not to hide it */
    const isCrowded = placed.some((other) =>
      Math.abs(other.x - x) < half + other.half && Math.abs(other.y - y) < 0.032);
    if (median(away) > widest || isCrowded) return false;
    placed.push({x, y, half});
    return svgName(levels[level], {class: "mark", x: `${100 * x}%`, y: `${100 * y}%`});
  });
}

/* `labels` is false, or has the `groups` of rows and their `levels`. */
function layoutView(points, description, rows, colourOf, labels) {
  const canvas = html("canvas", {width: 1100, height: 1100, role: "img",
    "aria-label": `${points.name}, coloured by ${description}`});
  paint(canvas, points, rows, colourOf);
  return html("div", {class: "map"}, canvas,
    svg("svg", {}, labels && labelsOf(points, labels.groups, labels.levels)));
}

function sampleNote(points) {
  return points.length < data.rows &&
    `The plot shows a sample of ${count(points.length)} of the ${count(data.rows)} ${data.noun}. `;
}
