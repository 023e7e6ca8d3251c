"""Importing a table of runs, and drafting a study from one."""

from typing import Annotated, Any, Literal

from pydantic import Field

from core.spec import Name, Text
from service import limits
from service.schemas.common import Query, Reply
from service.tables.numbers import Mark

Selection = Annotated[list[Text], Field(max_length=limits.INPUTS)]


class TableQuery(Query):
    sheet: Name | None = None
    """Of a workbook. By default the one that fits best."""
    decimal: Literal["point", "comma"] | None = None
    """Needed only if the numbers do not show it."""

    @property
    def mark(self) -> Mark | None:
        return None if self.decimal is None else "." if self.decimal == "point" else ","


class Imported(Reply):
    rows: int
    added: int
    updated: int
    """Rows that gave a stored run a value that it lacked."""
    unchanged: int
    failed: int
    """Of the rows, those with no usable output."""
    notes: list[str]
    """Such as the columns that were left out."""


class DraftQuery(TableQuery):
    inputs: Selection = Field(default=[])
    """Names, patterns such as `x*`, or ranges such as `a:c`. By default, the other columns of varying numbers."""
    outputs: Selection = Field(default=[])
    """The same. The stem of numbered columns makes them a field. By default the other columns, or the last one."""
    ignore: Selection = Field(default=[])


class ColumnSummary(Reply):
    """Over the rows that have a value. Each is a list for a field."""

    mean: float | list[float | None] | None
    std: float | list[float | None] | None


class DependentColumn(Reply):
    name: str
    on: list[str]
    share: float
    """Of its variance, which those explain."""


class Draft(Reply):
    """`inputs` and `outputs` are ready for a create."""

    rows: int
    inputs: list[dict[str, Any]]
    """Each is uniform over its column's range."""
    outputs: list[dict[str, Any]]
    unused: list[str]
    """The other columns."""
    summaries: dict[str, ColumnSummary]
    dependent: list[DependentColumn]
    notes: list[str]
