import numpy as np
import pytest
from scipy import stats
from scipy.integrate import quad

from core.bsvr.hyperparameters import Hyperparameters
from core.bsvr.kernel import Kernel
from core.bsvr.model import Bsvr
from core.ensemble.power import Power
from core.ensemble.spec import AutoSurrogate
from core.forms.ordinal import _propagate, truncated_normal
from core.surrogate.output import OutputModel
from core.surrogate.sentinels import sentinel_runs
from core.surrogate.storage import Snapshot, dump_models, load_models
from core.surrogate.untested import Untested
from tests.support import UNIT_SQUARE, normal, space_of

AUTO = AutoSurrogate(kind="auto")


@pytest.mark.parametrize(("low", "high"), [(-np.inf, 0.3), (2, np.inf), (-1, 4), (30, 31)])
def test_truncated_normal_matches_scipy(low, high):
    _, mean, variance = truncated_normal(*np.array([[1.0], [4.0], [low], [high]]))
    expected = stats.truncnorm((low - 1) / 2, (high - 1) / 2, 1, 2).stats()
    np.testing.assert_allclose([mean[0], variance[0]], expected, rtol=1e-6)


def test_evidence_of_intervals_matches_the_normal_integral():
    z = np.random.default_rng(0).normal(size=(6, 2))
    K = Kernel.radial("matern52", 0.3, np.zeros(2)).matrix(z, z) + 0.1 * np.eye(6)
    low, high = np.array([[0, -np.inf, 0.2, -1, 0, -np.inf], [np.inf, 0, 1, 0.5, np.inf, 0.5]])
    integral = stats.multivariate_normal(cov=K, seed=0).cdf(high, lower_limit=low)
    assert _propagate(K, low, high, None).log_evidence == pytest.approx(np.log(integral), abs=0.03)


def test_noise_variance_is_that_of_the_loss():
    rng, epsilon = np.random.default_rng(0), 0.3
    z = rng.normal(size=(40, 1))
    model = Bsvr.fit(Hyperparameters(Kernel.radial("gaussian", 0.3, np.zeros(1)), 0.1, epsilon), z, rng.normal(size=40))
    variance = model.amplitude(z)[0] * 0.1
    mass, second = (
        quad(lambda r, k=k: r**k * np.exp(-(max(r - epsilon, 0) ** 2) / (2 * variance)), 0, 50, points=[epsilon])[0]
        for k in (0, 2)
    )
    assert model.noise_variance(z)[0] == pytest.approx(second / mass)


@pytest.mark.parametrize(
    ("form", "function"),
    [
        ("Smooth", lambda a, b, _: np.maximum(a + b, 0.3)),
        ("Smooth", lambda a, b, rng: (5 + a) * rng.exponential(size=len(a))),
        ("Steps", lambda a, b, _: 1.0 * (a > b)),
        ("Split", lambda a, b, _: b + 5 * (a > 0)),
        ("Extreme", lambda a, b, _: np.minimum(a + 0.1 * b**2, 1 - b)),
        ("Ratio", lambda a, b, _: (10 + a) / (3 + b)),
    ],
)
def test_each_form_is_chosen_for_its_kind_and_stored_whole(form, function):
    space, rng = space_of([normal("a"), normal("b")]), np.random.default_rng(0)
    z, new = rng.normal(size=(2, 50, 2))
    model = OutputModel.fit(AUTO, space, z, function(*z.T, rng), 0)
    loaded = load_models(dump_models(Snapshot({"y": model}, 0, "")), AUTO, space).models["y"]
    assert type(loaded.form).__name__ == form
    np.testing.assert_allclose(loaded.values(new, new[:, :1]), model.values(new, new[:, :1]), atol=1e-9)
    np.testing.assert_allclose(loaded.std(new), model.std(new), rtol=1e-2, atol=1e-6)


def test_runs_sent_to_where_the_output_is_zero_do_not_make_it_span_decades():
    y = np.r_[np.linspace(-2, 2, 10), np.linspace(-1e-3, 1e-3, 40)]
    assert len(Power.options(y, 0.0)) > 1
    assert len(Power.options(y, 0.0, lambda: np.r_[np.ones(10), np.full(40, 1e-3)])) == 1


def test_one_or_two_runs_off_a_mass_are_not_the_only_values_there():
    z = np.random.default_rng(0).uniform(-1.7, 1.7, (30, 2))
    model = OutputModel.fit(AUTO, space_of(UNIT_SQUARE), z, z[:, 0] * (z[:, 0] >= np.sort(z[:, 0])[-2]), 0)
    assert (model.support.masses, model.support.is_discrete) == ((0,), False)


@pytest.mark.parametrize(("dimension", "count"), [(1, 8), (3, 6), (3, 40), (20, 24), (100, 30)])
def test_random_runs_leave_no_end_open_even_with_heavy_tails(dimension, count):
    heavy = {"distribution": "gamma", "mean": 1, "std": 3}
    space = space_of([{"name": "x0", **heavy}, *(normal(f"x{i}") for i in range(1, dimension))])
    for scores in np.random.default_rng(0).normal(size=(20, count, dimension)):
        assert not Untested.of(space, space.from_scores(scores)).is_open


def test_code_at_the_same_position_of_every_field_takes_no_run_away():
    y = np.column_stack([np.linspace(0, 1, 5), np.full(5, -999)])
    y[3, 0] = -9999
    assert sentinel_runs(y, "auto").tolist() == [False, False, False, True, False]
