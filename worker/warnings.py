"""What a reader of a result should know, and what to do about it."""

from collections.abc import Iterator, Sequence

import numpy as np

from core.surrogate.output import OutputModel
from core.surrogate.storage import Models
from service.store.dataset import Dataset

POOR_RELATIVE_MSE = 0.05
_NOTABLE = 0.005
"""Of the variance: half of what a good model may leave."""
_EXTREME_SPREADS = 100
"""From the median, in units of the range of the middle 70% of the values."""


def warnings_for(data: Dataset, models: Models, failing_share: float) -> list[str]:
    found = [
        f"output {name!r} {warning}" for name in data.outputs for warning in _of_output(data, name, models.get(name))
    ]
    if data.unusable_ids:
        found.append(f"no model can use the inputs of {_runs(data.unusable_ids)}; GET /runs says why")
    found += dict.fromkeys(filter(None, map(untested_inputs, models.values())))
    if failing_share >= 0.001:
        found.append(
            f"runs fail in a region that holds about {failing_share:.1%} of the input probability, and the results "
            "extrapolate into it; GET /runs?status=failed lists them"
        )
    return found


def _of_output(data: Dataset, name: str, model: OutputModel | None) -> Iterator[str]:
    told = data.runs_with(name)
    if len(coded := np.flatnonzero(data.coded[name])):
        yield (
            f"holds a sentinel, a code for no result, in {_runs([data.ids[row] for row in coded])}. It counts as "
            "missing there, and the region as a failing one. If these are real values, set the output's sentinels to []"
        )
    if model is None:
        yield f"has a value in {told} runs, and a model needs {data.definition.fewest_runs}; tell more"
        return
    if len(model.rows) == data.definition.surrogate.most_runs < told:
        yield f"was fitted to a random {len(model.rows)} of its {told} runs"
    if model.scaling.scale == 0:
        yield "has the same value in every run, so its variance is zero; check that the solver reads its inputs"
    if model.has_pole:
        yield "has a pole that the inputs can reach, so its moments do not exist. Use quantiles and probabilities"
        return
    if model.untested.is_open:  # which has a warning of its own, and leaves the model's error unknown
        return
    if model.noise_share > POOR_RELATIVE_MSE:
        yield (
            f"is noisy, or varies on a finer scale than the runs resolve, by about {model.noise_share:.0%} of its "
            "variance. If the solver is deterministic, the model is too poor to trust: add runs"
        )
    if model.relative_mse - model.noise_share > POOR_RELATIVE_MSE:
        yield (
            f"has a model too poor to trust: its squared error is {percent(model.relative_mse)} of the variance. "
            "Rely on the intervals rather than the values, and add runs"
        )
    y = data.outputs[name][model.rows] / 4  # so that no difference overflows
    low, median, high = np.percentile(y, [15, 50, 85], axis=0, method="nearest")
    usual = np.max(high - low)
    extreme = model.rows[np.abs(y - median).max(axis=1) / _EXTREME_SPREADS > usual]
    if len(extreme) and usual > 0:
        yield (
            f"is extreme in {_runs([data.ids[row] for row in extreme])}. "
            "If the solver diverged there, withdraw each with DELETE /runs/{id}"
        )


def untested_inputs(model: OutputModel) -> str:
    """Names the inputs at fault where the runs have not tested the model. Empty if that matters little."""
    untested, remedy = model.untested, "ask for more runs, or give distributions and correlations that match the runs"
    if untested.is_open:
        names = _inputs(model, untested.open_inputs)
        return f"the runs vary too little in {names} to show the effect, so the intervals are open; {remedy}"
    if axes := untested.inputs(_NOTABLE):
        share = f"{percent(untested.far_share)} of the input probability lies far from any run: " * bool(
            untested.far_share
        )
        return f"{share}the runs leave {_inputs(model, axes)} partly untested, which widens the intervals; {remedy}"
    return ""


def percent(share: float) -> str:
    return "under 0.01%" if share < 1e-4 else f"about {share:.0%}" if share >= 0.1 else f"about {100 * share:.2g}%"


def _inputs(model: OutputModel, axes: list[int]) -> str:
    return _listed("input", [repr(model.space.marginals[axis].name) for axis in axes])


def _runs(ids: Sequence[str]) -> str:
    return _listed("run", ids)


def _listed(noun: str, names: Sequence[str]) -> str:
    more = f" and {len(names) - 10} more" if len(names) > 10 else ""
    return f"{noun}{'s' * (len(names) > 1)} {', '.join(names[:10])}{more}"
