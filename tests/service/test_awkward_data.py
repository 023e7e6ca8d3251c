"""Data that breaks other tools, each with a known answer."""

from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
import psutil
import pytest
from scipy.stats import gmean

from tests.support import UNIT_SQUARE, assert_mean_and_std, latin_hypercube, shared_data, uniform


def test_duplicate_points(api, surrogate):
    study = api.create([uniform("x")], surrogate=surrogate)
    x = np.r_[np.linspace(0, 1, 15), 0.5, 0.5, 0.5, 0.5 + 1e-12, 0.5 + 1e-9]
    study.tell_table(x, y=np.sin(2 * np.pi * x) + x)
    assert_mean_and_std(study, 0.5, np.sqrt(7 / 12 - 1 / np.pi))
    assert study.predict([0.3]) == pytest.approx([1.251057], abs=0.01)


@pytest.mark.parametrize("constant", [7.25, 0.0])
def test_constant_output(api, surrogate, constant):
    study = api.create(surrogate=surrogate, initial_size=10)
    x = study.tell_design(10, lambda x1, x2: np.full(10, constant))
    assert study.moments() == {"mean": constant, "std": 0, "skewness": None, "kurtosis": None}
    assert study.sobol() == ([None, None], [None, None])
    assert "variance is zero" in study.get("/sobol")["warnings"][0]
    assert study.get("/distribution")["quantiles"]["0.05"] == dict.fromkeys(["value", "lower", "upper"], constant)
    for threshold, chance in [(constant + 0.75, 0), (constant - 0.25, 1)]:
        estimate = study.get("/probability", above=threshold)["probability"]
        assert (estimate["value"], estimate["upper"] > estimate["lower"]) == (chance, True)
    mean, std = study.predict(latin_hypercube(UNIT_SQUARE, 9, seed=1), std=True)
    assert (mean == constant).all()
    assert (std == 0).all()
    assert len(np.unique(np.vstack([x, study.points(study.ask(3))]), axis=0)) == 13
    assert study.get()["job_errors"] == {}


def test_output_offset_and_scale(api, surrogate):
    relative_stds = []
    for offset, factor in [(1e9, 1), (0, 1e-12), (0, 1e12), (0, 1e300)]:
        study = api.create(surrogate=surrogate)
        study.tell_design(20, lambda x1, x2, offset=offset, factor=factor: offset + factor * (x1 + 2 * x2))
        assert_mean_and_std(study, offset + 1.5 * factor, 0.645497 * factor)
        assert study.sobol()[0] == pytest.approx([0.2, 0.8], abs=0.02)
        relative_stds.append(study.predict([0.9, 0.1], std=True)[1][0] / factor)
    assert max(relative_stds) < 1e-3
    assert relative_stds[1] == pytest.approx(relative_stds[2], rel=0.5, abs=0)


def test_input_scales(api, surrogate):
    study = api.create([uniform("E", 1.8e11, 2.2e11), uniform("t", 1e-6, 3e-6)], surrogate=surrogate)
    study.tell_design(30, lambda E, t: (E / 2e11) * (t / 2e-6))
    assert_mean_and_std(study, 1, 0.294863)
    np.testing.assert_allclose(study.sobol(), [[0.0383, 0.9585], [0.0415, 0.9617]], atol=0.002)
    assert study.predict([2.1e11, 2.5e-6]) == pytest.approx([1.3125], abs=0.005)


def test_variance_is_never_negative(api, surrogate):
    study = api.create([uniform("x")], surrogate=surrogate)
    x = np.linspace(0, 1, 60)
    study.tell_table(x, y=x**2)
    _, std = study.predict(np.r_[x, np.linspace(0, 1, 1001)], std=True)
    assert ((std >= 0) & (std < 0.01)).all()
    assert study.predict([0.35]) == pytest.approx([0.1225], abs=0.005)
    assert_mean_and_std(study, 1 / 3, np.sqrt(4 / 45))
    assert len(study.ask()) == 1


@pytest.mark.parametrize(
    ("parameters", "mean", "std"),
    [({"mean": 400, "std": 120}, 400, 120), ({"log_mean": 2, "log_std": 0.25}, 7.623610, 1.936074)],
)
def test_both_forms_of_lognormal(api, surrogate, parameters, mean, std):
    study = api.create([{"name": "x", "distribution": "lognormal", **parameters}], surrogate=surrogate)
    study.tell_design(40, lambda x: x)
    assert_mean_and_std(study, mean, std)
    median = study.get("/distribution", quantile=0.5)["quantiles"]["0.5"]["value"]
    assert median == pytest.approx(mean / np.hypot(1, std / mean), rel=1e-3)


def test_several_outputs_agree_with_studies_of_their_own(api, surrogate):
    x, new = latin_hypercube(UNIT_SQUARE, 40), latin_hypercube(UNIT_SQUARE, 3, seed=1)
    values = {"a": x[:, 0], "b": 1e6 * np.sin(2 * np.pi * x[:, 1])}
    both = api.create(outputs=["a", "b"], surrogate=surrogate)
    both.tell_table(x, **values)
    assert_mean_and_std(both, 0.5, 0.288675, "a")
    assert_mean_and_std(both, 0, 707107, "b")
    np.testing.assert_allclose([both.sobol("a")[0], both.sobol("b")[0]], np.eye(2), atol=0.02)
    for name, y in values.items():
        alone = api.create(outputs=[name], surrogate=surrogate)
        alone.tell_table(x, **{name: y})
        assert both.moments(name) == pytest.approx(alone.moments(name))
        assert np.shape(both.predict(new, name, std=True)) == (2, 3)
        np.testing.assert_allclose(both.predict(new, name, std=True), alone.predict(new, name, std=True))


def test_values_are_matched_by_name(api, surrogate):
    inputs = [uniform("width"), uniform("height", 10, 20), uniform("depth", 100, 200)]
    study = api.create(inputs, surrogate=surrogate)
    study.tell(
        *(
            {"inputs": {"depth": d, "height": h, "width": w}, "outputs": {"y": 100 * w + 20 * h + 3 * d}}
            for w, h, d in latin_hypercube(inputs, 25).tolist()
        )
    )
    assert_mean_and_std(study, 800, 108.012)
    assert study.sobol()[0] == pytest.approx([1 / 14, 4 / 14, 9 / 14], abs=0.02)
    reply = study.post("/predict", {"inputs": {"depth": [150], "height": [12], "width": [0.2]}})
    assert reply["outputs"]["y"] == {"mean": [pytest.approx(710, abs=2)]}
    assert "'width'" in study.post("/predict", {"inputs": {"depth": [150], "height": [12]}}, 422)["detail"]
    misspelt = {"inputs": {"depth": 150, "heigth": 12, "width": 0.2}, "outputs": {"y": 1}}
    assert "did you mean 'height'" in study.tell(misspelt, status=422)["detail"]


def test_sobol_indices_from_plain_random_runs_stay_in_range(api, surrogate):
    x = np.random.default_rng(0).uniform(-1, 1, (70, 4))
    for rows in (x, np.random.default_rng(1).permutation(x)):
        study = api.create([uniform(f"x{i}", -1, 1) for i in range(1, 5)], surrogate=surrogate)
        study.tell_table(rows, y=rows[:, 0] + rows[:, 1] * rows[:, 2])
        assert_mean_and_std(study, 0, 2 / 3)
        first, total = np.array(study.sobol())
        np.testing.assert_allclose([first, total], [[0.75, 0, 0, 0], [0.75, 0.25, 0.25, 0]], atol=0.002)
        assert ((first >= 0) & (first <= total) & (total <= 1)).all()


def test_a_missing_output_leaves_the_other_in_use(api, surrogate):
    study = api.create(outputs=["a", "b"], surrogate=surrogate, initial_size=10)
    x = latin_hypercube(UNIT_SQUARE, 20)
    study.tell_table(x, a=x[:, 0], b=x[:, 1] ** 2)
    (run,) = study.ask()
    (told,) = study.tell({"id": run["id"], "outputs": {"a": run["inputs"]["x1"]}})["runs"]
    assert (told["status"], told["missing"]) == ("completed", ["b"])
    assert {name: entry["runs"] for name, entry in study.get("/model")["outputs"].items()} == {"a": 21, "b": 20}
    assert_mean_and_std(study, 1 / 3, np.sqrt(4 / 45), "b")
    assert study.ask()[0]["inputs"] != run["inputs"]

    (told,) = study.tell({"id": run["id"], "outputs": {"b": run["inputs"]["x2"] ** 2}})["runs"]
    assert (told["changed"], told["missing"]) == (True, [])
    assert study.get("/moments")["outputs"]["b"]["runs"] == 21


def test_predicting_many_points_takes_bounded_memory(api, server, surrogate):
    inputs = [uniform(f"x{i}") for i in (1, 2, 3)]
    study = api.create(inputs, surrogate=surrogate)
    study.tell_design(200, lambda x1, x2, x3: x1 + x2 + x3)
    x = np.random.default_rng(0).random((100_000, 3))
    single = [study.predict(x[row], std=True) for row in (0, 54_321, 99_999)]

    process, peak = psutil.Process(server.process.pid), 0
    before = process.memory_info().rss
    with ThreadPoolExecutor(1) as caller:
        reply = caller.submit(study.predict, x, std=True)
        while wait([reply], timeout=0.002).not_done:
            peak = max(peak, process.memory_info().rss)
    assert peak - before < 500e6
    np.testing.assert_allclose(np.array(reply.result())[:, [0, 54_321, 99_999]], np.hstack(single), atol=1e-6)

    too_many = {"inputs": dict.fromkeys(study.names, [0] * 1_000_001)}
    assert "1000000" in study.post("/predict", too_many, 422)["detail"]


def test_a_real_table_is_predicted_as_well_as_by_the_best_peer(api):
    rows = np.loadtxt(shared_data("cantilever_truss.csv"), delimiter=",", skiprows=1)
    inputs = [uniform(f"x{i}", float(column.min()), float(column.max())) for i, column in enumerate(rows.T[:6])]
    errors = []
    for seed in range(3):
        told, test = np.split(np.random.default_rng(seed).permutation(rows), [150])
        study = api.create(inputs, ["deflection", "weight"])
        study.tell_table(told[:, :6], deflection=told[:, 6], weight=told[:, 7])
        assert_mean_and_std(study, rows[:, 7].mean(), rows[:, 7].std(), "weight")
        predicted = np.column_stack([study.predict(test[:, :6], name) for name in ("deflection", "weight")])
        errors.append(gmean(np.mean((predicted - test[:, 6:]) ** 2, axis=0) / test[:, 6:].var(axis=0)))
    assert np.median(errors) <= 2.67e-5  # scikit-learn's, on the same rows
