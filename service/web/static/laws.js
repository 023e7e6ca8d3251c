// The form's rows. The laws and their parameters come from the API's own description.

import { call } from "./api.js";
import { button, fill, h, labelled, select } from "./dom.js";
import { lawFigure } from "./figures.js";
import { figure, typedNumber } from "./format.js";
import { canvas, draw } from "./plot.js";

const TYPING_PAUSE = 250;

/** By name: each law's description, and its parameters with the optional bounds last. */
export async function knownLaws(signal) {
  const { schemas } = (await call("openapi.json", { signal })).components;
  const laws = Object.values(schemas).filter((schema) => schema.properties?.distribution?.const);
  return new Map(laws.map(({ properties, required, description }) => {
    const parameters = Object.entries(properties)
      .filter(([key]) => !["name", "distribution"].includes(key))
      .map(([key, { type, anyOf }]) => ({ key, isList: (type ?? anyOf[0].type) === "array", isCut: ["lower", "upper"].includes(key) && !required.includes(key) }));
    return [properties.distribution.const, { description: description?.replaceAll("`", ""), parameters: parameters.toSorted((a, b) => a.isCut - b.isCut) }];
  }));
}

/** An element with a `read` that gives its part of the definition. */
function removable(read, kind, ...children) {
  const remove = button("Remove", () => {
    row.parentElement.nextElementSibling.querySelector("button").focus();
    row.remove();
  });
  const [first, ...rest] = children;
  const row = h(kind, null, h("div.row.fields", null, first, remove), rest);
  return Object.assign(row, { read });
}

export function inputRow(laws, given, signal) {
  const name = h("input.short", { required: true, value: given.name });
  const [fields, plot, remark] = [h("span.row.fields"), canvas("The input's density"), h("p.muted")];
  let controls, timer, turn = 0;

  function read() {
    const typed = controls.filter(({ input }) => input.value.trim());
    const value = ({ isList, input }) => (isList ? input.value.trim().split(/[\s;]+|,\s+|,(?=.*[,.])/).filter(Boolean).map(typedNumber) : typedNumber(input.value));
    return { name: name.value.trim(), distribution: kind.value, ...Object.fromEntries(typed.map((control) => [control.key, value(control)])) };
  }

  async function preview() {
    const [law, mine] = [{ ...read(), name: name.value.trim() || "input" }, ++turn];
    const found = await call("v1/laws/preview", { method: "POST", body: law, signal }).catch((error) => ({ problem: error.message }));
    if (mine !== turn) return;
    plot.hidden = Boolean(found.problem);
    const hint = laws.get(kind.value).description;
    if (found.problem) return void fill(remark, Object.keys(law).length === 2 && hint ? hint : found.problem);
    fill(remark, `Mean ${figure(found.summary.mean, 4)}, standard deviation ${figure(found.summary.std, 4)}`);
    draw(plot, () => lawFigure(found, law.name));
  }

  function showParameters(values = {}) {
    controls = laws.get(kind.value).parameters.map((parameter) => {
      const input = h(parameter.isList ? "input" : "input.short", { value: values[parameter.key] ?? "", placeholder: parameter.isCut ? "no cut" : parameter.isList ? "1 2 3" : "" });
      return { ...parameter, input };
    });
    fill(fields, controls.map(({ key, input }) => labelled(key, input)));
  }

  const kind = select([...laws.keys()], () => showParameters(), given.distribution);
  showParameters(given);
  const row = removable(read, "div.law", [labelled("Input", name), labelled("Law", kind), fields], h("div", null, plot, remark));
  row.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(preview, TYPING_PAUSE);
  };
  row.oninput();
  return row;
}

export function outputRow(given) {
  const name = h("input", { required: true, value: given.name });
  const size = h("input.short", { type: "number", min: 1, value: given.size ?? "", placeholder: "scalar" });
  const read = () => ({ name: name.value.trim(), size: size.value ? size.valueAsNumber : null });
  return removable(read, "div", [labelled("Output", name), labelled("Values, for a field", size)]);
}

export function correlationRow() {
  const [first, second, value] = [0, 1, 2].map(() => h("input.short", { required: true }));
  const read = () => ({ between: [first.value.trim(), second.value.trim()], value: typedNumber(value.value) });
  return removable(read, "div", [labelled("Between", first), labelled("and", second), labelled("Correlation", value)]);
}
