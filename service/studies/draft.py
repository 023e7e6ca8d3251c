"""Draft a study from a table of runs. Nothing is stored."""

import warnings
from itertools import accumulate

import numpy as np

from core.arrays import Array
from core.inputs.dependence import dependent_columns
from core.surrogate.sentinels import sentinel_runs
from service import limits
from service.errors import Fault, Invalid
from service.schemas.tables import ColumnSummary, DependentColumn, Draft, DraftQuery
from service.tables.roles import choose_roles
from service.tables.table import read_table
from service.tables.values import read_values


def draft(content: bytes, query: DraftQuery) -> Draft:
    named = [name for entry in query.inputs + query.outputs for name in entry.split(",")]
    table = read_table(content, named, query.sheet)
    roles = choose_roles(table, query.inputs, query.outputs, query.ignore)
    names = list(roles.inputs)
    if len(names) > limits.INPUTS:
        detail = f"{len(names)} columns would be inputs, and the limit is {limits.INPUTS}; name the inputs"
        raise Invalid.listing("invalid_table", [Fault("inputs", detail)])
    output_places = [place for places in roles.outputs.values() for place in places]
    values = read_values(table, list(roles.inputs.values()), output_places, query.mark)
    x, *outputs = np.hsplit(values, list(accumulate([len(names), *map(len, roles.outputs.values())]))[:-1])
    used = {*roles.inputs.values(), *output_places}
    return Draft(
        rows=len(x),
        unused=[name.strip() for place, name in enumerate(table.names) if place not in used and name.strip()],
        inputs=[
            {"name": name, "distribution": "uniform", "lower": float(column.min()), "upper": float(column.max())}
            for name, column in zip(names, x.T, strict=True)
        ],
        outputs=[{"name": name} | ({"size": len(at)} if at[1:] else {}) for name, at in roles.outputs.items()],
        summaries=dict(zip(roles.outputs, map(_summary, outputs), strict=True)),
        dependent=[
            DependentColumn(name=names[column], on=[names[partner] for partner in partners], share=share)
            for column, partners, share in dependent_columns(x)
        ],
        notes=table.notes + roles.notes,
    )


def _summary(y: Array) -> ColumnSummary:
    y = np.where(sentinel_runs(y, "auto")[:, None], np.nan, y)
    y = y if y.shape[1] > 1 else y[:, 0]
    with warnings.catch_warnings(action="ignore"):  # a column may have no value
        return ColumnSummary(mean=np.nanmean(y, axis=0).tolist(), std=np.nanstd(y, axis=0, ddof=1).tolist())
