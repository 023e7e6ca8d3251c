"""An output with two regimes: a classifier for the side, and a smooth model on each. One may be a point mass."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from core.arrays import Array, Mask, Plain
from core.forms.ordinal import Ordinal, fit_ordinal
from core.forms.sides import Sides
from core.inputs.space import InputSpace
from core.surrogate.interface import SurrogateSpec
from core.surrogate.scaling import Scaling


@dataclass(frozen=True, eq=False)
class Split:
    boundary: Ordinal  # positive on the second side
    sides: Sides

    resolution = np.zeros(1)

    @classmethod
    def fit(cls, z: Array, second: Mask, sides: Sides, held_out: list[Array]) -> tuple[Self, Array]:
        """Also gives each run's prediction by the others, from each side's `held_out` ones."""
        found = fit_ordinal(z, second.astype(int), np.zeros(1))
        return cls(found.model, sides), _mixed(ndtr(found.held_out[0] / found.held_out[1])[:, None], *held_out)

    @property
    def cost(self) -> int:
        return self.boundary.cost + self.sides.cost

    def _chance(self, latent: Array, std: Array | float = 0.0) -> Array:
        """Of the second side, shape (m, 1)."""
        return ndtr(latent / (np.hypot(std, self.boundary.noise_std) + 1e-200))[:, None]

    def mean(self, z: Array) -> Array:
        return _mixed(self._chance(self.boundary.mean(z), self.boundary.std(z)), *(side.mean(z) for side in self.sides))

    def excess(self, z: Array, level: float, noise: Array | None) -> Array:
        latent = self.boundary.mean(z)
        first, second = (side.excess(z, level, _within_side(self._chance(latent), noise)) for side in self.sides)
        latent = (latent[:, None] - self.boundary.noise_std * (0 if noise is None else noise)) / self._latent_spread
        own, other = np.where(latent > 0, [second, first], [first, second])
        # To pass the level, a point either does so on its own side, or reaches the other side where that has.
        across = np.maximum(np.abs(latent), other * np.sign(own))
        return np.sign(own) * np.minimum(np.abs(own), across)

    @cached_property
    def _latent_spread(self) -> float:
        return float(self.boundary.mean(self.boundary.z).std()) + 1e-20

    def variance(self, z: Array) -> Array:
        latent, std = self.boundary.mean(z), self.boundary.std(z)
        chance, jump = self._chance(latent, std), self.sides[1].mean(z) - self.sides[0].mean(z)
        doubt = chance * (1 - chance)
        if self.boundary.noise_std:
            doubt = (self._chance(latent + std) - self._chance(latent - std)) ** 2 / 4
        return doubt * jump**2 + _mixed(chance, *(side.variance(z) for side in self.sides))

    def noise_variance(self, z: Array) -> Array:
        chance, jump = self._chance(self.boundary.mean(z)), self.sides[1].mean(z) - self.sides[0].mean(z)
        return chance * (1 - chance) * jump**2 + _mixed(chance, *(side.noise_variance(z) for side in self.sides))

    def values(self, z: Array, noise: Array | None) -> Array:
        chance = self._chance(self.boundary.mean(z))
        within = _within_side(chance, noise)
        return _chosen(chance, noise, *(side.values(z, within) for side in self.sides))

    def samples(self, z: Array, count: int, rng: np.random.Generator, noise: Array | None) -> Iterator[Array]:
        within = _within_side(self._chance(self.boundary.mean(z)), noise)
        sides = [side.samples(z, count, rng, within) for side in self.sides]
        for latent, *values in zip(self.boundary.samples(z, count, rng), *sides, strict=True):
            yield _chosen(self._chance(latent), noise, *values)

    def describe(self, scaling: Scaling, kind: str) -> Plain:
        summary = "A Gaussian process classifier splits the output in two regimes, each with a model of its own."
        return self.sides.describe(scaling, kind, summary)

    def saved(self) -> Plain:
        return {"form": "split", "boundary": self.boundary.saved(), "sides": self.sides.saved()}

    @classmethod
    def load(cls, spec: SurrogateSpec, space: InputSpace, saved: Plain) -> Self:
        return cls(Ordinal.load(saved["boundary"]), Sides.load(spec, space, saved["sides"]))


def _mixed(chance: Array, first: Array, second: Array) -> Array:
    return (1 - chance) * first + chance * second


def _chosen(chance: Array, noise: Array | None, first: Array, second: Array) -> Array:
    return _mixed(chance, first, second) if noise is None else np.where(ndtr(noise) < chance, second, first)


def _within_side(chance: Array, noise: Array | None) -> Array | None:
    """One normal number picks the side. Its place within that side's share is again uniform, and gives the noise."""
    if noise is None:
        return None
    u = ndtr(noise)
    place = np.where(u < chance, u / (chance + 1e-200), (u - chance) / (1 - chance + 1e-200))
    return ndtri(np.clip(place, 1e-15, 1 - 1e-15))
