// The entry of a report: the same views as the page, from replies that the file holds.

import { button, fill, h, save } from "./dom.js";
import { rounded } from "./format.js";
import { lawsView, progressOf, stateBadge } from "./overview.js";
import { resultsView } from "./results.js";
import { runsView } from "./runs.js";

const held = JSON.parse(document.getElementById("replies").textContent);
const stored = {
  live: false,
  positions: held.positions,
  async get(route, { output, offset = 0, limit }) {
    if (route === "runs") return { total: held.runs.length, runs: held.runs.slice(offset, offset + limit) };
    return output === undefined ? held[route] : held[route][output];
  },
};
const [results, runs] = [resultsView(stored), runsView(held.study, stored, held.csv && button("Download CSV", () => save(`${held.study.name}.csv`, held.csv)))];
const { software, seed, hash } = held.moments.provenance;

function probabilityNotice({ output, event, probability }) {
  const [side, [value, interval]] = [event.above === null ? "below" : "above", rounded(probability)];
  return h("p.notice.running", null, `Probability that ${output} is ${side} ${event[side]}: `, h("strong", null, value), ` (${interval})`);
}

document.title = `${held.study.name} · emulant`;
fill(
  document.querySelector("main"),
  h("div.stack", null,
    h("div.row", null, h("h1", null, held.study.name), stateBadge(held.study), h("span", null, progressOf(held.study))),
    lawsView(held.study),
    held.probability && probabilityNotice(held.probability),
    results.element,
    runs.element,
    h("p.muted", null, `Made on ${held.date} by emulant ${software}, with seed ${seed}. Hash of the definition and the runs: ${hash}`)),
);
results.show(held.study, held.moments);
runs.show();
