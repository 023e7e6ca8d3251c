"""A Gaussian process that is seen only through the interval in which each run's value lies.

With two intervals it is a probit classifier. It is fitted by expectation propagation (EP): Rasmussen and Williams
(2006), section 3.6. The noise is the kernel's nugget, so that the likelihood is the interval itself.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg.lapack import dtrtri
from scipy.optimize import minimize
from scipy.special import log_ndtr

from core.arrays import Array, Indices, Plain, in_blocks
from core.bsvr.draws import draws
from core.bsvr.dual import factorise
from core.bsvr.hyperparameters import Hyperparameters
from core.bsvr.kernel import Kernel
from core.bsvr.loops import THETA
from core.surrogate import widths

_TUNING_RUNS = 250
_NO_NOISE = 1e-7
_CLEAR_GAIN = 2.0
"""In log evidence: "positive" on the scale of Kass and Raftery (1995)."""


class _Sites(NamedTuple):
    """The Gaussian factor that stands in for each run's interval."""

    precision: Array
    shift: Array  # its mean times its precision


class _Posterior(NamedTuple):
    sites: _Sites
    root: Array  # (n, n) with rootᵀ·root = (K + the sites' variances)⁻¹
    weights: Array  # (n,) of the kernels in the mean
    cavity: Array  # (2, n) the mean and variance at each run, given the others
    log_evidence: float


@dataclass(frozen=True, eq=False)
class Ordinal:
    prior: Hyperparameters
    amplitude: float
    z: Array  # (n, d)
    weights: Array  # (n,)
    precision: Array  # (n,) of the sites

    @property
    def noise_std(self) -> float:
        return float(np.sqrt(self.amplitude * self.prior.nugget)) if self.prior.nugget > _NO_NOISE else 0.0

    @property
    def cost(self) -> int:
        return int(len(self.z) * self.prior.kernel.cost)

    def mean(self, z: Array) -> Array:
        return self.prior.kernel.weighted_sum(z, self.z, self.amplitude * self.weights)

    def std(self, z: Array) -> Array:
        left = in_blocks(lambda block: self.prior.variance_left(block, self._whitened(block)), z, len(self.z))
        return np.sqrt(self.amplitude * left)

    def samples(self, z: Array, count: int, rng: np.random.Generator) -> Array:
        """Shape (count, m), without the noise."""
        spread = widths.BOUNDARY_ALLOWANCE * np.sqrt(self.amplitude)
        return self.mean(z) + spread * draws(self.prior, z, self._whitened(z), count, rng)

    @cached_property
    def _root(self) -> Array:
        return _root(self.amplitude * self.prior.gram(self.z), self.precision)[0]

    def _whitened(self, z: Array) -> Array:
        return np.sqrt(self.amplitude) * self._root @ self.prior.covariance(self.z, z)

    def saved(self) -> Plain:
        fitted = {"amplitude": self.amplitude, "z": self.z, "weights": self.weights, "precision": self.precision}
        return self.prior.saved() | fitted

    @classmethod
    def load(cls, saved: Plain) -> Self:
        arrays = (np.array(saved[key]) for key in ("z", "weights", "precision"))
        return cls(Hyperparameters.load(saved), saved["amplitude"], *arrays)


class OrdinalFit(NamedTuple):
    model: Ordinal
    held_out: Array  # (2, n) the mean and standard deviation at each run, with the noise, given the other runs
    log_evidence: float  # of the runs that it was tuned on


def fit_ordinal(
    z: Array, classes: Indices, edges: Array, noisy: bool | None = None, most_runs: int = 1000
) -> OrdinalFit:
    """Class k lies between `edges` k − 1 and k, which are of about unit size. Evidence settles a `noisy` of None."""
    limits = np.r_[-np.inf, edges, np.inf]
    low, high, order = limits[classes], limits[classes + 1], np.random.default_rng(0).permutation(len(z))
    if len(np.unique(z, axis=0)) < len(np.unique(np.column_stack([z, classes]), axis=0)):
        noisy = True
    some = _with_every_class(order[:_TUNING_RUNS], classes)
    fits = [_tuned(z[some], low[some], high[some], option) for option in ((False, True) if noisy is None else (noisy,))]
    log_evidence, prior, amplitude = max(fits, key=lambda fit: fit[0] - _CLEAR_GAIN * (fit[1].nugget > _NO_NOISE))

    def fitted(rows: Indices) -> tuple[Ordinal, _Posterior]:
        found = _propagate(amplitude * prior.gram(z[rows]), low[rows], high[rows], None)
        return Ordinal(prior, amplitude, z[rows], found.weights, found.sites.precision), found

    if len(z) > most_runs and prior.nugget <= _NO_NOISE:  # only the runs near an edge say where it is
        rough = fitted(some)[0]
        order = np.argsort(np.minimum(rough.mean(z) - low, high - rough.mean(z)) / rough.std(z), kind="stable")
        order = np.r_[some, order[~np.isin(order, some)]]
    model, found = fitted(kept := _with_every_class(order[:most_runs], classes))
    held_out, rest = np.empty((2, len(z))), np.delete(np.arange(len(z)), kept)
    held_out[:, kept] = found.cavity[0], np.sqrt(found.cavity[1])
    if len(rest):
        held_out[:, rest] = model.mean(z[rest]), np.hypot(model.std(z[rest]), model.noise_std)
    return OrdinalFit(model, held_out, log_evidence)


def _with_every_class(rows: Indices, classes: Indices) -> Indices:
    return np.union1d(rows, np.unique(classes, return_index=True)[1])


def _tuned(z: Array, low: Array, high: Array, noisy: bool) -> tuple[float, Hyperparameters, float]:
    """The best log evidence, with its hyperparameters and amplitude. The search is over ln θ, ln η and ln amplitude."""
    d, sites = z.shape[1], None
    centre = np.r_[np.full(d, np.log(0.05 / d)), np.log(0.05 if noisy else _NO_NOISE), np.log(10)]
    # A weak normal prior, in which the inputs share a part of their ln θ.
    covariance = np.diag(np.r_[np.full(d, 1.5**2), 3**2, 2**2])
    covariance[:d, :d] += 2**2
    precision = np.linalg.inv(covariance)

    def decoded(x: Array) -> tuple[Hyperparameters, float]:
        kernel = Kernel.radial("matern52", np.exp(x[:d]), np.zeros(d))
        with_constant = Kernel(kernel.profile, kernel.parameters, enveloped=True)  # a flat envelope gives 1 + k
        return Hyperparameters(with_constant, float(np.exp(x[d])) if noisy else _NO_NOISE, 0.0), float(np.exp(x[-1]))

    def objective(x: Array) -> tuple[float, Array]:
        nonlocal sites
        prior, amplitude = decoded(x)
        A = prior.gram(z)
        found = _propagate(amplitude * A, low, high, sites)
        sites, pull = found.sites, precision @ (x - centre)
        W = amplitude * (found.root.T @ found.root - np.outer(found.weights, found.weights)) / 2  # eq. 5.27
        by_theta = prior.kernel.gradient(z, A, W)[THETA] * np.exp(x[:d])
        gradient = np.r_[by_theta, noisy * prior.nugget * W.trace(), np.sum(W * A)]
        # In the log of a cost that is at least 1, so that the first step is short however poor the start.
        cost = 1 + (x - centre) @ pull / 2 - found.log_evidence
        return 10 * np.log(cost), 10 * (gradient + pull) / cost

    bounds = [(-12, 4)] * d + [(-10, 3) if noisy else (centre[d], centre[d]), (-3, 9)]
    best = minimize(
        objective, centre, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxfun": 25, "gtol": 2 / len(z)}
    )
    return 1 - float(np.exp(best.fun / 10)), *decoded(best.x)


def _root(K: Array, precision: Array) -> tuple[Array, float]:
    """L⁻¹S and ln det L, for LLᵀ = I + SKS with S² the sites' precisions."""
    s = np.sqrt(precision)
    L = factorise(s[:, None] * K * s + np.eye(len(s)))
    return dtrtri(L.T, lower=False)[0].T * s, float(np.log(L.diagonal()).sum())


def _propagate(K: Array, low: Array, high: Array, start: _Sites | None) -> _Posterior:
    """Damped parallel updates, until no run's mean moves by a hundredth of its standard deviation."""
    tau, nu = start or _Sites(np.zeros(len(K)), np.zeros(len(K)))
    for _ in range(60):
        root, log_determinant = _root(K, tau)
        V = root @ K
        weights = root.T @ (root @ np.divide(nu, tau, out=np.zeros(len(K)), where=tau > 0))
        mean, variance = K @ weights, np.maximum(K.diagonal() - np.sum(V**2, axis=0), 1e-14 * K.diagonal())
        cavity_variance = 1 / np.maximum(1 / variance - tau, 1 / K.diagonal())
        cavity_mean = mean - cavity_variance * weights
        log_mass, tilted_mean, tilted_variance = truncated_normal(cavity_mean, cavity_variance, low, high)
        sites = _Sites(tau, nu)
        if np.max((tilted_mean - mean) ** 2 / variance + (tilted_variance / variance - 1) ** 2 / 4) < 1e-4:
            break
        gain = np.maximum(1 / tilted_variance - 1 / cavity_variance, 1e-12 / cavity_variance)
        tau, nu = (
            tau + 0.6 * (gain - tau),
            nu + 0.6 * (gain * tilted_mean + (tilted_mean - cavity_mean) / cavity_variance - nu),
        )
    # Eq. 3.65, with the sites' means written through the weights, in which no precision divides.
    at_sites = np.log1p(sites.precision * cavity_variance) - weights * cavity_mean
    # The rest is what fitting costs beside leaving one out. It gains only where EP has broken down.
    rest = at_sites.sum() / 2 - log_determinant
    log_evidence = float(log_mass.sum() + min(rest, -rest / 10))
    return _Posterior(sites, root, weights, np.array([cavity_mean, cavity_variance]), log_evidence)


def truncated_normal(mean: Array, variance: Array, low: Array, high: Array) -> tuple[Array, Array, Array]:
    """The log of a normal distribution's mass between `low` and `high`, and its mean and variance there."""
    std = np.sqrt(variance)
    a, b = (low - mean) / std, (high - mean) / std
    sign = np.where(a > -b, -1, 1)  # mirrored into the lower tail, where `log_ndtr` keeps its digits
    a, b = np.minimum(sign * a, sign * b), np.clip(np.maximum(sign * a, sign * b), -300, 1e3)
    a = np.clip(a, -1e3, b - 1e-6)
    log_mass = log_ndtr(b) + np.log(-np.expm1(log_ndtr(a) - log_ndtr(b)))
    at_a, at_b = (np.exp(-(t**2) / 2 - log_mass) / np.sqrt(2 * np.pi) for t in (a, b))
    shrunk = np.clip(1 + a * at_a - b * at_b - (at_a - at_b) ** 2, 1e-6, 1)
    return log_mass, np.clip(mean + sign * std * (at_a - at_b), low, high), variance * shrunk
