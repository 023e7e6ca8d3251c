"""A fitted expansion, behind the interface of every surrogate."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from core.arrays import Array, Plain, in_blocks
from core.bsvr.kernel import Kernel
from core.inputs.space import InputSpace
from core.pce.basis import Basis
from core.pce.least_squares import fit_terms
from core.pce.terms import Terms
from core.surrogate.interface import Expansion
from core.surrogate.scaling import Scaling


@dataclass(frozen=True, eq=False)
class ExpansionPrior:
    """The kept terms with free coefficients, plus a short-range process for all the terms left out."""

    basis: Basis
    terms: Terms
    remainder: float  # its variance
    kernel: Kernel
    nugget: float = 0.0

    def covariance(self, a: Array, b: Array) -> Array:
        kept = self.basis.design(self.terms, a).T @ self.basis.design(self.terms, b)
        return kept + self.remainder * self.kernel.matrix(a, b)

    def variance(self, z: Array) -> Array:
        return np.sum(self.basis.design(self.terms, z) ** 2, axis=0) + self.remainder


@dataclass(frozen=True, eq=False)
class Pce:
    space: InputSpace
    terms: Terms
    coefficients: Array  # (k,)
    ridge: Array  # (k,)
    z: Array  # (n, d)
    y: Array  # (n,)
    held_out_residuals: Array  # (n,)
    recipe: Plain

    def amplitude(self, z: Array) -> Array:
        return np.ones(len(z))

    def noise_variance(self, z: Array) -> Array:
        """An expansion cannot tell noise from the terms that it lacks. Both are in its variance."""
        return np.zeros(len(z))

    @property
    def held_out_variances(self) -> Array:
        return np.full(len(self.y), np.mean(self.held_out_residuals**2))

    @cached_property
    def prior(self) -> ExpansionPrior:
        n, d = self.z.shape
        spacing = np.sqrt(12) / n ** (1 / d)  # of n points on a grid
        kernel = Kernel.radial("gaussian", 1 / (d * spacing**2), np.zeros(d))
        return ExpansionPrior(self._basis, self.terms, max(self._remainder, 1e-8), kernel)

    @property
    def expansion(self) -> Expansion:
        return Expansion(self.terms, self.coefficients)

    @property
    def cost(self) -> int:
        return 10 + np.count_nonzero(self.terms.factors) // 2 + 4 * self.z.shape[1]

    def predict(self, z: Array) -> Array:
        return self._basis.weighted_sum(self.terms, self.coefficients, z)

    def variance(self, z: Array) -> Array:
        """What the kept terms cannot represent, times one plus the leverage."""
        leverage = in_blocks(lambda block: np.sum(self._whitened(block) ** 2, axis=0), z, len(self.terms))
        return self._remainder * (1 + leverage)

    def deviations(self, z: Array, count: int, rng: np.random.Generator) -> Array:
        of_coefficients = rng.standard_normal((count, len(self.terms))) @ self._whitened(z)
        return np.sqrt(self._remainder) * (of_coefficients + rng.standard_normal((count, len(z))))

    def extended(self, z: Array, y: Array) -> "Pce":
        """The same terms, refitted."""
        z, y = np.vstack([self.z, z]), np.append(self.y, y)
        fit = fit_terms(self._basis.design(self.terms, z), y, self.ridge)
        return replace(self, coefficients=fit.coefficients, z=z, y=y, held_out_residuals=fit.held_out_residuals)

    @cached_property
    def _basis(self) -> Basis:
        return Basis.of(self.space)

    @cached_property
    def _root(self) -> Array:
        return fit_terms(self._basis.design(self.terms, self.z), self.y, self.ridge).root

    @cached_property
    def _remainder(self) -> float:
        """The held-out error, less the part that comes from estimating the coefficients."""
        return float(np.mean(self.held_out_residuals**2) / (1 + len(self.terms) / len(self.y)))

    def _whitened(self, z: Array) -> Array:
        return self._root.T @ self._basis.design(self.terms, z)

    def describe(self, scaling: Scaling) -> Plain:
        values = scaling.scale * self.coefficients
        values[0] += scaling.shift
        names = [marginal.name for marginal in self.space.marginals]
        terms = [
            {"degrees": {names[i]: degree for i, degree in degrees.items()}, "coefficient": value}
            for degrees, value in zip(self.terms.degrees(), values.tolist(), strict=True)
        ]
        largest_first = sorted(terms[1:], key=lambda term: -abs(term["coefficient"]))
        variant = self.recipe["variant"]
        return {
            "kind": "pce",
            "solver": variant["solver"],
            "entropy": variant["entropy"],
            "hyperparameters": {key: self.recipe[key] for key in ("degree", "q", "candidates")}
            | {"gamma": variant["gamma"], "W": variant["terms"]},
            "terms": [terms[0], *largest_first],
        }

    def saved(self) -> Plain:
        fitted = {"factors": self.terms.factors, "coefficients": self.coefficients, "ridge": self.ridge}
        return {**fitted, "held_out_residuals": self.held_out_residuals, "recipe": self.recipe}

    @classmethod
    def load(cls, space: InputSpace, z: Array, y: Array, saved: Plain) -> Self:
        coefficients, ridge, held_out = (
            np.array(saved[key]) for key in ("coefficients", "ridge", "held_out_residuals")
        )
        return cls(space, Terms(np.array(saved["factors"])), coefficients, ridge, z, y, held_out, saved["recipe"])
