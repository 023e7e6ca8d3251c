"""Whether a model can be trusted, in plain words."""

from typing import NamedTuple

from core.surrogate.output import OutputModel
from service.schemas.results import Trust
from worker.warnings import POOR_RELATIVE_MSE

_GOOD_RELATIVE_MSE = 0.01
_FAILING_SHARE = 0.01
_FEW_RUNS = 10


class Verdict(NamedTuple):
    trust: Trust
    verdict: str


def verdict_on(model: OutputModel, failing_share: float) -> Verdict:
    if model.scaling.scale == 0:
        return Verdict("fair", "Use the results with care: every run gave the same value.")
    misfit = model.relative_mse - model.noise_share
    error = f"on a new run, its error is {_percent(model.relative_mse**0.5)} of the output's standard deviation"
    if misfit > POOR_RELATIVE_MSE:
        remedy = "add runs, or give input laws that match them" if model.gaps else "add runs"
        return Verdict("poor", f"Do not trust the model yet: {error}. Rely on the intervals alone, and {remedy}.")
    doubts = {
        "more runs would sharpen it": misfit > _GOOD_RELATIVE_MSE or len(model.rows) < _FEW_RUNS,
        "much of that looks like noise, or detail finer than the runs": model.noise_share > _GOOD_RELATIVE_MSE,
        "part of the input law lies far from any run": model.gaps is not None,
        f"the solver fails for {_percent(failing_share)} of the inputs": failing_share > _FAILING_SHARE,
    }
    if held := [doubt for doubt, holds in doubts.items() if holds]:
        return Verdict("fair", f"Use the model with care: {error}, and {', and '.join(held)}.")
    return Verdict("good", f"The model can be trusted: {error}.")


def _percent(share: float) -> str:
    return "under 0.01%" if share < 1e-4 else f"about {share:.0%}" if share >= 0.1 else f"about {100 * share:.2g}%"
