"""Whether a model can be trusted, in plain words."""

from typing import NamedTuple

from core.analysis.direct import GOOD_RELATIVE_MSE
from core.surrogate.output import OutputModel
from service.schemas.results import Trust
from worker.warnings import POOR_RELATIVE_MSE, percent, untested_inputs

_FAILING_SHARE = 0.01
_FEW_RUNS = 10


class Verdict(NamedTuple):
    trust: Trust
    verdict: str


def verdict_on(model: OutputModel, failing_share: float) -> Verdict:
    if model.untested.is_open:
        return Verdict("poor", f"Do not trust the model yet: {untested_inputs(model)}.")
    if model.scaling.scale == 0:
        return Verdict("fair", "Use the results with care: every run gave the same value.")
    misfit, untested = model.relative_mse - model.noise_share, untested_inputs(model)
    error = f"on a new run, its squared error is {percent(model.relative_mse)} of the output's variance"
    if misfit > POOR_RELATIVE_MSE:
        return Verdict(
            "poor", f"Do not trust the model yet: {error}. Rely on the intervals alone: {untested or 'add runs'}."
        )
    is_rough = max(misfit, model.accuracy.held_out_bound - 2 * model.noise_share) > GOOD_RELATIVE_MSE
    doubts = {
        "more runs would sharpen it": is_rough or len(model.rows) < _FEW_RUNS,
        "much of that looks like noise, or detail finer than the runs": model.noise_share > GOOD_RELATIVE_MSE,
        "the output has a pole, so it has no moments": model.has_pole,
        f"the solver fails for {percent(failing_share)} of the inputs": failing_share > _FAILING_SHARE,
        untested: bool(untested),
    }
    if held := [doubt for doubt, holds in doubts.items() if holds]:
        return Verdict("fair", f"Use the model with care: {error}, and {', and '.join(held)}.")
    return Verdict("good", f"The model can be trusted: {error}.")
