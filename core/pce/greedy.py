"""Orthogonal matching pursuit, least angle regression and Subspace Pursuit.

Each takes a `preference` of at most 0 for every term, and multiplies its selection scores by exp(preference).
"""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from core.arrays import Array, Indices
from core.compiled import compiled
from core.pce.dictionary import Dictionary
from core.pce.least_squares import EXACT, MOST_TERMS, GrowingFit, Selection, fit_terms

_SPARSITY_GROWTH = 1.3
_MOST_SWEEPS = 10


def omp(dictionary: Dictionary, y: Array, preference: Array) -> Selection:
    return omp_path(dictionary, y, preference).best()


def lars(dictionary: Dictionary, y: Array, preference: Array) -> Selection:
    """LARS orders the terms; each active set is refitted by least squares."""
    return lars_path(dictionary, y, preference).best()


def omp_path(dictionary: Dictionary, y: Array, preference: Array) -> GrowingFit:
    fit, weights = GrowingFit(dictionary.design, y), _weights(dictionary, preference)
    while fit.worth_growing:
        scores = weights * np.abs(dictionary.correlations(fit.residual))
        term = int(scores.argmax())
        if scores[term] == 0 or not fit.add(term):
            break
        weights[term] = 0
    return fit


def lars_path(dictionary: Dictionary, y: Array, preference: Array) -> GrowingFit:
    """The equiangular direction leads straight to the least-squares residual, so it needs no system of its own."""
    fit, weights = GrowingFit(dictionary.design, y), _weights(dictionary, preference)
    correlations = weights * dictionary.correlations(fit.residual)
    term = int(np.abs(correlations).argmax())
    level = abs(correlations[term])
    while fit.worth_growing and level > 0 and weights[term] > 0:
        fit.add(term)
        weights[term] = correlations[term] = 0
        term, level = _next_tie(correlations, weights * dictionary.correlations(fit.residual), level)
    return fit


@compiled
def _next_tie(correlations: Array, at_least_squares: Array, level: float) -> tuple[int, float]:
    """Move `correlations` along until an inactive term ties with the active ones. Gives it and the new level."""
    term, left = 0, 0.0  # the share of the way that then remains
    for j in range(len(correlations)):
        end = at_least_squares[j]
        share = abs(end) / (max(level - np.sign(end) * correlations[j], 0.0) + abs(end) + 1e-300)
        if share > left:
            term, left = j, share
    for j in range(len(correlations)):
        correlations[j] = left * correlations[j] + (1 - left) * at_least_squares[j]
    return term, left * level


def subspace_pursuit(dictionary: Dictionary, y: Array, preference: Array) -> Selection:
    """Dai and Milenkovic's method over a growing sparsity, which leave-one-out chooses."""
    weights = _weights(dictionary, preference)
    best, least, setbacks = Selection(np.zeros(1, int), np.zeros(1)), np.inf, 0
    for sparsity in _sparsities(min(len(y) // 2, int(np.count_nonzero(weights)), MOST_TERMS)):
        terms = np.append(0, _pursue(dictionary, y - y.mean(), weights, sparsity))
        error = fit_terms(dictionary.design[terms], y, np.zeros(len(terms))).corrected_error
        setbacks = 0 if error < least else setbacks + 1
        if error < least:
            best, least = Selection(terms, np.zeros(len(terms))), error
        if least < EXACT or (setbacks >= 3 and sparsity > 12):
            break
    return best


def _sparsities(most: int) -> Iterator[int]:
    sparsity = 1
    while sparsity < most:
        yield sparsity
        sparsity = max(sparsity + 1, round(_SPARSITY_GROWTH * sparsity))
    if most:
        yield most


def _pursue(dictionary: Dictionary, y: Array, weights: Array, sparsity: int) -> Indices:
    def project(terms: Indices) -> tuple[Array, Array]:
        rows = dictionary.exact_unit(terms)
        gram = rows @ rows.T + 1e-12 * np.eye(len(terms))
        coefficients = cho_solve(cho_factor(gram, check_finite=False), rows @ y, check_finite=False)
        return coefficients, y - coefficients @ rows

    def largest(scores: Array) -> Indices:
        return np.argpartition(-np.abs(scores), sparsity - 1)[:sparsity]

    support, residual = np.empty(0, int), y
    for _ in range(_MOST_SWEEPS):
        merged = np.union1d(support, largest(weights * dictionary.correlations(residual)))
        pruned = merged[largest(weights[merged] * project(merged)[0])]
        remainder = project(pruned)[1]
        if len(support) and remainder @ remainder >= 0.999 * (residual @ residual):
            break
        support, residual = pruned, remainder
    return support[weights[support] > 0]


def _weights(dictionary: Dictionary, preference: Array) -> Array:
    return np.where(np.isfinite(dictionary.lengths), np.exp(preference), 0)
