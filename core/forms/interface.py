"""What every form offers. Points and values are standardised, and values have shape (m, positions)."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np

from core.arrays import Array, Plain
from core.surrogate.scaling import Scaling


class Form(Protocol):
    @property
    def cost(self) -> int:
        """Roughly the nanoseconds that one point's value takes."""

    @property
    def resolution(self) -> Array:
        """The size of a bias that no posterior sample shows, shape (positions,)."""

    def mean(self, z: Array) -> Array:
        """The prediction with the least squared error."""

    def excess(self, z: Array, level: float, noise: Array | None) -> Array:
        """Positive where `values` are above `level`. It is of about unit size, and slopes where they are flat."""

    def variance(self, z: Array) -> Array:
        """Of the error of `mean`, without the noise."""

    def noise_variance(self, z: Array) -> Array:
        """Of the part of a run's value that no function of the inputs explains."""

    def values(self, z: Array, noise: Array | None) -> Array:
        """The likeliest simulator. `noise` holds standard normal numbers, shape (m, 1); without, it is averaged out."""

    def samples(self, z: Array, count: int, rng: np.random.Generator, noise: Array | None) -> Iterator[Array]:
        """`values` of `count` other simulators that the runs allow."""

    def describe(self, scaling: Scaling, kind: str) -> Plain:
        """What users are told. `scaling` leads back to their units."""

    def saved(self) -> Plain:
        """With the name of its `form`."""
