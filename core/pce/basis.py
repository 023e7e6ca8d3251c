"""Polynomials that are orthonormal under each input's own law, and their products."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
from scipy.special import xlogy

from core.arrays import Array, Indices
from core.compiled import compiled
from core.inputs.families import Normal
from core.inputs.marginal import Marginal
from core.inputs.space import InputSpace
from core.pce.terms import MAX_DEGREE, STRIDE, Terms

_NORMAL = Normal(name="score", distribution="normal", mean=0, std=1)
_BLOCK = 128
_FARTHEST = 1e4
"""Coordinates are capped here, so that the square of every term stays finite."""


@dataclass(frozen=True, eq=False)
class Basis:
    """For input i: b[i, k+1]·ψ_{k+1}(z) = (z − a[i, k])·ψ_k(z) − b[i, k]·ψ_{k−1}(z), with ψ_0 = 1."""

    space: InputSpace
    a: Array  # (d, STRIDE)
    b: Array  # (d, STRIDE)
    spikiness: Array  # (d, STRIDE) E[ψ² ln ψ²]

    @classmethod
    def of(cls, space: InputSpace) -> Self:
        """Correlated inputs are first made independent, and so normal."""
        laws = (_NORMAL if tied else law for law, tied in zip(space.marginals, space.correlated, strict=True))
        return cls(space, *(np.array(part) for part in zip(*map(_stieltjes, laws), strict=True)))

    def possible(self, terms: Terms) -> Terms:
        """Without those that an input with few values does not have: k values allow degree k − 1."""
        return terms[np.flatnonzero(np.all((self.b.ravel()[terms.factors] > 0) | (terms.factors == 0), axis=1))]

    def design(self, terms: Terms, z: Array) -> Array:
        """Ψ_j(z_i), shape (P, n): each term's values lie together."""
        out = np.empty((len(terms), len(z)))
        _evaluate(np.ascontiguousarray(self.space.decorrelate(z)), self.a, self.b, terms.factors, np.empty(0), out)
        return out

    def weighted_sum(self, terms: Terms, coefficients: Array, z: Array) -> Array:
        """`coefficients @ design(terms, z)` without the matrix."""
        out = np.zeros((1, len(z)))
        _evaluate(
            np.ascontiguousarray(self.space.decorrelate(z)),
            self.a,
            self.b,
            terms.factors,
            np.ascontiguousarray(coefficients),
            out,
        )
        return out[0]


@lru_cache(maxsize=1024)
def _stieltjes(marginal: Marginal) -> tuple[Array, Array, Array]:
    """The recurrence of any law, from its quadrature rule."""
    z, weights = marginal.quadrature()
    a, b, values = np.zeros(STRIDE), np.zeros(STRIDE), np.ones((STRIDE, len(z)))
    for k in range(min(MAX_DEGREE, len(z) - 1)):
        raised = z * values[k]
        a[k] = weights @ (raised * values[k])
        for _ in range(2):  # the second pass removes what rounding left
            raised -= (values[: k + 1] @ (weights * raised)) @ values[: k + 1]
        if (norm := np.sqrt(weights @ raised**2)) < 1e-8:  # its values lie too close together for a higher degree
            break
        b[k + 1] = norm
        values[k + 1] = raised / b[k + 1]
    return a, b, xlogy(values**2, values**2) @ weights


@compiled
def _evaluate(z: Array, a: Array, b: Array, factors: Indices, coefficients: Array, out: Array) -> None:
    """Write each term to its row of `out`, or, given coefficients, add them all to its one row."""
    top = np.zeros(z.shape[1], np.int64)
    for code in factors.ravel():
        top[code // STRIDE] = max(top[code // STRIDE], code % STRIDE)
    table, product = np.empty((z.shape[1] * STRIDE, _BLOCK)), np.empty(_BLOCK)
    for start in range(0, len(z), _BLOCK):
        m = min(_BLOCK, len(z) - start)
        for axis in range(z.shape[1]):
            if top[axis]:
                _recur(z[start : start + m, axis], a[axis], b[axis], table[axis * STRIDE :], top[axis])
        for j in range(len(factors)):
            product[:] = coefficients[j] if len(coefficients) else 1.0
            for code in factors[j]:
                if code:
                    values = table[code]
                    for i in range(m):
                        product[i] *= values[i]
            target = out[0 if len(coefficients) else j, start : start + m]
            for i in range(m):
                target[i] = target[i] + product[i] if len(coefficients) else product[i]


@compiled
def _recur(z: Array, a: Array, b: Array, table: Array, degree: int) -> None:
    x = np.minimum(np.maximum(z, -_FARTHEST), _FARTHEST)
    table[0] = 1.0
    for k in range(degree):
        before, current, after = table[max(k - 1, 0)], table[k], table[k + 1]
        centre, back, inverse = a[k], b[k], 1 / b[k + 1]
        for i in range(len(x)):
            after[i] = ((x[i] - centre) * current[i] - back * before[i]) * inverse
