/* Puts the charts into the page, around the parts that need no script. */
/* global data, html, samplesSection, mixingSection, manyClustersCard, markerCards, makeUpCards */

function addCopyButton() {
  const paragraph = document.getElementById("paragraph");
  const [title, prose, references] = paragraph.children;
  const button = html("button", {id: "copy", click: () => {
    getSelection().setBaseAndExtent(prose, 0, references, references.childNodes.length);
    button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  }}, "Copy");
  paragraph.prepend(html("div", {class: "heading"}, title, button));
}

function addCharts() {
  const clusters = document.getElementById("clusters");
  clusters.before(...[samplesSection(), mixingSection()].filter(Boolean));
  clusters.append(...[manyClustersCard(), ...markerCards(), makeUpCards()].filter(Boolean));
  const sections = [...document.querySelectorAll("section")];
  sections[0].before(
    ...data.warnings.map((text) =>
      html("p", {class: "warning"}, `${text[0].toUpperCase()}${text.slice(1)}.`)),
    html("nav", {}, sections.map((part) =>
      html("a", {href: `#${part.id}`}, part.firstChild.lastChild.textContent))));
}

addCharts();
addCopyButton();
