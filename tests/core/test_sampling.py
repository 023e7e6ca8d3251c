import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

from core.bsvr.hyperparameters import Hyperparameters
from core.bsvr.kernel import Kernel
from core.bsvr.spec import BsvrSpec
from core.ensemble.spec import AutoSurrogate
from core.inputs.designs import latin_hypercube
from core.randomness import Stream, generator
from core.sampling.candidates import Conditioner
from core.sampling.criteria import Amse, AutoCriterion, CvVoronoi, Mei, Mmse
from core.sampling.guide import tuning_due
from core.sampling.pool import CANDIDATES, wide_pool
from core.sampling.sampler import Sampler
from core.surrogate.scaling import Scaling
from tests.support import UNIT_SQUARE, space_of

SPACE, BSVR = space_of(UNIT_SQUARE), BsvrSpec(kind="bsvr")
CRITERIA = [Amse(criterion="amse"), Mmse(criterion="mmse"), Mei(criterion="mei"), CvVoronoi(criterion="cv_voronoi")]
AMSE = CRITERIA[0]


def bump(z):
    return np.exp(-3 * np.sum((z - 0.7) ** 2, axis=1)) + 0.1 * z[:, 0]


def design(count, seed=0):
    return SPACE.from_unit_cube(latin_hypercube(count, 2, np.random.default_rng(seed)))


def dense_variance(prior, taken, points):
    k = prior.covariance(taken, points)
    A = prior.covariance(taken, taken) + max(prior.nugget, 2e-12) * np.eye(len(taken))
    return 1 - np.sum(k * np.linalg.solve(A, k), axis=0)


def test_updates_agree_with_conditioning_from_scratch():
    z, candidates = design(200), design(500, seed=1)
    prior = BSVR.fit(
        SPACE, z, bump(z), {**Kernel.radial("gaussian", 9.0, np.zeros(2)).saved(), "nugget": 1e-6, "epsilon": 0}
    ).prior
    conditioner = Conditioner(prior, candidates)
    settled = conditioner.take(conditioner.empty, z[:150])
    conditioner.take(settled, design(7, seed=2))  # pending points that never complete
    coverage = conditioner.take(conditioner.take(settled, z[150:151]), z[151:])
    np.testing.assert_allclose(coverage.variance, dense_variance(prior, z, candidates), atol=1e-9)
    np.testing.assert_array_equal(coverage.nearest, cdist(candidates, z).argmin(axis=1))


@pytest.mark.parametrize("criterion", CRITERIA, ids=lambda criterion: criterion.criterion)
@pytest.mark.parametrize("pending", [0, 3])
def test_each_criterion_is_its_published_formula(criterion, pending):
    z = design(20 + pending)
    y = bump(z[:20])
    (point,), tunings = Sampler(SPACE, BSVR, criterion, 0).propose(z, {"y": np.r_[y, [np.nan] * pending]}, 1, {})

    y = Scaling.of(y).standardise(y)
    model = BSVR.fit(SPACE, z[:20], y, tunings["y"]["choices"])
    candidates = SPACE.from_unit_cube(latin_hypercube(CANDIDATES, 2, generator(0, Stream.CANDIDATES)))
    distances = cdist(candidates, z)
    cell = distances.argmin(axis=1)
    variance = model.amplitude(candidates) * dense_variance(model.prior, z, candidates)
    error = np.r_[model.held_out_residuals**2, [0] * pending][cell]
    scores = {
        "amse": variance / variance.max() + error / error.max(),
        "mmse": variance,
        "mei": (model.predict(candidates) - np.r_[y, model.predict(z[20:])][cell]) ** 2 + variance,
        "cv_voronoi": np.where(error == error.max(), distances.min(axis=1), 0),
    }
    np.testing.assert_array_equal(point, candidates[scores[criterion.criterion].argmax()])


def test_the_shortlist_estimates_the_true_reduction_of_variance():
    pool, z = wide_pool(SPACE, 0), design(12)
    np.testing.assert_allclose(pool.mass @ pool.z**2, [1, 1], rtol=0.03)
    prior = Hyperparameters(Kernel.radial("gaussian", 1.0, np.zeros(2)), 1e-6, 0)
    conditioner = Conditioner(prior, pool.z)
    coverage = conditioner.take(conditioner.empty, z)
    scores = conditioner.reduction(coverage, pool.mass)
    for index in np.flatnonzero(scores)[::100]:
        after = dense_variance(prior, np.vstack([z, pool.z[index]]), pool.z)
        assert scores[index] == pytest.approx(pool.mass @ (coverage.variance - after), rel=0.4)


@pytest.mark.parametrize(
    ("surrogate", "criterion"),
    [*((BSVR, c) for c in CRITERIA), (AutoSurrogate(kind="auto"), AutoCriterion(criterion="auto"))],
)
def test_a_new_sampler_picks_the_points_of_a_warm_one(surrogate, criterion):
    z, warm, tunings = design(12), Sampler(SPACE, surrogate, criterion, 0), {}
    for _ in range(15):
        cold, _ = Sampler(SPACE, surrogate, criterion, 0).propose(z, {"y": bump(z)}, 1, tunings)
        points, tunings = warm.propose(z, {"y": bump(z)}, 3, tunings)
        np.testing.assert_array_equal(points[:1], cold)
        z = np.vstack([z, cold])


def test_tuning_follows_the_runs_and_not_how_they_were_grouped():
    z = design(40)
    first = stepwise = tuning_due(BSVR, SPACE, z[:20], bump(z[:20]), None)
    counts = set()
    for count in range(21, 41):
        stepwise = tuning_due(BSVR, SPACE, z[:count], bump(z[:count]), stepwise)
        counts.add(stepwise["runs"])
    assert counts == {20, 23, 27, 32, 37}
    assert tuning_due(BSVR, SPACE, z, bump(z), first) == stepwise
    assert tuning_due(BSVR, SPACE, z[1:], bump(z[1:]), stepwise)["runs"] == 39


def test_the_worst_fitted_output_leads():
    z = design(25)
    alone, _ = Sampler(SPACE, BSVR, AMSE, 0).propose(z, {"hard": bump(z)}, 3, {})
    together, _ = Sampler(SPACE, BSVR, AMSE, 0).propose(z, {"easy": 1e9 * z[:, 0], "hard": bump(z)}, 3, {})
    np.testing.assert_array_equal(together, alone)


def test_a_large_batch_on_an_exact_model_stays_apart():
    z = design(10)
    points, _ = Sampler(SPACE, BSVR, AMSE, 0).propose(z, {"y": z.sum(axis=1)}, 600, {})
    assert pdist(np.vstack([z, points])).min() > 0.005
