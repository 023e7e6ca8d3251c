// The cards about one output. Each has an `element`, and `show`s a view: the output, a position, and a way to `get` results.

import { alertBox, button, card, fill, h, labelled, reporting, scroller, select, table } from "./dom.js";
import { cdfFigure, cdfPoints, convergenceFigure, curveEnds, densityFigure, errorFigure, fieldFigure, heldOutFigure, responseFigure, sobolFigure } from "./figures.js";
import { figure, rounded, typedNumber } from "./format.js";
import { canvas, draw } from "./plot.js";

const KINDS = { auto: "the best mixture of models", bsvr: "Bayesian support vector regression", pce: "sparse polynomial chaos" };
const SHOWN_INPUTS = 12;
const CHEAP_HISTORY = 2000; // runs times outputs

const note = (text) => h("p.muted", null, text);
const titleOf = ({ output, index }) => (index === null ? output : `${output}[${index}]`);
const selectorOf = ({ output, index }) => (index === null ? { output } : { output, index });

async function rankedIndices(view) {
  const report = await view.get("sobol");
  const indices = report.outputs[view.output].field ?? report.outputs[view.output];
  const names = Object.keys(indices.total).toSorted((a, b) => indices.total[b].value - indices.total[a].value);
  return { indices, names };
}

export function fieldPanel() {
  const plot = canvas("The field's mean and spread at each position");
  const element = card("The field", plot);
  return {
    element,
    async show(view) {
      element.hidden = view.index === null;
      if (!element.hidden) draw(plot, () => fieldFigure(view.moments, view.output, view.index));
    },
  };
}

export function distributionPanel(live) {
  const [density, cdf] = [canvas("Probability density"), canvas("Distribution function")];
  const [answer, problem, masses, quantiles] = [h("output"), alertBox(), scroller("Point masses"), scroller("Quantiles")];
  const numbers = h("details", null, h("summary", null, "The distribution as numbers"), h("div.grid", null, masses, quantiles));
  let shown, distribution, level = null;
  const update = reporting(problem, async () => {
    const [view, typed] = [shown, threshold.value.trim() ? typedNumber(threshold.value) : null];
    level = typeof typed === "number" ? typed : null;
    fill(answer, level === null ? "" : "…");
    draw(density, () => densityFigure(distribution, titleOf(view), level));
    draw(cdf, () => cdfFigure(distribution, titleOf(view), level));
    if (typeof typed === "string") throw new Error(`“${typed}” is not a number like 1234.5`);
    if (level === null) return;
    const asked = `${side.value} ${level}`;
    const text = live ? await sampled(view, side.value, level) : readOff(distribution, side.value, level);
    if (asked === `${side.value} ${level}`) fill(answer, text);
  });
  const side = select(["above", "below"], update);
  const threshold = h("input.short", { inputMode: "decimal", "aria-label": "Threshold" });
  const form = h("form.row", { onsubmit: update }, labelled("Probability of a value", side), threshold, h("button", null, "Show"), answer);
  return {
    element: card("Distribution", h("div.grid", null, density, cdf), form, problem, numbers),
    async show(view) {
      distribution = await view.get("distribution", selectorOf(view));
      if (shown && titleOf(shown) !== titleOf(view)) threshold.value = "";
      masses.hidden = !distribution.masses.length;
      fill(masses, table(["Exactly", "Probability", "Interval"], distribution.masses.map((mass) => [figure(mass.value, 10), ...rounded(mass.probability)])));
      fill(quantiles, table(["Quantile", "Estimate", "Interval"], Object.entries(distribution.quantiles).map(([share, found]) => [share, ...rounded(found)])));
      shown = view;
      update();
    },
  };
}

async function sampled(view, side, level) {
  const report = await view.get("probability", { ...selectorOf(view), [side]: level });
  const [value, interval] = rounded(report.probability);
  return [h("strong", null, value), ` (${interval}); runs on that side: ${report[`runs_${side}`]}`];
}

function readOff(distribution, side, level) {
  const points = cdfPoints(distribution);
  const next = points.findIndex(([value]) => (side === "below" ? value >= level : value > level)); // a mass at the level is on neither side
  const between = ([x0, y0], [x1, y1]) => y0 + ((level - x0) / (x1 - x0)) * (y1 - y0);
  const below = next < 0 ? 1 : next === 0 ? 0 : between(points[next - 1], points[next]);
  const chance = side === "below" ? below : 1 - below;
  return [h("strong", null, chance < 1e-3 ? "under 0.001" : `about ${figure(chance, 2)}`), ", read off the curve"];
}

export function sobolPanel() {
  const [plot, numbers, remark] = [canvas("Sobol indices"), scroller("Sobol indices as numbers"), note()];
  return {
    element: card("What drives it", plot, remark, h("details", null, h("summary", null, "Sobol indices as numbers"), numbers)),
    async show(view) {
      const { indices, names } = await rankedIndices(view);
      const totals = Object.values(indices.total);
      plot.hidden = totals.every(({ value }) => value === null);
      if (!plot.hidden) draw(plot, () => sobolFigure(indices, names.slice(0, SHOWN_INPUTS)));
      const remarks = [
        plot.hidden && "It does not vary, so it has no Sobol indices.",
        totals.every(({ lower, upper }) => lower === 0 && upper === 1) && "Each interval spans 0 to 1, so the ranking is not established.",
        view.index !== null && "For the whole field.",
        names.length > SHOWN_INPUTS && `The ${SHOWN_INPUTS} largest of ${names.length}.`,
        view.study.correlations.length > 0 && "The inputs are correlated: “alone” includes what an input shares with others, and the other bar is what only it adds.",
      ];
      fill(remark, remarks.filter(Boolean).join(" "));
      const rows = names.map((name) => [name, ...rounded(indices.first[name]), ...rounded(indices.total[name])]);
      fill(numbers, table(["Input", "First order", "Interval", "Total", "Interval"], rows));
    },
  };
}

const modelInWords = ({ summary, kind, modes }) => summary ?? `The model is ${KINDS[kind] ?? kind}${modes ? `, for each of ${modes.length} modes of the field` : ""}.`;

export function heldOutPanel() {
  const [plot, remark] = [canvas("Held-out predictions against true values"), note()];
  return {
    element: card("Predictions of runs that the model did not see", plot, remark),
    async show(view) {
      const model = (await view.get("model")).outputs[view.output];
      draw(plot, () => heldOutFigure(model.held_out, view.output));
      fill(remark, modelInWords(model), model.other_side && ` In the other regime: ${modelInWords(model.other_side).replace("The", "the")}`);
    },
  };
}

export function responsePanel() {
  const plots = h("div.panels");
  let shown, all = false;
  const more = button("", () => {
    all = !all;
    show(shown);
  });
  async function show(view) {
    const [{ names }, { inputs }] = [await rankedIndices(view), await view.get("response", selectorOf(view))];
    const listed = all ? names : names.slice(0, SHOWN_INPUTS);
    const distribution = await view.get("distribution", selectorOf(view));
    const bands = listed.map((name) => curveEnds(inputs[name], distribution));
    const heights = [...bands.flat(2), ...listed.flatMap((name) => inputs[name].mean)].filter((height) => height !== null);
    const [low, high] = [Math.min(...heights), Math.max(...heights)];
    const range = high > low ? [low - (high - low) / 20, high + (high - low) / 20] : undefined;
    if (plots.children.length !== listed.length) fill(plots, listed.map(() => canvas("The response along one input")));
    listed.forEach((name, place) => draw(plots.children[place], () => responseFigure(inputs[name], bands[place], name, titleOf(view), range)));
    shown = view;
    more.hidden = names.length <= SHOWN_INPUTS;
    fill(more, all ? `Show the first ${SHOWN_INPUTS}` : `Show all ${names.length} inputs`);
  }
  more.hidden = true;
  const remark = note("The other inputs are at their medians. The band should hold 95% of new runs.");
  return { element: card("Response along each input", plots, h("div.row", null, remark, more)), show };
}

export function convergencePanel(live) {
  const plots = ["Mean", "Standard deviation", "Model error"].map((title) => canvas(`${title} against the number of runs`));
  const [panels, problem] = [h("div.panels", null, plots), alertBox()];
  let shown, wanted = !live;
  const start = button("Compute it", reporting(problem, () => ((wanted = true), show(shown))));
  const offer = h("div.row", { hidden: true }, note("This fits the model again at several sizes, which may take minutes."), start);
  async function show(view) {
    const size = view.study.outputs.reduce((sum, output) => sum + (output.size ? 10 : 1), 0) * view.moments.runs;
    shown = view;
    offer.hidden = wanted ||= size <= CHEAP_HISTORY;
    panels.hidden = !wanted;
    if (!wanted) return;
    const steps = (await view.get("history")).history.filter((step) => step.outputs[view.output]);
    const [runs, entries] = [steps.map((step) => step.runs), steps.map((step) => step.outputs[view.output])];
    const at = (estimate) => Object.fromEntries(Object.entries(estimate).map(([end, value]) => [end, view.index === null ? value : value[view.index]]));
    draw(plots[0], () => convergenceFigure(runs, entries.map((entry) => at(entry.mean)), `mean of ${titleOf(view)}`));
    draw(plots[1], () => convergenceFigure(runs, entries.map((entry) => at(entry.std)), "standard deviation"));
    draw(plots[2], () => errorFigure(runs, entries.map((entry) => entry.relative_mse)));
  }
  return { element: card("Convergence", panels, offer, problem), show };
}
