// Each figure, from the API's replies to what `draw` takes.

import { figure } from "./format.js";
import { band, colour, dots, line, plain } from "./plot.js";

const Z95 = 1.96;
const LABELLED_MASSES = 12;
const RUN_MARKERS = {
  completed: () => ({}),
  pending: () => ({ color: colour("second"), symbol: "circle-open", size: 10, opacity: 1, line: { width: 2 } }),
  failed: () => ({ color: colour("poor"), symbol: "x", size: 9, opacity: 1 }),
};

function thresholdLine(level) {
  if (level === null) return [];
  return [{ type: "line", x0: level, x1: level, yref: "paper", y0: 0, y1: 1, line: { color: colour("second"), dash: "dash" } }];
}

function errorBars(estimates) {
  const reach = (end) => estimates.map((estimate) => Math.abs(estimate[end] - estimate.value));
  return { array: reach("upper"), arrayminus: reach("lower"), color: colour("text"), thickness: 1, width: 2 };
}

const isDiscrete = ({ pdf, masses }) => masses.length > 0 && pdf.every((density) => density === null);

/** Without the far tails, unless the threshold lies there. */
function outputAxis(distribution, title, level) {
  const { grid, cdf } = distribution;
  const inner = grid.filter((_, at) => (cdf[at + 1] ?? 1) > 5e-4 && (cdf[at - 1] ?? 0) < 1 - 5e-4);
  const ends = [...inner, ...(level === null ? [] : [level])];
  const [low, high] = [Math.min(...ends), Math.max(...ends)];
  const margin = (high - low) / (isDiscrete(distribution) ? inner.length : distribution.masses.length ? 15 : 30) || Math.abs(low) || 1;
  const tickvals = isDiscrete(distribution) && grid.length <= LABELLED_MASSES ? grid : undefined;
  return { title, range: [low - margin, high + margin], tickvals };
}

/** Point masses are stems with an axis of their own, or bars if there is nothing else. */
export function densityFigure(distribution, title, level) {
  const { grid, pdf, masses } = distribution;
  const frame = { x: outputAxis(distribution, title, level), shapes: thresholdLine(level) };
  const density = { traces: [line(grid, pdf, { fill: "tozeroy", fillcolor: colour("band") })], y: { title: "density", rangemode: "tozero" } };
  if (!masses.length) return { ...frame, ...density };
  const [x, chances] = [masses.map((mass) => mass.value), masses.map((mass) => mass.probability)];
  const y = chances.map((chance) => chance.value);
  if (isDiscrete(distribution)) {
    const width = Math.min(...x.slice(1).map((value, at) => value - x[at]), (frame.x.range[1] - frame.x.range[0]) / 6) * 0.7;
    const bars = { type: "bar", x, y, width, error_y: errorBars(chances), marker: { color: colour("accent") }, hoverinfo: "x+y" };
    return { ...frame, traces: [bars], y: { title: "probability", rangemode: "tozero" } };
  }
  const error_y = { array: y.map(() => 0), arrayminus: y, color: colour("text"), thickness: 2, width: 0 };
  const textposition = x.map((value) => (2 * value < frame.x.range[0] + frame.x.range[1] ? "top right" : "top left"));
  const labels = { mode: "markers+text", text: y.map((chance) => figure(chance, 2)), textposition, cliponaxis: false, textfont: { color: colour("text") } };
  const stems = dots(x, y, { ...labels, error_y, yaxis: "y2", name: "point mass", showlegend: true }, { color: colour("text"), size: 9, opacity: 1 });
  const right = { title: "probability of a point mass", range: [0, 1.1], dtick: 0.2 };
  return { ...frame, ...density, traces: [...density.traces, stems], right };
}

/** The distribution function as points (value, probability), with one more at the foot of each jump. */
export function cdfPoints({ grid, cdf, masses }) {
  const jumps = new Map(masses.map(({ value, probability }) => [value, probability.value]));
  return grid.flatMap((value, at) => [...(jumps.has(value) ? [[value, cdf[at] - jumps.get(value)]] : []), [value, cdf[at]]]);
}

export function cdfFigure(distribution, title, level) {
  const [x, inner] = [outputAxis(distribution, title, level), cdfPoints(distribution)];
  const points = [[Math.min(x.range[0], inner[0][0]), 0], ...inner, [Math.max(x.range[1], inner.at(-1)[0]), 1]];
  return {
    traces: [line(points.map(([value]) => value), points.map(([, below]) => below))],
    x,
    y: { title: "probability at or below", range: [-0.02, 1.02] },
    shapes: thresholdLine(level),
  };
}

export function sobolFigure(indices, names) {
  const places = names.map((_, place) => place);
  const bars = (kind, name, tone) => {
    const found = names.map((input) => indices[kind][input]);
    const x = found.map((estimate) => estimate.value);
    return { type: "bar", orientation: "h", name, x, y: places, error_x: errorBars(found), marker: { color: colour(tone) }, hoverinfo: "x+name", showlegend: true };
  };
  return {
    traces: [bars("first", "alone", "accent"), bars("total", "with interactions", "second")],
    x: { title: "share of the variance", rangemode: "tozero" },
    y: { title: "input", tickvals: places, ticktext: names.map((name) => plain(name, 16)), range: [Math.max(names.length, 3) - 0.5, -0.5], showgrid: false },
  };
}

export function heldOutFigure(heldOut, name) {
  if (!heldOut.actual) {
    const order = heldOut.rms_error.map((_, place) => place + 1);
    return { traces: [dots(order, heldOut.rms_error)], x: { title: "run, in order of arrival" }, y: { title: `RMS error of ${name}`, rangemode: "tozero" } };
  }
  const sorted = heldOut.actual.toSorted((a, b) => a - b);
  const ends = [sorted[0], sorted.at(-1)];
  return {
    traces: [line(ends, ends, { line: { color: colour("muted"), width: 1 }, hoverinfo: "skip" }), dots(heldOut.actual, heldOut.predicted)],
    x: { title: `true ${name}` },
    y: { title: "predicted without that run" },
  };
}

export function convergenceFigure(runs, estimates, title) {
  const [value, lower, upper] = ["value", "lower", "upper"].map((end) => estimates.map((estimate) => estimate[end]));
  return { traces: [...band(runs, lower, upper), line(runs, value, { mode: "lines+markers" })], x: { title: "runs" }, y: { title } };
}

export function errorFigure(runs, errors) {
  const [least, most] = [Math.min(...errors), Math.max(...errors)];
  const scale = least > 0 ? { type: "log", ...(most < 1e3 * least && { dtick: "D2", tickformat: "~g" }) } : { rangemode: "tozero" };
  const y = { title: "squared error / variance", ...scale };
  return { traces: [line(runs, errors, { mode: "lines+markers" })], x: { title: "runs" }, y };
}

/** The ends of a response's band, which are null where it is open. It stops at a point mass that ends the distribution. */
export function curveEnds({ mean, std }, { grid, masses }) {
  const [least, most] = [masses[0]?.value === grid[0] ? grid[0] : -Infinity, masses.at(-1)?.value === grid.at(-1) ? grid.at(-1) : Infinity];
  const end = (reach) => (value, at) => (value === null || std[at] === null ? null : Math.min(Math.max(value + reach * std[at], least), most));
  return [mean.map(end(-Z95)), mean.map(end(Z95))];
}

export function responseFigure(curve, ends, input, output, range) {
  const mode = curve.x.length < 12 ? "lines+markers" : "lines";
  return { traces: [...band(curve.x, ...ends), line(curve.x, curve.mean, { mode })], x: { title: input }, y: { title: output, range } };
}

export function fieldFigure({ mean, std }, name, position) {
  const places = mean.value.map((_, place) => place);
  const shifted = (reach) => mean.value.map((value, at) => value + reach * std.value[at]);
  const isOpen = std.upper.map((end) => end === null);
  return {
    traces: [...band(places, shifted(-2), shifted(2), "± 2 standard deviations", isOpen), line(places, mean.value, { name: "mean", showlegend: true })],
    x: { title: "position" },
    y: { title: name },
    shapes: thresholdLine(position),
  };
}

/** With one input, `up` is null and the runs' numbers take its place. */
export function designFigure(runs, across, up) {
  const traces = Object.entries(RUN_MARKERS).map(([name, marker]) => {
    const own = runs.filter((run) => run.status === name);
    const more = { name, showlegend: true, text: own.map((run) => `run ${run.number}`), hoverinfo: "text+x+y" };
    return dots(own.map((run) => run.inputs[across]), own.map((run) => (up === null ? run.number : run.inputs[up])), more, marker());
  });
  return { traces: traces.filter((trace) => trace.x.length), x: { title: across }, y: { title: up ?? "run" } };
}

export function lawFigure({ x, density, discrete }, title) {
  const bars = { type: "bar", x, y: density, marker: { color: colour("accent") }, hoverinfo: "x+y" };
  return {
    traces: [discrete ? bars : line(x, density, { fill: "tozeroy", fillcolor: colour("band") })],
    x: { title },
    y: { title: discrete ? "probability" : "density", rangemode: "tozero", showticklabels: discrete },
    margin: { l: 24, r: 8, t: 4, b: 36 },
  };
}
