"""Each kind of result, from a study's fitted models."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from core.analysis.distribution import distribution
from core.analysis.estimates import Estimates
from core.analysis.moments import moments
from core.analysis.quantity import Quantity
from core.analysis.sobol import sobol_indices
from core.surrogate.description import describe
from core.surrogate.output import OutputModel
from core.surrogate.storage import Models
from service.schemas import results
from service.schemas.definition import Output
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
    query: str  # as JSON

    @property
    def seed(self) -> int:
        return self.study.definition.seed

    def header(self) -> dict[str, Any]:
        """The fields of every report."""
        origin = results.Provenance(software=VERSION, seed=self.seed, hash=self.data.hash(), version=self.study.version)
        return {
            "runs": len(self.data.completed()),
            "warnings": warnings_for(self.data, self.models),
            "provenance": origin,
        }

    def by_output(self, entry: Callable[[Output, OutputModel], Entry]) -> dict[str, Entry | None]:
        outputs = self.study.definition.outputs
        return {o.name: entry(o, self.models[o.name]) if o.name in self.models else None for o in outputs}


def _estimate(estimates: Estimates, *index: int | slice) -> results.Estimate:
    value, lower, upper = (part[index].tolist() for part in estimates)
    return results.Estimate(value=value, lower=lower, upper=upper)


def _positions(output: Output) -> int | slice:
    return slice(output.size) if output.size else 0


def _moments_report(fit: Fit) -> results.Report:
    def entry(output: Output, model: OutputModel) -> results.Moments:
        estimates = moments(model, fit.seed)
        mean, std, skewness, kurtosis = (_estimate(estimates, row, _positions(output)) for row in range(4))
        return results.Moments(runs=len(model.rows), mean=mean, std=std, skewness=skewness, kurtosis=kurtosis)

    return results.MomentsReport(**fit.header(), outputs=fit.by_output(entry))


def _sobol_report(fit: Fit) -> results.Report:
    def entry(output: Output, model: OutputModel) -> results.Sobol:
        indices, names = sobol_indices(model, fit.seed), fit.study.definition.input_names

        def at(positions: int | slice) -> dict[str, Any]:
            return {
                kind: {name: _estimate(indices, row, axis, positions) for axis, name in enumerate(names)}
                for row, kind in enumerate(("first", "total"))
            }

        return results.Sobol(**at(_positions(output)), field=results.SobolIndices(**at(-1)) if output.size else None)

    return results.SobolReport(**fit.header(), outputs=fit.by_output(entry))


def _distribution_report(fit: Fit) -> results.Report:
    query = results.DistributionQuery(**json.loads(fit.query))
    assert query.output
    quantity = Quantity(fit.models[query.output], query.index or 0, query.reduce)
    found = distribution(quantity, np.array(query.quantile), fit.study.definition.output(query.output).bounds, fit.seed)
    return results.DistributionReport(
        **fit.header(),
        output=query.output,
        grid=found.grid.tolist(),
        pdf=found.pdf.tolist(),
        cdf=found.cdf.tolist(),
        quantiles={str(level): _estimate(found.quantiles, row) for row, level in enumerate(query.quantile)},
    )


def _model_report(fit: Fit) -> results.Report:
    def entry(output: Output, model: OutputModel) -> results.ModelSummary:
        ids, actual = [fit.data.ids[row] for row in model.rows], fit.data.outputs[output.name][model.rows]
        residuals, scale = model.components.held_out_residuals(model.scaling.standardise(actual)), model.scaling.scale
        with np.errstate(over="ignore"):
            if output.size:
                held_out = results.HeldOut(ids=ids, rms_error=(scale * np.sqrt(np.mean(residuals**2, axis=1))).tolist())
            else:
                predicted = actual - scale * residuals
                held_out = results.HeldOut(ids=ids, actual=actual[:, 0].tolist(), predicted=predicted[:, 0].tolist())
        described = describe(model, fit.study.definition.surrogate.kind)
        return results.ModelSummary(runs=len(ids), relative_mse=model.relative_mse, held_out=held_out, **described)

    return results.ModelReport(**fit.header(), outputs=fit.by_output(entry))


REPORTS: dict[str, Callable[[Fit], results.Report]] = {
    "moments": _moments_report,
    "sobol": _sobol_report,
    "distribution": _distribution_report,
    jobs.MODEL: _model_report,
}
