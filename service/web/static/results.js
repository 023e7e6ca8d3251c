// A study's estimates, the verdict on its model, and the figures of one output. The page and the report both show this.

import { alertBox, badge, fill, h, labelled, reporting, scroller, select, table } from "./dom.js";
import { counted, rounded } from "./format.js";
import { convergencePanel, distributionPanel, fieldPanel, heldOutPanel, responsePanel, sobolPanel } from "./panels.js";

const MOMENTS = { mean: "Mean", std: "Standard deviation", skewness: "Skewness", kurtosis: "Kurtosis" };
const TRUST = { good: "trustworthy", fair: "use with care", poor: "not trustworthy" };
const OPEN_WARNINGS = 3;

/** `source` can `get` a route of the study. Only a `live` one answers every query. */
export function resultsView(source) {
  const [basis, estimates, verdict, warnings] = [h("p.muted"), scroller("Estimates"), h("div"), h("div.stack")];
  const [problem, busy, picker] = [alertBox(), h("span.muted", { role: "status" }), h("div.row")];
  const panels = [fieldPanel(), heldOutPanel(), distributionPanel(source.live), sobolPanel(), responsePanel(), convergencePanel(source.live)];
  const [field, heldOut, distribution, sobol, response, convergence] = panels.map((panel) => panel.element);
  const figures = h("div.stack", null, field, distribution, h("div.grid", null, sobol, heldOut), response, convergence);
  const positions = new Map();
  estimates.classList.add("estimates");
  let study, report, replies, output, turn = 0;

  const positionOf = (name) => {
    const stds = report.outputs[name].std.value;
    if (!Array.isArray(stds)) return null;
    return positions.get(name) ?? source.positions?.[name] ?? stds.reduce((best, std, at) => (std > stds[best] ? at : best), 0);
  };

  function showEstimates(models) {
    const rows = study.outputs.map(({ name }) => {
      const [moments, model] = [report.outputs[name], models?.[name]];
      if (!moments) return [name, "too few runs", "", "", "", ""];
      const index = positionOf(name);
      const cells = Object.keys(MOMENTS).map((moment) => rounded(moments[moment], index));
      const title = [name, index !== null && h("span.muted", null, `at position ${index} of ${moments.std.value.length}`)];
      return [title, ...cells.map(([value, interval]) => [value, h("span.muted", null, interval)]), model && badge(model.trust, TRUST[model.trust])];
    });
    fill(estimates, table(["Output", ...Object.values(MOMENTS), "Model"], rows));
  }

  const showOutput = reporting(problem, async () => {
    const mine = ++turn;
    const get = async (route, query = {}) => {
      const key = JSON.stringify([route, query]);
      // Pinned to one version, all the results come from one fit.
      if (!replies.has(key)) replies.set(key, source.get(route, { ...query, version: report.provenance.version }));
      const reply = await replies.get(key).catch((error) => (replies.delete(key), Promise.reject(error)));
      if (mine !== turn) throw new DOMException("another output is shown by now", "AbortError");
      return reply;
    };
    fill(busy, "Computing…");
    try {
      const models = (await get("model")).outputs;
      const { trust, verdict: words } = models[output];
      showEstimates(models);
      fill(verdict, h(`p.notice.${trust}`, { id: "verdict" }, words));
      for (const panel of panels) await panel.show({ study, output, index: positionOf(output), moments: report.outputs[output], get });
    } finally {
      if (mine === turn) fill(busy);
    }
  });

  function showPicker(names) {
    const position = h("input.short", { type: "number", min: 0, required: true, disabled: !source.live });
    const positionLabel = labelled("Position", position);
    const follow = () => {
      positionLabel.hidden = positionOf(output) === null;
      Object.assign(position, { max: (report.outputs[output].std.value?.length ?? 1) - 1, value: positionOf(output) ?? 0 });
    };
    position.onchange = () => position.reportValidity() && (positions.set(output, position.valueAsNumber), showOutput());
    const choice = select(names, () => ((output = choice.value), follow(), showOutput()), output);
    follow();
    fill(picker, names.length > 1 ? [h("h2", null, "In detail"), labelled("Output", choice)] : h("h2", null, `${output} in detail`), positionLabel, busy);
    picker.dataset.names = JSON.stringify(names);
  }

  return {
    element: h("div.stack", null, h("section.card", null, h("h2", null, "Estimates"), estimates, basis), warnings, picker, verdict, problem, figures),
    /** `moments` is the API's reply. */
    show(current, moments) {
      [study, report, replies] = [current, moments, new Map()];
      const names = study.outputs.map(({ name }) => name).filter((name) => report.outputs[name]);
      output = names.includes(output) ? output : names[0];
      fill(basis, `From ${counted(report.runs, "run")}, with 95% intervals.`);
      const items = h("ul", null, report.warnings.map((warning) => h("li", null, warning)));
      const folded = h("details.notice.fair", { open: report.warnings.length <= OPEN_WARNINGS }, h("summary", null, counted(report.warnings.length, "warning")), items);
      fill(warnings, report.warnings.length > 0 && folded);
      showEstimates();
      if (picker.dataset.names !== JSON.stringify(names)) showPicker(names);
      return showOutput();
    },
  };
}
