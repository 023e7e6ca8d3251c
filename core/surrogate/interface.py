"""The one interface between surrogates and their users. Points and values are standardised throughout."""

from abc import abstractmethod
from typing import Literal, NamedTuple, Protocol

import numpy as np

from core.arrays import Array, Plain
from core.inputs.space import InputSpace
from core.pce.terms import Terms
from core.spec import Spec
from core.surrogate.scaling import Scaling

FieldMethod = Literal["svd", "pointwise"]


class Expansion(NamedTuple):
    """A sum of orthonormal polynomials, whose mean, variance and Sobol indices are exact."""

    terms: Terms
    coefficients: Array


class Runs(NamedTuple):
    space: InputSpace
    z: Array  # (n, d)
    y: Array  # (n,)
    origin: float | None = None  # the standardised value of the output's zero, if it has one


class Prior(Protocol):
    """How values at different points go together before any run is seen, up to a factor."""

    @property
    def nugget(self) -> float:
        """The variance of a run's noise, on the same scale."""

    def covariance(self, a: Array, b: Array) -> Array:
        """Shape (len(a), len(b))."""

    def variance(self, z: Array) -> Array:
        """The diagonal of `covariance(z, z)`."""


class Surrogate(Protocol):
    """An immutable model of one scalar, fitted to n runs."""

    @property
    def prior(self) -> Prior: ...

    def amplitude(self, z: Array) -> Array:
        """The factor from the prior's variances to the output's, shape (m,)."""

    def noise_variance(self, z: Array) -> Array:
        """Of the part of a run's value that no function of the inputs explains, shape (m,)."""

    @property
    def held_out_variances(self) -> Array:
        """What the model itself expects of the squared held-out residuals, shape (n,)."""

    @property
    def held_out_residuals(self) -> Array:
        """Each run's value less its prediction by a model that did not see it, shape (n,)."""

    @property
    def expansion(self) -> Expansion | None:
        """The posterior mean, if it has that form."""

    @property
    def cost(self) -> int:
        """Roughly the nanoseconds that one point's prediction takes. It sizes Monte Carlo samples."""

    def predict(self, z: Array) -> Array:
        """The posterior mean at points of shape (m, d), shape (m,)."""

    def variance(self, z: Array) -> Array:
        """The posterior variance, without the noise, shape (m,)."""

    def deviations(self, z: Array, count: int, rng: np.random.Generator) -> Array:
        """Posterior draws of the whole function less the mean, shape (count, m)."""

    def extended(self, z: Array, y: Array) -> "Surrogate":
        """With further runs and the same tuning. How the runs are split between calls changes nothing."""

    def describe(self, scaling: Scaling) -> Plain:
        """What users are told about it, starting with its `kind`. `scaling` leads back to their units."""

    def saved(self) -> Plain:
        """All but its runs."""


class SurrogateSpec(Spec):
    """A kind of surrogate with the user's options."""

    @abstractmethod
    def tune(self, runs: Runs, start: Plain | None = None) -> Plain:
        """The costly choices, such as hyperparameters. `start` is an earlier result, on fewer runs."""

    @abstractmethod
    def fit(self, space: InputSpace, z: Array, y: Array, tuning: Plain) -> Surrogate:
        """`tuning` is from `tune`, or from `Surrogate.saved`, on these runs."""

    @property
    def guide(self) -> "SurrogateSpec":
        """The kind that guides the sampling, which is tuned many times and may be a cheaper one."""
        return self

    @property
    def most_runs(self) -> int:
        """From more than this, a random subset is fitted."""
        return 3_000

    @property
    def field_methods(self) -> tuple[FieldMethod, ...]:
        """The ways open for a field."""
        return ("svd",)

    def fit_columns(self, space: InputSpace, z: Array, columns: Array, typical: Array) -> list[Surrogate]:
        """One surrogate for each row of `columns`. A kind may make its costly choices once, on the `typical` few."""
        return [self.fit(space, z, y, self.tune(Runs(space, z, y))) for y in columns]
