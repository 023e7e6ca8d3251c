"""The paper's two uses of entropy, for any solver, and its search for their parameters."""

import math
from collections.abc import Callable

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.special import entr
from scipy.stats import qmc

from core.arrays import Array, Indices
from core.inputs.space import InputSpace
from core.pce.basis import Basis
from core.pce.terms import Terms

_LOG2_SAMPLES = 12


def basis_entropy(basis: Basis, terms: Terms) -> Array:
    """HEnt-: each term's entropy less the constant's, which is the largest (section 3.2).

    Over m samples, −Σ p ln p with p = Ψ²/ΣΨ² tends to ln m − E[Ψ² ln Ψ²]. That limit is a sum over the factors.
    """
    return -basis.spikiness.ravel()[terms.factors].sum(axis=1)


def reoptimisation_sample(space: InputSpace) -> Array:
    return space.from_unit_cube(qmc.Sobol(space.dimension, rng=0).random_base2(_LOG2_SAMPLES))


class Reoptimiser:
    """Ent-: keeps an expansion's terms of largest entropy, and refits them to its response (eqs. 14 to 16)."""

    def __init__(self, design: Array, coefficients: Array) -> None:
        """`design` holds the expansion's terms at samples of the input law, shape (k, m), the constant first."""
        squares = (coefficients[1:, None] * design[1:]) ** 2
        entropy = entr(squares / (squares.sum() or 1)).sum(axis=1)  # scaled, so that the unit does not matter
        self._order = np.append(0, 1 + np.argsort(-entropy, kind="stable"))
        gram = design[self._order] @ design[self._order].T
        self._R = cholesky(gram + 1e-13 * np.diag(gram.diagonal()), check_finite=False)
        self._projection = self._R @ coefficients[self._order]

    def keep(self, count: int) -> tuple[Indices, Array]:
        """The places of the constant and the `count` best terms, and their new coefficients."""
        k = count + 1
        return self._order[:k], solve_triangular(self._R[:k, :k], self._projection[:k], check_finite=False)


def interval_search(error: Callable[[float], float], lower: float, upper: float, parts: int, rounds: int) -> float:
    """Section 3.3: try a grid, centre a smaller one on its best point, and repeat. `error` should cache."""
    low, high, best = lower, upper, lower
    for _ in range(rounds):
        best = min((round(float(x), 9) for x in np.linspace(low, high, parts + 1)), key=error)
        if math.isinf(error(best)):
            break
        half = (high - low) / parts / 2
        low, high = best - half, best + half
        if low < lower or high > upper:
            low, high = (lower, lower + 2 * half) if low < lower else (upper - 2 * half, upper)
    return best
