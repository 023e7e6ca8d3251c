import math
from itertools import product

import numpy as np
import pytest
from numpy.polynomial import hermite_e, legendre
from scipy import stats
from scipy.special import entr, eval_genlaguerre
from sklearn.linear_model import lars_path as reference_lars
from sklearn.linear_model import orthogonal_mp

from core.inputs.families import Exponential
from core.inputs.space import InputSpace
from core.pce.basis import Basis
from core.pce.bcs import _Posterior
from core.pce.dictionary import Dictionary
from core.pce.entropy import Reoptimiser, basis_entropy, interval_search, reoptimisation_sample
from core.pce.greedy import lars_path, omp_path
from core.pce.least_squares import fit_terms
from core.pce.recipes import Candidates, Variant, folds_of
from core.pce.solvers import SOLVERS
from core.pce.spec import PceSpec
from core.pce.terms import hyperbolic_terms
from core.surrogate.output import OutputModel
from tests.support import ISHIGAMI_INPUTS, ishigami, latin_hypercube, normal, space_of, uniform

MIXED = [uniform("a"), normal("b"), uniform("c", -1, 3), normal("d", 2, 5)]
SPACE = space_of(MIXED)
BASIS, TERMS = Basis.of(SPACE), hyperbolic_terms(4, 5, 1, 1000)


def runs(count, seed=0):
    return SPACE.standardise(latin_hypercube(MIXED, count, seed))


def smooth(z):
    return np.exp(0.3 * z[:, 0] * z[:, 1]) + np.sin(z[:, 2]) + 0.2 * z[:, 3]


@pytest.mark.parametrize(
    ("marginal", "classical"),
    [
        (SPACE.marginals[0], lambda k, z: np.sqrt(2 * k + 1) * legendre.Legendre.basis(k)(z / np.sqrt(3))),
        (SPACE.marginals[1], lambda k, z: hermite_e.HermiteE.basis(k)(z) / math.sqrt(math.factorial(k))),
        (
            Exponential(name="e", distribution="exponential", mean=2),
            lambda k, z: (-1) ** k * eval_genlaguerre(k, 0, z + 1),
        ),
    ],
)
def test_the_basis_of_a_law_is_its_classical_family(marginal, classical):
    z = np.linspace(-1, 1.7, 300)
    design = Basis.of(InputSpace((marginal,))).design(hyperbolic_terms(1, 30, 1, 100), z[:, None])
    np.testing.assert_allclose(design, [classical(k, z) for k in range(31)], atol=1e-8)


def test_the_basis_is_orthonormal_at_degree_twelve():
    space = space_of([normal("x", 50_000, 1000), uniform("u")])
    (z1, w1), (z2, w2) = hermite_e.hermegauss(13), legendre.leggauss(13)
    weights = np.outer(w1, w2).ravel() / (w1.sum() * w2.sum())
    design = Basis.of(space).design(hyperbolic_terms(2, 12, 1, 100), np.array(list(product(z1, np.sqrt(3) * z2))))
    np.testing.assert_allclose(design * weights @ design.T, np.eye(91), atol=1e-8)


@pytest.mark.parametrize(("degree", "q"), [(5, 1), (6, 0.75), (9, 0.5)])
def test_hyperbolic_sets_match_a_search_of_the_grid(degree, q):
    grid = {row for row in product(range(degree + 1), repeat=3) if sum(k**q for k in row) <= degree**q + 1e-9}
    listed = [tuple(term.get(i, 0) for i in range(3)) for term in hyperbolic_terms(3, degree, q, 999).degrees()]
    assert (set(listed), len(listed), listed[0]) == (grid, len(grid), (0, 0, 0))


def test_a_set_too_large_is_counted_and_never_listed():
    assert len(hyperbolic_terms(40, 3, 1, 15_000)) == 12_341
    assert len(hyperbolic_terms(100, 2, 1, 15_000)) == math.comb(102, 2)
    assert hyperbolic_terms(40, 10, 1, 15_000) is None
    assert hyperbolic_terms(500, 30, 1, 15_000) is None


def test_leave_one_out_agrees_with_real_refits():
    z = runs(30)
    design, y, ridge = BASIS.design(TERMS, z)[:12], smooth(z), np.linspace(0, 1, 12)
    refits = [
        y[i] - fit_terms(np.delete(design, i, 1), np.delete(y, i), ridge).coefficients @ design[:, i] for i in range(30)
    ]
    fit = fit_terms(design, y, ridge)
    np.testing.assert_allclose(fit.held_out_residuals, refits, atol=1e-10)
    np.testing.assert_allclose(fit.coefficients, np.linalg.solve(design @ design.T + np.diag(ridge), design @ y))


@pytest.mark.parametrize("gamma", [0, 0.4])
def test_omp_and_lars_follow_the_paths_of_scikit_learn(gamma):
    z = runs(80)
    dictionary, y, preference = Dictionary.of(BASIS.design(TERMS, z)), smooth(z), gamma * basis_entropy(BASIS, TERMS)
    columns, centred = (dictionary.exact_unit(np.arange(len(TERMS))) * np.exp(preference)[:, None]).T, y - y.mean()

    path = orthogonal_mp(columns, centred, n_nonzero_coefs=30, return_path=True)
    assert omp_path(dictionary, y, preference).terms[1:31] == np.argsort(-np.count_nonzero(path, axis=1))[:30].tolist()
    # scikit-learn leaves the LARS path where a coefficient changes sign, which the first steps are free of.
    _, order, coefficients = reference_lars(columns, centred, max_iter=15)
    assert (coefficients[:, 1:] * coefficients[:, :-1] >= 0).all()
    assert lars_path(dictionary, y, preference).terms[1:16] == list(order)


def test_bcs_updates_agree_with_the_dense_evidence(monkeypatch):
    monkeypatch.setattr("core.pce.bcs._LEAST_GAIN", 0.01)  # so that small changes of precision are made too
    z = runs(40)
    dictionary, y = Dictionary.of(BASIS.design(TERMS, z)), smooth(z) - smooth(z).mean()
    posterior, unit, sizes = _Posterior(dictionary, y), dictionary.exact_unit(np.arange(len(TERMS))), []
    for noise in (0.3, 0.02, 0.002, 0.1):
        posterior.restart(noise)
        evidences = []
        while posterior.step(np.zeros(len(TERMS))):
            C = noise * np.eye(40) + unit[posterior.active].T / posterior.alpha @ unit[posterior.active]
            np.testing.assert_allclose(posterior._Q, unit @ np.linalg.solve(C, y), atol=1e-6)
            np.testing.assert_allclose(posterior._S[1:], np.diag(unit @ np.linalg.solve(C, unit.T))[1:], atol=1e-6)
            evidences.append(stats.multivariate_normal(cov=C).logpdf(y))
            sizes.append(len(posterior.active))
        assert (np.diff(evidences) > 0).all()
    assert set(np.diff(sizes)) == {-1, 0, 1}  # deletions, new precisions and additions were all checked


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("entropy", ["none", "ent", "hent"])
def test_every_variant_recovers_a_planted_polynomial(solver, entropy):
    z, planted = runs(70), np.zeros(len(TERMS))
    planted[[0, 2, 9, 27, 40, 88]] = [1, 2, -1.5, 1, 0.7, -0.5]
    variant = Variant(solver, entropy, 0.3 * (entropy == "hent"), 5 if entropy == "ent" else None)
    selection, coefficients = Candidates(SPACE, TERMS, z, (planted @ BASIS.design(TERMS, z))[None]).fit(variant, 0)
    found = np.zeros(len(TERMS))
    found[selection.terms] = coefficients
    np.testing.assert_allclose(found, planted, atol=1e-6)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("entropy", ["none", "ent", "hent"])
def test_every_variant_fits_ishigami_with_200_runs(solver, entropy):
    space, spec = space_of(ISHIGAMI_INPUTS), PceSpec(kind="pce", solver=solver, entropy=entropy, degree=14)
    x, new = latin_hypercube(ISHIGAMI_INPUTS, 200), latin_hypercube(ISHIGAMI_INPUTS, 5000, seed=1)
    model = OutputModel.fit(spec, space, space.standardise(x), ishigami(*x.T), seed=0)
    assert np.mean((model.mean(space.standardise(new))[:, 0] - ishigami(*new.T)) ** 2) < 1e-5 * ishigami(*new.T).var()
    variant = model.form.components.surrogates[0].recipe["variant"]
    assert (variant["solver"], variant["entropy"]) == (solver, entropy)


def test_basis_entropy_is_the_limit_of_the_sampled_one():
    terms = hyperbolic_terms(4, 3, 1, 100)
    squares = BASIS.design(terms, SPACE.from_unit_cube(stats.qmc.Sobol(4, rng=0).random_base2(18))) ** 2
    sampled = entr(squares / squares.sum(axis=1, keepdims=True)).sum(axis=1)
    np.testing.assert_allclose(basis_entropy(BASIS, terms), sampled - sampled.max(), atol=0.05)


def test_entropy_weights_rescue_a_small_design():
    space, terms = space_of(ISHIGAMI_INPUTS), hyperbolic_terms(3, 14, 1, 1000)
    designs = [latin_hypercube(ISHIGAMI_INPUTS, 60, seed) for seed in range(3)]
    candidates = [Candidates(space, terms, space.standardise(x), ishigami(*x.T)[None]) for x in designs]
    plain, weighted = (np.median([c.error(Variant("omp", "hent", gamma)) for c in candidates]) for gamma in (0, 0.5))
    assert weighted < plain / 10


def test_reoptimisation_is_least_squares_on_the_terms_of_most_entropy_in_any_unit():
    design, coefficients = BASIS.design(TERMS, reoptimisation_sample(SPACE))[:6], np.array([0.0, 0.1, 3, 0.2, -2, 1])
    kept, refitted = Reoptimiser(design, coefficients).keep(3)
    assert kept.tolist() == [0, 2, 4, 5]
    np.testing.assert_allclose(refitted, np.linalg.lstsq(design[kept].T, coefficients @ design)[0], atol=1e-10)
    for factor in (1e-6, 1e6):
        same, scaled = Reoptimiser(design, factor * (coefficients + 50 * np.eye(6)[0])).keep(3)
        assert same.tolist() == kept.tolist()
        np.testing.assert_allclose(scaled / factor, refitted + 50 * np.eye(4)[0], atol=1e-9)


@pytest.mark.parametrize("best", [0, 0.437, 1])
def test_interval_search_closes_in_on_the_minimum(best):
    assert interval_search(lambda x: abs(x - best), 0, 1, parts=4, rounds=5) == pytest.approx(best, abs=1e-3)


def test_cross_validation_is_not_fooled_by_selection_from_noise():
    z, y = runs(60), np.random.default_rng(0).standard_normal(60)
    assert Candidates(SPACE, TERMS, z, y[None]).error(Variant("omp")) > 0.9 * y.var()


def test_repeats_of_a_point_are_held_out_together():
    folds = np.array(folds_of(np.tile(runs(20), (2, 1))))
    assert (folds.sum(axis=0) == 1).all()
    assert (folds[:, :20] == folds[:, 20:]).all()
