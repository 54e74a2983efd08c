"use strict";
// Draws each `.plot` from its `data-figure` when it comes into view, and turns the leaves of albums.

const AXIS = {
  showline: true, linecolor: "#8a96a3", gridcolor: "#edf0f3", zeroline: false, automargin: true,
  ticks: "outside", ticklen: 3, tickcolor: "#8a96a3", hoverformat: ".4~g", exponentformat: "power",
  title: { standoff: 6, font: { size: 12 } },
};
const TEMPLATE = {
  layout: {
    font: { family: getComputedStyle(document.body).fontFamily, size: 11.5, color: "#3c4956" },
    margin: { l: 48, r: 10, t: 26, b: 54 },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", bgcolor: "rgba(0,0,0,0)", font: { size: 11 } },
    hovermode: "closest", xaxis: AXIS, yaxis: AXIS,
  },
};
const CONFIG = {
  displaylogo: false, showSendToCloud: false, responsive: true, typesetMath: false, showTips: false,
  modeBarButtons: [["toImage", "resetScale2d"]], toImageButtonOptions: { scale: 3 },
};
// Inside the figure, so that a saved picture of it says so too.
const EMULATED = {
  text: "EMULATED", xref: "paper", yref: "paper", x: 1, y: 0, xanchor: "right", yanchor: "top", yshift: -39,
  showarrow: false, font: { size: 8, color: "#9a7424" },
};

function unpack({ low, step, levels }) {
  const bytes = Uint8Array.from(atob(levels), (letter) => letter.charCodeAt(0));
  return Float64Array.from(new Uint16Array(bytes.buffer), (level) => low + step * level);
}

function withArrays(value, arrays) {
  if (value === null || typeof value !== "object" || Array.isArray(value)) return value;
  if ("packed" in value) return arrays[value.packed];
  return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, withArrays(each, arrays)]));
}

function draw(plot) {
  if (plot.drawnFrom === plot.dataset.figure) return;
  plot.drawnFrom = plot.dataset.figure;
  const { data, layout, arrays = [] } = JSON.parse(plot.dataset.figure);
  const unpacked = arrays.map(unpack);
  if (plot.closest("section.emulated")) layout.annotations = [...(layout.annotations ?? []), EMULATED];
  const traces = data.map((trace) => withArrays(trace, unpacked));
  Plotly.react(plot, traces, { template: TEMPLATE, uirevision: "kept", ...layout }, CONFIG);
}

const onScreen = new IntersectionObserver(
  (entries) => entries.forEach((entry) => entry.isIntersecting && draw(entry.target)),
  { rootMargin: "200px" },
);

function plotsIn(root) {
  return [...root.querySelectorAll(".plot")];
}

function drawWhenSeen(root) {
  for (const plot of plotsIn(root)) {
    onScreen.unobserve(plot);
    onScreen.observe(plot);
  }
}

function release(root) {
  for (const plot of plotsIn(root)) {
    onScreen.unobserve(plot);
    Plotly.purge(plot);
  }
}

function turnTo(album, index) {
  const choice = album.querySelector("select"), leaf = album.querySelector(".leaf");
  choice.selectedIndex = Math.min(Math.max(index, 0), choice.length - 1);
  release(leaf);
  leaf.replaceChildren(album.querySelectorAll("template")[choice.selectedIndex].content.cloneNode(true));
  drawWhenSeen(leaf);
}

for (const album of document.querySelectorAll(".album")) {
  const choice = album.querySelector("select");
  choice.addEventListener("change", () => turnTo(album, choice.selectedIndex));
  document.addEventListener("click", ({ target }) => {
    const { turn, opens } = target.dataset ?? {};
    if (turn) turnTo(album, choice.selectedIndex + Number(turn));
    if (opens) {
      turnTo(album, [...choice.options].findIndex((option) => option.text === opens));
      album.scrollIntoView({ block: "center", behavior: "smooth" });
    }
  });
  turnTo(album, choice.selectedIndex);
}

function layOut(printing) {
  document.documentElement.classList.toggle("printing", printing);
  for (const plot of plotsIn(document)) {
    if (plot.drawnFrom) Plotly.relayout(plot, { autosize: true });
    else draw(plot);
  }
}

addEventListener("beforeprint", () => layOut(true));
addEventListener("afterprint", () => layOut(false));
drawWhenSeen(document);
