// Draws with Plotly, in the page's colours.

import { h } from "./dom.js";

const drawings = new Map();

export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

/** Plotly reads tags and entities in its labels. */
export function plain(text, longest = 40) {
  const letters = [...text];
  const short = letters.length > longest ? `${letters.slice(0, longest - 1).join("")}…` : text;
  return short.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

export const canvas = (label) => h("div.plot", { role: "img", "aria-label": label });

/** `describe` gives the traces, the axes as `x`, `y` and perhaps `right` with a `title` each, and any more of Plotly's layout. */
export function draw(element, describe) {
  for (const old of drawings.keys()) {
    if (old.isConnected) continue;
    Plotly.purge(old);
    drawings.delete(old);
  }
  if (!element.isConnected) return;
  drawings.set(element, describe);
  const { traces, x, y, right, ...more } = describe();
  const axis = ({ title, ...rest }) => ({
    title: { text: plain(title), standoff: 6 },
    automargin: true,
    fixedrange: true,
    zeroline: false,
    exponentformat: "e",
    minexponent: 5,
    gridcolor: colour("line"),
    ...rest,
  });
  const second = right ? axis(right) : { range: [0, 1], visible: false, fixedrange: true }; // hatching spans it
  const layout = {
    xaxis: axis(x),
    yaxis: axis(y),
    ...(traces.some((trace) => trace.yaxis) && { yaxis2: { ...second, overlaying: "y", side: "right", showgrid: false } }),
    margin: { l: 50, r: 12, t: 8, b: 40 },
    font: { family: "system-ui, sans-serif", size: 12, color: colour("muted") },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    showlegend: traces.some((trace) => trace.showlegend),
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", itemclick: false, itemdoubleclick: false },
    ...more,
  };
  Plotly.react(element, traces, layout, { displayModeBar: false, responsive: true });
}

export function line(x, y, more = {}) {
  return { x, y, mode: "lines", line: { color: colour("accent"), width: 2 }, hoverinfo: "x+y", showlegend: false, ...more };
}

/** One filled outline for each stretch of `x` where `ends` gives a pair. It reaches halfway to the points beside it. */
function stretches(x, ends, more) {
  const outline = [];
  let stretch = [];
  x.forEach((place, at) => {
    if (!ends[at]) return;
    const halfway = (step) => (x.length > 1 ? (place + (x[at + step] ?? place)) / 2 : place + step / 2);
    if (!ends[at - 1]) stretch = [[halfway(-1), ...ends[at]]];
    stretch.push([place, ...ends[at]]);
    if (ends[at + 1]) return;
    stretch.push([halfway(1), ...ends[at]]);
    for (const [across, low] of stretch) outline.push([across, low]);
    for (const [across, , high] of stretch.toReversed()) outline.push([across, high]);
    outline.push([null, null]);
  });
  const [across, up] = [0, 1].map((axis) => outline.map((point) => point[axis]));
  return line(across, up, { line: { width: 0 }, hoverinfo: "skip", fill: "toself", ...more });
}

/** Shaded between its ends, and hatched over the figure's whole height where it is open. */
export function band(x, lower, upper, name, isOpen = x.map((_, at) => lower[at] === null || upper[at] === null)) {
  const ends = x.map((_, at) => lower[at] !== null && upper[at] !== null && [lower[at], upper[at]]);
  const fillpattern = { shape: "/", size: 9, solidity: 0.08, fgcolor: colour("second"), fgopacity: 0.5, bgcolor: "rgba(0,0,0,0)" };
  return [
    stretches(x, ends, { fillcolor: colour("band"), name, showlegend: Boolean(name) }),
    stretches(x, isOpen.map((open) => open && [0, 1]), isOpen.includes(true) && { yaxis: "y2", fillpattern, name: "open interval", showlegend: true }),
  ];
}

export function dots(x, y, more = {}, marker = {}) {
  return { x, y, mode: "markers", marker: { color: colour("accent"), size: 6, opacity: 0.75, ...marker }, hoverinfo: "x+y", showlegend: false, ...more };
}

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
  for (const [element, describe] of [...drawings]) draw(element, describe);
});
