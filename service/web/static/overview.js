// What a study is, and how far it has come.

import { badge, fill, h, scroller, table } from "./dom.js";
import { counted, figure } from "./format.js";

const STATES = { empty: "no runs yet", idle: "idle", running: "running", failing: "failing", converged: "converged", done: "budget spent" };

export const stateBadge = (study) => badge(study.state, STATES[study.state]);

export function progressOf({ counts, budget }) {
  const spent = counts.completed + counts.failed;
  const bar = budget && h("progress", { max: budget, value: spent, "aria-label": "Share of the budget spent" });
  const others = ["failed", "pending"].filter((status) => counts[status]).map((status) => `${counts[status]} ${status}`);
  return [bar, " ", [budget ? `${spent} of ${counted(budget, "run")}` : counted(spent, "run"), ...others].join(", ")];
}

export function lawsView(study) {
  const rows = study.inputs.map(({ name, distribution }) => {
    const { mean, std, lower, upper } = study.input_summaries[name];
    return [name, distribution, ...[mean, std, lower, upper].map((value) => figure(value, 5))];
  });
  const laws = fill(scroller("Input laws"), table(["Input", "Law", "Mean", "Standard deviation", "Lower", "Upper"], rows, [1]));
  const pairs = study.correlations.map(({ between, value, kind }) => `${between.join(" and ")}: ${value} (${kind})`);
  const correlations = h("p.muted", null, pairs.length ? `Correlations. ${pairs.join("; ")}` : "The inputs are independent.");
  return h("details.card", null, h("summary", null, `Input laws (${study.inputs.length})`), h("div.stack", null, laws, correlations));
}
