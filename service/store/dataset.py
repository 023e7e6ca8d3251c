"""A study's runs as the arrays that models take."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, Self

import numpy as np
from sqlalchemy import Connection

from core.analysis.failures import FailingRegion, failing_region
from core.analysis.quantity import Quantity, Selector
from core.arrays import Array, Mask
from core.inputs.space import is_usable
from core.surrogate.output import OutputModel
from core.surrogate.sentinels import sentinel_runs
from service.schemas.definition import Definition
from service.store import runs
from service.store.studies import Study


@dataclass(frozen=True, eq=False)
class Dataset:
    """Completed, failed and pending runs, with results first, in their order of arrival."""

    definition: Definition
    ids: list[str]
    z: Array  # (n, d) standardised
    outputs: dict[str, Array]  # (n, positions) each; a row is NaN where the output is missing
    failed: Array  # (n,) 1, 0, or NaN while pending
    unusable_ids: list[str]
    coded: dict[str, Mask]  # (n,) each: where the output is missing because it holds a sentinel

    @classmethod
    def load(cls, tx: Connection, study: Study) -> Self:
        definition = study.definition
        ids, x, y, statuses = runs.taken(tx, study)
        z = definition.space.standardise(x)
        usable = is_usable(z)
        y = y[usable]
        outputs, coded, present = {}, {}, definition.has_value(y)
        for output, has_value in zip(definition.outputs, present.T, strict=True):
            told = y[:, definition.columns[output.name]]
            coded[output.name] = sentinel_runs(told, output.sentinels)
            outputs[output.name] = np.where((has_value & ~coded[output.name])[:, None], told, np.nan)
        failed = np.array([{"failed": 1, "completed": 0}.get(status, np.nan) for status in statuses])[usable]
        failed[present.any(axis=1)] = 0  # its values may have been outside bounds that have since changed
        return cls(
            definition, list(compress(ids, usable)), z[usable], outputs, failed, list(compress(ids, ~usable)), coded
        )

    def failures(self, outputs: Iterable[str]) -> Array:
        """`failed`, with the runs where any of the outputs holds a sentinel."""
        return np.where(np.any([self.coded[name] for name in outputs], axis=0), 1, self.failed)

    def failing_region(self, *outputs: str) -> FailingRegion | None:
        return failing_region(self.definition.space, self.z, self.failures(outputs))

    def runs_with(self, output: str) -> int:
        return int(np.count_nonzero(~np.isnan(self.outputs[output][:, 0])))

    def fittable(self) -> dict[str, Array]:
        """The outputs with enough runs for a model."""
        return {name: y for name, y in self.outputs.items() if self.runs_with(name) >= self.definition.fewest_runs}

    def fit(self, output: str, values: Array | None = None) -> OutputModel:
        """A model of the output, or of other `values` that keep its bounds."""
        definition, y = self.definition, self.outputs[output] if values is None else values
        bounds, region = definition.output(output).bounds, self.failing_region(output)
        failed_at = self.z[region.rows] if region else None
        return OutputModel.fit(definition.surrogate, definition.space, self.z, y, definition.seed, bounds, failed_at)

    def quantity(self, output: str, model: OutputModel, selector: Selector, noisy: bool = True) -> Quantity:
        return Quantity.best(model, selector, self.outputs[output], lambda values: self.fit(output, values), noisy)

    def completed(self) -> Array:
        """Inputs and outputs side by side, for the runs that have any output."""
        y = np.column_stack(list(self.outputs.values()))
        return np.hstack([self.z, y])[~np.isnan(y).all(axis=1)]

    @property
    def results(self) -> int:
        """How many runs have completed or failed."""
        return int(np.count_nonzero(~np.isnan(self.failed)))

    def first(self, count: int) -> "Dataset":
        """As it was when `count` runs had completed."""
        return self.head(int(np.searchsorted(np.cumsum(self.failed == 0), count)) + 1)

    def head(self, stop: int) -> "Dataset":
        outputs = {name: y[:stop] for name, y in self.outputs.items()}
        coded = {name: rows[:stop] for name, rows in self.coded.items()}
        return replace(
            self, ids=self.ids[:stop], z=self.z[:stop], outputs=outputs, failed=self.failed[:stop], coded=coded
        )

    def hash(self) -> str:
        # Sentinels act only through the values that they leave.
        left_out: Any = {"name": True, "budget": True, "lease_seconds": True, "outputs": {"__all__": {"sentinels"}}}
        described = self.definition.model_dump_json(exclude=left_out, exclude_none=True)
        return hashlib.sha256(described.encode() + self.completed().tobytes()).hexdigest()
