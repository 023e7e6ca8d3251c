"""Fits the constants of core/surrogate/widths.py: `python -m benchmarks.widths [STUDIES [NAME ...]]`.

Each is tried lower and higher on population 0, by the interval score (Gneiting and Raftery 2007) of the four moments
and three quantiles: the width, plus 100 times any miss. That weight aims at 98% here, so that harder kinds of
simulator still reach 95%. A constant should move if that lowers the score by 1% and by two standard errors, and
loses no interval's hold on the truth. `benchmarks.coverage` then checks the result on another population.
"""

import sys
from functools import cache
from types import ModuleType
from typing import Any, ClassVar

import numpy as np

from benchmarks.coverage import in_parallel, truth_of
from benchmarks.harness import print_table, sample_moments
from benchmarks.population import study
from core.analysis.distribution import distribution
from core.analysis.moments import moments
from core.analysis.quantity import Quantity, Selector
from core.arrays import Array, Plain
from core.ensemble.spec import AutoSurrogate
from core.surrogate import widths
from core.surrogate.interface import Runs
from core.surrogate.output import OutputModel

_STEP = 1.5
_LEVELS = np.array([0.01, 0.5, 0.99])
_CONSTANTS = {name: value for name, value in vars(widths).items() if name.isupper()}
_TRIALS = [(name, _CONSTANTS[name] * factor) for name in sys.argv[2:] or _CONSTANTS for factor in (1 / _STEP, _STEP)]
_ROUNDING = np.array([1e-4, 1e-4, 1e-3, 1e-2, 1e-3, 1e-3, 1e-3])
"""Of the true figures, which come from a sample."""


class _TunedOnce(AutoSurrogate):
    """No constant changes a tuning."""

    def tune(self, runs: Runs, start: Plain | None = None) -> Plain:
        known = _tunings(runs.z.tobytes(), runs.y.tobytes())
        known |= known or super().tune(runs, start)
        return known


@cache
def _tunings(*_: bytes) -> dict[str, Any]:
    return {}


class _Recording(ModuleType):
    """Notes which constants a study reads, so that it is not run again for the others."""

    read: ClassVar[set[str]] = set()

    def __getattribute__(self, name: str) -> Any:
        _Recording.read.add(name)
        return super().__getattribute__(name)


def _widths_and_misses(index: int) -> Array:
    """Shape (1 + trials, 2, figures), with the present constants first."""
    spec = _TunedOnce(kind="auto")
    case = study(0, index, spec)
    values = truth_of(case)
    truth, units = np.r_[sample_moments(values), np.quantile(values, _LEVELS)], np.full(7, values.std())
    units[2:4] = 1

    def measured(change: dict[str, float]) -> Array:
        vars(widths).update(_CONSTANTS | change)
        model = OutputModel.fit(spec, case.space, case.z, case.y, 0)
        quantiles = distribution(Quantity(model, Selector()), _LEVELS, 0).quantiles
        _, lower, upper = np.hstack([moments(model, 0).map(np.ravel), quantiles])
        miss = np.maximum(np.maximum(lower - truth, truth - upper) / units - _ROUNDING, 0)
        return np.array([(upper - lower) / units + _ROUNDING, miss])

    widths.__class__, _Recording.read = _Recording, set()
    present = measured({})
    return np.array([present, *(measured({name: x}) if name in _Recording.read else present for name, x in _TRIALS)])


def main(count: int) -> None:
    found = np.array(in_parallel(_widths_and_misses, range(count)))
    found = found[np.isfinite(found).all(axis=(1, 2, 3))]
    width, miss = found[:, :, 0], found[:, :, 1]
    scores = np.mean((width + 100 * miss) / (width + miss)[:, :1], axis=2)  # so that every study counts alike
    changes, covered = scores - scores[:, :1], np.mean(miss == 0, axis=(0, 2))
    means, errors = changes.mean(axis=0), changes.std(axis=0, ddof=1) / np.sqrt(len(changes))
    print(f"{len(found)} studies, {covered[0]:.1%} covered, score {scores[:, 0].mean():.3f}")
    rows = (
        [
            name,
            _CONSTANTS[name],
            value,
            mean,
            error,
            f"{share:.1%}",
            "move" * bool(mean < -max(2 * error, 0.01) and share >= covered[0]),
        ]
        for (name, value), mean, error, share in zip(_TRIALS, means[1:], errors[1:], covered[1:], strict=True)
    )
    print_table(["Constant", "Now", "Tried", "Change of score", "Its error", "Covered", ""], rows)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 120)
