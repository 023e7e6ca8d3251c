"""The one interface between surrogates and their users. Points and values are standardised throughout."""

from abc import abstractmethod
from typing import Protocol

import numpy as np

from core.arrays import Array, Plain
from core.inputs.space import InputSpace
from core.spec import Spec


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

    @property
    def amplitude(self) -> float:
        """The factor that turns the prior's covariances into the output's."""

    @property
    def held_out_residuals(self) -> Array:
        """Each run's value less its prediction by a model that did not see it, shape (n,)."""

    def predict(self, z: Array) -> Array:
        """The posterior mean at points of shape (m, d), shape (m,)."""

    def variance(self, z: Array) -> Array:
        """The posterior variance, without the noise, shape (m,)."""

    def deviations(self, z: Array, count: int, rng: np.random.Generator) -> Array:
        """Posterior draws of the whole function less the mean, shape (count, m)."""

    def extended(self, z: Array, y: Array) -> "Surrogate":
        """With further runs and the same tuning. How the runs are split between calls changes nothing."""

    def describe(self) -> Plain:
        """What users are told about it, starting with its `kind`."""

    def saved(self) -> Plain: ...


class SurrogateSpec(Spec):
    """A kind of surrogate with the user's options."""

    @abstractmethod
    def tune(self, space: InputSpace, z: Array, y: Array, start: Plain | None = None) -> Plain:
        """The costly choices, such as hyperparameters. `start` is an earlier result, on fewer runs."""

    @abstractmethod
    def fit(self, space: InputSpace, z: Array, y: Array, tuning: Plain) -> Surrogate: ...

    @abstractmethod
    def load(self, space: InputSpace, saved: Plain) -> Surrogate:
        """The inverse of `Surrogate.saved`."""
