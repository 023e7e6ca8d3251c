// Where a study's runs lie, and their table. The page and the report both show this.

import { alertBox, badge, button, card, fill, h, labelled, reporting, scroller, select, table } from "./dom.js";
import { designFigure } from "./figures.js";
import { counted, figure } from "./format.js";
import { canvas, draw } from "./plot.js";

const PAGE_ROWS = 15;
const PLOTTED_RUNS = 2000;

/** `actions` are buttons for the table's foot. */
export function runsView(study, source, actions) {
  const names = study.inputs.map(({ name }) => name);
  const [plot, rows, range, remark, problem] = [canvas("The runs in the plane of two inputs"), scroller("Runs"), h("span.muted"), h("p.muted"), alertBox()];
  let plotted = [], total = 0, skipped = 0; // from the newest

  const showDesign = () => draw(plot, () => designFigure(plotted, across.value, names.length > 1 ? up.value : null));
  const [across, up] = [select(names, showDesign), select(names, showDesign, names[1])];

  async function showTable() {
    const stop = Math.max(total - skipped, 1);
    const offset = Math.max(stop - PAGE_ROWS, 0);
    const { runs } = await source.get("runs", { offset, limit: stop - offset });
    const outputs = Object.keys(runs[0]?.outputs ?? {});
    const written = (value) => (Array.isArray(value) ? counted(value.length, "value") : figure(value));
    const cells = runs.toReversed().map((run) => {
      const reason = run.failed ?? run.unusable ?? "";
      const values = [...names.map((name) => run.inputs[name]), ...outputs.map((name) => run.outputs[name])];
      return [run.number, badge(run.status), ...values.map(written), h("span", { title: reason }, reason)];
    });
    fill(rows, table(["Run", "Status", ...names, ...outputs, "Remark"], cells, [1, 2 + names.length + outputs.length]));
    fill(range, `${offset + 1} to ${stop} of ${total}`);
    [newer.disabled, older.disabled] = [skipped === 0, offset === 0];
  }

  const turnPage = (rowCount) => reporting(problem, () => ((skipped += rowCount), showTable()));
  const [newer, older] = [button("Newer", turnPage(-PAGE_ROWS)), button("Older", turnPage(PAGE_ROWS))];
  const axes = names.length > 1 && h("div.row", null, labelled("Across", across), labelled("Up", up));
  const foot = h("div.row", null, newer, older, range, h("span.push"), actions);
  const element = h("div.stack", { hidden: true }, h("h2", null, "Runs"), card("Design", axes, plot, remark), card("Table of runs", rows, foot, problem));
  return {
    element,
    async show() {
      ({ total } = await source.get("runs", { limit: 1, outputs: false }));
      element.hidden = total === 0;
      if (element.hidden) return;
      ({ runs: plotted } = await source.get("runs", { offset: Math.max(total - PLOTTED_RUNS, 0), limit: PLOTTED_RUNS, outputs: false }));
      fill(remark, total > PLOTTED_RUNS && `The newest ${counted(PLOTTED_RUNS, "run")}.`);
      showDesign();
      await showTable();
    },
  };
}
