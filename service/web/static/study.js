// A study's page. It polls the study, and takes new results only when the server has them.

import { call, poll, request } from "./api.js";
import { connectView } from "./connect.js";
import { alertBox, button, code, fill, h, labelled, reporting, save } from "./dom.js";
import { counted } from "./format.js";
import { lawsView, progressOf, stateBadge } from "./overview.js";
import { resultsView } from "./results.js";
import { runsView } from "./runs.js";

const EDITABLE = ["inputs", "outputs", "correlations", "surrogate", "sampling", "stop", "budget"];

export function studyPage(name, signal) {
  const path = `v1/studies/${name}`;
  const source = { live: true, get: (route, query) => call(`${path}/${route}`, { query, signal }) };
  const [progress, trouble, described, waiting, body] = [h("span.row"), h("div.stack"), h("div.stack"), h("p.notice"), h("div.stack")];
  const [outage, problem, imported] = [alertBox(), alertBox(), h("p.notice.good", { role: "status" })];
  let study, definition, tally, results, runs, report, fetching = false;

  async function showResults(fresh) {
    const moments = await source.get("moments", { fresh });
    fill(waiting);
    if (report && moments.provenance.version <= report.provenance.version) return;
    report = moments;
    results.element.hidden = false;
    results.show(study, moments);
  }

  /** The first look is at the newest runs. After it, the server refits only as the study grows. */
  const followResults = reporting(problem, async () => {
    const isFirst = !report;
    fetching = true;
    try {
      fill(waiting, isFirst && "Fitting the model…");
      await showResults(false);
      if (isFirst) await showResults(true);
    } catch (error) {
      fill(waiting, error.code === "too_few_runs" && `No results yet: ${error.message}.`);
      if (error.code !== "too_few_runs") throw error;
    } finally {
      fetching = false;
    }
  });

  function rebuild() {
    const download = (text, file, route, query) =>
      button(text, reporting(problem, async () => save(file, await (await request(`${path}/${route}`, { query })).blob())));
    const downloads = [download("Download CSV", `${name}.csv`, "runs", { format: "csv" }), download("Download the study", `${name}.json`, "export")];
    [results, runs, report, tally] = [resultsView(source), runsView(study, source, downloads)];
    results.element.hidden = true;
    fill(described, connectView(study), lawsView(study));
    fill(body, results.element, runs.element, h("div.row", null, labelled("Add runs from a table", upload)), imported);
  }

  async function showTrouble() {
    const retry = button("Retry", reporting(problem, () => call(`${path}/retry`, { method: "POST" })));
    const causes = Object.entries(study.job_errors).map(([kind, cause]) => h("p", null, `Computing the ${kind} gave up: ${cause}`));
    if (study.failing) {
      const { runs: [last] } = await source.get("runs", { status: "failed", offset: Math.max(study.counts.failed - 1, 0), outputs: false });
      causes.unshift(h("p", null, "Too many runs failed in a row, so the study hands out no more. The last one said:"), code(last?.failed ?? ""));
    }
    fill(trouble, causes.length > 0 && h("div.notice.error", null, causes, retry));
  }

  const refresh = reporting(outage, async () => {
    study = await call(path, { signal });
    if (definition !== (definition = JSON.stringify(EDITABLE.map((field) => study[field])))) rebuild();
    const now = JSON.stringify([study.counts, study.state, study.job_errors]);
    if (now !== tally) {
      fill(progress, stateBadge(study), h("span", { id: "progress" }, progressOf(study)));
      await Promise.all([showTrouble(), runs.show()]);
      tally = now;
    }
    const canFit = study.counts.completed >= study.runs_needed;
    if (!canFit) fill(waiting, `Results need ${counted(study.runs_needed, "completed run")}, and there ${study.counts.completed === 1 ? "is" : "are"} ${study.counts.completed}.`);
    const isBehind = canFit && report?.runs !== study.counts.completed;
    update.hidden = !(isBehind && report);
    if (isBehind && !fetching && !Object.keys(study.job_errors).length) followResults();
  });

  const update = button("Include the newest runs", reporting(problem, () => showResults(true)));
  update.hidden = true;
  const upload = h("input", { type: "file" });
  upload.onchange = reporting(imported, async () => {
    const [file] = upload.files;
    imported.className = "notice error";
    const { rows, added, notes } = await call(`${path}/runs`, { method: "POST", body: file }).finally(() => (upload.value = ""));
    imported.className = "notice good";
    fill(imported, [`${added} of ${counted(rows, "row")} were new`, ...notes].join("; "));
    [report, tally] = [];
  });

  poll(refresh, signal);
  return h("div.stack", null, h("div.row", null, h("h1", null, name), progress, h("span.push"), update), outage, trouble, described, waiting, problem, body);
}
