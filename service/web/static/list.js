// The list of studies.

import { call, poll } from "./api.js";
import { alertBox, button, code, fill, h, reporting, scroller, table } from "./dom.js";
import { progressOf, stateBadge } from "./overview.js";

const LISTED = 50;

function firstSteps() {
  return h("section.card", null,
    h("h2", null, "No studies yet"),
    h("p", null, h("a", { href: "#/new" }, "Create one here"), ", from your inputs' laws or from a table of runs. Or, in a terminal:"),
    code(`emulant run study.toml --url ${location.origin}\nemulant analyze runs.csv --url ${location.origin}`),
    h("p", null, "To watch an example first:"),
    code("emulant demo --keep"));
}

export function listPage(signal) {
  const [body, problem, list] = [h("div"), alertBox(), scroller("Studies")];
  let offset = 0, shown;
  const refresh = reporting(problem, async () => {
    const page = await call("v1/studies", { query: { offset, limit: LISTED }, signal });
    if (shown === (shown = JSON.stringify(page))) return;
    const focused = document.activeElement.hash;
    const rows = page.studies.map((study) => [
      h("a", { href: `#/studies/${study.name}` }, study.name),
      stateBadge(study),
      progressOf(study),
      study.inputs.length,
      study.outputs.length,
      new Date(study.created_at).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" }),
    ]);
    fill(list, table(["Study", "State", "Progress", "Inputs", "Outputs", "Created"], rows, [1, 2]));
    [newer.disabled, older.disabled, pager.hidden] = [offset === 0, page.next_offset === null, page.total <= LISTED];
    if (!page.total || !listing.isConnected) fill(body, page.total ? listing : firstSteps());
    if (focused && document.activeElement === document.body) [...list.querySelectorAll("a")].find((link) => link.hash === focused)?.focus();
  });
  const [newer, older] = [["Newer", -LISTED], ["Older", LISTED]].map(([text, step]) => button(text, () => ((offset += step), refresh())));
  const pager = h("div.row", null, newer, older);
  const listing = h("section.card", null, list, pager);
  poll(refresh, signal);
  return h("div.stack", null, h("h1", null, "Studies"), problem, body);
}
