"""A table's cells as numbers. The decimal mark is settled for each column, and never guessed."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from core.arrays import Array
from core.spec import brief
from service.errors import Fault, Invalid
from service.tables.columns import Columns
from service.tables.numbers import Mark, is_ambiguous, parse_number, shown_mark
from service.tables.table import Table

_MOST_FAULTS = 1000


def input_places(columns: Columns, found: dict[str, int], names: Sequence[str]) -> list[int]:
    """`found` is what `columns` gave for these names, each of which must be there."""
    if faults := [
        Fault("header", f"the input {name!r} has no column; {columns.hint(name)}")
        for name in [name for name in names if name not in found][:5]
    ]:
        raise Invalid.listing("invalid_table", faults)
    return [found[name] for name in names]


def read_values(table: Table, inputs: Sequence[int], outputs: Sequence[int], decimal: Mark | None) -> Array:
    """Those columns side by side. An output is NaN where it is missing; an input may not be."""
    places = [*inputs, *outputs]
    marks = dict.fromkeys(places, decimal) if decimal else _decimal_marks(table, places)
    values = np.empty((len(places), len(table.row_numbers)))
    faults: list[Fault] = []
    for index, place in enumerate(places):
        cells = table.columns[place]
        values[index], unread = _numbers(cells, marks[place])
        wrong = np.flatnonzero(~np.isfinite(values[index])).tolist() if index < len(inputs) else unread
        remedy = "every run needs this input" if index < len(inputs) else "leave the cell blank if there is no value"
        kind = "a number" if marks[place] == "." else "a number with a decimal comma, like others in the table"
        faults += [
            table.fault(row, place, f"{brief(cells[row])} is not {kind}; {remedy}")
            for row in wrong[: _MOST_FAULTS - len(faults)]
        ]
    if faults:
        raise Invalid.listing("invalid_table", faults)
    return np.where(np.isinf(values), np.nan, values).T


def _numbers(cells: Sequence[str], mark: Mark) -> tuple[Array, list[int]]:
    """With the rows that hold text."""
    if mark == "." and "_" not in "".join(cells):
        with suppress(ValueError):
            return np.array(cells, float), []
    parsed = [parse_number(cell, mark) for cell in cells]
    return np.array(parsed, float), [row for row, value in enumerate(parsed) if value is None]


def _decimal_marks(table: Table, places: list[int]) -> dict[int, Mark]:
    if not any("," in "".join(table.columns[place]) for place in places):
        return dict.fromkeys(places, ".")
    shown = {place: next(filter(None, map(shown_mark, table.columns[place])), None) for place in places}
    seen = set(filter(None, shown.values()))
    # Semicolons separate cells where the comma is taken.
    common = next(iter(seen)) if len(seen) == 1 else "," if not seen and table.separator == ";" else None
    marks: dict[int, Mark] = {}
    for place, cells in ((place, table.columns[place]) for place in places):
        marks[place] = mark = shown[place] or common or "."
        other = "," if mark == "." else "."
        doubtful = next((row for row, cell in enumerate(cells) if other in cell and is_ambiguous(cell)), None)
        if doubtful is not None and not any(other in cell and shown_mark(cell) == mark for cell in cells):
            detail = f"in {cells[doubtful].strip()}, {other!r} could mark decimals or thousands; set decimal"
            raise Invalid.listing("invalid_table", [table.fault(doubtful, place, f"{detail} to point or comma")])
    return marks
