"""Splits an output into scalar components, and fits a surrogate to each.

A scalar is its own component. A field is reduced by SVD, or has one component for each position.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from core.arrays import Array, Indices, Plain
from core.inputs.space import InputSpace
from core.pce.terms import Terms
from core.surrogate.interface import Expansion, Runs, Surrogate, SurrogateSpec

_MOST_MODES = 50
_NEGLIGIBLE = 0.03
"""Modes stop once all the rest hold this share of the error made so far."""
_UNPREDICTABLE = 0.95
"""A mode with this held-out error, relative to its variance, is cut. Three in a row end the search."""
_PROBES = 6
_MOST_POSITIONS_UNASKED = 2_000
_POINTWISE_MARGIN = 0.7
"""The probes also chose their own recipe, which flatters them."""


@dataclass(frozen=True, eq=False)
class Components:
    """The standardised output is Σ_k surrogates[k](z)·loadings[k], plus a part that was cut."""

    surrogates: list[Surrogate]
    values: Array  # (k, n) what each was fitted to
    loadings: Array | sparse.csr_array  # (k, positions)
    cut_variance: Array  # (positions,)

    @property
    def pointwise(self) -> bool:
        return sparse.issparse(self.loadings)

    @property
    def spread(self) -> Array:
        """The runs' standard deviation at each position."""
        return np.sqrt(np.ones(len(self.surrogates)) @ self.loadings**2 + self.cut_variance)

    def predict(self, z: Array) -> Array:
        """Shape (m, positions), as for the variance."""
        return self._stack([surrogate.predict(z) for surrogate in self.surrogates], len(z)) @ self.loadings

    def variance(self, z: Array) -> Array:
        variances = self._stack([surrogate.variance(z) for surrogate in self.surrogates], len(z))
        return variances @ self.loadings**2 + self.cut_variance

    def noise_variance(self, z: Array) -> Array:
        return self._stack([surrogate.noise_variance(z) for surrogate in self.surrogates], len(z)) @ self.loadings**2

    def held_out_residuals(self, y: Array) -> Array:
        """`y` is the standardised output, shape (n, positions). What was cut counts as error."""
        errors = self._stack([surrogate.held_out_residuals for surrogate in self.surrogates], len(y))
        return y - (self.values.T - errors) @ self.loadings

    def held_out_variances(self, runs: int) -> Array:
        variances = self._stack([surrogate.held_out_variances for surrogate in self.surrogates], runs)
        return variances @ self.loadings**2 + self.cut_variance

    def expansion(self) -> Expansion | None:
        """With coefficients of shape (terms, positions), if every component is an expansion."""
        parts = [part for surrogate in self.surrogates if (part := surrogate.expansion)]
        if not parts or len(parts) < len(self.surrogates):
            return None
        terms, places = Terms.union([part.terms for part in parts])
        coefficients = np.zeros((len(terms), len(parts)))
        for column, (part, rows) in enumerate(zip(parts, places, strict=True)):
            coefficients[rows, column] = part.coefficients
        return Expansion(terms, coefficients @ self.loadings)

    def at(self, positions: Indices) -> "Components":
        loadings = self.loadings[:, positions]
        used = np.flatnonzero(abs(loadings).sum(axis=1)) if self.pointwise else np.arange(len(self.surrogates))
        surrogates = [self.surrogates[index] for index in used]
        return Components(surrogates, self.values[used], loadings[used], self.cut_variance[positions])

    def condensed(self) -> "Components":
        """With one position for each component, and the same mean over positions of any square."""
        count = len(self.surrogates)
        if self.pointwise:
            return self
        loadings = np.sqrt(count * np.mean(self.loadings**2, axis=1, keepdims=True)) * np.eye(count, count or 1)
        return Components(self.surrogates, self.values, loadings, np.full(count or 1, self.cut_variance.mean()))

    @staticmethod
    def _stack(columns: list[Array], length: int) -> Array:
        return np.reshape(columns, (len(columns), length)).T

    def saved(self) -> Plain:
        loadings = self.loadings
        if isinstance(loadings, sparse.csr_array):
            loadings = {"positions": loadings.indices, "scales": loadings.data}
        surrogates = [surrogate.saved() for surrogate in self.surrogates]
        return {"surrogates": surrogates, "values": self.values, "loadings": loadings, "cut": self.cut_variance}

    @classmethod
    def load(cls, spec: SurrogateSpec, space: InputSpace, z: Array, saved: Plain) -> Self:
        cut, values, loadings = np.array(saved["cut"]), np.reshape(saved["values"], (-1, len(z))), saved["loadings"]
        surrogates = [spec.fit(space, z, y, part) for y, part in zip(values, saved["surrogates"], strict=True)]
        if isinstance(loadings, dict):
            return cls(surrogates, values, _selector(loadings["positions"], loadings["scales"], len(cut)), cut)
        return cls(surrogates, values, np.reshape(loadings, (-1, len(cut))), cut)


def fit_components(spec: SurrogateSpec, space: InputSpace, z: Array, y: Array, origin: float | None) -> Components:
    """`y` is standardised, shape (n, positions)."""
    if y.shape[1] == 1:
        column = np.ascontiguousarray(y[:, 0])
        surrogate = spec.fit(space, z, column, spec.tune(Runs(space, z, column, origin)))
        return Components([surrogate], column[None], np.ones((1, 1)), np.zeros(1))
    if spec.field_methods == ("pointwise",) and y.any():
        return _pointwise(spec, space, z, y)
    reduced = _reduced(spec, space, z, y)
    if "pointwise" in spec.field_methods and y.any() and y.shape[1] <= _MOST_POSITIONS_UNASKED:
        probes = _typical_positions(y)
        trial = _pointwise(spec, space, z, y[:, probes]).held_out_residuals(y[:, probes])
        if np.sum(trial**2) < _POINTWISE_MARGIN * np.sum(reduced.held_out_residuals(y)[:, probes] ** 2):
            return _pointwise(spec, space, z, y)
    return reduced


def _reduced(spec: SurrogateSpec, space: InputSpace, z: Array, y: Array) -> Components:
    """Keeps each mode that lowers the held-out error."""
    n = len(y)
    U, singular, Vt = np.linalg.svd(y, full_matrices=False)
    values, loadings = np.ascontiguousarray(U.T) * np.sqrt(n), singular[:, None] * Vt / np.sqrt(n)
    loadings[:, ~y.any(axis=0)] = 0  # a constant position stays exactly constant
    energy = singular**2 / n
    kept: dict[int, Surrogate] = {}
    error, misses, tuning = 0.0, 0, None
    for mode in range(min(len(singular), _MOST_MODES)):
        if misses == 3 or energy[mode:].sum() <= max(_NEGLIGIBLE * error, 1e-24 * energy[0]):
            break
        tuning = spec.tune(Runs(space, z, values[mode]), tuning)
        surrogate = spec.fit(space, z, values[mode], tuning)
        relative = float(np.mean(surrogate.held_out_residuals**2))
        error += min(relative, 1) * energy[mode]
        misses = 0 if relative < _UNPREDICTABLE else misses + 1
        if not misses:
            kept[mode] = surrogate
    cut = np.sum(np.delete(loadings, list(kept), axis=0) ** 2, axis=0)
    return Components(list(kept.values()), values[list(kept)], loadings[list(kept)], cut)


def _pointwise(spec: SurrogateSpec, space: InputSpace, z: Array, y: Array) -> Components:
    scales = np.sqrt(np.mean(y**2, axis=0))
    varying, typical = np.flatnonzero(scales), _typical_positions(y)
    values = np.ascontiguousarray((y[:, varying] / scales[varying]).T)
    surrogates = spec.fit_columns(space, z, values, np.ascontiguousarray((y[:, typical] / scales[typical]).T))
    return Components(surrogates, values, _selector(varying, scales[varying], len(scales)), np.zeros(len(scales)))


def _typical_positions(y: Array) -> Indices:
    """A few, spread so that each stands for an equal share of the variance."""
    share = np.cumsum(np.sum(y**2, axis=0))
    return np.unique(np.searchsorted(share, (np.arange(_PROBES) + 0.5) / _PROBES * share[-1]))


def _selector(positions: Indices, scales: Array, size: int) -> sparse.csr_array:
    return sparse.csr_array((scales, (np.arange(len(positions)), positions)), shape=(len(positions), size))
