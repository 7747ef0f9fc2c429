/* The result's data, and the elements, numbers and colours that the charts are made of. A name
 * from the data only ever becomes a text node or an attribute's value. */
/* exported data, html, svg, figure, svgName, card, choice, section, note, bytesOf, sum, median,
   count, percent, brief, hueOf, shade, scaleBar, widthOfNames */
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);

/* An attribute that is a function listens for that event. Children may be nested, or false. */
function fill(element, attributes, children) {
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(key, value);
    else element.setAttribute(key, value);
  }
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/* A drawing that shrinks to fit. */
function figure(label, width, height, ...children) {
  const viewBox = `0 0 ${width} ${height}`;
  return svg("svg", {class: "figure", width, height, viewBox, "aria-label": label}, children);
}

const LONGEST_LABEL = 22;

/* A label that is cut if it is long, and whole under the pointer. */
function svgName(name, attributes) {
  const letters = [...name];
  const isLong = letters.length > LONGEST_LABEL;
  const text = isLong ? letters.slice(0, LONGEST_LABEL - 1).join("") + "…" : name;
  return svg("text", attributes, text, isLong && svg("title", {}, name));
}

function widthOfNames(names) {
  return 10 + 7 * Math.min(LONGEST_LABEL, Math.max(...names.map((name) => name.length)));
}

function card(id, title, controls, ...children) {
  const heading = html("div", {class: "heading"}, html("h3", {}, title), controls);
  return html("div", {class: "card", id}, heading, children);
}

function note(...children) {
  return html("p", {class: "note"}, children);
}

/* A labelled menu that calls `choose` with a position. With one option there is nothing to show. */
function choice(id, label, options, choose, first = 0) {
  const menu = html("select", {id, change: () => choose(menu.selectedIndex)},
    options.map((option) => html("option", {}, option)));
  menu.selectedIndex = first;
  return options.length > 1 && html("label", {}, `${label} `, menu);
}

function section(id, topic, question, ...children) {
  return html("section", {id}, html("h2", {}, html("small", {}, topic), ` ${question}`), children);
}

/* From base64. With twice as many bytes as `length`, they are pairs with the low one first. */
function bytesOf(text, length) {
  const raw = atob(text);
  const isWide = raw.length === 2 * length;
  const values = new Uint16Array(isWide ? length : raw.length);
  for (let i = 0; i < values.length; i++)
    values[i] = isWide ? raw.charCodeAt(2 * i) | raw.charCodeAt(2 * i + 1) << 8 : raw.charCodeAt(i);
  return values;
}

function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}

function median(values) {
  const sorted = Float64Array.from(values).sort();
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

function count(value) {
  return value.toLocaleString("en-US");
}

function percent(share, digits = 0) {
  return `${(100 * share).toFixed(digits)}%`;
}

/* About three digits. */
function brief(value) {
  if (value === null) return "–";
  const size = Math.abs(value);
  if (size >= 1e9 || (size > 0 && size < 1e-3)) return value.toExponential(1);
  return size >= 100 ? count(Math.round(value)) : String(Number(value.toPrecision(3)));
}

function hueOf(level) {
  return data.palette[level % data.palette.length];
}

/* From 0 to 1 it gets steadily darker, so it reads the same to any eye and in grey. */
function shade(share) {
  const stops = [[253, 222, 160], [250, 150, 100], [222, 73, 104], [140, 41, 129], [44, 17, 95]];
  const along = share * (stops.length - 1);
  const at = Math.min(Math.floor(along), stops.length - 2);
  const mixed = stops[at].map((from, i) => from + (stops[at + 1][i] - from) * (along - at));
  return `rgb(${mixed.map(Math.round).join(", ")})`;
}

function scaleBar(low, high) {
  const style = `background: linear-gradient(90deg, ${[0, 0.25, 0.5, 0.75, 1].map(shade).join()})`;
  return html("div", {class: "scale"}, low, html("i", {style}), high);
}
