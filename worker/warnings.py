"""What a reader of a result should know, and what to do about it."""

from collections.abc import Iterator, Sequence

import numpy as np

from core.surrogate.output import OutputModel
from core.surrogate.storage import Models
from service.store.dataset import Dataset

POOR_RELATIVE_MSE = 0.05
_EXTREME_SPREADS = 100
"""From the median, in units of the range of the middle 70% of the values."""


def warnings_for(data: Dataset, models: Models, failing_share: float, far_share: float) -> list[str]:
    found = [
        f"output {name!r} {warning}" for name in data.outputs for warning in _of_output(data, name, models.get(name))
    ]
    if data.unusable_ids:
        found.append(f"no model can use the inputs of {_runs(data.unusable_ids)}; GET /runs says why")
    if far_share:
        found.append(
            f"about {far_share:.0%} of the input probability lies far from any run, and the intervals are wider for "
            "it. Give input laws and correlations that match the runs, or add runs"
        )
    if failing_share >= 0.001:
        found.append(
            f"runs fail in a region that holds about {failing_share:.1%} of the input probability, and the results "
            "extrapolate into it; GET /runs?status=failed lists them"
        )
    return found


def _of_output(data: Dataset, name: str, model: OutputModel | None) -> Iterator[str]:
    told = data.runs_with(name)
    if model is None:
        yield f"has a value in {told} runs, and a model needs {data.definition.fewest_runs}; tell more"
        return
    if len(model.rows) == data.definition.surrogate.most_runs < told:
        yield f"was fitted to a random {len(model.rows)} of its {told} runs"
    if model.scaling.scale == 0:
        yield "has the same value in every run, so its variance is zero; check that the solver reads its inputs"
    if model.noise_share > POOR_RELATIVE_MSE:
        yield (
            f"is noisy, or varies on a finer scale than the runs resolve, by about {model.noise_share:.0%} of its "
            "variance. If the solver is deterministic, the model is too poor to trust: add runs"
        )
    if model.relative_mse - model.noise_share > POOR_RELATIVE_MSE:
        yield (
            f"has a model too poor to trust: its error is about {model.relative_mse:.0%} of the variance. "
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


def _runs(ids: Sequence[str]) -> str:
    more = f" and {len(ids) - 10} more" if len(ids) > 10 else ""
    return f"{'run' if len(ids) == 1 else 'runs'} {', '.join(ids[:10])}{more}"
