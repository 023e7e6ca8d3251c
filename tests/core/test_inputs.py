import numpy as np
import pytest
from scipy import stats
from scipy.special import gamma, ndtr

from core.inputs.designs import sequence_point
from core.pce.basis import Basis
from core.pce.terms import hyperbolic_terms
from service.schemas.definition import Definition
from tests.support import normal, space_of

EULER = np.euler_gamma
# Each law with its mean, standard deviation and quantile function, in closed form.
LAWS = [
    ({"distribution": "uniform", "lower": -3, "upper": 5}, 1, 8 / 12**0.5, lambda p: 8 * p - 3),
    (
        {"distribution": "loguniform", "lower": 1, "upper": np.e},
        np.e - 1,
        ((np.e**2 - 1) / 2 - (np.e - 1) ** 2) ** 0.5,
        np.exp,
    ),
    ({"distribution": "normal", "mean": 7, "std": 0.5}, 7, 0.5, stats.norm(7, 0.5).ppf),
    (
        {"distribution": "normal", "mean": 50_000, "std": 1000, "lower": 49_500, "upper": 52_000},
        50445.74,
        613.67,
        stats.truncnorm(-0.5, 2, 50_000, 1000).ppf,
    ),
    ({"distribution": "normal", "mean": 0, "std": 1, "lower": 9}, 9.108523, 0.107307, stats.truncnorm(9, np.inf).ppf),
    (
        {"distribution": "lognormal", "log_mean": 2, "log_std": 0.25},
        7.623610,
        1.936074,
        lambda p: np.exp(stats.norm(2, 0.25).ppf(p)),
    ),
    (
        {"distribution": "lognormal", "mean": 400, "std": 120},
        400,
        120,
        lambda p: np.exp(stats.norm(5.948376, 0.293560).ppf(p)),
    ),
    (
        {"distribution": "gumbel", "mean": 1500, "std": 300},
        1500,
        300,
        lambda p: 1364.984 - 233.909 * np.log(-np.log(p)),
    ),
    (
        {"distribution": "gumbel", "location": 30, "scale": 2},
        30 + 2 * EULER,
        2 * np.pi / 6**0.5,
        lambda p: 30 - 2 * np.log(-np.log(p)),
    ),
    ({"distribution": "weibull", "shape": 2, "scale": 5}, 4.431135, 2.316257, lambda p: 5 * (-np.log1p(-p)) ** 0.5),
    ({"distribution": "weibull", "mean": 2, "std": 20**0.5}, gamma(3), 20**0.5, lambda p: np.log1p(-p) ** 2),
    ({"distribution": "gamma", "mean": 6, "std": 12**0.5}, 6, 12**0.5, stats.chi2(6).ppf),
    ({"distribution": "gamma", "shape": 1, "scale": 3}, 3, 3, lambda p: -3 * np.log1p(-p)),
    ({"distribution": "exponential", "mean": 3, "lower": 2}, 5, 3, lambda p: 2 - 3 * np.log1p(-p)),
    ({"distribution": "beta", "alpha": 2, "beta": 1, "lower": 1, "upper": 4}, 3, 0.5**0.5, lambda p: 1 + 3 * p**0.5),
    (
        {"distribution": "triangular", "lower": 0, "mode": 1, "upper": 4},
        5 / 3,
        (13 / 18) ** 0.5,
        lambda p: np.where(p < 0.25, 2 * p**0.5, 4 - (12 * (1 - p)) ** 0.5),
    ),
    (
        {"distribution": "empirical", "samples": [3, 1, 1, 7]},
        3,
        6**0.5,
        lambda p: np.select([p < 0.5, p < 0.75], [1, 3], 7),
    ),
    ({"distribution": "discrete", "values": [4, 0], "weights": [1, 3]}, 1, 3**0.5, lambda p: 4.0 * (p > 0.75)),
    ({"distribution": "constant", "value": 3}, 3, 0, lambda p: 3 + 0 * p),
]


@pytest.mark.parametrize(("spec", "mean", "std", "quantile"), LAWS, ids=[law[0]["distribution"] for law in LAWS])
def test_each_law_has_its_moments_its_quantiles_and_an_orthonormal_basis(spec, mean, std, quantile):
    space, scores = space_of([{"name": "x", **spec}]), np.linspace(-5, 5, 100)[:, None]
    assert space.marginals[0].summary[:2] == pytest.approx((mean, std), rel=1e-5)
    np.testing.assert_allclose(space.restore(space.from_scores(scores)), quantile(ndtr(scores)), rtol=1e-5, atol=1e-7)

    scores = np.linspace(-14, 14, 30_001)[:, None]
    weights, basis = stats.norm.pdf(scores[:, 0]) * 28 / 30_000, Basis.of(space)
    design = basis.design(basis.possible(hyperbolic_terms(1, 12, 1, 99)), space.from_scores(scores))
    tolerance = 1e-3 if spec["distribution"] in ("triangular", "empirical", "discrete") else 1e-8  # a kink, or steps
    np.testing.assert_allclose(design * weights @ design.T, np.eye(len(design)), atol=tolerance)


def correlated(inputs, value, kind="pearson"):
    correlations = [{"between": ["a", "b"], "value": value, "kind": kind}]
    return Definition.model_validate({"inputs": inputs, "correlations": correlations, "outputs": [{"name": "y"}]}).space


def test_the_nataf_correction_matches_the_lognormal_closed_form():
    inputs = [{"name": name, "distribution": "lognormal", "mean": 1, "std": 0.8} for name in "ab"]
    assert correlated(inputs, 0.6).copula[0, 1] == pytest.approx(np.log1p(0.6 * 0.64) / np.log1p(0.64))
    with pytest.raises(ValueError, match=r"only between -0\.61 and 1"):
        correlated(inputs, -0.9)


@pytest.mark.parametrize(("kind", "measure"), [("pearson", stats.pearsonr), ("spearman", stats.spearmanr)])
def test_samples_have_the_correlation_that_was_asked_for(kind, measure):
    inputs = [
        {"name": "a", "distribution": "gumbel", "mean": 1, "std": 1},
        {"name": "b", "distribution": "exponential", "mean": 2},
    ]
    space = correlated([*inputs, normal("c")], -0.55, kind)
    u = stats.qmc.Sobol(3, rng=0).random_base2(16)
    z = space.from_unit_cube(u)
    assert measure(*space.restore(z).T[:2]).statistic == pytest.approx(-0.55, abs=2e-3)
    np.testing.assert_allclose(space.decorrelate(z), stats.norm.ppf(u), atol=1e-6)


def test_the_design_is_a_latin_hypercube_and_then_a_sobol_sequence():
    points = np.array([sequence_point(position, 3, 20, seed=4) for position in range(20 + 512)])
    for part in (points[:20], points[20:]):
        strata = np.sort(np.floor(part * len(part)), axis=0)
        assert (strata == np.arange(len(part))[:, None]).all()
