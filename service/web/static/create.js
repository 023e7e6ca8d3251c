// The form that creates a study, from laws or from a table of runs.

import { call } from "./api.js";
import { alertBox, button, card, fill, h, labelled, reporting, select } from "./dom.js";
import { counted, typedNumber } from "./format.js";
import { correlationRow, inputRow, knownLaws, outputRow } from "./laws.js";

function tableChooser(onDraft, signal) {
  const [file, roles, notes, problem] = [h("input", { type: "file" }), h("div.row.fields"), h("ul.muted"), alertBox()];
  const decimal = select(["as the numbers show", "point", "comma"], () => redraft());
  const options = () => (decimal.selectedIndex ? { decimal: decimal.value } : {});
  let chosen = new Map();

  const redraft = reporting(problem, async () => {
    if (!file.files.length) return;
    const named = (role) => [...chosen].filter(([, choice]) => choice.value === role).map(([name]) => name);
    const query = { ...options(), inputs: named("input"), outputs: named("output"), ignore: named("leave out") };
    const draft = await call("v1/studies/draft", { method: "POST", body: file.files[0], query, signal });
    const columns = [...draft.inputs.map(({ name }) => [name, "input"]), ...draft.outputs.map(({ name }) => [name, "output"]), ...draft.unused.map((name) => [name, "leave out"])];
    if (!chosen.size) {
      chosen = new Map(columns.map(([name, role]) => [name, select(["input", "output", "leave out"], redraft, role)]));
      fill(roles, [...chosen].map(([name, choice]) => labelled(name, choice)));
    }
    const dependent = draft.dependent.map(({ name, on }) => `${name} is not independent of ${on.join(", ")}: is it an output?`);
    const remarks = [`${counted(draft.rows, "row")}. Each input starts as uniform over its column's range; give its true law below.`, ...dependent, ...draft.notes];
    fill(notes, remarks.map((remark) => h("li", null, remark)));
    onDraft(draft, file.files[0].name);
  });
  file.onchange = () => {
    chosen = new Map();
    [roles, notes].forEach((part) => fill(part));
    redraft();
  };
  const element = card("Runs that you already have (optional)", h("div.row.fields", null, labelled("A CSV, TSV, xlsx or Dakota table", file), labelled("Decimal mark", decimal)), roles, notes, problem);
  return { element, send: (name) => file.files.length && call(`v1/studies/${name}/runs`, { method: "POST", body: file.files[0], query: options() }) };
}

function rowList(title, addition, newRow) {
  const rows = h("div.stack");
  const add = button(addition, () => rows.appendChild(newRow(rows.children.length + 1)).querySelector("input").focus());
  return { rows, element: card(title, rows, h("div", null, add)), read: () => [...rows.children].map((row) => row.read()) };
}

function studyForm(laws, signal) {
  const unit = (number) => inputRow(laws, { name: `x${number}`, distribution: "uniform", lower: 0, upper: 1 }, signal);
  const inputs = rowList("Inputs", "Add an input", unit);
  const outputs = rowList("Outputs", "Add an output", (number) => outputRow({ name: `y${number}` }));
  const correlations = rowList("Correlations", "Add a correlation", correlationRow);
  const name = h("input", { placeholder: "generated", pattern: "[A-Za-z0-9][A-Za-z0-9._~\\-]*", title: "Letters, digits and ._~-" });
  const budget = h("input.short", { type: "number", min: 1, value: 50, placeholder: "no limit" });
  const tolerance = h("input.short", { placeholder: "never" });
  const problem = alertBox();
  fill(inputs.rows, unit(1));
  fill(outputs.rows, outputRow({ name: "y" }));

  let fileName;
  const chooser = tableChooser((draft, chosenFile) => {
    // A law that was typed stays while the roles of other columns change.
    const kept = new Map(fileName === chosenFile ? [...inputs.rows.children].map((row) => [row.read().name, row]) : []);
    fill(inputs.rows, draft.inputs.map((law) => kept.get(law.name) ?? inputRow(laws, law, signal)));
    fill(outputs.rows, draft.outputs.map(outputRow));
    if (fileName !== chosenFile) budget.value = "";
    fileName = chosenFile;
  }, signal);

  const onsubmit = reporting(problem, async () => {
    const body = { name: name.value || null, inputs: inputs.read(), outputs: outputs.read(), correlations: correlations.read() };
    body.budget = budget.value ? budget.valueAsNumber : null;
    body.stop = tolerance.value.trim() ? { tolerance: typedNumber(tolerance.value) } : null;
    submit.disabled = true;
    try {
      const study = await call("v1/studies", { method: "POST", body });
      await Promise.resolve(chooser.send(study.name)).catch((error) => {
        throw new Error(`The study ${study.name} exists now, but its table was refused: ${error.message}`);
      });
      location.hash = `#/studies/${study.name}`;
    } finally {
      submit.disabled = false;
    }
  });
  const submit = h("button.primary", null, "Create the study");
  const settings = card("The study", h("div.row.fields", null, labelled("Name", name), labelled("Budget, in runs", budget), labelled("Stop at a tolerance, such as 0.01", tolerance)));
  return h("form.stack", { onsubmit }, chooser.element, inputs.element, correlations.element, outputs.element, settings, problem, h("div", null, submit));
}

export function createPage(signal) {
  const problem = alertBox();
  const page = h("div.stack", null, h("h1", null, "New study"), problem);
  reporting(problem, async () => page.append(studyForm(await knownLaws(signal), signal)))();
  return page;
}
