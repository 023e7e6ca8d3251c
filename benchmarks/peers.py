"""Other tools, each near its defaults. A fit takes standardised runs and gives a function that predicts."""

import math
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import openturns as ot
import optuna
import pylibkriging
from egobox import Gpx
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel

from benchmarks.cases import Case
from benchmarks.harness import latin_hypercube
from core.arrays import Array
from core.inputs.space import InputSpace
from core.pce.terms import hyperbolic_terms

Predict = Callable[[Array], Array]


def scikit_learn(z: Array, y: Array, tuned: bool = True) -> GaussianProcessRegressor:
    d = z.shape[1]
    kernel = ConstantKernel() * RBF(np.full(d, 0.3 * math.sqrt(d))) + WhiteKernel(1e-3, (1e-10, 1))
    with warnings.catch_warnings(action="ignore"):
        return GaussianProcessRegressor(kernel, normalize_y=True, optimizer="fmin_l_bfgs_b" if tuned else None).fit(
            z, y
        )


def scikit_learn_loop(case: Case) -> Predict:
    """From 10 runs for each input, it refits and takes the largest variance of 10,000 points. It gives no moments."""
    x, pool = latin_hypercube(case.space, 10 * len(case.laws), 0), latin_hypercube(case.space, 10_000, 1000)
    centre, spread = pool.mean(axis=0), pool.std(axis=0)
    while True:
        model = scikit_learn((x - centre) / spread, case.function(x.T))
        if len(x) == case.budget:
            return lambda points, model=model: model.predict((points - centre) / spread)
        best = model.predict((pool - centre) / spread, return_std=True)[1].argmax()
        x, pool = np.vstack([x, pool[best]]), np.delete(pool, best, axis=0)


def egobox(z: Array, y: Array) -> Predict:
    return Gpx.builder().fit(z, y).predict


def in_blocks(predict: Predict, points: Array, size: int = 2000) -> Array:
    """Small enough for the processor's cache."""
    return np.concatenate([np.ravel(predict(block)) for block in np.array_split(points, -(-len(points) // size))])


def libkriging(z: Array, y: Array, kernel: str) -> Predict:
    model = pylibkriging.Kriging((y - y.mean()) / y.std(), z, kernel)
    # Its time for each point grows with the number of points in a call.
    return lambda points: (
        y.mean() + y.std() * in_blocks(lambda at: model.predict(at, False, False, False)[0], points, 128)
    )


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


class Optuna:
    """A study with the random sampler, on SQLite."""

    def __init__(self, folder: Path, inputs: int) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self._storage = optuna.storages.RDBStorage(f"sqlite:///{folder}/optuna.db")
        self._laws = {f"x{number}": optuna.distributions.FloatDistribution(0, 1) for number in range(inputs)}
        self.study = optuna.create_study(storage=self._storage, sampler=optuna.samplers.RandomSampler())

    def ask(self) -> optuna.Trial:
        return self.study.ask(self._laws)

    def rounds(self, count: int) -> None:
        for _ in range(count):
            self.study.tell(self.ask(), 1.0)

    def add(self, x: Array, y: Array) -> None:
        for point, value in zip(x.tolist(), y.tolist(), strict=True):
            params = dict(zip(self._laws, point, strict=True))
            self.study.add_trial(optuna.trial.create_trial(params=params, distributions=self._laws, value=value))

    def export(self) -> str:
        trials = optuna.load_study(study_name=self.study.study_name, storage=self._storage).get_trials(deepcopy=False)
        return "\n".join(",".join(map(str, [*trial.params.values(), trial.value])) for trial in trials)
