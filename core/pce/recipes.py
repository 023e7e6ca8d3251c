"""One way to build an expansion, and how well it does under cross-validation."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from core.arrays import Array, Mask
from core.inputs.space import InputSpace
from core.pce.basis import Basis
from core.pce.dictionary import Dictionary
from core.pce.entropy import Reoptimiser, basis_entropy, reoptimisation_sample
from core.pce.least_squares import Selection, fit_terms
from core.pce.solvers import SOLVERS, SolverName
from core.pce.terms import Terms

Entropy = Literal["none", "ent", "hent"]

_ENOUGH_HELD_OUT = 200
"""Recipes are compared on as many folds as hold this many runs."""


@dataclass(frozen=True)
class Variant:
    solver: SolverName
    entropy: Entropy = "none"
    gamma: float = 0.0
    terms: int | None = None  # W


class Sparse(NamedTuple):
    selection: Selection
    coefficients: Array


def folds_of(z: Array) -> list[Mask]:
    """The runs that each fold holds out. Repeats of a point stay together."""
    _, group = np.unique(z, axis=0, return_inverse=True)
    groups = int(group.max()) + 1
    if groups < 3:
        group, groups = np.arange(len(z)), len(z)
    count = min(groups, 10 if len(z) <= 100 else 5)
    fold = np.random.default_rng(0).permutation(groups)[group.ravel()] % count
    return [fold == number for number in range(count)]


class Candidates:
    """A set of candidate terms at the runs. Every variant, fold and output column shares its design matrix."""

    def __init__(self, space: InputSpace, terms: Terms, z: Array, columns: Array) -> None:
        """`columns` holds standardised outputs, shape (c, n)."""
        self._basis = Basis.of(space)
        self.terms, self._space, self._columns = self._basis.possible(terms), space, columns
        self._design, self._entropy = self._basis.design(self.terms, z), basis_entropy(self._basis, self.terms)
        self._held_out = [*folds_of(z), np.zeros(len(z), bool)]  # the last is the fit to all runs
        self._dictionaries: dict[int, Dictionary] = {}
        self._solved: dict[tuple[SolverName, float, int, int], Sparse] = {}
        self._reoptimisers: dict[tuple[SolverName, int, int], Reoptimiser] = {}

    def fit(self, variant: Variant, column: int, fold: int = -1) -> Sparse:
        key = (variant.solver, variant.gamma, column, fold)
        if key not in self._solved:
            dictionary, y = self._dictionary(fold), self._columns[column, ~self._held_out[fold]]
            selection = SOLVERS[variant.solver].select(dictionary, y, variant.gamma * self._entropy)
            coefficients = fit_terms(dictionary.design[selection.terms], y, selection.ridge).coefficients
            self._solved[key] = Sparse(selection, coefficients)
        selection, coefficients = solved = self._solved[key]
        if variant.terms is None or variant.terms >= len(coefficients) - 1:
            return solved
        if (variant.solver, column, fold) not in self._reoptimisers:
            design = self._basis.design(self.terms[selection.terms], self._sample)
            self._reoptimisers[variant.solver, column, fold] = Reoptimiser(design, coefficients)
        kept, coefficients = self._reoptimisers[variant.solver, column, fold].keep(variant.terms)
        return Sparse(Selection(selection.terms[kept], selection.ridge[kept]), coefficients)

    def held_out_residuals(self, variant: Variant, column: int) -> Array:
        """The terms are selected anew in each fold, so these are honest."""
        residuals = np.empty(self._columns.shape[1])
        for fold, held_out in enumerate(self._held_out[:-1]):
            residuals[held_out] = self._residuals(variant, column, fold)
        return residuals

    def error(self, variant: Variant, bound: float = math.inf) -> float:
        """The mean squared held-out residual, or infinity as soon as it is all but sure to exceed `bound`."""
        folds = len(self._held_out) - 1
        total, folds = 0.0, min(math.ceil(folds * _ENOUGH_HELD_OUT / self._columns.shape[1]), folds)
        count = len(self._columns) * sum(map(np.count_nonzero, self._held_out[:folds]))
        for fold in range(folds):
            residuals = [self._residuals(variant, column, fold) for column in range(len(self._columns))]
            total += float(np.sum(np.square(residuals)) / count)
            if total > bound * min(1, 2.5 * (fold + 1) / folds):
                return math.inf
        return total

    def most_terms(self, solver: SolverName) -> int:
        """The size of the classical solver's expansion, without the constant."""
        return max(len(self.fit(Variant(solver), column).coefficients) for column in range(len(self._columns))) - 1

    def forget(self) -> None:
        self._solved.clear()
        self._reoptimisers.clear()

    def _residuals(self, variant: Variant, column: int, fold: int) -> Array:
        (selection, coefficients), held_out = self.fit(variant, column, fold), self._held_out[fold]
        return self._columns[column, held_out] - coefficients @ self._design[selection.terms][:, held_out]

    def _dictionary(self, fold: int) -> Dictionary:
        if fold not in self._dictionaries:
            self._dictionaries[fold] = Dictionary.of(self._design.compress(~self._held_out[fold], axis=1))
        return self._dictionaries[fold]

    @cached_property
    def _sample(self) -> Array:
        return reoptimisation_sample(self._space)
