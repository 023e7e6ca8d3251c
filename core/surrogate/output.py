"""The model of one output, tuned on all its runs. A scalar is treated as a field with one position."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist

from core.analysis.integration import sobol_rule
from core.arrays import Array, Indices, Plain, in_blocks
from core.inputs.space import InputSpace
from core.randomness import Stream, generator
from core.surrogate.components import Components, fit_components
from core.surrogate.interface import SurrogateSpec
from core.surrogate.scaling import Scaling

MOST_RUNS = 3_000
"""A fit takes time n³ and memory n². From more runs than this, a random subset is used."""


def fewest_runs(dimension: int) -> int:
    return min(dimension + 2, 10)


@dataclass(frozen=True, eq=False)
class OutputModel:
    space: InputSpace
    components: Components
    scaling: Scaling
    rows: Indices  # of the runs that it was fitted to
    z: Array  # (n, d) those runs
    relative_mse: float = 0.0  # expected on new points from the input law

    @classmethod
    def fit(cls, spec: SurrogateSpec, space: InputSpace, z: Array, y: Array, seed: int) -> Self:
        """`y` has shape (n,) or (n, positions), and is NaN where a run has no value."""
        y = y.reshape(len(y), -1)
        rows = np.flatnonzero(~np.isnan(y[:, 0]))
        if len(rows) > MOST_RUNS:
            rows = np.sort(generator(seed, Stream.SUBSET).choice(rows, MOST_RUNS, replace=False))
        scaling = Scaling.of(y[rows])
        z, y = z[rows], scaling.standardise(y[rows])
        model = cls(space, fit_components(spec, space, z, y), scaling, rows, z)
        return replace(model, relative_mse=model._expected_error(y, seed)) if scaling.scale else model

    @property
    def size(self) -> int:
        return len(self.scaling.shift)

    @property
    def cost(self) -> int:
        """Roughly the nanoseconds that one point's prediction takes."""
        parts = self.components.surrogates
        return sum(part.cost for part in parts) + self.size * (
            3 + (0 if self.components.pointwise else len(parts) // 8)
        )

    def mean(self, z: Array) -> Array:
        """In the output's units, shape (m, positions), as for the standard deviation."""
        return self.scaling.restore(self.components.predict(z))

    def std(self, z: Array) -> Array:
        return self.scaling.scale * self._distrust(z) * np.sqrt(self.components.variance(z))

    def deviations(self, z: Array, count: int, rng: np.random.Generator) -> Iterator[Array]:
        """Plausible errors of the standardised mean, as whole functions: `count` of shape (m, positions)."""
        parts, distrust = self.components, self._distrust(z)
        draws = np.empty((count, len(parts.surrogates), len(z)), np.float32)
        for index, surrogate in enumerate(parts.surrogates):
            draws[:, index] = distrust.T * surrogate.deviations(z, count, rng)
        # What the model takes for noise may be fine structure, which belongs to the output's spread.
        roughness = np.sqrt(parts.noise_variance + parts.cut_variance)
        for draw in draws:
            yield draw.T.astype(float) @ parts.loadings + rng.standard_normal((len(z), 1)) * roughness

    def _distrust(self, z: Array) -> Array:
        """A factor on the posterior's spread. Outside the runs, nothing has put the prior to the test."""
        return 1 + 2 * np.linalg.norm(z - np.clip(z, self.z.min(axis=0), self.z.max(axis=0)), axis=1, keepdims=True)

    def _expected_error(self, y: Array, seed: int) -> float:
        """The larger of two means over the input law: the posterior variance, and the nearest held-out error.

        The first sees tails that no run has reached; the second, a function that the prior does not suit.
        """
        parts = self.components
        rule = sobol_rule(self.space, 12 if self.size == 1 else 9, generator(seed, Stream.DRAWS))
        posterior = np.mean(
            rule.weights @ (self._distrust(rule.z) ** 2 * parts.variance(rule.z)) + parts.noise_variance
        )
        nearest = in_blocks(lambda block: cdist(block, self.z).argmin(axis=1), rule.z, len(y)).astype(int)
        held_out = rule.weights @ np.mean(parts.held_out_residuals(y) ** 2, axis=1)[nearest]
        mean = parts.predict(rule.z)
        variance = np.mean(rule.weights @ (mean - rule.weights @ mean) ** 2)
        return float(max(posterior, held_out) / (variance + posterior))

    def saved(self) -> Plain:
        scaling = {"shift": self.scaling.shift, "scale": self.scaling.scale}
        runs = {"rows": self.rows, "z": self.z}
        return {"components": self.components.saved(), **scaling, **runs, "relative_mse": self.relative_mse}

    @classmethod
    def load(cls, spec: SurrogateSpec, space: InputSpace, saved: Plain) -> Self:
        z, scaling = np.array(saved["z"]), Scaling(np.array(saved["shift"]), saved["scale"])
        components = Components.load(spec, space, z, saved["components"])
        return cls(space, components, scaling, np.array(saved["rows"]), z, saved["relative_mse"])
