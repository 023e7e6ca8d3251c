"""The model of one output, tuned on all its runs. A scalar is treated as a field with one position."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from core.arrays import Array, Indices, Plain
from core.inputs.space import InputSpace
from core.randomness import Stream, generator
from core.surrogate.calibration import Calibration, calibrate, extrapolation_std
from core.surrogate.components import Components, fit_components
from core.surrogate.gaps import Gaps
from core.surrogate.interface import Expansion, SurrogateSpec
from core.surrogate.scaling import Scaling


@dataclass(frozen=True, eq=False)
class OutputModel:
    space: InputSpace
    components: Components
    scaling: Scaling
    rows: Indices  # of the runs that it was fitted to
    z: Array  # (n, d) those runs
    calibration: Calibration
    gaps: Gaps | None
    whole: Components | None = None  # if this is a part of a field

    @classmethod
    def fit(cls, spec: SurrogateSpec, space: InputSpace, z: Array, y: Array, seed: int, chosen: bool = True) -> Self:
        """`y` has shape (n,) or (n, positions), and is NaN where a run has no value.

        `chosen` runs were placed for this law, so a gap between them is one where the model needs none.
        """
        y = y.reshape(len(y), -1)
        rows = np.flatnonzero(~np.isnan(y[:, 0]))
        # A run told twice adds nothing, and would persuade a model that there is no noise.
        rows = rows[
            np.sort(np.unique(np.hstack([z[rows], y[rows, :: -(-y.shape[1] // 8)]]), axis=0, return_index=True)[1])
        ]
        if len(rows) > spec.most_runs:
            rows = np.sort(generator(seed, Stream.SUBSET).choice(rows, spec.most_runs, replace=False))
        scaling = Scaling.of(y[rows])
        z, y = z[rows], scaling.standardise(y[rows])
        parts = fit_components(spec, space, z, y, scaling.origin)
        gaps = None if chosen else Gaps.of(space, z)
        calibration = calibrate(parts, space, z, y, gaps, seed) if scaling.scale else Calibration()
        return cls(space, parts, scaling, rows, z, calibration, gaps)

    @property
    def relative_mse(self) -> float:
        return self.calibration.relative_mse

    @property
    def noise_share(self) -> float:
        return self.calibration.noise_share

    @property
    def size(self) -> int:
        return len(self.scaling.shift)

    @property
    def is_noisy(self) -> bool:
        """Less than this is a kernel model's guard against rounding."""
        return self.noise_share > 1e-8

    @property
    def cost(self) -> int:
        """Roughly the nanoseconds that one point's prediction takes."""
        parts = self.components.surrogates
        return sum(part.cost for part in parts) + self.size * (
            3 + (0 if self.components.pointwise else len(parts) // 8)
        )

    def at(self, positions: Indices) -> "OutputModel":
        """A part of a field."""
        scaling = Scaling(self.scaling.shift[positions], self.scaling.scale)
        return replace(self, components=self.components.at(positions), scaling=scaling, whole=self._condensed)

    @cached_property
    def _condensed(self) -> Components:
        return self.whole or self.components.condensed()

    def expansion(self) -> Expansion | None:
        """If the mean is a sum of orthonormal polynomials in the inputs themselves."""
        return self.components.expansion() if self.space.copula is None else None

    def mean(self, z: Array) -> Array:
        """In the output's units, shape (m, positions), as for the standard deviation."""
        return self.scaling.restore(self.components.predict(z))

    def std(self, z: Array) -> Array:
        """Of the difference between the mean and a new run, with its noise."""
        parts, variance = self.components, self.components.variance(z)
        within = self._widening(z, None if self.whole else variance) ** 2 * variance + parts.noise_variance(z)
        return self.scaling.scale * np.hypot(np.sqrt(within), extrapolation_std(parts, self.z, self.gaps, z))

    def noise_std(self) -> Array:
        """In the output's units, shape (positions,): its root mean square over the runs."""
        return self.scaling.scale * np.sqrt(self.components.noise_variance(self.z).mean(axis=0)) * self.is_noisy

    def values(self, z: Array, noise: Array | None) -> Array:
        """Standardised, shape (m, positions). `noise` holds standard normal numbers, shape (m, 1), to include it."""
        mean = self.components.predict(z)
        return mean if noise is None else mean + noise * np.sqrt(self.components.noise_variance(z))

    def deviations(self, z: Array, count: int, rng: np.random.Generator, noise: Array | None = None) -> Iterator[Array]:
        """Plausible errors of `values`, as whole functions: `count` of shape (m, positions)."""
        parts, widening = self.components, self._widening(z)
        draws = np.empty((count, len(parts.surrogates), len(z)), np.float32)
        for index, surrogate in enumerate(parts.surrogates):
            draws[:, index] = widening.T * surrogate.deviations(z, count, rng)
        cut, beyond = np.sqrt(parts.cut_variance), extrapolation_std(parts, self.z, self.gaps, z)
        is_beyond, noise = beyond.any(), None if noise is None else noise * np.sqrt(parts.noise_variance(z))
        for draw in draws:
            error = draw.T.astype(float) @ parts.loadings
            if is_beyond:
                error += rng.standard_normal() * beyond
            if cut.any():
                error += rng.standard_normal((len(z), 1)) * cut
            if noise is not None:  # its level is uncertain too: about half of the runs go into it
                error += noise * (rng.standard_normal() / np.sqrt(len(self.rows)))
            yield error

    def _widening(self, z: Array, variance: Array | None = None) -> Array:
        """The factor from the posterior's standard deviation to an honest one, shape (m, 1)."""
        variance = self._condensed.variance(z) if variance is None else variance
        outside = np.linalg.norm(z - np.clip(z, self.z.min(axis=0), self.z.max(axis=0)), axis=1)
        return (np.sqrt(self.calibration.factor(variance)) * (1 + 2 * outside))[:, None]

    def saved(self) -> Plain:
        scaling = {"shift": self.scaling.shift, "scale": self.scaling.scale}
        runs = {"rows": self.rows, "z": self.z, "gaps": self.gaps and self.gaps.saved()}
        return {"components": self.components.saved(), **scaling, **runs, "calibration": self.calibration._asdict()}

    @classmethod
    def load(cls, spec: SurrogateSpec, space: InputSpace, saved: Plain) -> Self:
        z, scaling = np.array(saved["z"]), Scaling(np.array(saved["shift"]), saved["scale"])
        components = Components.load(spec, space, z, saved["components"])
        gaps = saved["gaps"] and Gaps.load(saved["gaps"])
        return cls(space, components, scaling, np.array(saved["rows"]), z, Calibration(**saved["calibration"]), gaps)
