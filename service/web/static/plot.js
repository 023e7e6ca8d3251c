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

/** `describe` gives the traces, the axes as `x` and `y` with a `title` each, and any more of Plotly's layout. */
export function draw(element, describe) {
  for (const old of drawings.keys()) {
    if (old.isConnected) continue;
    Plotly.purge(old);
    drawings.delete(old);
  }
  if (!element.isConnected) return;
  drawings.set(element, describe);
  const { traces, x, y, ...more } = describe();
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
  const layout = {
    xaxis: axis(x),
    yaxis: axis(y),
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

export function band(x, lower, upper, name) {
  const edge = { line: { width: 0 }, hoverinfo: "skip" };
  return [line(x, lower, edge), line(x, upper, { ...edge, fill: "tonexty", fillcolor: colour("band"), name, showlegend: Boolean(name) })];
}

export function dots(x, y, more = {}, marker = {}) {
  return { x, y, mode: "markers", marker: { color: colour("accent"), size: 6, opacity: 0.75, ...marker }, hoverinfo: "x+y", showlegend: false, ...more };
}

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
  for (const [element, describe] of [...drawings]) draw(element, describe);
});
