"""Decides which columns of a table are inputs, and which are outputs."""

import re
from collections import defaultdict
from fnmatch import fnmatchcase
from typing import NamedTuple

import numpy as np

from core.spec import unknown_name
from service.errors import Fault, Invalid
from service.tables.columns import Columns, family_of, folded
from service.tables.numbers import is_number, parse_number
from service.tables.table import Table

_LEAST_FIELD = 40
"""More numbered outputs than this are the positions of one field."""
_COUNTER_NAME = re.compile(
    r"#|n[or]\.?|id|idx|index|row|seed|unnamed: 0"
    r"|(run|case|eval|sample|job|trial|sim\w*) ?(|#|n[or]\.?|id|num(ber)?|index)"
)
_WITH_UNIT = re.compile(r"\s*[-+]?\d[\d.,]*(\s+[^\W\d]\S*|\s*%)\s*")


class Roles(NamedTuple):
    inputs: dict[str, int]
    outputs: dict[str, list[int]]  # a field has several columns
    notes: list[str]


def choose_roles(table: Table, inputs: list[str], outputs: list[str], ignore: list[str]) -> Roles:
    """Each list holds names, patterns such as `p_*`, ranges such as `a:c`, or the stem of numbered columns."""
    columns, notes = Columns(table.names), []
    input_places, selected = _places(_select(columns, inputs, "inputs")), _select(columns, outputs, "outputs")
    _select(columns, ignore, "ignore")
    if not (inputs and outputs):
        spare, reasons = [], defaultdict(list)
        for place in columns.left():
            if reason := _why_not(columns.names[place], table.columns[place], len(columns.left()) > 1 + (not outputs)):
                reasons[reason].append(columns.names[place])
            else:
                spare.append(place)
        notes += [f"left out, as {reason}: {_listed(names)}" for reason, names in reasons.items() if any(names)]
        if not outputs:
            selected = _as_outputs(columns, spare) if inputs else _last_output(columns, spare)
            notes.append(f"taken as outputs, since none was named: {_listed(list(selected))}")
        taken = set(_places(selected))
        input_places = input_places or [place for place in spare if place not in taken]
    if not (input_places and selected):
        kind = "outputs" if input_places else "inputs"
        raise Invalid.listing("invalid_table", [Fault(kind, f"no column of numbers is left for the {kind}")])
    named = [columns.names[place] for place in input_places + _places(selected)]
    Columns(named).take(named)  # it refuses two of one name
    return Roles({columns.names[place]: place for place in input_places}, selected, notes)


def _select(columns: Columns, given: list[str], option: str) -> dict[str, list[int]]:
    """A name may hold a comma, so an entry is split only if it is no column's name."""
    present = set(map(folded, columns.names))
    wanted = [name for entry in given for name in ([entry] if folded(entry) in present else entry.split(",")) if name]
    exact, chosen = columns.take(wanted), {}
    for name in wanted:
        if name in exact:
            chosen[columns.names[exact[name]]] = [exact[name]]
        elif family := columns.take_family(name):
            chosen[name.strip()] = family
        elif matched := _matching(columns, name):
            chosen |= _as_outputs(columns, list(map(columns.take_place, matched)))
        else:
            detail = "that column has another role" if folded(name) in present else None
            raise Invalid.listing(
                "invalid_table", [Fault(option, detail or unknown_name("column", name, columns.names))]
            )
    return chosen


def _matching(columns: Columns, pattern: str) -> list[int]:
    names, (first, _, last) = list(map(folded, columns.names)), map(folded, pattern.partition(":"))
    if first in names and last in names and last:
        return [place for place in columns.left() if names.index(first) <= place <= names.index(last)]
    glob = pattern.strip().casefold().replace("[", "[[]")
    return [place for place in columns.left() if fnmatchcase(columns.names[place].casefold(), glob)]


def _as_outputs(columns: Columns, places: list[int]) -> dict[str, list[int]]:
    families = defaultdict(list)
    for place in places:
        stem, number = family_of(columns.names[place]) or ("", 0)
        families[stem].append((number, place))
    fields = {
        stem: [place for _, place in sorted(members)]
        for stem, members in families.items()
        if stem and (len(members) > _LEAST_FIELD or f"{stem}[0]" in columns.names)
    }
    in_fields = set(_places(fields))
    return {columns.names[place]: [place] for place in places if place not in in_fields} | fields


def _last_output(columns: Columns, spare: list[int]) -> dict[str, list[int]]:
    return {name: places for name, places in _as_outputs(columns, spare).items() if spare[-1] in places}


def _why_not(name: str, cells: tuple[str, ...], has_rivals: bool) -> str | None:
    """A column with a few faulty cells still counts, so that they are reported."""
    sample = [cell for cell in cells[:: -(-len(cells) // 200)] if cell.strip()]
    if 2 * sum(is_number(cell) or bool(_WITH_UNIT.fullmatch(cell)) for cell in sample) <= len(sample):
        return "not numbers"
    if not name:
        return "unnamed"
    if len(set(cells)) == 1 and not family_of(name):
        return "constant"
    head = np.array([parse_number(cell) for cell in cells[:1000]], float)
    if not np.all(head == np.round(head)):
        return None
    steps = np.diff(head)
    counts_up = len(head) > 4 and np.all(steps > 0) and np.median(steps) == 1 and has_rivals
    # An `ID` whose values repeat is an inner diameter, unless it starts again in a second batch.
    is_named = _COUNTER_NAME.fullmatch(folded(name)) and (len(set(head)) == len(head) or np.mean(steps == 1) > 0.8)
    return "run numbers" if counts_up or is_named else None


def _places(chosen: dict[str, list[int]]) -> list[int]:
    return [place for places in chosen.values() for place in places]


def _listed(names: list[str]) -> str:
    return ", ".join(repr(name) for name in names[:12] if name) + (f" and {len(names) - 12} more" if names[12:] else "")
