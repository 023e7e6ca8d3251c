"""Finds the columns of a table of runs that follow from other columns."""

from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

from core.arrays import Array

_LEAST_SHARE = 0.3
_CHANCE = 1e-3
"""Of naming any column of a table whose columns are all independent."""
_MOST_ROWS = 4000
_MOST_PARTNERS = 6


class Dependence(NamedTuple):
    column: int
    partners: list[int]
    share: float  # of the column's variance, which they explain


def dependent_columns(x: Array) -> list[Dependence]:
    """By a quadratic in a few other columns. Of those that explain each other, only the last is named."""
    x = x[:: -(-len(x) // _MOST_ROWS)]
    x = x / np.maximum(np.abs(x).max(axis=0), 1e-300)
    z = (x - x.mean(axis=0)) / np.maximum(x.std(axis=0), 1e-15)
    found, others = [], [column for column in range(z.shape[1]) if z[:, column].any()]
    for column in others[::-1]:
        rest = [other for other in others if other != column]
        if rest and (dependence := _explain(z, column, rest)).share >= _LEAST_SHARE:
            found.append(dependence)
            others = rest
    return found[::-1]


def _explain(z: Array, column: int, others: list[int]) -> Dependence:
    """Adds the term that best fits what is left, for as long as its gain is beyond chance."""
    n, d = z.shape
    pairs = [(a, b) for a in others for b in others if a == b or (a < b and d <= 20)]
    involved = [{other} for other in others] + [set(pair) for pair in pairs]
    terms = np.column_stack([z[:, others], *(z[:, a] * z[:, b] for a, b in pairs)])
    terms -= terms.mean(axis=0)
    residual, partners = z[:, column].copy(), set()
    for freedom in range(n - 2, max(n - 2 - 2 * _MOST_PARTNERS, 0), -1):
        left, gains = residual @ residual, (residual @ terms) ** 2 / (np.sum(terms**2, axis=0) + 1e-9)
        best = int(gains.argmax())
        unexplained = max(left - gains[best], 1e-12)
        if gains[best] < 0.01 * n or fdtrc(1, freedom, freedom * gains[best] / unexplained) > _CHANCE / d / len(gains):
            break
        direction = terms[:, best] / np.linalg.norm(terms[:, best])
        residual -= (residual @ direction) * direction
        terms -= np.outer(direction, direction @ terms)
        partners |= involved[best]
    return Dependence(column, sorted(partners), float(1 - residual @ residual / n))
