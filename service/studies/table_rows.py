"""A study's runs as a table, and back. Its own CSV also holds each run's id, number, status and failure."""

import csv
import io
import math
import re
from typing import NamedTuple, get_args

import numpy as np

from core.arrays import Array
from core.spec import brief
from service.errors import Fault, Invalid
from service.schemas.definition import Definition
from service.schemas.runs import Status, failure_message
from service.schemas.tables import TableQuery
from service.store.runs import Run
from service.tables.columns import Columns, escaped, folded, unescaped
from service.tables.table import Table, read_table
from service.tables.values import input_places, read_values

_LEADING = ("run_id", "run_number", "run_status")
_FAILED = "run_failed"


class Label(NamedTuple):
    """What an exported table says of a run, beside its values."""

    id: str | None = None
    status: Status | None = None
    failure: str | None = None


class Rows(NamedTuple):
    numbers: list[int]  # in the file
    x: Array
    y: Array  # NaN where missing
    labels: list[Label]
    notes: list[str]


def as_csv(definition: Definition, runs: list[Run]) -> str:
    """Numbers keep every digit. A missing output is an empty cell."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow([*_LEADING, *map(escaped, definition.input_names + definition.column_names()), _FAILED])
    for run in runs:
        values = ["" if math.isnan(value) else value for value in run.inputs.tolist() + run.outputs.tolist()]
        writer.writerow([run.id, run.number, run.status, *values, escaped(run.failure or "")])
    return text.getvalue()


def read_rows(content: bytes, definition: Definition, query: TableQuery) -> Rows:
    table = read_table(content, [*definition.input_names, *definition.output_names, *_LEADING], query.sheet)
    columns = Columns(table.names)
    labels = _labels(table, columns)
    found = columns.take(definition.input_names + [output.name for output in definition.outputs if not output.size])
    outputs = _output_places(columns, found, definition)
    inputs = input_places(columns, found, definition.input_names)
    spare = [columns.names[place] for place in columns.left() if columns.names[place]]
    if not outputs:
        detail = f"no output has a column, not even {definition.output_names[0]!r}"
        raise Invalid.listing(
            "invalid_table", [Fault("header", f"{detail}; {columns.hint(definition.output_names[0])}")]
        )

    values = read_values(table, inputs, [place for places in outputs.values() for place in places], query.mark)
    x, y = values[:, : len(inputs)], np.full((len(values), definition.width), np.nan)
    y[:, np.r_[*(definition.columns[name] for name in outputs)]] = values[:, len(inputs) :]
    if faults := [
        table.fault(int(np.argmax(column == value)), place, reason)
        for law, place, column in zip(definition.inputs, inputs, x.T, strict=True)
        for value, reason in law.refusals(column).items()
    ]:
        raise Invalid.listing("invalid_table", faults)
    notes = table.notes + [f"these columns were left out: {brief(spare)}"] * bool(spare)
    if absent := [name for name in definition.output_names if name not in outputs]:
        notes.append(f"these outputs have no column, and are missing: {brief(absent)}")
    return Rows(table.row_numbers, x, y, labels, notes)


def _output_places(columns: Columns, found: dict[str, int], definition: Definition) -> dict[str, list[int]]:
    places = {}
    for output in definition.outputs:
        if output.name in found:
            places[output.name] = [found[output.name]]
        elif output.size and (family := columns.take_family(output.name)):
            if len(family) != output.size:
                detail = f"the field {output.name!r} has {output.size} values, and {len(family)} numbered columns"
                raise Invalid.listing("invalid_table", [Fault("header", detail)])
            places[output.name] = family
    return places


def _labels(table: Table, columns: Columns) -> list[Label]:
    """Other programs have a `run_id` too, so only all three leading names mark an export."""
    names = list(map(folded, columns.names))
    if not all(folded(name) in names for name in _LEADING):
        return [Label()] * len(table.row_numbers)
    places = [columns.take_place(names.index(folded(name))) for name in _LEADING]
    failures = [""] * len(table.row_numbers)
    if folded(_FAILED) in names:
        failures = list(table.columns[columns.take_place(len(names) - 1 - names[::-1].index(folded(_FAILED)))])
    statuses = {status: status for status in get_args(Status)}
    return [
        Label(
            run_id.strip().lower() if re.fullmatch(r"\s*[A-Za-z][A-Za-z0-9]{9,63}\s*", run_id) else None,
            statuses.get(folded(status)),
            failure_message(unescaped(failure)) if failure.strip() else None,
        )
        for run_id, _, status, failure in zip(*(table.columns[place] for place in places), failures, strict=True)
    ]
