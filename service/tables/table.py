"""Finds the header and the rows of runs among titles, units, comments and totals."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from typing import NamedTuple

from service import limits
from service.errors import Fault, Invalid
from service.tables.columns import folded
from service.tables.grids import Grid, Row, grids, require_size, unreadable
from service.tables.numbers import is_number

_SAMPLE_ROWS = 200
_SAMPLE_CELLS = 20_000
_COMMENT = re.compile(r"\s*(#(?![A-Z/0]{3,}[!?]?$|\d+$)|%|//)")
"""But neither `#DIV/0!` nor a run named `#7`."""
_SUMMARY = re.compile(r"\s*(grand )?(total|sum|mean|average|median|min|max|std|stdev)s?:?\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    names: list[str]
    row_numbers: list[int]
    columns: list[tuple[str, ...]]
    separator: str | None
    notes: list[str]
    """What was left out, or chosen."""

    def fault(self, row: int, column: int, detail: str) -> Fault:
        return Fault(f"row {self.row_numbers[row]}, column {self.names[column].strip()[:200]!r}", detail)


class _Reading(NamedTuple):
    merit: tuple[int, int]  # the expected names in the header, and the columns of numbers under it
    header: Row
    body: Iterator[Row]
    grid: Grid


def read_table(content: bytes, expected: Collection[str] = (), sheet: str | None = None) -> Table:
    """`expected` names help to tell the header from a title, and the right sheet from the others."""
    known = set(map(folded, expected))
    chosen = (grid for grid in grids(content) if not (sheet and grid.sheet) or folded(grid.sheet) == folded(sheet))
    readings = [reading for grid in chosen if (reading := _reading(grid, known))]
    if not readings:
        where = f"no sheet {sheet[:100]!r} with a" if sheet else "no"
        raise unreadable(f"it holds {where} table: a row of column names, and rows of numbers below it")
    best = max(readings, key=lambda reading: reading.merit)
    notes = [f"the sheet {best.grid.sheet!r} was read, and no other"] if best.grid.sheet and len(readings) > 1 else []
    names, rows = best.header.cells, _rows_of_runs(best, notes)
    _require_whole(rows, names)
    columns = list(islice(zip_longest(*(row.cells for row in rows), fillvalue=""), len(names)))
    columns += [("",) * len(rows)] * (len(names) - len(columns))
    return Table(names, [row.number for row in rows], columns, best.grid.separator, notes)


def _reading(grid: Grid, known: set[str]) -> _Reading | None:
    sample, cells = [], 0
    for row in grid.rows:
        sample.append(row)
        if len(sample) == _SAMPLE_ROWS or ((cells := cells + len(row.cells)) > _SAMPLE_CELLS and len(sample) > 12):
            break
    counts = [0 if _is_comment(row) else sum(map(is_number, row.cells)) for row in sample]
    # Weighted by their numbers, a few rows of runs outvote many lines like `Version, 3`.
    tally = Counter(counts)
    if not (usual := max(tally, key=lambda count: count * tally[count], default=0)):
        return None
    first = next(place for place, count in enumerate(counts) if count >= usual)
    example = sample[first].cells
    numeric = [place for place, cell in enumerate(example) if is_number(cell)]

    def merit(place: int) -> tuple[int, int, bool, int]:
        names = [folded(name) for name in _names(sample[place], len(example), grid.separator)]
        fits = len(names) == len(example) or (grid.separator != " " and len(names) > numeric[-1])
        above = {names[column] for column in numeric if column < len(names) and not is_number(names[column])} - {""}
        # Of equally good rows, the header is the first of the last block: units may follow it.
        starts_block = place == 0 or sample[place - 1].number < sample[place].number - 1
        return fits * len(known.intersection(names)), fits * len(above), starts_block, place if starts_block else -place

    if not first or not any((best := merit(header := max(range(first), key=merit)))[:2]):
        return None
    names = _names(sample[header], len(example), grid.separator)
    return _Reading(best[:2], Row(sample[header].number, names), chain(sample[header + 1 :], grid.rows), grid)


def _names(row: Row, width: int, separator: str | None) -> list[str]:
    """Without the mark that makes a header a comment for Dakota, numpy or gnuplot."""
    first, *rest = row.cells
    if first in ("#", "%"):
        return rest if separator == " " and len(rest) == width else row.cells
    return [re.sub(r"^(# *|%(?=eval_id)|% +)", "", first), *rest]


def _is_comment(row: Row) -> bool:
    return bool(_COMMENT.match(row.cells[0]))


def _rows_of_runs(reading: _Reading, notes: list[str]) -> list[Row]:
    names = reading.header.cells
    rows = list(islice(reading.body, limits.TABLE_CELLS // len(names) + 1))
    require_size(len(rows) * len(names))
    rows = [row for row in rows if row.cells != names and not _is_comment(row)]  # joined files repeat the header
    start, stop = 0, len(rows)
    while start < stop and not any(map(is_number, rows[start].cells)):
        start += 1
    while start < stop and _is_footer(rows[stop - 1], len(names)):
        stop -= 1
    if start == stop:
        raise unreadable("it holds no row of numbers below the header")
    if skipped := [str(row.number) for row in rows[:start] + rows[stop:]]:
        notes.append(f"rows that hold no run were left out: {', '.join(skipped[:20])}")
    return rows[start:stop]


def _is_footer(row: Row, width: int) -> bool:
    filled = [cell for cell in row.cells if cell.strip()]
    return bool(_SUMMARY.fullmatch(filled[0])) or (len(filled) != width and not any(map(is_number, filled)))


def _require_whole(rows: list[Row], names: list[str]) -> None:
    """A cell too many or too few would shift the values after it."""
    named = max(place for place, name in enumerate(names, 1) if name.strip())
    remedy = "keep the separator of a blank cell, and quote a cell that holds a separator"
    if faults := [
        Fault(f"row {row.number}", f"it has {len(row.cells)} cells, and the header {len(names)}; {remedy}")
        for row in rows
        if len(row.cells) < named or (len(row.cells) > len(names) and "".join(row.cells[len(names) :]).strip())
    ]:
        raise Invalid.listing("invalid_table", faults)
