/* Each cluster's make-up by sample and by condition. */
/* global data, html, svg, figure, svgName, widthOfNames, card, choice, note, sum, count, percent,
   hueOf, shade, scaleBar */
/* exported makeUpCards */

const MOST_STACKED = 7;
const MOST_GRID_COLUMNS = 68;
const SIZE_WIDTH = 70;

/* A row for each cluster, and one for all of them. */
function sharesOf(table) {
  const all = table.levels.map((_, level) => sum(table.counts.map((row) => row[level])));
  return [...table.counts, all].map((counts, at) => ({
    name: at < table.counts.length ? data.clusters.levels[at] : "All",
    counts,
    shares: counts.map((rows) => rows / Math.max(sum(counts), 1)),
  }));
}

function shareTitle(row, table, level) {
  return svg("title", {}, `${table.levels[level]}: ${count(row.counts[level])} ${data.noun}, ` +
    `${percent(row.shares[level], 1)} of ${row.name}`);
}

function sizeLabel(row, x, y) {
  return svg("text", {class: "left", x: x + SIZE_WIDTH - 2, y}, count(sum(row.counts)));
}

function stackedBars(table, rows) {
  const left = widthOfNames(rows.map((row) => row.name));
  const width = 500 - left - SIZE_WIDTH;
  const pitch = rows.length > 30 ? 14 : 22;
  const drawRow = (row, at) => svg("g",
    {transform: `translate(${left} ${at * pitch + (at === rows.length - 1 ? 6 : 0)})`},
    svgName(row.name, {class: "left", x: -6, y: pitch / 2 - 1}),
    sizeLabel(row, width, pitch / 2 - 1),
    row.shares.map((share, level) => {
      const x = width * sum(row.shares.slice(0, level));
      return share > 0 && [
        svg("rect", {x, width: width * share, height: pitch - 2, fill: hueOf(level),
          stroke: "#fff"}, shareTitle(row, table, level)),
        width * share > 32 && svg("text", {x: x + width * share / 2, y: pitch / 2 - 1,
          class: [0, 2, 5, 6].includes(level) ? "light" : ""}, percent(share))];
    }));
  return [html("ul", {class: "legend"}, table.levels.map((name, level) =>
    html("li", {}, html("i", {style: `background: ${hueOf(level)}`}), html("bdi", {}, name)))),
  figure(`Make-up by ${table.name}`, 502, rows.length * pitch + 6, rows.map(drawRow))];
}

/* Too many values for colours: a grid, in bands of columns. */
function shareGrid(table, rows) {
  const left = widthOfNames(rows.map((row) => row.name));
  const top = widthOfNames(table.levels);
  const bands = Math.ceil(table.levels.length / MOST_GRID_COLUMNS);
  const width = Math.ceil(table.levels.length / bands);
  const pitch = Math.max(14, Math.min(26, 900 / width));
  const height = rows.length > 30 ? 12 : 20;
  /* A few tiny clusters from one sample would leave all else pale. */
  const peaks = rows.map((row) => Math.max(...row.shares)).sort((a, b) => b - a);
  const most = peaks[Math.floor(peaks.length / 10)] || 1;
  const drawBand = (levels) => figure(`Make-up by ${table.name}`,
    left + width * pitch + SIZE_WIDTH, top + rows.length * height,
    levels.map((level, at) => svgName(table.levels[level], {class: "start",
      transform: `translate(${left + (at + 0.5) * pitch} ${top - 5}) rotate(-90)`})),
    rows.map((row, at) => svg("g", {transform: `translate(${left} ${top + at * height})`},
      svgName(row.name, {class: "left", x: -6, y: height / 2}),
      sizeLabel(row, width * pitch, height / 2),
      levels.map((level, column) => row.counts[level] > 0 &&
        svg("rect", {x: column * pitch, width: pitch - 1, height: height - 1,
          fill: shade(Math.min(row.shares[level] / most, 1))}, shareTitle(row, table, level))))));
  const levels = [...table.levels.keys()];
  return [...Array.from({length: bands},
    (_, band) => drawBand(levels.slice(band * width, (band + 1) * width))),
  scaleBar("share of the cluster: just above 0", `${percent(most, 1)} or more`)];
}

/* The clusters that come almost wholly from a value that the study as a whole does not. */
function lopsidedNote(table, rows) {
  const all = rows[rows.length - 1];
  const found = rows.flatMap((row) => table.levels.flatMap((name, level) =>
    row.shares[level] >= 0.9 && all.shares[level] <= 0.6
      ? [`${row.name} (${percent(row.shares[level])} of ${count(sum(row.counts))} from ${name})`]
      : []));
  return found.length > 0 && html("p", {class: "warning"},
    `▲ Almost wholly from one ${table.name}: ${found.slice(0, 12).join(", ")}`,
    found.length > 12 ? `, and ${found.length - 12} more.` : ".");
}

function makeUpCard(first) {
  const title = html("span");
  const view = html("div");
  const names = data.makeUp.map((table) => table.name);
  const element = card(`make-up${first}`, title,
    choice(`make-up-by${first}`, "By", names, show, first), view);
  function show(at) {
    const table = data.makeUp[at];
    const rows = sharesOf(table);
    const isStacked = table.levels.length <= MOST_STACKED;
    title.replaceChildren(html("b", {}, "Make-up"), " of ", html("bdi", {}, data.clusters.name),
      " by ", html("bdi", {}, table.name));
    element.style.gridColumn = table.levels.length > 16 ? "1 / -1" : "";
    element.classList.toggle("short", isStacked);
    view.replaceChildren(html("div", {}, table.isOfSamples && lopsidedNote(table, rows),
      (isStacked ? stackedBars : shareGrid)(table, rows),
      note(`Each row is a cluster, with the number of its ${data.noun} on the right.`)));
  }
  show(first);
  return element;
}

/* The page cannot tell which column of a sample sheet is the condition, so it shows several. Paper
 * has no menus. */
function makeUpCards() {
  const tables = data.makeUp || [];
  const shown = [...tables.keys()].filter((at) => at < 2 || (at < 4 && tables[at].isOfSamples));
  return shown.length > 0 && html("div", {class: "cards"}, shown.map(makeUpCard));
}
