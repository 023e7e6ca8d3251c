"""The part of the input law that lies far from every run, as when the columns of a table move together.

No held-out run tests a model there, and its own variance may show nothing: of two inputs that always agree, it
needs only one.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from core.analysis.integration import nearest_rows, sobol_rule
from core.arrays import Array, Plain
from core.inputs.space import InputSpace

_NEAR = 0.35
"""In standard deviations. However dense the runs, a point this close to one is not far."""
_SLACK = 1.3
"""On the largest distances that as many runs drawn from the law would leave."""
_THIN = 0.4
"""Of the least variance that such runs would have in any direction."""
_LEAST_SHARE = 0.06
"""A random design may leave this much by chance."""
_MOST_RUNS = 3000


@dataclass(frozen=True, eq=False)
class Gaps:
    runs: Array  # (n, d)
    reach: float  # how far from the nearest run a point may lie
    thin: Array  # (d, k) directions in which the runs vary far less than the law, whose variance is 1 there
    share: float = 0.0  # of the law

    @classmethod
    def of(cls, space: InputSpace, runs: Array) -> Self | None:
        """None if the runs cover the law as well as a sample from it would."""
        rng = np.random.default_rng(0)
        runs = rng.permutation(runs)[:_MOST_RUNS]
        rule, drawn = sobol_rule(space, 10, rng), space.from_scores(rng.standard_normal(runs.shape))
        usual = np.quantile(_nearest(rule.z, drawn), 0.99, weights=rule.weights, method="inverted_cdf")
        gaps = cls(runs, max(_SLACK * float(usual), _NEAR), _thin_directions(runs, rule.z, rule.weights))
        share = float(rule.weights @ (gaps.depth(rule.z) > 0))
        return cls(runs, gaps.reach, gaps.thin, share) if share >= _LEAST_SHARE else None

    def depth(self, z: Array) -> Array:
        """0 unless a point is far, and 1 or more where the runs say nothing: a standard deviation further.

        Along a thin direction, they still show the trend for about as far as they spread.
        """
        along, held = z @ self.thin, self.runs @ self.thin
        outside = np.abs(along - np.clip(along, held.min(axis=0), held.max(axis=0)))
        off_runs = np.max((outside - _NEAR) / np.maximum(np.ptp(held, axis=0), 1), axis=1, initial=0)
        return np.maximum(_nearest(z, self.runs) - self.reach, off_runs)

    def saved(self) -> Plain:
        return {"runs": self.runs, "reach": self.reach, "thin": self.thin, "share": self.share}

    @classmethod
    def load(cls, saved: Plain) -> Self:
        return cls(np.array(saved["runs"]), saved["reach"], np.array(saved["thin"]), saved["share"])


def _nearest(z: Array, runs: Array) -> Array:
    return np.linalg.norm(z - runs[nearest_rows(z, runs)], axis=1)


def _thin_directions(runs: Array, law: Array, weights: Array) -> Array:
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(law.T, aweights=weights)))
    whitening = axes[:, variances > 1e-6] / np.sqrt(variances[variances > 1e-6])
    n, d = len(runs), whitening.shape[1]
    if not 0 < d < n - 1:
        return whitening[:, :0]
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov((runs @ whitening).T)))
    return whitening @ axes[:, variances < _THIN * (1 - np.sqrt(d / (n - 1))) ** 2]  # the Marchenko-Pastur edge
