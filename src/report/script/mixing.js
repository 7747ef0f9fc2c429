/* Did the samples mix? The layout by any annotation, and the mixing before and after correction. */
/* global data, html, card, choice, section, note, bytesOf, count, brief, hueOf, shade, scaleBar,
   GREY, pointsOf, paint, groupRows, layoutView, sampleNote */
/* exported mixingSection, manyClustersCard */

/* Clusters keep the colours that the page's other plots give them, where those go by number. */
function huesOf(annotation) {
  const numbers = annotation.levels.map(Number);
  const base = data.indexBase;
  const isByNumber = annotation.isClustering &&
    numbers.every((number) => number >= base && number - base < data.palette.length);
  return numbers.map((number, level) => hueOf(isByNumber ? number - base : level));
}

/* A small plot of each value on its own, so that none has to be told from another by colour. */
function panelsOf(points, annotation, groups, hues, isolate) {
  const width = groups.length <= 4 ? 200 : groups.length <= 9 ? 150 : groups.length <= 16 ? 112
    : 90;
  const newCanvas = () => html("canvas", {width: 2 * width, height: 2 * width});
  const all = newCanvas();
  paint(all, points, points.order, () => GREY, 1);
  const buttons = groups.map((rows, level) => {
    const canvas = newCanvas();
    canvas.getContext("2d").drawImage(all, 0, 0);
    paint(canvas, points, rows, () => groups.length > 7 ? hueOf(6) : hues[level],
      rows.length < 1000 ? 1.8 : 1);
    const name = annotation.levels[level];
    return html("button", {title: name, "aria-pressed": false, click: () => press(level)},
      html("span", {class: "name"},
        html("i", {class: "swatch", style: `background: ${hues[level]}`}), name),
      html("span", {class: "note"}, count(annotation.sizes[level])), canvas);
  });
  function press(level) {
    const chosen = buttons[level].getAttribute("aria-pressed") === "true" ? -1 : level;
    buttons.forEach((button, at) => button.setAttribute("aria-pressed", at === chosen));
    isolate(chosen);
  }
  return html("div", {class: "panels tall", style: `--panel: ${width}px`}, buttons);
}

function byCategories(points, annotation) {
  const codes = bytesOf(annotation.codes, points.length);
  const groups = groupRows(points, codes, annotation.levels);
  const hues = huesOf(annotation);
  const place = html("div");
  function isolate(level) {
    const isShown = (row) => level < 0 ? codes[row] > 0 : codes[row] === level + 1;
    const rows = [...points.order.filter((row) => !isShown(row)), ...points.order.filter(isShown)];
    place.replaceChildren(layoutView(points, annotation.name, rows,
      (row) => !isShown(row) ? GREY : level < 0 ? hues[codes[row] - 1] : hueOf(6),
      level < 0 && {groups, levels: annotation.levels}),
    note(sampleNote(points), groups.length > data.palette.length && "The colours repeat. ",
      level < 0 && codes.includes(0) && "Grey is a missing value. ",
      html("span", {class: "screen"}, "Click a small plot to see that value alone.")));
  }
  isolate(-1);
  return [place, panelsOf(points, annotation, groups, hues, isolate)];
}

function byNumbers(points, annotation) {
  const codes = bytesOf(annotation.codes, points.length);
  const colours = Array.from({length: 256}, (_, code) => code ? shade((code - 1) / 254) : GREY);
  return [html("div", {}, layoutView(points, annotation.name, points.order,
    (row) => colours[codes[row]], false), scaleBar(brief(annotation.low), brief(annotation.high))),
  note(sampleNote(points), "The scale leaves out the lowest and highest 1% of the values, which " +
    "take the colours of its ends. Grey is a missing value.")];
}

/* `key` starts the ids of the card and its menus. */
function annotationsCard(key, annotations, first) {
  const layouts = data.cells.map(pointsOf);
  const chosen = {layout: 0, annotation: first};
  const title = html("span");
  const view = html("div", {class: "pair"});
  function show(change) {
    Object.assign(chosen, change);
    const [points, annotation] = [layouts[chosen.layout], annotations[chosen.annotation]];
    title.replaceChildren(html("b", {}, points.name), " by ", html("bdi", {}, annotation.name));
    view.replaceChildren(...(annotation.levels ? byCategories : byNumbers)(points, annotation));
  }
  show({});
  const namesOf = (items) => items.map((item) => item.name);
  return card(`${key}s`, title, [
    choice(`${key}-layout`, "Layout", namesOf(layouts), (layout) => show({layout})),
    choice(key, "Colour by", namesOf(annotations), (annotation) => show({annotation}), first),
  ], view);
}

/* The plot of a clustering numbers only as many clusters as there are colours. */
function manyClustersCard() {
  const many = (data.annotations || [])
    .filter((item) => item.isClustering && item.levels.length > data.palette.length);
  const first = many.findIndex((item) => data.clusters && item.name === data.clusters.name);
  return many.length > 0 && annotationsCard("clustering", many, Math.max(first, 0));
}

/* A neighbourhood is too small to hold many batches, so their number is then no goal. */
function lisiRows(mixing) {
  const whole = mixing.whole <= 10 && !mixing.isOfOtherRows ? mixing.whole : null;
  const most = Math.max(mixing.before, mixing.after, whole);
  return [[`before ${mixing.method}`, mixing.before, ""],
    [`after ${mixing.method}`, mixing.after, "after"], ["in the whole study", whole, ""]]
    .filter(([, value]) => value !== null)
    .map(([label, value, kind], at) => html("tr", {class: kind},
      html("td", {class: "name"}, at === 0 && html("b", {}, mixing.name)), html("td", {}, label),
      html("td", {}, value.toFixed(2)),
      html("td", {class: "bar"}, html("i", {style: `width: ${100 * value / most}%`}))));
}

function lisiCard() {
  return card("lisi", "Batches among a cell's neighbours", false,
    html("table", {class: "mixing short"}, data.mixing.map(lisiRows)),
    data.mixing.some((mixing) => mixing.isOfOtherRows) &&
      note(html("b", {}, `This was measured before the last selection of ${data.noun}.`)),
    note("This is the mean LISI: the effective number of batches in a neighbourhood. 1 is no " +
      "mixing. It stays below the number of batches where these hold different cell types, " +
      "and cannot pass the 30 or so cells that a neighbourhood has."));
}

function mixingSection() {
  const first = (data.annotations || []).findIndex((item) => !item.isClustering);
  const hasAnnotations = first >= 0;
  const isOfSamples = data.mixing.length > 0 ||
    (hasAnnotations && data.annotations[0].name === data.samples);
  return (hasAnnotations || isOfSamples) &&
    section("mixing", isOfSamples ? "Mixing" : "Annotations",
      isOfSamples ? "Did the samples mix?" : "Where do the annotations lie?",
      hasAnnotations && annotationsCard("annotation", data.annotations, first),
      data.mixing.length > 0 && lisiCard());
}
