"""A study's runs as the arrays that models take."""

import hashlib
from dataclasses import dataclass, replace
from itertools import compress
from typing import Self

import numpy as np
from sqlalchemy import Connection

from core.arrays import Array
from core.inputs.space import is_usable
from core.surrogate.output import OutputModel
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
    chosen: bool  # the study has handed out its own initial design

    @classmethod
    def load(cls, tx: Connection, study: Study) -> Self:
        definition = study.definition
        ids, x, y, statuses = runs.taken(tx, study)
        z = definition.space.standardise(x)
        usable = is_usable(z)
        y = y[usable]
        outputs = {
            name: np.where(present[:, None], y[:, part], np.nan)
            for (name, part), present in zip(definition.columns.items(), definition.has_value(y).T, strict=True)
        }
        failed = np.array([{"failed": 1, "completed": 0}.get(status, np.nan) for status in statuses])[usable]
        kept, unusable = list(compress(ids, usable)), list(compress(ids, ~usable))
        return cls(
            definition, kept, z[usable], outputs, failed, unusable, study.design_position >= definition.design_size
        )

    def runs_with(self, output: str) -> int:
        return int(np.count_nonzero(~np.isnan(self.outputs[output][:, 0])))

    def fittable(self) -> dict[str, Array]:
        """The outputs with enough runs for a model."""
        return {name: y for name, y in self.outputs.items() if self.runs_with(name) >= self.definition.fewest_runs}

    def fit(self, output: str) -> OutputModel:
        spec, space, seed = self.definition.surrogate, self.definition.space, self.definition.seed
        return OutputModel.fit(spec, space, self.z, self.outputs[output], seed, self.chosen)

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
        return replace(self, ids=self.ids[:stop], z=self.z[:stop], outputs=outputs, failed=self.failed[:stop])

    def hash(self) -> str:
        described = self.definition.model_dump_json(exclude={"name", "budget", "lease_seconds"}, exclude_none=True)
        return hashlib.sha256(described.encode() + self.completed().tobytes()).hexdigest()
