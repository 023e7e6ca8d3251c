// Each figure, from the API's replies to what `draw` takes.

import { band, colour, dots, line, plain } from "./plot.js";

const Z95 = 1.96;
const RUN_MARKERS = {
  completed: () => ({}),
  pending: () => ({ color: colour("second"), symbol: "circle-open", size: 10, opacity: 1, line: { width: 2 } }),
  failed: () => ({ color: colour("poor"), symbol: "x", size: 9, opacity: 1 }),
};

function thresholdLine(level) {
  if (level === null) return [];
  return [{ type: "line", x0: level, x1: level, yref: "paper", y0: 0, y1: 1, line: { color: colour("second"), dash: "dash" } }];
}

/** Without the far tails, unless the threshold lies there. */
function usualRange({ grid, cdf }, level) {
  const inner = grid.filter((_, at) => (cdf[at + 1] ?? 1) > 5e-4 && (cdf[at - 1] ?? 0) < 1 - 5e-4);
  const ends = [...inner, ...(level === null ? [] : [level])];
  const [low, high] = [Math.min(...ends), Math.max(...ends)];
  return high > low ? [low - (high - low) / 30, high + (high - low) / 30] : undefined;
}

export function densityFigure(distribution, title, level) {
  return {
    traces: [line(distribution.grid, distribution.pdf, { fill: "tozeroy", fillcolor: colour("band") })],
    x: { title, range: usualRange(distribution, level) },
    y: { title: "density", rangemode: "tozero" },
    shapes: thresholdLine(level),
  };
}

export function cdfFigure(distribution, title, level) {
  return {
    traces: [line(distribution.grid, distribution.cdf)],
    x: { title, range: usualRange(distribution, level) },
    y: { title: "probability below", range: [-0.02, 1.02] },
    shapes: thresholdLine(level),
  };
}

export function sobolFigure(indices, names) {
  const places = names.map((_, place) => place);
  const bars = (kind, name, tone) => {
    const found = names.map((input) => indices[kind][input]);
    const reach = (end) => found.map((estimate) => Math.abs(estimate[end] - estimate.value));
    const error_x = { array: reach("upper"), arrayminus: reach("lower"), color: colour("text"), thickness: 1, width: 2 };
    const x = found.map((estimate) => estimate.value);
    return { type: "bar", orientation: "h", name, x, y: places, error_x, marker: { color: colour(tone) }, hoverinfo: "x+name", showlegend: true };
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
  const y = { title: "model error / variance", type: "log", dtick: Math.max(...errors) > 1e3 * Math.min(...errors) ? undefined : "D2" };
  return { traces: [line(runs, errors, { mode: "lines+markers" })], x: { title: "runs" }, y };
}

export const curveEnds = ({ mean, std }) => [-Z95, Z95].map((reach) => mean.map((value, at) => value + reach * std[at]));

export function responseFigure(curve, input, output, range) {
  const mode = curve.x.length < 12 ? "lines+markers" : "lines";
  return { traces: [...band(curve.x, ...curveEnds(curve)), line(curve.x, curve.mean, { mode })], x: { title: input }, y: { title: output, range } };
}

export function fieldFigure({ mean, std }, name, position) {
  const places = mean.value.map((_, place) => place);
  const shifted = (reach) => mean.value.map((value, at) => value + reach * std.value[at]);
  return {
    traces: [...band(places, shifted(-2), shifted(2), "± 2 standard deviations"), line(places, mean.value, { name: "mean", showlegend: true })],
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
