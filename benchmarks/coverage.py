"""How often the 95% intervals hold the truth: `python -m benchmarks.coverage [POPULATION [STUDIES [KIND]]]`.

The intervals' constants were fitted on population 0. KIND is the surrogate's.
"""

import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from pydantic import TypeAdapter
from scipy.stats import qmc

from benchmarks.harness import print_table, relative_mse, sample_moments
from benchmarks.population import NOISY, Study, study
from core.analysis.distribution import distribution
from core.analysis.moments import moments
from core.analysis.probability import probability
from core.analysis.quantity import Quantity, Selector, Threshold
from core.arrays import Array
from core.surrogate.interface import SurrogateSpec
from core.surrogate.kinds import AnySurrogate
from core.surrogate.output import OutputModel
from worker.verdict import verdict_on

FIGURES = ("mean", "std", "skewness", "q0.05", "q0.5", "q0.95", "p0.1", "p0.9", "p0.99")
_LEVELS, _TAILS = np.array([0.05, 0.5, 0.95]), (0.1, 0.9, 0.99)


class Trial(NamedTuple):
    kind: str
    design: str
    found: Array  # (4, figures): value, lower, upper and truth, in standard deviations or as probabilities
    slack: Array  # (figures,) the truth's own error
    trusted: bool
    error: float  # the true relative mean squared error; NaN with noise

    @property
    def missed_by(self) -> Array:
        _, lower, upper, truth = self.found
        return np.maximum(np.maximum(lower - truth, truth - upper) - self.slack, 0)

    @property
    def half_widths(self) -> Array:
        return (self.found[2] - self.found[1]) / 2

    @property
    def is_gross(self) -> Array:
        """Missed by over three times the interval's reach, and by enough to matter."""
        error = np.abs(self.found[3] - self.found[0])
        return (self.missed_by > 2 / 3 * error) & (error > 20 * self.slack)


def truth_of(case: Study) -> Array:
    """The simulator's values at a large sample of the inputs."""
    return case.simulate(case.space.from_unit_cube(qmc.Sobol(case.space.dimension, rng=1).random_base2(19)))


def trial(case: Study, spec: SurrogateSpec, truth: Array) -> Trial:
    model = OutputModel.fit(spec, case.space, case.z, case.y, 0)
    quantity, thresholds, spread = Quantity(model, Selector()), np.quantile(truth, _TAILS), truth.std()
    found = np.column_stack(
        [
            np.array(moments(model, 0))[:, :3, 0],
            distribution(quantity, _LEVELS, 0).quantiles,
            *(probability(quantity, Threshold(above=float(level)), 0).estimate for level in thresholds),
        ]
    )
    chances = np.mean(truth[:, None] > thresholds, axis=0)
    true = np.r_[sample_moments(truth)[:3], np.quantile(truth, _LEVELS), chances]
    units = np.r_[spread, spread, 1, spread, spread, spread, 1, 1, 1]
    slack = np.r_[1e-3, 1e-3, 5e-3, np.full(3, 1.5e-3), 5e-3 * np.maximum(np.minimum(chances, 1 - chances), 0.005)]
    z = model.untested.sample
    error = np.nan if case.kind in NOISY else relative_mse(model.mean(z)[:, 0], case.simulate(z))
    return Trial(
        case.kind, case.design, np.vstack([found, true]) / units, slack, verdict_on(model, 0).trust == "good", error
    )


def surrogate(kind: str) -> SurrogateSpec:
    return TypeAdapter(AnySurrogate).validate_python({"kind": kind})


def in_parallel(work: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    with ProcessPoolExecutor() as pool:
        return list(pool.map(work, items))


def _numbered(population: int, kind: str, index: int) -> Trial:
    case = study(population, index, surrogate(kind))
    return trial(case, surrogate(kind), truth_of(case))


def report(trials: list[Trial]) -> None:
    def row(name: str, group: list[Trial]) -> list[object]:
        covered, gross = np.mean([(t.missed_by == 0, t.is_gross) for t in group], axis=(0, 2))
        mean, std = np.median([t.half_widths[:2] for t in group], axis=0)
        return [name, len(group), f"{covered:.1%}", f"{gross:.1%}", mean, std]

    names = dict.fromkeys([t.kind for t in trials] + [t.design for t in trials])
    groups = {"all": trials} | {name: [t for t in trials if name in (t.kind, t.design)] for name in names}
    headings = ["Studies of", "Count", "Covered", "Gross misses", "Half-width of the mean", "Of the std"]
    print_table(headings, (row(*group) for group in groups.items()))
    accurate = [t.trusted for t in trials if t.error < 0.01 and t.design in ("ask", "latin", "random")]
    fooled = sum(t.trusted and t.error > 0.05 for t in trials)
    print(f"\nCalled good: {sum(accurate)} of {len(accurate)} accurate models, and {fooled} with an error over 5%")


if __name__ == "__main__":
    population, count, kind = (*sys.argv[1:], *("1", "320", "auto")[len(sys.argv) - 1 :])
    report(in_parallel(partial(_numbered, int(population), kind), range(int(count))))
