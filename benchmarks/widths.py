"""Fits the constants of core/surrogate/widths.py: `python -m benchmarks.widths [STUDIES [NAME ...]]`.

Each is tried lower and higher on population 0, by the interval score of the four moments (Gneiting and Raftery 2007):
the width, plus 40 times any miss. A constant should move if that lowers the score by over two standard errors and
keeps 95% covered. `benchmarks.coverage` then checks the result on another population.
"""

import sys
from functools import cache
from typing import Any

import numpy as np

from benchmarks.coverage import in_parallel, truth_of
from benchmarks.harness import print_table, sample_moments
from benchmarks.population import study
from core.analysis.moments import moments
from core.arrays import Array, Plain
from core.ensemble.spec import AutoSurrogate
from core.surrogate import widths
from core.surrogate.interface import Runs
from core.surrogate.output import OutputModel

_STEP = 1.5
_CONSTANTS = {name: value for name, value in vars(widths).items() if name.isupper()}
_TRIALS = [(name, _CONSTANTS[name] * factor) for name in sys.argv[2:] or _CONSTANTS for factor in (1 / _STEP, _STEP)]
_ROUNDING = np.array([1e-4, 1e-4, 1e-3, 1e-2])
"""Of the true moments, which come from a sample."""


class _TunedOnce(AutoSurrogate):
    """No constant changes a tuning."""

    def tune(self, runs: Runs, start: Plain | None = None) -> Plain:
        known = _tunings(runs.z.tobytes(), runs.y.tobytes())
        known |= known or super().tune(runs, start)
        return known


@cache
def _tunings(*_: bytes) -> dict[str, Any]:
    return {}


def _widths_and_misses(index: int) -> Array:
    """Shape (1 + trials, 2, moments), with the present constants first."""
    spec = _TunedOnce(kind="auto")
    case = study(0, index, spec)
    truth, found = sample_moments(truth_of(case)), []
    units = np.array([truth[1], truth[1], 1, 1])
    for change in [{}, *(dict([trial]) for trial in _TRIALS)]:
        vars(widths).update(_CONSTANTS | change)
        _, lower, upper = moments(OutputModel.fit(spec, case.space, case.z, case.y, 0), 0).map(np.ravel)
        miss = np.maximum(np.maximum(lower - truth, truth - upper) / units - _ROUNDING, 0)
        found.append([(upper - lower) / units + _ROUNDING, miss])
    return np.array(found)


def main(count: int) -> None:
    found = np.array(in_parallel(_widths_and_misses, range(count)))
    found = found[np.isfinite(found).all(axis=(1, 2, 3))]
    width, miss = found[:, :, 0], found[:, :, 1]
    scores = np.mean((width + 40 * miss) / width[:, :1], axis=2)  # so that every study counts alike
    changes, covered = scores - scores[:, :1], np.mean(miss == 0, axis=(0, 2))
    means, errors = changes.mean(axis=0), changes.std(axis=0, ddof=1) / np.sqrt(len(changes))
    print(f"{len(found)} studies, {covered[0]:.1%} covered, score {scores[:, 0].mean():.3f}")
    rows = (
        [name, _CONSTANTS[name], value, mean, error, f"{share:.1%}", "move" * bool(mean < -2 * error and share >= 0.95)]
        for (name, value), mean, error, share in zip(_TRIALS, means[1:], errors[1:], covered[1:], strict=True)
    )
    print_table(["Constant", "Now", "Tried", "Change of score", "Its error", "Covered", ""], rows)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 120)
