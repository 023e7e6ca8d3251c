"""Dependence between inputs, as a Gaussian copula."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated, Literal

import numpy as np
from numpy.polynomial import polynomial
from pydantic import Field
from scipy.optimize import brentq

from core.arrays import Array
from core.inputs.marginal import Marginal
from core.spec import Name, Spec, unknown_name

_HERMITE_TERMS = 80


class Correlation(Spec):
    between: Annotated[list[Name], Field(min_length=2, max_length=2)]
    value: Annotated[float, Field(gt=-1, lt=1)]
    kind: Literal["pearson", "spearman", "copula"] = "pearson"
    """Between the variables themselves, between their ranks, or between their normal scores."""


def score_correlations(marginals: Sequence[Marginal], correlations: Sequence[Correlation]) -> Array:
    """The correlation matrix of the normal scores. Raises ValueError if no such law exists."""
    places = {marginal.name: place for place, marginal in enumerate(marginals)}
    R, seen = np.eye(len(marginals)), set()
    for correlation in correlations:
        first, second = names = correlation.between
        for name in names:
            if name not in places:
                raise ValueError(f"correlations: {unknown_name('input', name, places)}")
            if np.ptp(marginals[places[name]].support) == 0:
                raise ValueError(f"correlations: {name!r} is constant, so nothing varies with it")
        if first == second or frozenset(names) in seen:
            raise ValueError(
                f"correlations: give each pair of two different inputs once, unlike {first!r} and {second!r}"
            )
        seen.add(frozenset(names))
        i, j = places[first], places[second]
        R[i, j] = R[j, i] = _between_scores(correlation, marginals[i], marginals[j])
    values, vectors = np.linalg.eigh(R)
    if values[0] < 1e-9:
        involved = [marginal.name for marginal, part in zip(marginals, vectors[:, 0], strict=True) if abs(part) > 0.1]
        raise ValueError(
            f"correlations: those among {', '.join(map(repr, involved))} contradict each other: their matrix has "
            f"the eigenvalue {values[0]:.3g}, which must be positive. A pair that is not listed counts as 0"
        )
    return R


def _between_scores(correlation: Correlation, first: Marginal, second: Marginal) -> float:
    if correlation.kind != "pearson" or correlation.value == 0:
        return 2 * math.sin(math.pi * correlation.value / 6) if correlation.kind == "spearman" else correlation.value
    # The Nataf correction. By Mehler's formula, Pearson's correlation is a power series in that of the scores.
    series = _hermite_coefficients(first) * _hermite_coefficients(second)
    least, most = polynomial.polyval([-1, 1], series)
    if not least < correlation.value < most:
        raise ValueError(
            f"correlations: the laws of {first.name!r} and {second.name!r} allow a Pearson correlation only between "
            f"{least:.3g} and {most:.3g}, not {correlation.value:g}; kind 'spearman' has no such limit"
        )
    return brentq(lambda rho: polynomial.polyval(rho, series) - correlation.value, -1, 1)


@lru_cache(maxsize=512)
def _hermite_coefficients(marginal: Marginal) -> Array:
    """Of the input, scaled to variance 1, in the orthonormal polynomials of its score. The constant's is left at 0."""
    t = np.linspace(-16, 16, 12_800)
    weights = np.exp(-(t**2) / 2) / np.exp(-(t**2) / 2).sum()
    summary = marginal.summary
    weighted = weights * (marginal.restore(marginal.from_score(t)) - summary.mean) / summary.std
    coefficients, before, current = np.zeros(_HERMITE_TERMS), np.ones_like(t), t
    for degree in range(1, _HERMITE_TERMS):
        coefficients[degree] = weighted @ current
        before, current = current, (t * current - math.sqrt(degree) * before) / math.sqrt(degree + 1)
    return coefficients
