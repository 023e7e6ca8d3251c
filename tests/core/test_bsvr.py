import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize, minimize_scalar
from scipy.spatial.distance import cdist
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, Matern

from core.bsvr.dual import solve_dual
from core.bsvr.evidence import evidence
from core.bsvr.hyperparameters import Hyperparameters
from core.bsvr.kernel import Kernel
from core.bsvr.model import Bsvr
from core.bsvr.tuning import tune
from core.surrogate.scaling import Scaling

THETA = np.array([0.8, 0.3])


def hyperparameters(
    nugget=1e-3,
    epsilon=0.02,
):
    return Hyperparameters(Kernel.radial("gaussian", THETA, np.zeros(2)), nugget, epsilon)


def sample(count=40, seed=0, noise=0.02):
    rng = np.random.default_rng(seed)
    z = rng.uniform(-1.7, 1.7, (count, 2))
    return z, np.sin(2 * z[:, 0]) + z[:, 1] ** 2 / 2 + noise * rng.standard_normal(count)


def dense_beta(dual, count):
    beta = np.zeros(count)
    beta[dual.support] = dual.beta
    return beta


def test_fused_kernel_matches_numpy():
    a, b = np.random.default_rng(0).normal(0, 3, (2, 67, 2))
    expected = np.exp(-cdist(a * np.sqrt(THETA), b * np.sqrt(THETA), "sqeuclidean"))
    kernel = hyperparameters().kernel
    np.testing.assert_allclose(kernel.matrix(a, b), expected, rtol=1e-13, atol=1e-60)
    np.testing.assert_allclose(kernel.weighted_sum(a, b, b[:, 0].copy()), expected @ b[:, 0], atol=1e-13)


@given(st.integers(0, 999), st.integers(2, 60), st.floats(-9, 0), st.floats(-6, 0.5))
def test_dual_meets_its_optimality_conditions(seed, count, log_nugget, log_epsilon):
    z, y = sample(count, seed)
    epsilon = 10**log_epsilon
    A = hyperparameters(10**log_nugget).gram(z)
    beta = dense_beta(solve_dual(A, y, epsilon), count)
    residual, rounding = y - A @ beta, 1e-13 * (1 + np.abs(beta).sum())
    np.testing.assert_allclose(residual[beta != 0], epsilon * np.sign(beta[beta != 0]), rtol=0, atol=rounding)
    assert (np.abs(residual[beta == 0]) <= epsilon + rounding).all()


def test_dual_solves_the_primal_problem():
    z, y = sample(15)
    hyper = hyperparameters(nugget=0.05, epsilon=0.2)
    root = np.linalg.cholesky(hyper.covariance(z, z) + 1e-12 * np.eye(15))

    def primal(weights):
        return weights @ weights / 2 + np.sum(np.maximum(np.abs(y - root @ weights) - 0.2, 0) ** 2) / (2 * 0.05)

    model = Bsvr.fit(hyper, z, y)
    assert 0 < len(model.dual.support) < 15
    np.testing.assert_allclose(model.predict(z), root @ minimize(primal, np.zeros(15), tol=1e-10).x, atol=1e-4)


def test_a_vanishing_tube_gives_gaussian_process_regression():
    (z, y), (new, _) = sample(), sample(seed=1)
    process = GaussianProcessRegressor(RBF(1 / np.sqrt(2 * THETA)), alpha=1e-3, optimizer=None).fit(z, y)
    mean, std = process.predict(new, return_std=True)
    model = Bsvr.fit(hyperparameters(epsilon=1e-12), z, y)
    np.testing.assert_allclose(model.predict(new), mean, atol=1e-8)
    np.testing.assert_allclose(model.variance(new) / model.amplitude(new), std**2, atol=1e-10)


def test_evidence_is_the_dense_formula_at_its_best_amplitude():
    z, y = sample()
    hyper = hyperparameters()
    found = evidence(hyper, z, y)

    def dense(log_amplitude):
        K, C = np.exp(log_amplitude) * hyper.covariance(z, z), 1 / (np.exp(log_amplitude) * hyper.nugget)
        beta = dense_beta(solve_dual(K + np.eye(40) / C, y, hyper.epsilon), 40)
        S = np.flatnonzero(beta)
        log_determinant = np.linalg.slogdet(np.eye(len(S)) + C * K[np.ix_(S, S)])[1]
        Z = 2 * hyper.epsilon + np.sqrt(2 * np.pi / C)
        return beta @ K @ beta / 2 + beta @ beta / (2 * C) + log_determinant / 2 + 40 * np.log(Z)

    best = minimize_scalar(dense, (-3, 3))
    assert (found.value, found.amplitude) == pytest.approx((best.fun, np.exp(best.x)), rel=1e-5)


RICH = np.array([THETA, [0.3, 0.1], [4, 9], [0.4, -0.2], [0.2, -0.1], [-0.1, 0.05], [0.3, 0]])


@pytest.mark.parametrize(
    ("profile", "nu", "length"),
    [("matern52", 2.5, 1), ("matern32", 1.5, np.sqrt(3 / 5)), ("matern12", 0.5, np.sqrt(1 / 5))],
)
def test_matern_kernels_match_scikit_learn(profile, nu, length):
    z, _ = sample(41)
    expected = Matern(length / np.sqrt(THETA), nu=nu)(z)
    np.testing.assert_allclose(Kernel.radial(profile, THETA, np.zeros(2)).matrix(z, z), expected, atol=1e-13)


def test_the_full_kernel_matches_its_formula():
    z, y = sample(21)
    theta, r, t, a, b, g, c = RICH
    w = np.expm1(a * np.column_stack([np.log1p(c[0] * z[:, 0]) / c[0], z[:, 1]])) / a
    squared, envelope = (w[:, None] - w) ** 2, np.exp(z @ b + z**2 @ g)
    expected = 1 + np.outer(envelope, envelope) * np.exp(-squared @ theta) * np.prod(
        1 - r + r * np.exp(-t * squared), axis=2
    )
    kernel = Kernel("gaussian", RICH, enveloped=True)
    np.testing.assert_allclose(kernel.matrix(z, z), expected)
    np.testing.assert_allclose(kernel.weighted_sum(z.copy(), z, y), expected @ y)
    np.testing.assert_allclose(kernel.diagonal(z), expected.diagonal())


@pytest.mark.parametrize("epsilon", [1e-9, 0.02])
@pytest.mark.parametrize(
    ("profile", "enveloped"), [("gaussian", False), ("matern52", True), ("matern32", False), ("matern12", False)]
)
def test_evidence_gradient_matches_finite_differences(epsilon, profile, enveloped):
    z, y = sample()

    def at(step):
        kernel = Kernel(profile, RICH + np.append(step[:12], [0, 0]).reshape(7, 2), enveloped)
        return evidence(Hyperparameters(kernel, 1e-3 * np.exp(step[12]), epsilon * np.exp(step[13])), z, y)

    differences = [(at(step).value - at(-step).value) / 2e-6 for step in 1e-6 * np.eye(14)]
    np.testing.assert_allclose(np.append(*at(np.zeros(14)).gradient()), differences, atol=1e-4)
    found, steps = at(np.zeros(14)), 1e-6 * np.eye(14)[:12]
    pushed = np.column_stack([(at(step).A - at(-step).A) @ y / 2e-6 for step in steps])
    np.testing.assert_allclose(
        found.hyper.kernel.pushes(z, found.hyper.covariance(z, z), y).reshape(40, -1), pushed, atol=1e-6
    )


@pytest.mark.parametrize(("epsilon", "tolerance"), [(1e-9, 1e-6), (1e-3, 0.02), (0.02, 0.35)])
def test_leave_one_out_agrees_with_real_refits(epsilon, tolerance):
    """It is exact while the support set stays, so a wider tube needs a wider tolerance."""
    z, y = sample()
    hyper = hyperparameters(epsilon=epsilon)
    refits = [y[i] - Bsvr.fit(hyper, np.delete(z, i, 0), np.delete(y, i)).predict(z[[i]])[0] for i in range(40)]
    fast = Bsvr.fit(hyper, z, y).held_out_residuals
    assert np.linalg.norm(fast - refits) <= tolerance * np.linalg.norm(refits)


def test_updates_give_the_model_of_a_full_fit_however_they_are_split():
    (z, y), (new, _) = sample(60), sample(seed=1)
    start = Bsvr.fit(hyperparameters(), z[:30], y[:30])
    at_once = start.extended(z[30:], y[30:])
    in_parts = start.extended(z[30:41], y[30:41]).extended(z[41:], y[41:])
    full = Bsvr.fit(hyperparameters(), z, y)
    assert sorted(at_once.dual.support) == sorted(full.dual.support)
    np.testing.assert_allclose(at_once.predict(new), full.predict(new), atol=1e-9)
    np.testing.assert_allclose(at_once.held_out_residuals, full.held_out_residuals, atol=1e-9)
    np.testing.assert_array_equal(in_parts.predict(new), at_once.predict(new))


def test_draws_have_the_posterior_covariance():
    (z, y), (new, _) = sample(12), sample(600, seed=1)
    model = Bsvr.fit(hyperparameters(epsilon=1e-9), z, y)
    process = GaussianProcessRegressor(RBF(1 / np.sqrt(2 * THETA)), alpha=1e-3, optimizer=None).fit(z, y)
    expected = model.amplitude(new) * process.predict(new, return_cov=True)[1]
    draws = model.deviations(new, 8000, np.random.default_rng(0))
    assert np.abs(np.cov(draws.T) - expected).max() < 5 * np.sqrt(2 / 8000) * expected.max()


def test_tuning_finds_the_noise_and_the_input_that_does_not_matter():
    rng = np.random.default_rng(0)
    z = rng.uniform(-1.7, 1.7, (150, 2))
    y = np.sin(2 * z[:, 0]) + 0.1 * rng.standard_normal(150)
    model = Bsvr.fit(tune(z, y, "gaussian", [np.zeros(2)]), z, y)
    assert np.sqrt(1 / model.describe(Scaling.of(y))["hyperparameters"]["C"]) == pytest.approx(0.1, rel=0.2)
    assert model.prior.kernel.parameters[0, 1] < 0.01 * model.prior.kernel.parameters[0, 0]


def test_tuning_widens_the_tube_for_bounded_noise():
    rng = np.random.default_rng(0)
    z = rng.uniform(-1.7, 1.7, (300, 1))
    y = np.sin(2 * z[:, 0]) + rng.uniform(-0.005, 0.005, 300)
    model = Bsvr.fit(tune(z, y, "gaussian", [np.zeros(1)]), z, y)
    assert model.prior.epsilon > 1e-3
    assert len(model.dual.support) < 200
