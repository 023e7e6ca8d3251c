from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF

from core.analysis.integration import sobol_rule
from core.bsvr.hyperparameters import Hyperparameters
from core.bsvr.inducing import Inducing
from core.bsvr.kernel import Kernel
from core.bsvr.model import Bsvr
from core.bsvr.spec import BsvrSpec
from core.ensemble.power import Power
from core.ensemble.spec import AutoSurrogate
from core.ensemble.stack import Member, stacked
from core.surrogate.output import OutputModel
from core.surrogate.storage import Snapshot, dump_models, load_models
from tests.support import latin_hypercube, normal, space_of, uniform

AUTO = AutoSurrogate(kind="auto")


def fit(spec, inputs, function, count):
    space, x, new = space_of(inputs), latin_hypercube(inputs, count), latin_hypercube(inputs, 3000, seed=1)
    model = OutputModel.fit(spec, space, space.standardise(x), function(*x.T), seed=0)
    return model, np.mean((model.mean(space.standardise(new))[:, 0] - function(*new.T)) ** 2) / function(*new.T).var()


@pytest.mark.parametrize("origin", [-4.0, 4.0])
def test_a_power_is_invertible_everywhere_and_has_the_slope_that_it_claims(origin):
    y, anywhere = np.linspace(-1.5, 2, 20), np.linspace(-900, 900, 1001) + 0.123
    options = Power.options(y, origin)
    assert [power.power for power in options] == [1, 0, -1, 0.5]
    for power in options:
        latent = power.forward(anywhere)
        np.testing.assert_allclose(power.inverse(latent), anywhere, atol=1e-7)
        differences = (power.inverse(latent + 1e-5) - power.inverse(latent - 1e-5)) / 2e-5
        np.testing.assert_allclose(power.slope(latent), differences, rtol=1e-3)
    assert Power.options(y, 0.0) == [Power()]


def given_errors(residuals, variance_between_runs=0.0):
    return SimpleNamespace(
        held_out_residuals=residuals,
        held_out_variances=np.full(len(residuals), residuals.var()),
        predict=lambda z: np.zeros(len(z)),
        variance=lambda z: np.full(len(z), variance_between_runs),
    )


def test_stacking_cancels_opposite_errors_and_drops_poor_and_wild_members():
    rng = np.random.default_rng(0)
    y, error = rng.standard_normal((2, 200))

    def member(residuals, **options):
        return Member(given_errors(residuals, **options), Power(), y)

    poor, wild = member(50 * rng.standard_normal(200)), member(error / 10, variance_between_runs=1e6)
    stack = stacked(
        [member(error), member(-3 * error), poor, wild], np.ones(200), sobol_rule(space_of([normal("x")]), 4, rng)
    )
    assert [part.weight for part in stack.members] == pytest.approx([0.75, 0.25])


def test_repeats_of_a_point_are_held_out_together():
    rng = np.random.default_rng(0)
    z = np.repeat(rng.uniform(-1, 1, (8, 1)), 3, axis=0)
    y = np.sin(3 * z[:, 0]) + 0.1 * rng.standard_normal(24)
    hyper = Hyperparameters(Kernel.radial("matern52", 2.0, np.zeros(1)), 0.01, 1e-12)
    refits = [y[i] - Bsvr.fit(hyper, z[z[:, 0] != z[i]], y[z[:, 0] != z[i]]).predict(z[[i]])[0] for i in range(24)]
    np.testing.assert_allclose(Bsvr.fit(hyper, z, y).held_out_residuals, refits, atol=1e-8)


@pytest.mark.parametrize(
    ("inputs", "function", "count", "gain"),
    [
        ([uniform(f"x{i}", 1, 9) for i in range(4)], lambda a, b, c, d: a**1.5 * b / (c**2 * d**0.3), 50, 1000),
        (
            [uniform(f"x{i}") for i in range(5)],
            lambda *x: np.sum(np.sin(7 * np.array(x)), axis=0) + x[0] * x[1],
            100,
            100,
        ),
        ([normal(f"x{i}") for i in range(14)], lambda *x: np.sin(x[3]) * x[7] + x[0], 90, 1),
        ([uniform("x")], lambda x: np.abs(x - 0.37) + (x > 0.8), 40, 1),
    ],
    ids=["power law", "fine structure", "idle inputs", "kink and jump"],
)
def test_the_default_beats_the_gaussian_kernel(inputs, function, count, gain):
    assert gain * fit(AUTO, inputs, function, count)[1] < fit(BsvrSpec(kind="bsvr"), inputs, function, count)[1]


@pytest.mark.parametrize("kernel", ["matern52", "product"])
def test_each_named_kernel_suits_its_kind_of_function(kernel):
    functions = {
        "matern52": lambda a, b, c: np.abs(a - b) + c,
        "product": lambda a, b, c: np.sin(9 * a) + np.cos(8 * b) + np.sin(7 * c),
    }
    errors = [
        fit(BsvrSpec(kind="bsvr", kernel=k), [uniform(n) for n in "abc"], functions[kernel], 60)[1]
        for k in (kernel, "gaussian")
    ]
    assert errors[0] < errors[1]


def test_a_stored_stack_predicts_the_same_and_stays_finite_far_away():
    inputs = [uniform("a", 1, 2), uniform("b", 1, 2)]
    model, _ = fit(AUTO, inputs, lambda a, b: 1 / (np.abs(a - 1.4) + b**2), 40)
    z = np.random.default_rng(0).standard_normal((50, 2)) * np.logspace(0, 5.5, 50)[:, None]
    loaded = load_models(dump_models(Snapshot({"y": model}, 0, "")), AUTO, model.space).models["y"]
    np.testing.assert_array_equal(loaded.mean(z), model.mean(z))
    assert np.isfinite([model.mean(z), model.std(z)]).all()


@pytest.fixture(scope="module")
def many_noisy_runs():
    rng = np.random.default_rng(0)
    z = rng.uniform(-1.7, 1.7, (600, 2))
    return z, np.sin(2 * z[:, 0]) + z[:, 1] ** 2 / 2 + 0.1 * rng.standard_normal(600)


def test_inducing_points_agree_with_the_exact_process_and_with_real_refits(many_noisy_runs):
    (z, y), new = many_noisy_runs, np.random.default_rng(1).uniform(-1.7, 1.7, (50, 2))
    sparse = Inducing.fit(Hyperparameters(Kernel.radial("gaussian", 0.4, np.zeros(2)), 1e-2, 0.0), 0.01, z, y, 300)
    process = GaussianProcessRegressor(RBF(1 / np.sqrt(0.8)), alpha=sparse.prior.nugget, optimizer=None)
    mean, std = process.fit(z, y).predict(new, return_std=True)
    assert len(sparse.centres) < 150
    np.testing.assert_allclose(sparse.predict(new), mean, atol=1e-3)
    np.testing.assert_allclose(sparse.variance(new), sparse.scale * std**2, rtol=0.02)
    np.testing.assert_allclose(
        sparse.deviations(new, 4000, np.random.default_rng(0)).var(axis=0), sparse.variance(new), rtol=0.1
    )
    refits = [y[i] - process.fit(np.delete(z, i, 0), np.delete(y, i)).predict(z[[i]])[0] for i in range(5)]
    np.testing.assert_allclose(sparse.held_out_residuals[:5], refits, atol=1e-3)


def test_past_the_exact_limit_every_run_still_counts(many_noisy_runs, monkeypatch):
    monkeypatch.setattr("core.ensemble.spec.EXACT_RUNS", 100)
    (z, y), space = many_noisy_runs, space_of([uniform("a", -(3**0.5), 3**0.5), uniform("b", -(3**0.5), 3**0.5)])
    whole, part = (OutputModel.fit(AUTO, space, z[:count], y[:count], 0) for count in (600, 100))
    stored = load_models(dump_models(Snapshot({"y": whole}, 0, "")), AUTO, space).models["y"]
    errors = [np.mean((model.mean(z)[:, 0] - np.sin(2 * z[:, 0]) - z[:, 1] ** 2 / 2) ** 2) for model in (stored, part)]
    assert errors[0] < errors[1] / 3
    assert whole.noise_std() == pytest.approx([0.1], rel=0.15)
    assert "inducing points among its 600 runs" in stored.describe("auto")["summary"]
    np.testing.assert_allclose(stored.std(z), whole.std(z), rtol=1e-6)
