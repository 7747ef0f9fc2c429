/* The genes of each cluster: a dot plot, a table, and the layout by any of them. */
/* global data, html, svg, figure, svgName, widthOfNames, card, choice, note, bytesOf, count,
   percent, brief, shade, scaleBar, GREY, pointsOf, groupRows, layoutView, sampleNote */
/* exported markerCards */

const MOST_DOT_COLUMNS = 72;
const SHADES = 15;

/* The named genes, and then each cluster's best that no earlier cluster has taken. */
function dotColumns(perGroup) {
  const named = [...data.genes.keys()].filter((gene) => data.genes[gene].isNamed);
  const columns = named.map((gene) => ({gene, block: -1}));
  const taken = new Set();
  data.markers.top.forEach((list, block) => {
    for (const [gene] of list.filter(([other]) => !taken.has(other)).slice(0, perGroup)) {
      taken.add(gene);
      columns.push({gene, block});
    }
  });
  return columns;
}

function dotRadius(share, pitch) {
  return 0.48 * pitch * Math.sqrt(share);
}

function dotPanel(columns, pitch, showGene) {
  const groups = data.markers.groups;
  const left = widthOfNames(groups) + 16;
  const top = widthOfNames(columns.map(({gene}) => data.genes[gene].name));
  const [right, bottom] = [left + columns.length * pitch, top + groups.length * pitch];
  const yOf = (group) => top + (group + 0.5) * pitch;
  const drawColumn = ({gene, block}, at) => {
    const {name, dots} = data.genes[gene];
    const values = bytesOf(dots);
    return svg("g", {transform: `translate(${left + (at + 0.5) * pitch})`},
      at > 0 && block !== columns[at - 1].block &&
        svg("line", {class: "rule", x1: -pitch / 2, x2: -pitch / 2, y1: 4, y2: bottom}),
      svgName(name, {class: "gene start", transform: `translate(0 ${top - 5}) rotate(-90)`,
        "font-weight": block < 0 ? 700 : 400, click: () => showGene(gene, true)}),
      groups.map((group, row) => values[2 * row] > 0 &&
        svg("circle", {cy: yOf(row), r: dotRadius(values[2 * row] / 100, pitch),
          fill: shade(values[2 * row + 1] / 100)},
        svg("title", {}, `${name} in ${group}: ${values[2 * row]}% of ${data.noun}`))));
  };
  return figure("Dot plot of marker genes", right + 4, bottom + 4,
    svgName(data.markers.by, {transform: `translate(7 ${(top + bottom) / 2}) rotate(-90)`}),
    groups.map((group, row) => [
      row % 2 === 0 && svg("rect", {class: "stripe", x: left, y: top + row * pitch,
        width: right - left, height: pitch}),
      svgName(group, {class: "left", x: left - 6, y: yOf(row)})]),
    columns.map(drawColumn));
}

function dotLegend(pitch) {
  return figure("Sizes of dots", 420, 26,
    svg("text", {class: "left", x: 130, y: 13}, `${data.noun} with the gene`),
    [0.1, 0.25, 0.5, 1].map((share, i) => [
      svg("circle", {cx: 155 + 66 * i, cy: 13, r: dotRadius(share, pitch), fill: "#566173"}),
      svg("text", {class: "start", x: 170 + 66 * i, y: 13}, percent(share))]));
}

function dotPlotCard(showGene) {
  const most = Math.max(...data.markers.top.map((list) => list.length), 1);
  const usual = Math.min(most, 5, Math.max(1, Math.floor(60 / data.markers.groups.length)));
  const view = html("div");
  function show(perGroup) {
    const columns = dotColumns(perGroup);
    const panels = Math.ceil(columns.length / MOST_DOT_COLUMNS);
    const width = Math.ceil(columns.length / panels);
    const pitch = Math.max(14, Math.min(24, 1000 / width, 900 / data.markers.groups.length));
    view.replaceChildren(...Array.from({length: panels}, (_, i) =>
      dotPanel(columns.slice(i * width, (i + 1) * width), pitch, showGene)), dotLegend(pitch));
  }
  show(usual);
  const options = Array.from({length: most}, (_, i) => String(i + 1));
  const {by, lostRows} = data.markers;
  return card("dots", html("span", {}, html("b", {}, "Top markers"), " of ", html("bdi", {}, by)),
    choice("per-cluster", "Genes for each cluster", options, (at) => show(at + 1), usual - 1),
    lostRows > 0 && html("p", {class: "warning"}, `The dots and the table still count ` +
      `${count(lostRows)} ${data.noun} that have since left these groups. To count only the ` +
      "rest, run markers again with --replace."),
    view,
    scaleBar("mean expression: none", "the gene's highest cluster"),
    note(data.genes.some((gene) => gene.isNamed) && "The genes in bold are those of --genes. ",
      "The clusters' markers follow from left to right, each gene once."));
}

function markerTable(showGene) {
  const {by, groups, top} = data.markers;
  const rowOf = (group, [gene, score, change, adjusted, inside, outside], rank) =>
    html("tr", {class: rank ? "" : "first"},
      html("td", {class: "name", title: group}, rank === 0 && html("b", {}, group)),
      html("td", {class: "name"}, html("button", {"data-gene": gene, click: () => showGene(gene)},
        data.genes[gene].name)),
      [brief(score), brief(change), percent(inside), percent(outside),
        adjusted === 0 ? "< 1e-300" : brief(adjusted)].map((text) => html("td", {}, text)));
  const headings = [by, "Gene", "Score", "log₂ FC", "In", "Others", "Adj. p"];
  return html("div", {class: "tall"}, html("table", {class: "markers"},
    html("thead", {}, html("tr", {}, headings.map((text) => html("th", {class: "name"}, text)))),
    top.map((list, at) => html("tbody", {},
      list.map((marker, rank) => rowOf(groups[at], marker, rank))))));
}

function expressionView(points, expression) {
  const packed = bytesOf(expression.shades);
  const levelOf = (row) => packed[row >> 1] >> row % 2 * 4 & SHADES;
  const colours = Array.from({length: SHADES + 1}, (_, at) => at ? shade(at / SHADES) : GREY);
  const rows = points.order.slice().sort((a, b) => levelOf(a) - levelOf(b));
  const named = data.geneGroups;
  const labels = named && {levels: named.levels,
    groups: groupRows(points, bytesOf(named.codes, points.length), named.levels)};
  return [layoutView(points, data.genes[expression.gene].name, rows,
    (row) => colours[levelOf(row)], labels),
  scaleBar("expression: just above 0", `${brief(expression.high)} or more`),
  note("Grey is 0 or less, and the highest values lie on top. ", sampleNote(points),
    data.markers && points.length < data.rows && "Small clusters get more than their share.")];
}

function markerCards() {
  if (!data.genes.length) return [];
  const layouts = (data.geneCells || []).map(pointsOf);
  const drawn = data.expression || [];
  const chosen = {layout: 0, gene: drawn.length ? drawn[0].gene : 0};
  const byName = drawn.map(({gene}) => gene)
    .sort((a, b) => data.genes[a].name.localeCompare(data.genes[b].name, "en", {numeric: true}));
  const title = html("span", {}, html("b", {}, "Markers"));
  const view = html("div");
  const table = data.markers && markerTable(showGene);
  const menu = choice("gene", "Gene", byName.map((gene) => data.genes[gene].name),
    (at) => showGene(byName[at]));
  function showGene(gene, scrolls) {
    if (!layouts.length) return;
    chosen.gene = gene;
    const expression = drawn.find((item) => item.gene === gene);
    const points = layouts[chosen.layout];
    title.replaceChildren(html("b", {}, points.name), " by ", html("i", {}, data.genes[gene].name));
    view.replaceChildren(...expression ? expressionView(points, expression)
      : [note("The page lacks this gene's expression in each cell. The warnings at its top say " +
        "why.")]);
    if (menu) menu.lastChild.selectedIndex = byName.indexOf(gene);
    for (const button of table ? table.querySelectorAll("button") : [])
      button.setAttribute("aria-pressed", button.dataset.gene === String(gene));
    if (scrolls) view.scrollIntoView({block: "center"});
  }
  showGene(chosen.gene);
  const layoutMenu = choice("gene-layout", "Layout", layouts.map(({name}) => name), (layout) => {
    chosen.layout = layout;
    showGene(chosen.gene);
  });
  const against = table && (data.markers.versus === "rest" ? `all other ${data.noun}`
    : data.markers.versus);
  return [table && dotPlotCard(showGene), (table || layouts.length > 0) &&
    card("genes", title, [layoutMenu, menu], html("div", {class: "pair"},
      layouts.length > 0 && view, table && html("div", {}, table,
        note(`Each cluster is compared with ${against}. In and Others are the shares of ` +
          `${data.noun} that have the gene. The p-values treat ${data.noun} as replicates, so ` +
          "they only rank genes. ",
        layouts.length > 0 && html("span", {class: "screen"}, "Click a gene to draw it.")))))];
}
