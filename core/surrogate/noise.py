"""Noise of any shape, whose size may vary over the inputs.

A power of the output is its trend plus s(z)·e. The log of s² is a sparse regression on the squared residuals, and e
follows the standardised residuals themselves.
"""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import ndtri
from scipy.stats import normaltest

from core.arrays import Array, Indices, Plain
from core.ensemble.power import Power

FEWEST_RUNS = 20
_SCORES = np.linspace(-4, 4, 33)
_WEIGHTS = np.exp(-(_SCORES**2) / 2) / np.exp(-(_SCORES**2) / 2).sum()
_FARTHEST_SCORE = 40.0
_MOST_TERMS = 6
_CLEAR_GAIN = 2.0
"""In log likelihood: "positive" evidence on the scale of Kass and Raftery (1995)."""


@dataclass(frozen=True, eq=False)
class Noise:
    power: Power
    box: Array  # (2, d + 1) the runs' range, in each input and in the trend; s is constant outside it
    terms: Indices  # (k,) of `_features`
    coefficients: Array  # (k,) of ln s²
    root: Array  # (k, k) of their covariance
    scores: Array  # ascending normal scores
    quantiles: Array  # of e, at those
    residuals: Array  # (n,) standardised, ascending

    @classmethod
    def fit(cls, z: Array, y: Array, trend: Array, held_out: Array, origin: float | None) -> Self:
        """`trend` is the model's mean at the runs, and `held_out` their residuals when each is left out."""
        # Each run pulls the trend towards itself. Its two residuals differ by that share, the leverage.
        leverage = np.clip(1 - np.sum((y - trend) ** 2) / max(float((y - trend) @ held_out), 1e-200), 0, 0.9)
        points = np.column_stack([z, trend])
        box = np.array([points.min(axis=0), points.max(axis=0)])
        fits: list[tuple[float, Self]] = []
        features = _features(points, box)
        keeps_sign = origin is not None and np.all((trend > origin) == (y > origin))
        for power in Power.keeping_sign(y, origin if keeps_sign else None):
            residuals = (power.forward(y) - power.forward(trend)) / np.sqrt(1 - leverage)
            terms, coefficients, root, misfit = _log_variance(features, residuals - residuals.mean())
            standardised = np.sort(residuals * np.exp(-features[:, terms] @ coefficients / 2))
            cost = misfit + power.log_jacobian(y) + _CLEAR_GAIN * (power.power != 1)
            noise = cls(power, box, terms, coefficients, root, *_shape(standardised), standardised)
            # A power can fit the bulk best and yet, turned back, give a tail that the runs do not have.
            if not fits or noise.mean_and_variance(z, trend)[1].mean() < 2 * np.mean((y - trend) ** 2 / (1 - leverage)):
                fits.append((cost, noise))
        return min(fits, key=lambda fit: fit[0])[1]

    def values(self, z: Array, trend: Array, noise: Array) -> Array:
        """Runs' values, from standard normal `noise`. All have shape (m,)."""
        centre, spread = self._centre_and_spread(z, trend)
        return self.power.inverse(centre + spread * np.interp(noise, self.scores, self.quantiles))

    def mean_and_variance(self, z: Array, trend: Array) -> tuple[Array, Array]:
        centre, spread = self._centre_and_spread(z, trend)
        if self.power.power == 1:
            mean = _WEIGHTS @ self._nodes
            return centre + spread * mean, spread**2 * (_WEIGHTS @ (self._nodes - mean) ** 2)
        values = self.power.inverse(centre[:, None] + spread[:, None] * self._nodes)
        mean = values @ _WEIGHTS
        return mean, (values - mean[:, None]) ** 2 @ _WEIGHTS

    @cached_property
    def _nodes(self) -> Array:
        return np.interp(_SCORES, self.scores, self.quantiles)

    def _centre_and_spread(self, z: Array, trend: Array) -> tuple[Array, Array]:
        features = _features(np.column_stack([z, trend]), self.box, self.terms)
        # A trend that is fitted to the output itself may cross zero, where the power ends.
        trend = self.power.away_from_origin(trend, self.box[:, -1])
        return self.power.forward(trend), np.exp(features @ self.coefficients / 2)

    def resampled(self, rng: np.random.Generator) -> Self:
        """Another that fits the runs about as well: a Bayesian bootstrap (Rubin 1981), with tails of random slope."""
        shares = np.cumsum(rng.exponential(size=len(self.residuals) + 1))
        scores, quantiles = _with_tails(ndtri(shares[:-1] / shares[-1]), self.residuals, rng)
        # The trend's own posterior already holds the doubt in the mean.
        quantiles += _WEIGHTS @ (self._nodes - np.interp(_SCORES, scores, quantiles))
        coefficients = self.coefficients + self.root @ rng.standard_normal(len(self.terms))
        return replace(self, coefficients=coefficients, scores=scores, quantiles=quantiles)

    def saved(self) -> Plain:
        return asdict(self)

    @classmethod
    def load(cls, saved: Plain) -> Self:
        arrays = {key: np.array(value) for key, value in saved.items() if key != "power"}
        return cls(Power(**saved["power"]), **arrays)


def _features(points: Array, box: Array, terms: Indices | None = None) -> Array:
    """1, then Legendre polynomials of degree 1 and 2 in each column."""
    terms = np.arange(2 * points.shape[1] + 1) if terms is None else terms
    degrees, columns = np.divmod(terms - 1, points.shape[1])
    low, high = box[:, columns]
    u = np.clip(2 * (points[:, columns] - low) / np.maximum(high - low, 1e-12) - 1, -1, 1)
    return np.where(degrees < 0, 1, np.where(degrees == 0, u, 1.5 * u**2 - 0.5))


def _log_variance(features: Array, residuals: Array) -> tuple[Indices, Array, Array, float]:
    """A gamma regression of the squares, with terms added while a score test is passed (Cook and Weisberg 1983).

    Gives the terms, their coefficients, a root of their covariance, and the penalised negative log likelihood.
    """
    squares, price = residuals**2 + 1e-12 * np.mean(residuals**2) + 1e-200, np.log(features.shape[1]) + 1
    terms, coefficients = [0], np.log([squares.mean()])
    while True:
        X = features[:, terms]
        inverse = np.linalg.pinv(X)
        for _ in range(30):  # Fisher scoring
            coefficients += np.clip(inverse @ (squares * np.exp(-X @ coefficients) - 1), -0.5, 0.5)
        excess, rest = squares * np.exp(-X @ coefficients) - 1, features - X @ (inverse @ features)
        dispersion = max(float(excess.var()), 1.0)
        gains = (excess @ rest) ** 2 / (2 * dispersion * (np.sum(rest**2, axis=0) + 1e-9))
        if gains.max() < price or len(terms) == _MOST_TERMS:
            break
        terms, coefficients = [*terms, int(gains.argmax())], np.append(coefficients, 0)
    # The overall level is left to the resampling of the residuals.
    root = np.linalg.qr((inverse - inverse.mean(axis=1, keepdims=True)).T).R.T * np.sqrt(dispersion)
    return np.array(terms), coefficients, root, float(np.sum(X @ coefficients) / 2 + price * len(terms))


def _shape(residuals: Array) -> tuple[Array, Array]:
    """Normal scores and the quantiles at them: the normal distribution's, unless the residuals reject it."""
    if residuals.std() == 0 or normaltest(residuals).pvalue > 0.05:
        scores = np.array([-_FARTHEST_SCORE, _FARTHEST_SCORE])
        return scores, residuals.mean() + residuals.std() * scores
    return _with_tails(ndtri((np.arange(len(residuals)) + 0.5) / len(residuals)), residuals)


def _with_tails(scores: Array, residuals: Array, rng: np.random.Generator | None = None) -> tuple[Array, Array]:
    """Goes on past each extreme with the slope of the outermost residuals, which `rng` varies by its own error."""
    count = max(int(np.sqrt(len(residuals))), 4)
    doubt = np.exp(rng.standard_normal(2) * np.sqrt(2 / count)) if rng else np.ones(2)
    slopes = doubt * [np.ptp(residuals[end]) / np.ptp(scores[end]) for end in (slice(count), slice(-count, None))]
    ends = np.array([-_FARTHEST_SCORE, _FARTHEST_SCORE])
    first, last = residuals[[0, -1]] + slopes * (ends - scores[[0, -1]])
    return np.r_[ends[0], scores, ends[1]], np.r_[first, residuals, last]
