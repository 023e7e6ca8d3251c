"""Sets of multi-indices, stored by their non-zero degrees alone."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np

from core.arrays import Indices, Mask

MAX_DEGREE = 30
STRIDE = MAX_DEGREE + 1


@dataclass(frozen=True, eq=False)
class Terms:
    """Row j lists the factors of term j as input·STRIDE + degree, padded with 0. Term 0 is the constant."""

    factors: Indices  # (P, most inputs in one term)

    def __len__(self) -> int:
        return len(self.factors)

    def __getitem__(self, chosen: Indices) -> "Terms":
        return Terms(self.factors[chosen])

    def involves(self, dimension: int) -> Mask:
        """Whether term j depends on input i, shape (P, d)."""
        involved = np.zeros((len(self), dimension), bool)
        term, slot = np.nonzero(self.factors)
        involved[term, self.factors[term, slot] // STRIDE] = True
        return involved

    def degrees(self) -> list[dict[int, int]]:
        """For each term, the degree of each input that it involves."""
        return [dict(divmod(code, STRIDE) for code in row if code) for row in self.factors.tolist()]

    @classmethod
    def union(cls, sets: Sequence["Terms"]) -> tuple[Self, list[Indices]]:
        """The distinct terms, and where those of each set lie among them."""
        width = max(terms.factors.shape[1] for terms in sets)
        stacked = np.vstack([np.pad(t.factors, [(0, 0), (0, width - t.factors.shape[1])]) for t in sets])
        distinct, places = np.unique(stacked, axis=0, return_inverse=True)
        return cls(distinct), np.split(places.ravel(), np.cumsum([len(terms) for terms in sets])[:-1])


def hyperbolic_terms(dimension: int, degree: int, q: float, most: int) -> Terms | None:
    """All terms whose degrees have a q-norm of at most `degree`; q = 1 bounds the total degree.

    None if there are more than `most`, which is found by counting, before any is listed.
    """
    patterns, count = [], 1
    for pattern in _patterns(dimension, degree, q):
        count += math.comb(dimension, pattern.shape[1]) * len(pattern)
        if count > most:
            return None
        patterns.append(pattern)
    factors, filled = np.zeros((count, len(patterns)), np.int64), 1
    for pattern in patterns:
        order = pattern.shape[1]
        inputs = np.array(list(combinations(range(dimension), order)))
        block = (STRIDE * inputs[None] + pattern[:, None]).reshape(-1, order)
        factors[filled : filled + len(block), :order] = block
        filled += len(block)
    return Terms(factors)


def _patterns(dimension: int, degree: int, q: float) -> Iterator[Indices]:
    """The allowed tuples of positive degrees: those of length 1, then 2, and so on."""
    steps = np.arange(1, degree + 1)
    pattern = np.zeros((1, 0), np.int64)
    for _ in range(dimension):
        spent = np.sum(pattern**q, axis=1)
        row, step = np.nonzero(spent[:, None] + steps**q <= degree**q * (1 + 1e-12))
        if not len(row):
            return
        yield (pattern := np.column_stack([pattern[row], steps[step]]))
