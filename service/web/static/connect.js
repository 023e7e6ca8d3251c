// The lines that connect a solver to one study. Names are quoted for the language that reads them.

import { session } from "./api.js";
import { button, code, h, save } from "./dom.js";

const DEFINITION = ["name", "budget", "initial_size", "seed", "lease_seconds", "surrogate", "sampling", "stop", "correlations", "inputs", "outputs"];

const quoted = (text) => JSON.stringify(text).replaceAll("\x7f", "\\u007f"); // the same in Python and TOML
const shellQuoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

function toml(value) {
  if (Array.isArray(value) && typeof value[0] === "object") return `[\n${value.map((entry) => `  ${toml(entry)},\n`).join("")}]`;
  if (Array.isArray(value)) return `[${value.map(toml).join(", ")}]`;
  if (typeof value === "number") return Math.abs(value) > Number.MAX_SAFE_INTEGER ? value.toExponential() : String(value);
  if (typeof value === "string") return quoted(value);
  const { name, distribution } = value; // these come first
  const given = Object.entries({ name, distribution, ...value }).filter(([, entry]) => entry !== null && entry !== undefined);
  return `{ ${given.map(([key, entry]) => `${key} = ${toml(entry)}`).join(", ")} }`;
}

function studyFile(study) {
  const lines = DEFINITION.filter((field) => study[field] !== null).map((field) => `${field} = ${toml(study[field])}`);
  const command = ["./solver", ...study.inputs.map(({ name }) => `{{${name}}}`)];
  return `${lines.join("\n")}\n\n[solver]  # it prints a line \`name = value\` for each output\ncommand = ${toml(command)}\n`;
}

function curlLines(study, server) {
  const curl = `curl${session.token ? ' -H "Authorization: Bearer $EMULANT_TOKEN"' : ""}`;
  const outputs = study.outputs.map(({ name, size }) => `${quoted(name)}: ${size ? `[${size} VALUES]` : "VALUE"}`);
  const result = `{"runs": [{"id": "ID", "outputs": {${outputs.join(", ")}}}]}`;
  const address = `${server}/v1/studies/${study.name}`;
  return `${curl} -X POST ${address}/ask\n${curl} ${address}/tell -d ${shellQuoted(result)}`;
}

function pythonLines(study, server) {
  const outputs = study.outputs.map(({ name }) => `${quoted(name)}: ...`).join(", ");
  return [
    "import emulant\n",
    "def simulate(inputs):",
    `    value = inputs[${quoted(study.inputs[0].name)}]`,
    `    return {${outputs}}\n`,
    `emulant.Client(${quoted(server)}).study(${quoted(study.name)}).run(simulate${study.budget ? "" : ", max_runs=50"})`,
  ].join("\n");
}

export function connectView(study) {
  const server = new URL(".", location.href).href.slice(0, -1);
  const [file, content] = [`${study.name}.toml`, studyFile(study)];
  const endless = study.budget || study.stop ? "" : " --max-runs 50";
  return h("details.card", { open: study.state === "empty" },
    h("summary", null, "Connect a solver"),
    h("div.stack", null,
      session.token && h("p.muted", null, "Each of these takes your token from the variable EMULANT_TOKEN."),
      h("h3", null, "From any language"),
      code(curlLines(study, server)),
      h("h3", null, "From Python"),
      code(pythonLines(study, server)),
      h("div.row", null, h("h3", null, "With a study file"), button(`Download ${file}`, () => save(file, content))),
      code(`emulant run ${file} --url ${server}${endless}`),
      code(content)));
}
