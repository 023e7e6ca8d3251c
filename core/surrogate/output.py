"""The model of one output, tuned on all its runs, in the output's own units."""

from dataclasses import asdict, dataclass, replace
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
    box: Array  # (2, d) the least and greatest coordinates of those runs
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
        model = cls(surrogate, scaling, rows, np.array([z.min(axis=0), z.max(axis=0)]), 0.0)
        return replace(model, relative_mse=model._expected_error(space, z, seed)) if scaling.scale else model

    def mean(self, z: Array) -> Array:
        return self.scaling.restore(self.surrogate.predict(z))

    def std(self, z: Array) -> Array:
        return self.scaling.scale * self._distrust(z) * np.sqrt(self.surrogate.variance(z))

    def deviations(self, z: Array, count: int, rng: np.random.Generator) -> Array:
        """Plausible errors of the standardised mean, as whole functions: shape (count, m)."""
        # What the model takes for noise may be fine structure, which belongs to the output's spread.
        noise = np.sqrt(self._noise_variance) * rng.standard_normal((count, len(z)))
        return self._distrust(z) * self.surrogate.deviations(z, count, rng) + noise

    @property
    def _noise_variance(self) -> float:
        return self.surrogate.amplitude * self.surrogate.prior.nugget

    def _distrust(self, z: Array) -> Array:
        """A factor on the posterior's spread. Outside the runs, nothing has put the prior to the test."""
        return 1 + np.linalg.norm(z - np.clip(z, *self.box), axis=1)

    def _expected_error(self, space: InputSpace, z: Array, seed: int) -> float:
        """The larger of two means over the input law: the posterior variance, and the nearest held-out error.

        The first sees tails that no run has reached; the second, a function that the prior does not suit.
        """
        surrogate, rule = self.surrogate, sobol_rule(space, 12, generator(seed, Stream.DRAWS))
        posterior = rule.weights @ (self._distrust(rule.z) ** 2 * surrogate.variance(rule.z)) + self._noise_variance
        nearest = in_blocks(lambda block: cdist(block, z).argmin(axis=1), rule.z, len(z)).astype(int)
        error = max(posterior, rule.weights @ surrogate.held_out_residuals[nearest] ** 2)
        mean = surrogate.predict(rule.z)
        return float(error / (rule.weights @ (mean - rule.weights @ mean) ** 2 + posterior))

    def saved(self) -> Plain:
        parts = {"surrogate": self.surrogate.saved(), "scaling": asdict(self.scaling)}
        return {**parts, "rows": self.rows, "box": self.box, "relative_mse": self.relative_mse}

    @classmethod
    def load(cls, spec: SurrogateSpec, space: InputSpace, saved: Plain) -> Self:
        surrogate, scaling = spec.load(space, saved["surrogate"]), Scaling(**saved["scaling"])
        return cls(surrogate, scaling, np.array(saved["rows"]), np.array(saved["box"]), saved["relative_mse"])
