"""Other tools, each near its defaults. A fit takes standardised runs and gives a function that predicts."""

import math
import warnings
from collections.abc import Callable

import numpy as np
import openturns as ot
import pylibkriging
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel

from benchmarks.cases import Case
from benchmarks.harness import latin_hypercube
from core.arrays import Array
from core.inputs.space import InputSpace
from core.pce.terms import hyperbolic_terms

Predict = Callable[[Array], Array]


def scikit_learn(z: Array, y: Array) -> GaussianProcessRegressor:
    d = z.shape[1]
    kernel = ConstantKernel() * RBF(np.full(d, 0.3 * math.sqrt(d))) + WhiteKernel(1e-3, (1e-10, 1))
    with warnings.catch_warnings(action="ignore"):
        return GaussianProcessRegressor(kernel, normalize_y=True).fit(z, y)


def libkriging(z: Array, y: Array, kernel: str) -> Predict:
    model = pylibkriging.Kriging((y - y.mean()) / y.std(), z, kernel)
    return lambda points: y.mean() + y.std() * np.ravel(model.predict(points, False, False, False)[0])


def largest_variance_design(case: Case, budget: int, seed: int, standardise: Callable[[Array], Array]) -> Array:
    """From 10 runs for each input, by libKriging's Matérn 5/2 model, tuned again after each fifth of growth."""
    x = latin_hypercube(case.space, min(10 * len(case.laws), budget // 2), seed)
    pool = latin_hypercube(case.space, 10_000, seed + 1000)
    while len(x) < budget:
        y = case.function(x.T)
        lengths = np.ravel(pylibkriging.Kriging((y - y.mean()) / y.std(), standardise(x), "matern5_2").theta())
        known, points = len(x), np.vstack([x, pool])
        scaled, rows, order = standardise(points) * math.sqrt(5) / lengths, np.empty((0, len(points))), []
        variance = np.ones(len(points))
        while len(order) < min(budget, math.ceil(1.2 * known)):  # a pivoted Cholesky factorisation
            order.append(pivot := len(order) if len(order) < known else int(variance.argmax()))
            gaps = np.abs(scaled - scaled[pivot])
            row = np.prod(1 + gaps + gaps**2 / 3, axis=1) * np.exp(-gaps.sum(axis=1)) - rows[:, pivot] @ rows
            rows = np.vstack([rows, row / math.sqrt(abs(row[pivot]) + 1e-12)])
            variance -= rows[-1] ** 2
            variance[pivot] = -1
        x, pool = points[order], np.delete(points, order, axis=0)
    return x


def openturns_lars(space: InputSpace, z: Array, y: Array, degree: int, q: float) -> ot.FunctionalChaosResult:
    """With corrected leave-one-out, on standardised inputs: Legendre or Hermite polynomials."""
    laws = [ot.Normal() if m.unbounded else ot.Uniform(-math.sqrt(3), math.sqrt(3)) for m in space.marginals]
    order = ot.LinearEnumerateFunction(len(laws)) if q == 1 else ot.HyperbolicAnisotropicEnumerateFunction(len(laws), q)
    basis = ot.OrthogonalProductPolynomialFactory(list(map(ot.UniVariateDistributionPolynomialFactory, laws)), order)
    size = len(hyperbolic_terms(len(laws), degree, q, 10**5))
    lars = ot.LeastSquaresStrategy(ot.LeastSquaresMetaModelSelectionFactory(ot.LARS(), ot.CorrectedLeaveOneOut()))
    chaos = ot.FunctionalChaosAlgorithm(z, y[:, None], ot.JointDistribution(laws), ot.FixedStrategy(basis, size), lars)
    chaos.run()
    return chaos.getResult()


def adaptive_lars(space: InputSpace, z: Array, y: Array, most_terms: int = 4000) -> Predict:
    """The degree with the best leave-one-out error."""
    q = 1 if space.dimension <= 15 else 0.5
    degrees = [p for p in (2, 3, 4, 6, 8, 11, 14) if hyperbolic_terms(space.dimension, p, q, most_terms)]
    best = min((openturns_lars(space, z, y, p, q) for p in degrees), key=lambda fit: min(fit.getErrorHistory()))
    return lambda points: np.ravel(best.getMetaModel()(points))
