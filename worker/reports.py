"""Each kind of result, from a study's fitted models."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from core.analysis.moments import moments
from core.surrogate.output import OutputModel
from core.surrogate.storage import Models
from service.schemas.results import (
    Estimate,
    HeldOut,
    ModelReport,
    ModelSummary,
    Moments,
    MomentsReport,
    Provenance,
    Report,
)
from service.store import jobs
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

    def report(self, entry: Callable[[str, OutputModel], Entry]) -> dict[str, Any]:
        """The fields of a report that has one entry for each output."""
        seed, version = self.study.definition.seed, self.study.version
        return {
            "runs": len(self.data.completed()),
            "outputs": {
                name: entry(name, self.models[name]) if name in self.models else None for name in self.data.outputs
            },
            "warnings": warnings_for(self.data, self.models),
            "provenance": Provenance(software=VERSION, seed=seed, hash=self.data.hash(), version=version),
        }


def _moments_report(fit: Fit) -> Report:
    def entry(_: str, model: OutputModel) -> Moments:
        estimates = moments(model, fit.study.definition.space, fit.study.definition.seed)
        mean, std, skewness, kurtosis = (
            Estimate(value=value, lower=lower, upper=upper) for value, lower, upper in zip(*estimates, strict=True)
        )
        return Moments(runs=len(model.rows), mean=mean, std=std, skewness=skewness, kurtosis=kurtosis)

    return MomentsReport(**fit.report(entry))


def _model_report(fit: Fit) -> Report:
    def entry(name: str, model: OutputModel) -> ModelSummary:
        actual = fit.data.outputs[name][model.rows]
        with np.errstate(over="ignore"):
            predicted = actual - model.scaling.scale * model.surrogate.held_out_residuals
        ids = [fit.data.ids[row] for row in model.rows]
        held_out = HeldOut(ids=ids, actual=actual.tolist(), predicted=predicted.tolist())
        described = model.surrogate.describe()
        return ModelSummary(runs=len(ids), relative_mse=model.relative_mse, held_out=held_out, **described)

    return ModelReport(**fit.report(entry))


REPORTS: dict[str, Callable[[Fit], Report]] = {"moments": _moments_report, jobs.MODEL: _model_report}
