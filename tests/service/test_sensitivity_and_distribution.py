import numpy as np
import pytest
from scipy import stats

from tests.support import ISHIGAMI_INPUTS, assert_mean_and_std, ishigami, normal, uniform


@pytest.mark.parametrize(("runs", "tolerance"), [(45, 0.4), (250, 0.005)])
def test_sobol_intervals_hold_the_ishigami_indices(api, surrogate, runs, tolerance):
    study = api.create(ISHIGAMI_INPUTS, surrogate=surrogate)
    study.tell_design(runs, ishigami)
    report = study.get("/sobol", wait=120)["outputs"]["y"]
    v1, v2, v13 = (1 + 0.1 * np.pi**4 / 5) ** 2 / 2, 49 / 8, 0.01 * np.pi**8 * (1 / 18 - 1 / 50)
    for kind, parts in {"first": [v1, v2, 0], "total": [v1 + v13, v2, v13]}.items():
        for estimate, part in zip(report[kind].values(), parts, strict=True):
            index = part / (v1 + v2 + v13)
            assert estimate["value"] == pytest.approx(index, abs=tolerance)
            assert estimate["lower"] - 1e-12 <= index <= estimate["upper"] + 1e-12
            assert estimate["upper"] - estimate["lower"] < 10 * tolerance


@pytest.mark.parametrize("degree", [3, 6, 12])
def test_a_cubic_is_exact_at_any_degree_limit(api, degree):
    study = api.create([normal("x", 50_000, 1000)], surrogate={"kind": "pce", "degree": degree})
    study.tell_design(40, lambda x: (x - 50_000) / 1000 + ((x - 50_000) / 1000) ** 3)
    found = study.moments()
    assert (found["mean"], found["std"]) == pytest.approx((0, np.sqrt(22)), abs=1e-9)
    terms = study.get("/model")["outputs"]["y"]["terms"]
    assert [term["degrees"] for term in terms[:3]] == [{}, {"x": 1}, {"x": 3}]
    assert [term["coefficient"] for term in terms[:3]] == pytest.approx([0, 4, np.sqrt(6)], abs=1e-9)


@pytest.mark.parametrize(("inputs", "degree"), [(40, 3), (40, 10), (100, 1000)])
def test_many_inputs_need_no_huge_basis(api, inputs, degree):
    study = api.create([uniform(f"x{i}", -1, 1) for i in range(inputs)], surrogate={"kind": "pce", "degree": degree})
    study.tell_design(150, lambda *x: x[0] + 2 * x[1] + 3 * x[-1])
    assert_mean_and_std(study, 0, np.sqrt(14 / 3))
    np.testing.assert_allclose(study.sobol(), [np.r_[1, 4, [0] * (inputs - 3), 9] / 14] * 2, atol=1e-9)


def test_given_options_are_used(api):
    study = api.create(ISHIGAMI_INPUTS, surrogate={"kind": "pce", "solver": "lars", "terms": 4})
    study.tell_design(80, ishigami)
    model = study.get("/model")["outputs"]["y"]
    assert (model["solver"], model["entropy"], len(model["terms"])) == ("lars", "ent", 5)
    study.patch(surrogate={"kind": "pce", "gamma": 0.25, "degree": 7})
    model = study.get("/model")["outputs"]["y"]
    assert (model["entropy"], model["hyperparameters"]["gamma"]) == ("hent", 0.25)
    assert max(sum(term["degrees"].values()) for term in model["terms"]) <= 7
    assert "gamma" in study.patch(422, surrogate={"kind": "pce", "entropy": "none", "gamma": 1})["detail"]


@pytest.mark.parametrize(
    ("spec", "law"),
    [
        (uniform("x", 2, 5), stats.uniform(2, 3)),
        (normal("x", 1, 2), stats.norm(1, 2)),
        ({"name": "x", "distribution": "lognormal", "log_mean": 0, "log_std": 0.5}, stats.lognorm(0.5)),
    ],
)
def test_the_distribution_of_an_input_is_its_law(api, surrogate, spec, law):
    study = api.create([spec], surrogate=surrogate)
    study.tell_design(40, lambda x: x)
    report = api.call("GET", f"{study.path}/distribution?output=y&quantile=0.001,0.5&quantile=0.95")
    grid, pdf = np.array(report["grid"]), np.array(report["pdf"])
    assert (np.diff(grid) > 0).all()
    assert np.trapezoid(pdf, grid) == pytest.approx(1, abs=2e-3)
    np.testing.assert_allclose(pdf, law.pdf(grid), atol=0.02 * pdf.max())
    np.testing.assert_allclose(report["cdf"], law.cdf(grid), atol=1e-3)
    assert list(report["quantiles"]) == ["0.001", "0.5", "0.95"]
    for level, estimate in report["quantiles"].items():
        assert estimate["value"] == pytest.approx(law.ppf(float(level)), abs=0.01 * law.std())
        assert estimate["lower"] <= law.ppf(float(level)) <= estimate["upper"]


def test_declared_bounds_hold_the_density_and_a_far_quantile_has_an_open_interval(api):
    study = api.create([normal("x")], [{"name": "y", "lower": 0}])
    study.tell_design(30, lambda x: np.maximum(x, 0))
    report = study.get("/distribution", quantile=1 - 1e-30 - 1e-16)
    assert report["grid"][0] == 0
    assert np.trapezoid(report["pdf"], report["grid"]) == pytest.approx(0.5, abs=0.01)
    assert report["masses"][0]["probability"]["value"] == pytest.approx(0.5, abs=0.01)
    (far,) = report["quantiles"].values()
    assert far["upper"] is None or far["upper"] > 8.2


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({}, "name one"),
        ({"output": "yy"}, "did you mean 'y'"),
        ({"output": "y", "index": 0}, "not a field"),
        ({"output": "f"}, "give either index, or reduce"),
        ({"output": "f", "index": 3}, "positions 0 to 2"),
        ({"output": "y", "quantile": 95}, "less than 1"),
        ({"output": "y", "quantile": "nan"}, "quantile"),
    ],
)
def test_a_bad_query_is_refused(api, query, message):
    study = api.create(outputs=["y", {"name": "f", "size": 3}])
    assert message in study.get("/distribution", 422, **query)["detail"]
