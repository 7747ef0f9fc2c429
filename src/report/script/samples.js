/* Is every sample sound? A row for each, with what was dropped and why. */
/* global data, html, svg, card, section, note, sum, median, count, percent, brief */
/* exported samplesSection */

const ALL_PLOTS_WIDTH = 500;
const MOST_BARS = 46;

/* Checks of the same samples share a table. */
function joinChecks(checks) {
  const tables = new Map();
  for (const check of checks) {
    const key = JSON.stringify([check.by, check.names]);
    if (!tables.has(key)) tables.set(key, {...check, flags: [], measures: [], absent: []});
    const table = tables.get(key);
    table.flags.push({name: check.flag, counts: check.flagged, of: check.sizes});
    for (const measure of check.measures)
      (measure.histograms ? table.measures : table.absent).push(measure);
  }
  return [...tables.values()];
}

function binOf(measure, value) {
  return (measure.isLog ? Math.log10(value) : value) / measure.step;
}

/* The bins that all samples share: they span each one's bulk and its cut-offs. */
function rangeOf(measure, width) {
  let low = measure.isLog ? Infinity : 0;
  let high = 0;
  for (const [first, ...counts] of measure.histograms) {
    const total = sum(counts);
    let below = 0;
    counts.forEach((rows, i) => {
      if (below + rows > 0.002 * total && below < 0.998 * total) {
        low = Math.min(low, first + i);
        high = Math.max(high, first + i + 1);
      }
      below += rows;
    });
  }
  for (const cutoff of [...measure.lower || [], ...measure.upper || []]) {
    const bin = binOf(measure, cutoff);
    if (cutoff > 0 && bin < measure.bins)
      [low, high] = [Math.min(low, bin - 1), Math.max(high, bin + 2)];
  }
  /* A far limit, such as one gene, would squeeze the histogram, and is left out. */
  const reach = Math.max(high - low, measure.isLog ? 0.5 / measure.step : 0);
  const near = measure.limits.filter((limit) => limit > 0).map((limit) => binOf(measure, limit))
    .filter((bin) => bin > low - reach && bin < high + reach);
  for (const bin of near) [low, high] = [Math.min(low, bin - 1), Math.max(high, bin + 2)];
  const lacking = measure.isLog ? 0.8 / measure.step - (high - low) : 0; /* for two ticks */
  if (lacking > 0 && low < high) [low, high] = [low - lacking / 2, high + lacking / 2];
  low = Math.floor(Math.max(0, Math.min(low, high)));
  const merged = Math.max(1, Math.ceil((high - low) / MOST_BARS));
  const bars = Math.max(1, Math.ceil((high - low) / merged));
  const xOf = (value) => (binOf(measure, value) - low) / (bars * merged) * width;
  return {low, high: low + bars * merged, merged, bars, width, xOf};
}

/* Without transforms, which Chromium leaves out of a heading that it repeats in print. */
function ticksOf(measure, range) {
  const [low, high] = [range.low * measure.step, range.high * measure.step];
  const unit = 10 ** Math.floor(Math.log10(high / 3));
  const step = unit * [1, 2, 5, 10].find((factor) => high / (unit * factor) < 4.5);
  const decades = [0, 1, 2, 3, 4, 5, 6, 7, 8].map((power) => 10 ** power);
  const factors = high - low > 2 ? [1] : high - low > 1 ? [1, 3] : [1, 2, 5];
  const values = measure.isLog ? decades.flatMap((decade) => factors.map((f) => f * decade))
    : [0, 1, 2, 3, 4].map((i) => i * step);
  const short = (value) => value >= 1e6 ? `${value / 1e6}M` : value >= 1e3 ? `${value / 1e3}k`
    : brief(value);
  return svg("svg", {width: range.width, height: 18},
    values.filter((value) => range.xOf(value) >= 0 && range.xOf(value) <= range.width)
      .map((value) => [svg("text", {x: range.xOf(value), y: 7}, short(value)),
        svg("line", {x1: range.xOf(value), x2: range.xOf(value), y1: 14, y2: 20})]));
}

function histogramOf(measure, range, sample, height) {
  const [first, ...counts] = measure.histograms[sample];
  const [lower, upper, middle] = [measure.lower, measure.upper, measure.medians]
    .map((list) => list ? list[sample] : null);
  const bars = new Array(range.bars).fill(0);
  counts.forEach((rows, i) => {
    const bar = Math.floor((first + i - range.low) / range.merged);
    bars[Math.min(Math.max(bar, 0), range.bars - 1)] += rows;
  });
  const width = range.width / range.bars;
  const tallest = Math.max(...bars);
  const edges = [lower === null ? -Infinity : range.xOf(lower),
    upper === null ? Infinity : range.xOf(upper)];
  const limits = measure.limits.map((limit, side) =>
    limit === null || limit < 0 ? [-Infinity, Infinity][side] : range.xOf(limit));
  const start = Math.max(edges[0], limits[0]);
  const end = Math.max(start, Math.min(edges[1], limits[1]));
  const outline = (from, to) => bars.map((rows, i) => {
    const [left, right] = [Math.max(i * width, from), Math.min((i + 1) * width, to)];
    const top = height - (height - 2) * Math.sqrt(rows / tallest);
    return rows && left < right ? `M${left} ${height}V${top}H${right}V${height}z` : "";
  }).join("");
  const facts = [["median", middle], ["lower cut-off", lower], ["upper cut-off", upper],
    ["lower limit", measure.limits[0]], ["upper limit", measure.limits[1]]]
    .filter(([, value]) => value !== null).map(([word, value]) => `${word} ${brief(value)}`);
  const isInside = (x) => x >= 0 && x <= range.width;
  return svg("svg", {width: range.width, height, role: "img"},
    svg("title", {}, `${measure.name}: ${facts.join(", ") || "no cut-off"}`),
    svg("path", {class: "within", d: outline(start, end)}),
    svg("path", {class: "beyond", d: outline(-Infinity, start) + outline(end, Infinity)}),
    edges.filter(isInside).map((x) => svg("line", {class: "cutoff", x1: x, x2: x, y2: height})),
    limits.filter(isInside).map((x) => svg("line", {class: "limit", x1: x, x2: x, y2: height})),
    middle !== null && isInside(range.xOf(middle)) &&
      svg("circle", {class: "median", cx: range.xOf(middle), cy: height - 3, r: 2.5}));
}

/* Without the sample itself, which in a small study would drag the median along. */
function medianOfOthers(values, sample) {
  return median(values.filter((value, at) => at !== sample && value !== null));
}

/* Rules of thumb, which the note under the table states. */
function doubtsAbout(table, sample) {
  const doubts = [];
  if (table.sizes[sample] < 100) doubts.push(`only ${table.sizes[sample]} ${data.noun}`);
  for (const flag of table.flags) {
    const share = flag.counts[sample] / flag.of[sample];
    if (share > 0.2) doubts.push(`${percent(share)} ${flag.name.toLowerCase()}`);
  }
  const kept = (table.kept || []).map((rows, at) => rows / table.sizes[at]);
  if (kept[sample] < medianOfOthers(kept, sample) / 2)
    doubts.push(`only ${percent(kept[sample])} kept`);
  for (const measure of table.measures) {
    const name = measure.name.toLowerCase();
    if (!measure.medians) {
      if (measure.upper && measure.upper[sample] === null) doubts.push(`no cut-off for ${name}`);
      continue;
    }
    const [own, usual] = [measure.medians[sample], medianOfOthers(measure.medians, sample)];
    if (measure.isLog ? own < usual / 2 : own > Math.max(2 * usual, 5))
      doubts.push(`median ${name} ${brief(own)}, against ${brief(usual)} in the other samples`);
  }
  return doubts;
}

function columnsOf(table, doubts) {
  const height = table.names.length > 12 ? 22 : 44;
  const share = (name, counts, wholes) => ({
    name, key: (i) => counts[i] / wholes[i],
    cell: (i) => html("td", {}, count(counts[i]), height > 22 ? html("br") : " ",
      html("small", {}, `(${percent(counts[i] / wholes[i], 1)})`)),
  });
  return [
    {name: table.by || "Sample", key: (i) => i,
      cell: (i) => html("td", {class: "name", title: [table.names[i], ...doubts[i]].join("; ")},
        doubts[i].length > 0 && "▲ ", table.names[i])},
    {name: "In", key: (i) => table.sizes[i], cell: (i) => html("td", {}, count(table.sizes[i]))},
    ...table.flags.map((flag) => share(flag.name, flag.counts, flag.of)),
    ...table.kept ? [share("Kept", table.kept, table.sizes)] : [],
    ...table.measures.map((measure) => {
      const range = rangeOf(measure, ALL_PLOTS_WIDTH / table.measures.length);
      return {name: measure.name, ticks: ticksOf(measure, range),
        key: (i) => (measure.medians || measure.upper || [])[i] || 0,
        cell: (i) => html("td", {class: "measure"}, histogramOf(measure, range, i, height))};
    }),
  ];
}

function sortableTable(columns, rows) {
  const body = html("tbody", {}, rows);
  const headings = columns.map((column, at) =>
    html("th", column.ticks ? {class: "measure"} : {},
      html("button", {class: "name screen", click: () => sortBy(at)}, column.name),
      html("span", {class: "paper"}, column.name), column.ticks));
  function sortBy(at) {
    const sign = headings[at].getAttribute("aria-sort") === "ascending" ? -1 : 1;
    headings.forEach((heading) => heading.removeAttribute("aria-sort"));
    headings[at].setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const key = columns[at].key;
    body.append(...[...rows.keys()].sort((a, b) => sign * (key(a) - key(b))).map((i) => rows[i]));
  }
  return html("table", {class: "checks"}, html("thead", {}, html("tr", {}, headings)), body);
}

/* A lower limit of 1 drops only what is empty, which needs no note. */
function limitsNote(table) {
  const limits = table.measures.flatMap((measure) => measure.limits.map((limit, side) =>
    limit !== null && (side === 1 || limit > 1) &&
      `${measure.name.toLowerCase()} ${"≥≤"[side]} ${brief(limit)}`)).filter(Boolean);
  return limits.length > 0 && note(`A filter kept only ${data.noun} with ${limits.join(", ")}. ` +
    "Solid lines mark these limits where they lie near the data.");
}

function checksCard(table, position) {
  const doubts = table.names.map((_, i) => doubtsAbout(table, i));
  const doubtful = [...doubts.keys()].filter((i) => doubts[i].length);
  const listed = doubtful.slice(0, 8);
  const columns = columnsOf(table, doubts);
  const rows = table.names.map((_, i) => html("tr", doubts[i].length ? {class: "doubtful"} : {},
    columns.map((column) => column.cell(i))));
  const total = sum(table.sizes);
  const kept = table.kept && `, and ${count(sum(table.kept))} are kept ` +
    `(${percent(sum(table.kept) / total, 1)})`;
  return card(`checks${position}`, "Quality of each sample", false,
    html("p", {class: "answer"}, total < data.rowsRead
      ? `Of ${count(data.rowsRead)} ${data.noun} read, ${count(total)} came to this check`
      : `${count(total)} ${data.noun} came in`,
      rows.length > 1 && ` from ${rows.length} samples`, kept, ". ",
      rows.length > 1 && (doubtful.length ? `${doubtful.length} of the samples ` +
        `${doubtful.length > 1 ? "need" : "needs"} a look.` : "No sample stands out.")),
    listed.map((i) => html("p", {class: "warning"}, "▲ ", html("b", {},
      html("bdi", {}, table.names[i])), `: ${doubts[i].join("; ")}.`)),
    doubtful.length > listed.length &&
      note(`The table marks ${doubtful.length - listed.length} more with ▲.`),
    html("div", {class: "tall"}, sortableTable(columns, rows)),
    table.absent.map(({name}) => note(html("b", {}, `${name} was not measured`),
      ", since no gene of that kind was found by its symbol.")),
    table.flags.filter((flag) => sum(flag.of) !== total).map((flag) =>
      note(`${flag.name} and their histograms are of the ${count(sum(flag.of))} ${data.noun} ` +
        "that an earlier selection left.")),
    limitsNote(table),
    note(`The histograms count all ${data.noun} that came in, on a square-root scale. Dashed ` +
      "lines are the cut-offs, orange lies beyond a line, and the dot is the median. A cell may " +
      "be flagged twice, or dropped by another selection. ",
    html("span", {class: "screen"}, "Point at a histogram for its numbers, or click a heading " +
      "to sort.")),
    note("▲ marks a sample with under 100 cells, over 20% flagged by one check, or no cut-off " +
      "for doublets. It also marks one with under half the other samples' counts, genes or share " +
      "of cells kept, or with over 5% and twice their mitochondrial share, all by medians."));
}

function samplesSection() {
  return data.checks.length > 0 && section("samples", "Samples", "Is every sample sound?",
    joinChecks(data.checks).map(checksCard));
}
