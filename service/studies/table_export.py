"""A study's runs as CSV."""

import csv
import io
import math

from service.schemas.definition import Definition
from service.store.runs import Run

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")


def as_csv(definition: Definition, runs: list[Run]) -> str:
    """Numbers keep every digit. A missing output is an empty cell."""
    text = io.StringIO()
    writer = csv.writer(text)
    names = map(_as_text, definition.input_names + definition.column_names())
    writer.writerow(["run_id", "run_number", "run_status", *names, "run_failed"])
    for run in runs:
        values = ["" if math.isnan(value) else value for value in run.inputs.tolist() + run.outputs.tolist()]
        writer.writerow([run.id, run.number, run.status, *values, _as_text(run.failure or "")])
    return text.getvalue()


def _as_text(cell: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell as a formula."""
    return f"'{cell}" if cell.lstrip(" ").startswith(_FORMULA_STARTS) else cell
