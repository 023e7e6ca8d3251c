"""The model of one output, tuned on all its runs, in the output's own units."""

from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist

from core.analysis.integration import sobol_rule
from core.arrays import Array, Indices, Plain, in_blocks
from core.inputs.space import InputSpace
from core.randomness import Stream, generator
from core.surrogate.interface import Surrogate, SurrogateSpec
from core.surrogate.scaling import Scaling

MOST_RUNS = 3_000
"""A fit takes time n³ and memory n². From more runs than this, a random subset is used."""


def fewest_runs(dimension: int) -> int:
    return min(dimension + 2, 10)


@dataclass(frozen=True, eq=False)
class OutputModel:
    surrogate: Surrogate
    scaling: Scaling
    rows: Indices  # of the runs that it was fitted to
    relative_mse: float  # expected on new points from the input law

    @classmethod
    def fit(cls, spec: SurrogateSpec, space: InputSpace, z: Array, y: Array, seed: int) -> Self:
        """`y` is NaN where a run has no value."""
        rows = np.flatnonzero(~np.isnan(y))
        if len(rows) > MOST_RUNS:
            rows = np.sort(generator(seed, Stream.SUBSET).choice(rows, MOST_RUNS, replace=False))
        scaling = Scaling.of(y[rows])
        z, y = z[rows], scaling.standardise(y[rows])
        surrogate = spec.fit(space, z, y, spec.tune(space, z, y))
        return cls(surrogate, scaling, rows, _relative_mse(surrogate, space, z, seed) if scaling.scale else 0.0)

    def mean(self, z: Array) -> Array:
        return self.scaling.restore(self.surrogate.predict(z))

    def std(self, z: Array) -> Array:
        return self.scaling.scale * np.sqrt(self.surrogate.variance(z))

    def saved(self) -> Plain:
        parts = {"surrogate": self.surrogate.saved(), "scaling": asdict(self.scaling)}
        return {**parts, "rows": self.rows, "relative_mse": self.relative_mse}

    @classmethod
    def load(cls, spec: SurrogateSpec, space: InputSpace, saved: Plain) -> Self:
        surrogate = spec.load(space, saved["surrogate"])
        return cls(surrogate, Scaling(**saved["scaling"]), np.array(saved["rows"]), saved["relative_mse"])


def _relative_mse(surrogate: Surrogate, space: InputSpace, z: Array, seed: int) -> float:
    """The larger of two means over the input law: the posterior variance, and the nearest held-out error.

    The first sees tails that no run has reached; the second, a function that the prior does not suit.
    """
    rule = sobol_rule(space, 12, generator(seed, Stream.DRAWS))
    posterior = rule.weights @ surrogate.variance(rule.z) + surrogate.amplitude * surrogate.prior.nugget
    nearest = in_blocks(lambda block: cdist(block, z).argmin(axis=1), rule.z, len(z)).astype(int)
    error = max(posterior, rule.weights @ surrogate.held_out_residuals[nearest] ** 2)
    mean = surrogate.predict(rule.z)
    return float(error / (rule.weights @ (mean - rule.weights @ mean) ** 2 + posterior))
