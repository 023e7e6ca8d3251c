import numpy as np
import pytest
from scipy import stats

from core.analysis.moments import moments, weighted_moments
from core.bsvr.spec import BsvrSpec
from core.pce.spec import PceSpec
from core.surrogate.output import OutputModel
from core.surrogate.storage import Snapshot, dump_models, load_models
from emulant.problems import PROBLEMS
from tests.support import UNIT_SQUARE, latin_hypercube, normal, space_of, uniform

BSVR = BsvrSpec(kind="bsvr")


def fitted(inputs, function, count, seed=0):
    space, x = space_of(inputs), latin_hypercube(inputs, count, seed)
    return OutputModel.fit(BSVR, space, space.standardise(x), function(x.T), seed)


def scalar_moments(model):
    return moments(model, seed=0).map(np.ravel)


def of_law(law):
    mean, variance, skewness, excess = law.stats("mvsk")
    return np.array([mean, np.sqrt(variance), skewness, excess + 3])


def test_weights_count_like_repeats():
    values, repeats = np.array([0.0, 1, 5, 2]), np.array([3, 1, 2, 4])
    y = np.repeat(values, repeats)
    expected = [y.mean(), y.std(), stats.skew(y), stats.kurtosis(y, fisher=False)]
    np.testing.assert_allclose(weighted_moments(values[:, None], repeats / 10, np.ones(1))[:, 0], expected)


@pytest.mark.parametrize(
    ("inputs", "function", "law"),
    [
        ([normal("a"), normal("b")], lambda x: x[0] ** 2 + x[1] ** 2, stats.chi2(2)),
        ([uniform("a"), uniform("b")], lambda x: x[0] + x[1], stats.triang(0.5, 0, 2)),
        ([normal(f"x{i}", 1, 2) for i in range(6)], lambda x: x.sum(axis=0), stats.norm(6, 2 * np.sqrt(6))),
    ],
)
def test_moments_match_closed_forms_and_lie_in_their_intervals(inputs, function, law):
    value, lower, upper = scalar_moments(fitted(inputs, function, 60))
    np.testing.assert_allclose(value, of_law(law), rtol=5e-3, atol=5e-3)
    assert ((lower <= of_law(law)) & (of_law(law) <= upper)).all()


def test_intervals_of_rough_models_cover_the_truth_and_are_not_idle():
    """Of 120 studies, each counted once, a true 85% passes about 1 time in 25 and a true 95% fails 1 in 60."""
    covered, widths = [], []
    for name, count in [("P1", 80), ("P2", 40), ("P3", 25), ("P5", 60)]:
        problem = PROBLEMS[name]
        for seed in range(30):
            value, lower, upper = scalar_moments(fitted(problem.inputs, problem.function, count, seed))
            covered.append(np.mean((lower <= problem.reference) & (problem.reference <= upper)))
            widths += list((upper - lower) / 2 / np.abs(value - problem.reference))
    assert np.mean(covered) >= 109 / 120
    assert np.median(widths) < 10


def test_a_stored_model_predicts_the_same():
    problem = PROBLEMS["P3"]
    model, space = fitted(problem.inputs, problem.function, 30), space_of(problem.inputs)
    stored = dump_models(Snapshot({"y": model}, 0, ""))
    loaded, z = load_models(stored, BSVR, space).models["y"], np.random.default_rng(0).normal(size=(50, 2))
    np.testing.assert_array_equal(loaded.mean(z), model.mean(z))
    np.testing.assert_allclose(loaded.std(z), model.std(z), rtol=1e-3)
    assert load_models(stored.replace(b'"format":2', b'"format":1'), BSVR, space) is None
    assert load_models(stored[:-9], BSVR, space) is None


@pytest.mark.parametrize("spec", [BsvrSpec(kind="bsvr"), PceSpec(kind="pce", solver="omp", fields="pointwise")])
def test_a_part_of_a_field_is_what_the_whole_gives_there(spec):
    z, new = np.random.default_rng(0).uniform(-1.7, 1.7, (2, 20, 2))
    y = np.sin(z @ np.random.default_rng(1).normal(size=(2, 6))) * [1, 0, 1, 1, 9, 1]
    model, positions = OutputModel.fit(spec, space_of(UNIT_SQUARE), z, y, 0), np.array([4, 1, 2])
    np.testing.assert_allclose(model.at(positions).mean(new), model.mean(new)[:, positions], atol=1e-12)
    np.testing.assert_allclose(model.at(positions).std(new), model.std(new)[:, positions], rtol=1e-9)
    assert not model.at(positions[1:2]).mean(new).any()
