import numpy as np
import pytest

from tests.support import UNIT_SQUARE, latin_hypercube, uniform


def wave(x1, x2):
    return np.sin(6 * x1) * np.cos(4 * x2) + x2


WAVE_MEAN = (1 - np.cos(6)) / 6 * np.sin(4) / 4 + 0.5


def test_the_model_says_in_words_what_it_chose(api):
    study = api.create([uniform("a", 1, 9), uniform("b", 1, 9)])
    study.tell_design(30, lambda a, b: a**2.5 / b**1.5)
    model = study.get("/model")["outputs"]["y"]
    assert "fitted to its log" in model["summary"]
    assert sum(member["weight"] for member in model["members"]) == pytest.approx(1)


def test_a_noisy_simulator_gets_its_noise_level_and_statistics_with_and_without_it(api):
    study = api.create([uniform("x1"), uniform("x2")])
    x = np.repeat(latin_hypercube(UNIT_SQUARE, 100), 2, axis=0)
    study.tell_table(x, y=x[:, 0] + 0.2 * np.random.default_rng(0).standard_normal(200))
    included, excluded = (study.get("/moments", noise=noise)["outputs"]["y"] for noise in ("include", "exclude"))
    assert included["noise_std"] == pytest.approx(0.2, rel=0.15)
    assert included["std"]["lower"] < np.sqrt(1 / 12 + 0.04) < included["std"]["upper"]
    assert excluded["std"]["lower"] < np.sqrt(1 / 12) < excluded["std"]["upper"]
    assert included["std"]["value"] ** 2 - excluded["std"]["value"] ** 2 == pytest.approx(0.04, rel=0.3)
    assert study.sobol()[0][0] == pytest.approx(1 / 12 / (1 / 12 + 0.04), abs=0.1)
    assert study.get("/sobol", noise="exclude")["outputs"]["y"]["first"]["x1"]["value"] > 0.95
    assert study.get("/distribution")["quantiles"]["0.99"]["value"] > 1.15
    assert study.get("/distribution", noise="exclude")["quantiles"]["0.99"]["value"] < 1.1
    assert study.predict([0.5, 0.5], std=True)[1] == pytest.approx([0.2], rel=0.2)


def test_the_predictive_std_matches_real_errors(api):
    study = api.create()
    study.rounds(30, wave)
    new = latin_hypercube(UNIT_SQUARE, 2000, seed=1)
    mean, std = study.predict(new, std=True)
    assert np.mean(np.abs(mean - wave(*new.T)) < 2 * std) > 0.8
    assert 1 / 3 < np.sqrt(np.mean((mean - wave(*new.T)) ** 2) / np.mean(std**2)) < 3


@pytest.mark.parametrize("seed", range(3))
def test_flat_stretches_beside_a_jump_do_not_lead_the_model_astray(api, seed):
    study, x = api.create([uniform("x")], seed=seed), np.linspace(0, 1, 2001)
    study.rounds(30, lambda x: np.tanh(60 * (x - 0.7)))
    assert np.mean((study.predict(x) - np.tanh(60 * (x - 0.7))) ** 2) < 0.005


def test_sampling_learns_where_runs_fail_and_results_say_so(api):
    study = api.create(budget=70)
    study.rounds(70, lambda x1, x2: wave(x1, x2) if x1 + x2 < 1.3 else None)
    late = [run["status"] for run in study.get("/runs", offset=30)["runs"]]
    assert late.count("failed") <= 8  # a quarter of the square fails, and the variance is largest there
    report = study.get("/moments")
    assert report["failing_region"]["lower"] < 0.245 < report["failing_region"]["upper"]
    assert report["failing_region"]["value"] == pytest.approx(0.245, abs=0.07)
    assert any("runs fail in a region" in warning for warning in report["warnings"])


def test_failures_with_no_pattern_make_no_region(api):
    study = api.create()
    lost = np.random.default_rng(0).random(80) < 0.1
    study.tell_design(80, lambda x1, x2: np.where(lost, np.nan, x1))
    assert study.get("/moments")["failing_region"]["value"] < 0.03


@pytest.mark.parametrize("criterion", ["auto", "space_filling"])
def test_a_study_stops_at_its_tolerance_and_resumes_for_a_tighter_one(api, criterion):
    study = api.create(budget=200, stop={"tolerance": 0.05}, sampling={"criterion": criterion})
    counts = []
    for tolerance in (0.05, 0.001):
        study.patch(stop={"tolerance": tolerance})
        while runs := (reply := study.post("/ask", {"count": 2}))["runs"]:
            study.answer(runs, wave)
        assert (reply["done"], reply["reason"], study.get()["converged"]) == (True, "converged", True)
        found = study.get("/moments")["outputs"]["y"]
        assert found["mean"]["upper"] - found["mean"]["value"] <= tolerance * found["std"]["value"]
        assert abs(found["mean"]["value"] - WAVE_MEAN) <= tolerance * found["std"]["value"]
        counts.append(found["runs"])
    assert counts[0] < counts[1] < 120


def test_a_few_equal_values_do_not_end_a_study(api):
    study = api.create(stop={"tolerance": 0.01}, sampling={"criterion": "space_filling"}, initial_size=10)
    assert len(study.rounds(15, lambda x1, x2: 0.0)) == 15
    assert "stop.outputs" in study.patch(422, stop={"tolerance": 0.1, "outputs": ["z"]})["detail"]


def test_the_history_shows_the_convergence_and_keeps_its_steps(api):
    study = api.create()
    study.rounds(30, wave)
    before = study.get("/history", wait=120)["history"]
    study.rounds(10, wave)
    history = study.get("/history", wait=120)["history"]
    assert [step["runs"] for step in history] == [8, 11, 15, 20, 27, 36, 40]
    assert history[:5] == before[:5]
    errors = [step["outputs"]["y"]["relative_mse"] for step in history]
    assert errors[-1] < errors[0] / 100
    assert history[-1]["outputs"]["y"]["mean"] == study.get("/moments")["outputs"]["y"]["mean"]
