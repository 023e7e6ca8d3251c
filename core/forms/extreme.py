"""An output that is the lesser or the greater of two smooth functions, such as the worse of two safety margins."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr

from core.arrays import Array, Plain
from core.forms.sides import Sides
from core.inputs.space import InputSpace
from core.surrogate.interface import SurrogateSpec
from core.surrogate.scaling import Scaling


@dataclass(frozen=True, eq=False)
class Extreme:
    sides: Sides
    is_greater: bool

    @property
    def cost(self) -> int:
        return self.sides.cost

    @property
    def resolution(self) -> Array:
        return np.maximum(*(side.resolution for side in self.sides))

    @property
    def fewest_runs(self) -> int:
        """On a side."""
        return min(len(side.z) for side in self.sides)

    def joined(self, first: Array, second: Array) -> Array:
        return np.maximum(first, second) if self.is_greater else np.minimum(first, second)

    def mean(self, z: Array) -> Array:
        return self.values(z, None)

    def excess(self, z: Array, level: float, noise: Array | None) -> Array:
        return self.joined(*(side.excess(z, level, noise) for side in self.sides))

    def variance(self, z: Array) -> Array:
        """The leading side's, and the other's as far as its error could put it in the lead."""
        mean, variance = self.mean(z), np.zeros((len(z), 1))
        for side in self.sides:
            std, behind = np.sqrt(side.variance(z)) + 1e-100, np.abs(side.mean(z) - mean)
            variance += 2 * ndtr(-behind / (2 * std)) * std**2
        return variance

    def noise_variance(self, z: Array) -> Array:
        first, second = self.sides
        return np.where(self.mean(z) == first.mean(z), first.noise_variance(z), second.noise_variance(z))

    def values(self, z: Array, noise: Array | None) -> Array:
        return self.joined(*(side.values(z, noise) for side in self.sides))

    def samples(self, z: Array, count: int, rng: np.random.Generator, noise: Array | None) -> Iterator[Array]:
        return map(self.joined, *(side.samples(z, count, rng, noise) for side in self.sides))

    def describe(self, scaling: Scaling, kind: str) -> Plain:
        which = "greater" if self.is_greater else "lesser"
        return self.sides.describe(scaling, kind, f"The output is the {which} of two smooth functions.")

    def saved(self) -> Plain:
        return {"form": "extreme", "sides": self.sides.saved(), "is_greater": self.is_greater}

    @classmethod
    def load(cls, spec: SurrogateSpec, space: InputSpace, saved: Plain) -> Self:
        return cls(Sides.load(spec, space, saved["sides"]), saved["is_greater"])
