"""Store the rows of a table: all or none, and each only once however often it is sent."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from core.arrays import Array, Mask
from service.errors import Conflict
from service.schemas.tables import Imported, TableQuery
from service.store import runs, studies
from service.store.runs import Run
from service.studies.context import Context
from service.studies.ledger import Ledger
from service.studies.table_rows import Rows, read_rows

_UNTOLD = ("pending", "expired", "withdrawn")
_LOST_BITS = 20
"""A spreadsheet keeps 15 digits. Values that agree in the first 9 or so are the same."""
_SAVED_AGAIN = 1e-5
"""How far a spreadsheet may have rounded a row whose id says which run it is."""


def import_table(context: Context, name: str, content: bytes, query: TableQuery) -> Imported:
    with context.db.read() as tx:
        definition = studies.get(tx, name).definition
    rows = read_rows(content, definition, query)  # it may take seconds, so it holds no lock
    with context.db.write() as tx:
        study = studies.lock(tx, name)
        if (study.definition.input_names, study.definition.outputs) != (definition.input_names, definition.outputs):
            raise Conflict("study_changed", "the study changed while the table was read; send it again")
        ledger, matches = Ledger(study), _matches(rows, runs.as_stored(tx, study))
        changed = sum(_enter(ledger, rows, row, run) for row, run in enumerate(matches))
        woken = ledger.store(tx)
    if woken:
        context.wake(woken)
    added, failed = matches.count(None), np.flatnonzero(~definition.has_value(rows.y).any(axis=1))
    unusable = [f"row {rows.numbers[row]}: {why}" for row, why in definition.space.unusable_reasons(rows.x).items()]
    return Imported(
        rows=len(matches),
        added=added,
        updated=changed - added,
        unchanged=len(matches) - changed,
        failed=sum(rows.labels[row].status not in _UNTOLD for row in failed),
        notes=rows.notes + [f"no model can use {reason}" for reason in unusable[:10]],
    )


def _enter(ledger: Ledger, rows: Rows, row: int, run: Run | None) -> bool:
    x, y, label = rows.x[row], rows.y[row], rows.labels[row]
    awaited = label.status in _UNTOLD and np.isnan(y).all()
    if run is not None:
        x, y = (np.where(_close(new, old), old, new) for new, old in ((x, run.inputs), (y, run.outputs)))
        return not awaited and ledger.enter(f"row {rows.numbers[row]}", run, x, y, label.failure, asked=False)
    run = ledger.new_run(x, label.id)
    if label.status == "withdrawn" or awaited:  # no solver of this study holds the point, so it is not pending
        run.status = "withdrawn" if label.status == "withdrawn" else "expired"
    if not awaited or label.failure:
        ledger.enter(f"row {rows.numbers[row]}", run, x, y, label.failure, asked=False)
    return True


def _matches(rows: Rows, stored: list[Run]) -> list[Run | None]:
    """The stored run that each row is: by its id, then by all its values, then by its point if no value disagrees.

    Each run stands for one row at most, so that repeats of a point stay.
    """
    by_id = {run.id: run for run in stored}
    matches = [by_id.get(label.id or "") for label in rows.labels]
    named = {label.id for label in rows.labels}
    free = [run for run in stored if run.id not in named]
    if not free:
        return matches

    def unmatched() -> Iterator[int]:
        return (row for row, match in enumerate(matches) if match is None)

    x, y = _rounded(rows.x), _rounded(rows.y)
    by_values: dict[tuple[bytes, bytes], list[Run]] = defaultdict(list)
    by_point: dict[bytes, list[Run]] = defaultdict(list)
    for run in reversed(free):
        by_values[_rounded(run.inputs).tobytes(), _rounded(run.outputs).tobytes()].append(run)
    for row in unmatched():
        if same := by_values.get((x[row].tobytes(), y[row].tobytes())):
            matches[row] = same.pop()
    for (point, _), left in by_values.items():
        by_point[point] += left
    for row in unmatched():
        if near := by_point.get(x[row].tobytes()):
            held = _rounded(np.array([run.outputs for run in near[-100:]]))
            agreeing = np.all((held == y[row]) | np.isnan(held) | np.isnan(y[row]), axis=1)
            if agreeing.any():
                matches[row] = near.pop(len(near) - 1 - int(agreeing[::-1].argmax()))
    return matches


def _rounded(values: Array) -> Array:
    bits = np.ascontiguousarray(values + 0.0).view(np.int64)  # adding 0 drops the sign of a zero
    return np.where(np.isnan(values), np.nan, ((bits + 2 ** (_LOST_BITS - 1)) >> _LOST_BITS << _LOST_BITS).view(float))


def _close(new: Array, old: Array) -> Mask:
    with np.errstate(over="ignore"):
        return np.abs(new - old) <= _SAVED_AGAIN * np.abs(old)
