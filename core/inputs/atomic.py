"""The laws that take a finite set of values."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, FiniteFloat, model_validator
from scipy.special import gammaincinv, log_ndtr, ndtr, ndtri

from core.arrays import Array, Indices
from core.inputs.marginal import Marginal
from core.spec import brief

Value = Annotated[float, Field(gt=-1e150, lt=1e150)]


@dataclass(frozen=True, eq=False)
class _Atoms:
    values: Array  # distinct and ascending
    weights: Array
    shift: float
    scale: float

    def nearest(self, x: Array) -> Indices:
        return np.searchsorted((self.values[1:] + self.values[:-1]) / 2, x)


class _Atomic(Marginal):
    @abstractmethod
    def _given(self) -> tuple[list[float], list[float] | None]:
        """The values, and their weights if they differ."""

    @cached_property
    def _atoms(self) -> _Atoms:
        given, weights = self._given()
        values, places = np.unique(given, return_inverse=True)
        mass = np.bincount(places, None if weights is None else np.divide(weights, max(weights)))
        values, mass = values[mass > 0], mass[mass > 0] / mass.sum()
        shift = float(values[0] + mass @ (values - values[0]))
        # A constant has no spread, yet runs from before it was fixed may differ from it.
        return _Atoms(values, mass, shift, float(np.sqrt(mass @ (values - shift) ** 2)) or abs(shift) / 10 or 1.0)

    @property
    def support(self) -> tuple[float, float]:
        return float(self._atoms.values[0]), float(self._atoms.values[-1])

    @property
    def stepped(self) -> bool:
        return True

    def standardise(self, x: Array) -> Array:
        return (x - self._atoms.shift) / self._atoms.scale

    def restore(self, z: Array) -> Array:
        return self._atoms.values[self._atoms.nearest(self._atoms.shift + self._atoms.scale * z)]

    def from_score(self, t: Array) -> Array:
        return self.standardise(self._atoms.values[np.searchsorted(np.cumsum(self._atoms.weights)[:-1], ndtr(t))])

    def to_score(self, z: Array) -> Array:
        middles = np.cumsum(self._atoms.weights) - self._atoms.weights / 2
        return np.interp(z, self.standardise(self._atoms.values), ndtri(np.clip(middles, 1e-16, 1 - 1e-16)))

    def quadrature(self) -> tuple[Array, Array]:
        return self.standardise(self._atoms.values), self._atoms.weights


class Discrete(_Atomic):
    distribution: Literal["discrete"]
    values: Annotated[list[Value], Field(min_length=1, max_length=10_000)]
    weights: list[Annotated[FiniteFloat, Field(ge=0)]] | None = None
    """One for each value, in any scale. Equal by default."""

    @model_validator(mode="after")
    def _weights_fit(self) -> Self:
        if self.weights is not None and (len(self.weights) != len(self.values) or not any(self.weights)):
            raise ValueError(f"give one weight for each of the {len(self.values)} values, not all of them 0")
        return self

    def _given(self) -> tuple[list[float], list[float] | None]:
        return self.values, self.weights

    def refusals(self, x: Array) -> dict[float, str]:
        allowed = np.unique(self.values)
        nearest = allowed[np.searchsorted(allowed[1:] / 2 + allowed[:-1] / 2, x)]
        # Solvers often print fewer digits than they were given.
        wrong = np.unique(x[~np.isclose(x, nearest, rtol=1e-6, atol=0)])[:1000].tolist()
        return {value: f"{self.name!r} is {value:g}, but takes only the values {brief(self.values)}" for value in wrong}


class Empirical(_Atomic):
    """Each of the samples, with equal probability."""

    distribution: Literal["empirical"]
    samples: Annotated[list[Value], Field(min_length=2, max_length=100_000)]

    def _given(self) -> tuple[list[float], list[float] | None]:
        return self.samples, None

    @property
    def stepped(self) -> bool:
        """Samples stand for a continuous quantity."""
        return len(self._atoms.values) <= 2

    def other_tails(self) -> tuple[Marginal, Marginal] | None:
        if self.stepped:
            return None
        light, heavy = (_Tailed(**dict(self), confidence=confidence) for confidence in (0.025, 0.975))
        return light, heavy


class _Tailed(Empirical):
    """The outermost samples at each end give way to an exponential tail (Breiman, Stone and Kooperberg 1990)."""

    confidence: float
    """Which confidence limit of its scale the tail takes."""

    @cached_property
    def _ascending(self) -> Array:
        return np.sort(self.samples)

    def from_score(self, t: Array) -> Array:
        ascending, z = self._ascending, super().from_score(t)
        count = int(np.ceil(np.sqrt(len(ascending))))
        for sign in (-1, 1):
            start, *outer = ascending[::sign][-count - 1 :]
            scale = np.sum(np.abs(outer - start)) / gammaincinv(count, 1 - self.confidence)
            depth = np.log(count / len(ascending)) - log_ndtr(-sign * t)
            x = start + sign * scale * depth
            if sign * ascending[::sign][-1] <= 0:  # samples of one sign are taken to keep it
                x = sign * np.minimum(sign * x, sign * ascending[::sign][-1] / 2)
            z = np.where(depth > 0, self.standardise(x), z)
        return z


class Constant(_Atomic):
    distribution: Literal["constant"]
    value: Value

    def _given(self) -> tuple[list[float], list[float] | None]:
        return [self.value], None
