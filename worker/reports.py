"""Each kind of result, from a study's fitted models."""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from core.analysis.distribution import distribution
from core.analysis.moments import moments
from core.analysis.probability import probability
from core.analysis.response import response_curves
from core.analysis.sobol import CORRELATED, INDEPENDENT, sobol_indices
from core.surrogate.output import OutputModel
from service.schemas import results
from service.schemas.definition import Output
from service.store import jobs
from worker.fit import Fit, as_estimate, fit_models
from worker.verdict import verdict_on

_HISTORY_GROWTH = 1.35
_MOST_HISTORY_RUNS = 2_000


def _positions(output: Output) -> int | slice:
    return slice(output.size) if output.size else 0


def _noise_std(output: Output, model: OutputModel) -> Any:
    return output.shaped(model.noise_std()).tolist()


def _moments(fit: Fit, output: Output, model: OutputModel) -> results.Moments:
    estimates = moments(model, fit.seed, fit.noisy)
    mean, std, skewness, kurtosis = (as_estimate(estimates, row, _positions(output)) for row in range(4))
    runs, noise_std = fit.data.runs_with(output.name), _noise_std(output, model)
    return results.Moments(runs=runs, mean=mean, std=std, skewness=skewness, kurtosis=kurtosis, noise_std=noise_std)


def _moments_report(fit: Fit) -> results.Report:
    return results.MomentsReport(**fit.header(), outputs=fit.by_output(partial(_moments, fit)))


def _history_report(fit: Fit) -> results.Report:
    """The steps lie at fixed counts of runs, so a study that has grown keeps those that it had."""
    known = results.HistoryReport.model_validate_json(fit.earlier).history if fit.earlier else []
    by_hash, total = {step.hash: step for step in known}, len(fit.data.completed())

    def step(count: int) -> results.HistoryStep:
        data = fit.data.first(count)
        if found := by_hash.get(data.hash()):
            return found
        then = replace(fit, data=data, models=fit.models if count == total else fit_models(data))
        outputs = then.by_output(
            lambda output, model: results.HistoryEntry(
                **dict(_moments(then, output, model)), relative_mse=model.relative_mse
            )
        )
        return results.HistoryStep(runs=count, hash=data.hash(), outputs=outputs)

    ladder = (round(max(fit.data.definition.fewest_runs, 8) * _HISTORY_GROWTH**power) for power in range(50))
    counts = [count for count in ladder if count < min(total, _MOST_HISTORY_RUNS)] + [total]
    return results.HistoryReport(**fit.header(), history=[step(count) for count in counts])


def _sobol_report(fit: Fit) -> results.Report:
    def entry(output: Output, model: OutputModel) -> results.Sobol:
        indices, names = sobol_indices(model, fit.seed, fit.noisy), fit.study.definition.input_names

        def at(positions: int | slice) -> dict[str, Any]:
            return {
                kind: {name: as_estimate(indices, row, axis, positions) for axis, name in enumerate(names)}
                for row, kind in enumerate(("first", "total"))
            }

        return results.Sobol(**at(_positions(output)), field=results.SobolIndices(**at(-1)) if output.size else None)

    return results.SobolReport(
        definition=INDEPENDENT if fit.study.definition.space.copula is None else CORRELATED,
        **fit.header(),
        outputs=fit.by_output(entry),
    )


def _distribution_report(fit: Fit) -> results.Report:
    query = results.DistributionQuery(**json.loads(fit.query))
    assert query.output
    found = distribution(fit.quantity(query), np.array(query.quantile), fit.seed)
    return results.DistributionReport(
        **fit.header(),
        output=query.output,
        grid=found.grid.tolist(),
        pdf=found.pdf.tolist(),
        cdf=found.cdf.tolist(),
        quantiles={str(level): as_estimate(found.quantiles, row) for row, level in enumerate(query.quantile)},
        masses=[
            results.PointMass(value=value, probability=as_estimate(found.probabilities, row))
            for row, value in enumerate(found.masses.tolist())
        ],
    )


def _probability_report(fit: Fit) -> results.Report:
    query = results.ProbabilityQuery(**json.loads(fit.query))
    assert query.output
    quantity = fit.quantity(query)
    value, lower, upper = probability(quantity, query, fit.seed).estimate
    if query.failed_runs != "ignore" and (region := fit.data.failing_region(query.output)):
        either = probability(quantity, query, fit.seed, region).estimate
        value, upper = max(value, either.value) if query.failed_runs == "failure" else value, max(upper, either.upper)
    values = query.pick(fit.data.outputs[query.output])
    return results.ProbabilityReport(
        **fit.header(),
        output=query.output,
        probability=results.Estimate(value=float(value), lower=float(lower), upper=float(upper)),
        runs_above=int(np.sum(values > query.level if query.below is None else values >= query.level)),
        runs_below=int(np.sum(values <= query.level if query.below is None else values < query.level)),
    )


def _response_report(fit: Fit) -> results.Report:
    query = results.ResponseQuery(**json.loads(fit.query))
    assert query.output
    curves = response_curves(fit.quantity(query))
    inputs = {
        name: results.Curve(x=x.tolist(), mean=mean.tolist(), std=std.tolist())
        for name, (x, mean, std) in zip(fit.study.definition.input_names, curves, strict=True)
    }
    return results.ResponseReport(**fit.header(), output=query.output, inputs=inputs)


def _model_report(fit: Fit) -> results.Report:
    def entry(output: Output, model: OutputModel) -> results.ModelSummary:
        ids, actual = [fit.data.ids[row] for row in model.rows], fit.data.outputs[output.name][model.rows]
        with np.errstate(over="ignore"):
            errors = model.scaling.scale * model.held_out_errors
            if output.size:
                held_out = results.HeldOut(ids=ids, rms_error=np.abs(errors).tolist())
            else:
                predicted = actual[:, 0] - errors
                held_out = results.HeldOut(ids=ids, actual=actual[:, 0].tolist(), predicted=predicted.tolist())
        return results.ModelSummary(
            **verdict_on(model, fit.failing_share(output.name))._asdict(),
            runs=fit.data.runs_with(output.name),
            noise_std=_noise_std(output, model),
            relative_mse=model.relative_mse,
            held_out=held_out,
            **model.describe(fit.study.definition.surrogate.kind),
        )

    return results.ModelReport(**fit.header(), outputs=fit.by_output(entry))


REPORTS: dict[str, Callable[[Fit], results.Report]] = {
    "moments": _moments_report,
    "sobol": _sobol_report,
    "distribution": _distribution_report,
    "probability": _probability_report,
    "response": _response_report,
    "history": _history_report,
    "model": _model_report,
    jobs.FIT: lambda fit: results.Report(**fit.header()),
}
