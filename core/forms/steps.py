"""An output that takes a few values, such as pass or fail, or a count: a smooth function seen through a staircase."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr

from core.arrays import Array, Plain, in_blocks
from core.forms.ordinal import Ordinal, fit_ordinal
from core.inputs.space import InputSpace
from core.surrogate.interface import SurrogateSpec
from core.surrogate.scaling import Scaling


@dataclass(frozen=True, eq=False)
class Steps:
    latent: Ordinal
    levels: Array  # (k,) ascending
    edges: Array  # (k − 1,) where the latent function passes from each to the next

    resolution = np.zeros(1)

    @classmethod
    def fit(cls, z: Array, y: Array, levels: Array) -> tuple[Self, Array]:
        """Also gives each run's prediction by the others. `levels` holds every value of `y`, and may hold more."""
        classes, middles, fits = np.searchsorted(levels, y), (levels[1:] + levels[:-1]) / 2, []
        # The square root evens out the noise of a count (Anscombe 1948).
        for edges in (middles, np.sqrt(middles - levels[0]))[: 1 if len(levels) == 2 else 2]:
            seen = edges[np.minimum(classes, len(edges) - 1)]
            edges = (edges - seen.mean()) / (seen.std() or 1) if len(edges) > 1 else np.zeros(1)
            fits.append((fit_ordinal(z, classes, edges), edges))
        found, edges = max(fits, key=lambda fit: fit[0].log_evidence)
        steps = cls(found.model, levels, edges)
        return steps, steps._moments(*found.held_out)[0]

    @property
    def cost(self) -> int:
        return self.latent.cost + 20 * len(self.edges)

    def _moments(self, mean: Array, std: Array | float) -> tuple[Array, Array]:
        """The output's mean and variance where the latent value is normal, shape (m, 1) each."""
        rises = np.diff([self.levels, self.levels**2]).T

        def of_block(block: Array) -> Array:
            return ndtr((block[:, :1] - self.edges) / (block[:, 1:] + 1e-200)) @ rises

        raw = in_blocks(of_block, np.column_stack(np.broadcast_arrays(mean, std)), len(self.edges))
        first, second = self.levels[0] + raw[:, :1], self.levels[0] ** 2 + raw[:, 1:]
        return first, np.maximum(second - first**2, 0)

    def mean(self, z: Array) -> Array:
        return self._moments(self.latent.mean(z), np.hypot(self.latent.std(z), self.latent.noise_std))[0]

    def excess(self, z: Array, level: float, noise: Array | None) -> Array:
        edge = self.edges[np.clip(np.searchsorted(self.levels, level) - 1, 0, len(self.edges) - 1)]
        return self.latent.mean(z)[:, None] + self.latent.noise_std * (0 if noise is None else noise) - edge

    def variance(self, z: Array) -> Array:
        mean, std, noise = self.latent.mean(z), self.latent.std(z), self.latent.noise_std
        if not noise:
            return self._moments(mean, std)[1]
        return (self._moments(mean + std, noise)[0] - self._moments(mean - std, noise)[0]) ** 2 / 4

    def noise_variance(self, z: Array) -> Array:
        noise = self.latent.noise_std
        return self._moments(self.latent.mean(z), noise)[1] if noise else np.zeros((len(z), 1))

    def values(self, z: Array, noise: Array | None) -> Array:
        return self._stepped(self.latent.mean(z), self.latent.noise_std, noise)

    def samples(self, z: Array, count: int, rng: np.random.Generator, noise: Array | None) -> Iterator[Array]:
        # Between two levels the noise only sets the latent scale. With more, its own size is in doubt.
        doubt = (len(self.edges) > 1) / np.sqrt(len(self.latent.z))
        for latent in self.latent.samples(z, count, rng):
            yield self._stepped(latent, self.latent.noise_std * np.exp(doubt * rng.standard_normal()), noise)

    def _stepped(self, latent: Array, noise_std: float, noise: Array | None) -> Array:
        if noise is None and noise_std:
            return self._moments(latent, noise_std)[0]
        return self.levels[np.searchsorted(self.edges, latent[:, None] + noise_std * (0 if noise is None else noise))]

    def describe(self, scaling: Scaling, kind: str) -> Plain:
        noise = "with" if self.latent.noise_std else "without"
        summary = f"The output takes a few values, and is modelled by a Gaussian process classifier {noise} noise."
        tuned = self.latent.prior.kernel.described() | {"amplitude": self.latent.amplitude}
        return {"kind": kind, "summary": summary, "hyperparameters": tuned, "members": [], "terms": []}

    def saved(self) -> Plain:
        return {"form": "steps", "latent": self.latent.saved(), "levels": self.levels, "edges": self.edges}

    @classmethod
    def load(cls, spec: SurrogateSpec, space: InputSpace, saved: Plain) -> Self:
        return cls(Ordinal.load(saved["latent"]), np.array(saved["levels"]), np.array(saved["edges"]))
