"""A study's fitted models, and what every report says of them."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from core.analysis.estimates import Estimates
from core.analysis.quantity import Quantity, Selector
from core.surrogate.output import OutputModel
from core.surrogate.storage import Models
from service.schemas import results
from service.schemas.definition import Output
from service.store.dataset import Dataset
from service.store.studies import Study
from service.version import VERSION
from worker.warnings import warnings_for

Entry = TypeVar("Entry")


@dataclass(frozen=True)
class Fit:
    study: Study
    data: Dataset
    models: Models
    query: str  # as JSON
    earlier: bytes  # the last result of the same query, if any

    @property
    def noisy(self) -> bool:
        return json.loads(self.query).get("noise") != "exclude"

    @property
    def seed(self) -> int:
        return self.study.definition.seed

    def quantity(self, selector: Selector) -> Quantity:
        assert selector.output
        return self.data.quantity(selector.output, self.models[selector.output], selector, self.noisy)

    @cached_property
    def failing_region(self) -> results.Estimate | None:
        if not np.nansum(self.data.failures(self.data.outputs)):
            return None
        region = self.data.failing_region(*self.data.outputs)
        return as_estimate(region.probability(self.seed), 0) if region else results.Estimate(value=0, lower=0, upper=0)

    def failing_share(self, *outputs: str) -> float:
        return region.share if (region := self.data.failing_region(*outputs)) else 0.0

    def header(self) -> dict[str, Any]:
        """The fields of every report."""
        far = max((model.untested.far_share for model in self.models.values()), default=0.0)
        origin = results.Provenance(software=VERSION, seed=self.seed, hash=self.data.hash(), version=self.study.version)
        return {
            "runs": len(self.data.completed()),
            "warnings": warnings_for(self.data, self.models, self.failing_share(*self.data.outputs)),
            "failing_region": self.failing_region,
            "far_share": far,
            "provenance": origin,
        }

    def by_output(self, entry: Callable[[Output, OutputModel], Entry]) -> dict[str, Entry | None]:
        outputs = self.study.definition.outputs
        return {o.name: entry(o, self.models[o.name]) if o.name in self.models else None for o in outputs}


def fit_models(data: Dataset) -> Models:
    return {name: data.fit(name) for name in data.fittable()}


def as_estimate(estimates: Estimates, *index: int | slice) -> results.Estimate:
    value, lower, upper = (part[index].tolist() for part in estimates)
    return results.Estimate(value=value, lower=lower, upper=upper)
