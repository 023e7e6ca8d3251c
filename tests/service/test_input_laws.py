import numpy as np
import pytest

from tests.support import assert_mean_and_std, normal, uniform

PAIR = [normal("x1"), normal("x2")]


@pytest.mark.parametrize("fixed", [uniform("c", 3, 3), normal("c", 3, 0)])
def test_an_input_with_no_spread_is_held_constant(api, surrogate, fixed):
    study = api.create([uniform("a", 0, 2), fixed], surrogate=surrogate, initial_size=6)
    assert (study.rounds(10, lambda a, c: a * c)[:, 1] == 3).all()
    assert_mean_and_std(study, 3, np.sqrt(3))
    assert study.sobol()[0] == pytest.approx([1, 0], abs=0.02)
    assert study.get()["job_errors"] == {}


def test_gumbel_and_weibull_parameters(api, surrogate):
    gumbel = api.create([{"name": "x", "distribution": "gumbel", "mean": 1500, "std": 300}], surrogate=surrogate)
    gumbel.tell_design(40, lambda x: x)
    assert gumbel.moments()["skewness"] == pytest.approx(1.1395, rel=0.02)
    assert gumbel.get("/probability", above=2500)["probability"]["value"] == pytest.approx(7.779e-3, rel=0.02)
    weibull = api.create([{"name": "x", "distribution": "weibull", "shape": 2, "scale": 5}], surrogate=surrogate)
    weibull.tell_design(40, lambda x: x)
    assert_mean_and_std(weibull, 4.431135, 2.316257)
    assert weibull.get()["input_summaries"]["x"] == pytest.approx(
        {"mean": 4.431135, "std": 2.316257, "lower": 0, "upper": None}
    )


@pytest.mark.parametrize("degree", [3, 6, 12])
def test_a_truncated_normal_at_any_degree_limit(api, degree):
    study = api.create(
        [normal("x", 50_000, 1000) | {"lower": 49_500, "upper": 52_000}], surrogate={"kind": "pce", "degree": degree}
    )
    x = study.rounds(40, lambda x: (x - 50_000) / 1000 + ((x - 50_000) / 1000) ** 3)
    assert ((x >= 49_500) & (x <= 52_000)).all()
    assert (study.moments()["mean"], study.moments()["std"]) == pytest.approx((1.145897, 1.939324), abs=1e-4)


def test_correlated_inputs(api, surrogate):
    study = api.create(PAIR, correlations=[{"between": ["x1", "x2"], "value": 0.6}], surrogate=surrogate)
    study.rounds(30, lambda x1, x2: x1 + 2 * x2)
    assert_mean_and_std(study, 0, np.sqrt(7.4))
    assert study.get("/probability", above=5)["probability"]["value"] == pytest.approx(0.03303, rel=0.02)
    np.testing.assert_allclose(study.sobol(), [[0.6541, 0.9135], [0.64 / 7.4, 2.56 / 7.4]], atol=0.005)
    assert "correlated" in study.get("/sobol")["definition"]
    study.patch(correlations=[])
    assert_mean_and_std(study, 0, np.sqrt(5))


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ([("x1", "x2", 0.9), ("x1", "x3", 0.9), ("x2", "x3", -0.9)], "eigenvalue -0.8"),
        ([("x1", "x2", 0.1), ("x2", "x1", 0.2)], "each pair"),
        ([("x1", "x4", 0.1)], "unknown input 'x4'"),
        ([("x1", "x2", 1)], "less than 1"),
    ],
)
def test_impossible_correlations_are_refused_with_the_reason(api, pairs, message):
    correlations = [{"between": [first, second], "value": value} for first, second, value in pairs]
    definition = {"inputs": [*PAIR, normal("x3")], "outputs": [{"name": "y"}], "correlations": correlations}
    assert message in api.call("POST", "/v1/studies", definition, 422)["detail"]


def test_a_discrete_input(api, surrogate):
    study = api.create(
        [{"name": "k", "distribution": "discrete", "values": [1, 2, 3, 4]}, uniform("x")], surrogate=surrogate
    )
    assert set(study.rounds(40, lambda k, x: k * x)[:, 0]) == {1, 2, 3, 4}
    assert_mean_and_std(study, 1.25, np.sqrt(0.9375))
    assert study.sobol()[0] == pytest.approx([1 / 3, 5 / 9], abs=0.02)
    assert "'k' is 2.5" in study.tell({"inputs": {"k": 2.5, "x": 0}, "outputs": {"y": 0}}, status=422)["detail"]
    assert all(term["degrees"].get("k", 0) <= 3 for term in study.get("/model")["outputs"]["y"].get("terms", []))


def test_a_study_with_few_possible_points_repeats_them_only_when_it_must(api):
    study = api.create(
        [{"name": name, "distribution": "discrete", "values": [0, 1]} for name in ("x1", "x2")], initial_size=4
    )
    points = study.rounds(9, lambda x1, x2: x1 + x2)
    assert len(np.unique(points[:4], axis=0)) == 4
    assert study.moments()["mean"] == pytest.approx(1, abs=0.02)
    assert study.get()["job_errors"] == {}


def test_intervals_widen_where_a_new_law_leaves_the_data(api, surrogate):
    study, widths = api.create([uniform("x")], surrogate=surrogate), []
    study.tell_design(12, lambda x: np.sin(5 * x))
    for upper in (1, 2.5):
        study.patch(inputs=[uniform("x", 0, upper)])
        mean = study.get("/moments")["outputs"]["y"]["mean"]
        assert mean["lower"] <= (1 - np.cos(5 * upper)) / (5 * upper) <= mean["upper"]
        widths.append(mean["upper"] - mean["lower"])
    assert widths[1] > 10 * widths[0]
