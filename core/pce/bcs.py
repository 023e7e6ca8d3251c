"""Bayesian compressive sensing, by Tipping and Faul's fast marginal-likelihood updates.

Each coefficient has a normal prior of precision α. A step adds a term, deletes one or changes its α,
whichever raises the evidence most. The noise level falls in stages, and leave-one-out picks the stage.
"""

import numpy as np
from scipy.linalg import cholesky
from scipy.linalg.lapack import dtrtri

from core.arrays import Array
from core.pce.dictionary import Dictionary
from core.pce.least_squares import MOST_TERMS, Selection, fit_terms

_LEAST_GAIN = 0.5
"""In log evidence. A step that gains less ends the stage."""
_NOISE_LEVELS = 3.0 ** -np.arange(-1, 24)
"""Variances, relative to the output's. Below these, the updates lose their digits."""


def bcs(dictionary: Dictionary, y: Array, preference: Array) -> Selection:
    """`preference` is added to each term's gain when additions are ranked."""
    posterior = _Posterior(dictionary, y - y.mean())
    best, least, setbacks = Selection(np.zeros(1, int), np.zeros(1)), np.inf, 0
    for noise in _NOISE_LEVELS * (y.var() or 1):
        posterior.restart(noise)
        for _ in range(3 * len(y)):
            if not posterior.step(preference):
                break
        ridge = noise * posterior.alpha * dictionary.lengths[posterior.active] ** 2
        found = Selection(np.append(0, posterior.active), np.append(0, ridge))
        error = fit_terms(dictionary.design[found.terms], y, found.ridge).corrected_error
        setbacks = 0 if error <= least else setbacks + 1
        if error <= least:
            best, least = found, error
        if setbacks >= 2 or len(posterior.active) >= posterior.most:
            break
    return best


class _Posterior:
    """Over the active terms, which are centred and of length 1. S and Q are Tipping and Faul's, for all terms."""

    def __init__(self, dictionary: Dictionary, y: Array) -> None:
        self._unit = dictionary.exact_unit(np.arange(len(dictionary.design)))
        self._usable, self._projections = np.isfinite(dictionary.lengths), self._unit @ y
        self.most = min(3 * len(y) // 4, MOST_TERMS)
        self._gram = np.empty((self.most, len(self._unit)))  # a row for each active term
        self.active, self.alpha = np.empty(0, int), np.empty(0)

    def restart(self, noise: float) -> None:
        self._beta, gram = 1 / noise, self._gram[: len(self.active)]
        precision = self._beta * gram[:, self.active] + np.diag(self.alpha + 1e-13 * self._beta)
        root = dtrtri(cholesky(precision, check_finite=False))[0] if len(gram) else precision
        self._sigma = root @ root.T
        self._mu = self._beta * root @ (self._projections[self.active] @ root)
        self._S = self._beta - self._beta**2 * np.sum((root.T @ gram) ** 2, axis=0)
        self._Q = self._beta * (self._projections - self._mu @ gram)

    def step(self, preference: Array) -> bool:
        """False if no step is worth taking."""
        variances = self._sigma.diagonal()
        s, q = np.maximum(self._S, 1e-10 * self._beta), self._Q.copy()
        s[self.active] = np.maximum(1 / variances - self.alpha, 1e-10 * self._beta)
        q[self.active] = self._mu / variances
        ratio = np.maximum(q**2 / s, 1) * self._usable + ~self._usable
        gain = (ratio - 1 - np.log(ratio)) / 2
        held_s, held_q = s[self.active], q[self.active]
        change = gain[self.active] - (held_q**2 / (self.alpha + held_s) - np.log1p(held_s / self.alpha)) / 2
        gain[self.active] = 0

        worthwhile = (gain > _LEAST_GAIN) & (len(self.active) < self.most)
        term = int(np.where(worthwhile, gain + preference, -np.inf).argmax())
        deletable = np.flatnonzero(ratio[self.active] == 1)
        if len(deletable):
            self._revise(int(deletable[change[deletable].argmax()]), np.inf)
        elif len(change) and change.max() > max(gain[term] * worthwhile[term], _LEAST_GAIN):
            place = int(change.argmax())
            self._revise(place, held_s[place] / (ratio[self.active[place]] - 1))
        elif worthwhile[term]:
            self._add(term, s[term] / (ratio[term] - 1), s[term])
        else:
            return False
        return True

    def _add(self, term: int, alpha: float, s: float) -> None:
        k, variance = len(self.active), 1 / (alpha + s)
        mean = variance * self._Q[term]
        self._gram[k] = self._unit @ self._unit[term]
        direction = np.append(-self._beta * self._sigma @ self._gram[:k, term], 1)
        self.active, self.alpha = np.append(self.active, term), np.append(self.alpha, alpha)
        grown = np.zeros((k + 1, k + 1))
        grown[:k, :k] = self._sigma
        self._sigma, self._mu = grown, np.append(self._mu, 0)
        self._update(direction, variance, mean)

    def _revise(self, place: int, alpha: float) -> None:
        column = self._sigma[place].copy()
        kappa = 1 / (column[place] + 1 / (alpha - self.alpha[place]))
        self._update(column, -kappa, -kappa * self._mu[place])
        self.alpha[place] = alpha
        if alpha == np.inf:  # the last active term takes its place
            last = len(self.active) - 1
            kept = np.where(np.arange(last) == place, last, np.arange(last))
            self._gram[place] = self._gram[last]
            self.active, self.alpha, self._mu = self.active[kept], self.alpha[kept], self._mu[kept]
            self._sigma = self._sigma[np.ix_(kept, kept)]

    def _update(self, direction: Array, variance: float, mean: float) -> None:
        """Every step changes the posterior by rank one."""
        effect = self._beta * (direction @ self._gram[: len(direction)])
        self._sigma += np.outer(variance * direction, direction)
        self._mu += mean * direction
        self._S -= variance * effect**2
        self._Q -= mean * effect
