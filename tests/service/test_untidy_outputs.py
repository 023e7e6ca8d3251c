"""Outputs that are not smooth real numbers get the right value, and not only a wide interval."""

import numpy as np
import pytest

from tests.support import assert_holds, latin_hypercube, normal, uniform, width


def test_both_signs_over_many_decades(api):
    def current(eta, T, a):
        v = 11604 * eta / T
        return np.exp(a * v) - np.exp((a - 1) * v)

    study = api.create([uniform("eta", -0.1, 0.5), uniform("T", 280, 340), uniform("a", 0.3, 0.7)])
    study.tell_design(60, current)
    std, tail = study.estimates()["std"], study.probability(above=2e5)
    assert_holds(std, 35_953)
    assert_holds(tail, 0.0056)
    assert (std["value"], tail["value"]) == pytest.approx((35_953, 0.0056), rel=0.2)


@pytest.mark.parametrize("bounds", [{}, {"lower": 0}])
def test_clipped_output_has_a_point_mass(api, bounds):
    study = api.create([normal("r", 50, 12), uniform("c", 50, 70), uniform("k", 0.5, 1)], [{"name": "y", **bounds}])
    for _ in range(12):
        study.answer(study.ask(10), lambda r, c, k: k * max(r - c, 0))
    positive = study.probability(above=0)
    assert_holds(positive, 0.2275, slack=1e-4)
    assert width(positive) < 0.02
    assert study.probability(below=0) == {"value": 0, "lower": 0, "upper": 0}
    found = study.get("/distribution")
    (mass,) = found["masses"]
    assert mass["value"] == found["quantiles"]["0.5"]["value"] == 0
    assert_holds(mass["probability"], 0.7725, slack=1e-4)
    assert np.trapezoid(found["pdf"], found["grid"]) == pytest.approx(0.2275, abs=0.01)


def test_cap_at_an_awkward_value_is_met_exactly(api, surrogate):
    study = api.create(surrogate=surrogate)
    study.tell_design(40, lambda a, b: np.minimum(0.1 + (a + b) / 3, 0.1 + 1.2 / 3))
    assert study.probability(above=0.1 + 1.2 / 3)["value"] == 0
    assert_holds(below := study.probability(below=0.1 + 1.2 / 3), 1 - 0.8**2 / 2)
    assert width(below) < 0.03


def test_rounded_values_are_no_point_masses(api):
    study = api.create()
    study.tell_design(200, lambda a, b: np.round(a + b**2, 2))
    assert study.get("/distribution")["masses"] == []


@pytest.mark.parametrize("asked", [True, False])
def test_pole_opens_the_moments_and_leaves_the_quantiles_right(api, asked):
    study = api.create([normal("a", 10, 1), normal("b", 2, 0.6)])
    (study.rounds if asked else study.tell_design)(40, lambda a, b: a / b)
    for estimate in (study.estimates()[name] for name in ("mean", "std", "skewness", "kurtosis")):
        assert (estimate["lower"], estimate["upper"]) == (None, None)
    median = study.quantile(0.5)
    assert_holds(median, 4.998, slack=5e-4)
    assert width(median) < 0.02
    assert "pole" in study.get("/moments")["warnings"][0]


def test_pole_under_a_numerator_of_both_signs_is_found(api):
    study = api.create([normal("a"), normal("b", 2, 0.6), uniform("c")])
    study.tell_design(50, lambda a, b, c: c + a / b)
    assert study.estimates()["std"]["upper"] is None
    assert_holds(study.quantile(0.5), 0.5)


@pytest.mark.parametrize("function", [lambda a, b: a / (b + 3), lambda a, b: np.exp(2 * b) + a - 12])
def test_steep_output_with_no_pole_in_reach_keeps_its_moments(api, function):
    study = api.create([normal("a", 10, 1), normal("b", 2, 0.6)])
    study.tell_design(40, function)
    assert study.estimates()["std"]["upper"] is not None


def test_jump_leaves_a_gap_in_the_distribution(api):
    study = api.create()
    study.tell_design(60, lambda a, b: np.sin(b) + 3 * (a + b / 2 > 0.9))
    assert_holds(study.estimates()["mean"], 1 - np.cos(1) + 3 * 0.35)
    assert study.probability(above=1.5)["value"] == pytest.approx(study.probability(above=2.5)["value"], abs=1e-3)
    assert study.predict([[0.2, 0.5], [0.95, 0.5]]) == pytest.approx(np.sin(0.5) + np.array([0, 3]), abs=1e-2)


def test_pass_or_fail_has_two_masses_and_no_density(api):
    study = api.create()
    study.tell_design(60, lambda a, b: 1.0 * (a + b > 1.3))
    found = study.get("/distribution")
    assert [mass["value"] for mass in found["masses"]] == [0, 1]
    assert_holds(found["masses"][1]["probability"], 0.7**2 / 2)
    assert found["masses"][1]["probability"]["value"] == pytest.approx(0.7**2 / 2, abs=0.04)
    assert set(found["pdf"]) == {None}


def test_counts_stay_whole(api):
    study, rng = api.create(), np.random.default_rng(1)
    study.tell_design(240, lambda a, b: 1.0 * rng.poisson(0.5 + 2 * a))
    assert_holds(study.estimates()["mean"], 1.5)
    assert_holds(study.probability(above=0), 1 - (np.exp(-0.5) - np.exp(-2.5)) / 2)
    assert study.quantile(0.5)["value"] == 1
    assert study.probability(below=0)["upper"] == 0


def test_skewed_noise_keeps_its_shape_and_its_sign(api):
    study, rng = api.create([uniform("arrivals", 0.3, 0.6), uniform("service", 0.9, 1.1)]), np.random.default_rng(0)
    study.tell_design(150, lambda arrivals, service: rng.exponential(1 / (service - arrivals)))
    skewness, negative = study.estimates()["skewness"], study.probability(below=0)
    assert_holds(skewness, 2.26)
    assert skewness["value"] > 1.3
    assert negative["lower"] == 0
    assert negative["value"] < 0.005


def test_noise_that_varies_is_predicted_where_it_is(api):
    study, rng = api.create(), np.random.default_rng(0)
    study.tell_design(300, lambda a, b: b + 0.05 * np.exp(2.5 * a) * rng.standard_normal(len(a)))
    std = study.predict([[0.1, 0.5], [0.9, 0.5]], std=True)[1]
    # With the error of the mean, which adds most where the noise is least.
    assert std == pytest.approx(0.05 * np.exp([0.25, 2.25]), rel=0.25, abs=0.04)


def test_equal_repeats_each_count(api):
    study = api.create()
    x = np.repeat(latin_hypercube(study.inputs, 20), 10, axis=0)
    study.tell_table(x, y=1.0 * (np.random.default_rng(0).random(200) < 0.1))
    mean = study.estimates()["mean"]
    assert_holds(mean, 0.1)
    assert width(mean) < 0.15


def test_maximum_of_a_peak_that_moves(api):
    inputs = [uniform("c", 0.2, 0.8), uniform("A", 0.9, 1.1), uniform("w", 0.02, 0.03)]
    study, x = api.create(inputs, [{"name": "y", "size": 101}]), latin_hypercube(inputs, 60)
    c, amplitude, w = x.T[:, :, None]
    study.tell_table(x, y=amplitude * np.exp(-(((np.linspace(0, 1, 101) - c) / w) ** 2) / 2))
    found = study.probability(above=1, reduce="max")
    assert_holds(found, 0.465)
    assert width(found) < 0.1


def coded(code):
    return lambda x1, x2: code if x1 > 0.85 else 20 + 5 * x1 + 2 * x2**2


def test_sentinel_is_no_result(api):
    study = api.create()
    study.rounds(50, coded(-999))
    report = study.get("/moments")
    assert report["outputs"]["y"]["mean"]["value"] == pytest.approx(22.5 + 2 / 3, abs=0.01)
    assert "sentinel" in report["warnings"][0]
    assert_holds(report["failing_region"], 0.15)
    assert study.probability(above=100)["upper"] > 0.12
    assert -999 in [run["outputs"]["y"] for run in study.get("/runs")["runs"] if run["status"] == "completed"]


@pytest.mark.parametrize("code", [9999, -1e30, float(np.float32(1e30))])
def test_sentinel_takes_only_its_own_output(api, code):
    study = api.create(outputs=["y", "other"])
    x = latin_hypercube(study.inputs, 40)
    study.tell_table(x, y=np.vectorize(coded(float(code)))(*x.T), other=x[:, 0])
    outputs = study.get("/moments")["outputs"]
    assert (outputs["y"]["runs"], outputs["other"]["runs"]) == (34, 40)
    assert study.probability(output="other", above=2)["upper"] < 1e-6


@pytest.mark.parametrize("value", [0, 1, -500])
def test_other_repeated_value_is_a_point_mass_unless_declared(api, value):
    study = api.create()
    study.tell_design(60, np.vectorize(coded(float(value))))
    assert_holds(study.probability(below=10), 0.15)
    assert study.get("/distribution")["masses"][0]["value"] == value

    study.patch(outputs=[{"name": "y", "sentinels": [value]}])
    assert study.moments()["mean"] == pytest.approx(22.5 + 2 / 3, abs=0.01)
    assert study.tell({"inputs": {"x1": 0.9, "x2": 0.5}, "outputs": {"y": value}})["runs"][0]["missing"] == ["y"]


def test_code_is_a_value_if_declared_so_or_near_the_others(api):
    study = api.create(outputs=[{"name": "y", "sentinels": []}, "near"])
    x = latin_hypercube(study.inputs, 40)
    study.tell_table(x, y=np.vectorize(coded(-999.0))(*x.T), near=np.minimum(1200 * x[:, 0], 999))
    assert [entry["runs"] for entry in study.get("/moments")["outputs"].values()] == [40, 40]
