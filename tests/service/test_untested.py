"""Designs that leave-one-out cannot test: grids, sweeps, and runs made for another distribution."""

from itertools import product

import numpy as np
import pytest

from tests.support import assert_holds, latin_hypercube, normal, uniform, width


def model_of(study):
    return study.get("/model", wait=120)["outputs"]["y"]


def is_open(estimate):
    return estimate["upper"] is None


def grid(*levels):
    return np.array(list(product(*levels)))


def saturation(S, V):
    return V * S / (0.5 + S)


def test_coarse_grid_gives_wide_intervals_and_ask_settles_them(api, surrogate):
    study = api.create([uniform("S", 0.1, 10), uniform("V", 1, 2)], surrogate=surrogate)
    x = grid(np.linspace(0.1, 10, 5), np.linspace(1, 2, 5))
    study.tell_table(x, y=saturation(*x.T))
    before = study.estimates()["std"]
    assert_holds(before, 0.3238)
    assert_holds(study.quantile(0.05), 0.746)
    assert model_of(study)["trust"] != "good"
    assert "'S'" in model_of(study)["verdict"]

    study.answer(study.ask(12), saturation)
    study.answer(study.ask(12), saturation)
    after = study.estimates()["std"]
    assert_holds(after, 0.3238, slack=5e-5)
    assert width(after) < width(before) / 3
    assert "'S'" not in model_of(study)["verdict"]


def test_fine_grid_of_a_gentle_function_stays_narrow(api):
    study = api.create()
    x = grid(*[np.linspace(0, 1, 12)] * 2)
    study.tell_table(x, y=np.exp(x[:, 0]) + x[:, 1] ** 2)
    mean = study.estimates()["mean"]
    assert_holds(mean, np.e - 1 + 1 / 3)
    assert width(mean) < 0.01
    assert model_of(study)["trust"] == "good"


def test_fine_grid_shows_a_jump_between_its_levels(api):
    study = api.create()
    x = grid(np.linspace(0, 1, 16), np.linspace(0, 1, 9))
    study.tell_table(x, y=x[:, 1] + 3 * (x[:, 0] > 0.47))
    assert_holds(study.estimates()["mean"], 0.5 + 3 * 0.53)


def test_resonance_between_three_levels_is_not_ruled_out(api, surrogate):
    inputs = [uniform("f", 10, 30), uniform("F", 900, 1100), uniform("k", 1.8e5, 2.2e5)]
    study, x = api.create(inputs, surrogate=surrogate), latin_hypercube(inputs, 60)
    f, force, k = x.T
    f[:] = np.tile([10, 20, 30], 20)
    study.tell_table(x, y=(y := force / k / np.hypot(1 - (f / 25) ** 2, 0.004 * f)))
    _, (between, at_level) = study.predict([[25, 1000, 2e5], [20, 1000, 2e5]], std=True)
    assert between > 0.3 * y.std() > 10 * at_level
    model = model_of(study)
    assert model["trust"] != "good"
    assert "input 'f' " in model["verdict"]


@pytest.mark.parametrize("hidden", [2, 200])
def test_corners_leave_every_result_open(api, surrogate, hidden):
    study = api.create([uniform(name, -1, 1) for name in "abcde"], surrogate=surrogate, stop={"tolerance": 0.05})
    a, b, c, d, e = (x := grid(*[[-1.0, 1.0]] * 5)).T
    study.tell_table(x, y=5 + a + 0.5 * b + hidden * c**2 + 0.3 * d * e)
    mean = study.estimates()["mean"]
    assert (mean["lower"], mean["upper"]) == (None, None)
    assert is_open(study.quantile(0.5))
    assert width(study.probability(above=6)) == 1
    assert width(study.get("/sobol")["outputs"]["y"]["total"]["c"]) == 1
    corner, centre = study.predict([x[0], np.zeros(5)], std=True)[1]
    assert corner < 1e-3
    assert centre is None
    assert model_of(study)["trust"] == "poor"
    assert np.all(np.abs(study.points(study.ask())) < 1)


def test_two_values_of_a_switch_are_all_that_it_has(api):
    inputs = [uniform("x"), {"name": "on", "distribution": "discrete", "values": [0, 1]}]
    study = api.create(inputs)
    study.tell_design(20, lambda x, on: x**2 + on)
    mean = study.estimates()["mean"]
    assert_holds(mean, 1 / 3 + 1 / 2)
    assert width(mean) < 1e-3


def test_one_at_a_time_sweep_allows_for_interactions(api, surrogate):
    study = api.create([uniform("V", 2, 10), uniform("R", 1, 5), uniform("I", 1, 3)], surrogate=surrogate)
    x = np.unique(np.array([6, 3, 2]) + np.kron(np.diag([4, 2, 1]), np.linspace(-1, 1, 7)[:, None]), axis=0)
    study.tell_table(x, y=x[:, 0] * x[:, 1] + x[:, 2] ** 2 * x[:, 0])
    assert_holds(study.probability(above=100), 0.0248)
    assert not is_open(study.estimates()["mean"])
    assert_holds(study.get("/sobol")["outputs"]["y"]["total"]["I"], 0.455)


def test_one_coarse_input_among_a_hundred_is_named_for_a_field(api):
    inputs = [normal(f"x{i}") for i in range(100)]
    study, x = api.create(inputs, [{"name": "y", "size": 3}], surrogate={"kind": "pce"}), latin_hypercube(inputs, 150)
    x[:, 37] = np.tile([-2, 0, 2], 50)
    study.tell_table(x, y=np.outer(x[:, 0] + 0.2 * np.sin(np.pi * x[:, 37] / 2) ** 2, [1, 2, 3]))
    mean = study.estimates()["mean"]
    assert np.all((np.array(mean["lower"]) < [0.1, 0.2, 0.3]) & (np.array(mean["upper"]) > [0.1, 0.2, 0.3]))
    assert "input 'x37' " in model_of(study)["verdict"]


@pytest.mark.parametrize("hidden", [2, 200])
def test_correlation_that_is_taken_away_leaves_the_ends_open(api, hidden):
    def gap(a, b):
        return a + hidden * max(abs(a - b) - 0.7, 0)

    study = api.create([normal("a"), normal("b")], correlations=[{"between": ["a", "b"], "value": 0.995}])
    study.rounds(25, gap)
    assert width(study.estimates()["mean"]) < 0.01
    study.patch(correlations=[])
    assert is_open(study.estimates()["mean"])
    assert "inputs 'a', 'b'" in model_of(study)["verdict"]
    study.answer(study.ask(20), gap)
    assert_holds(study.estimates()["mean"], 0.5644 * hidden)


@pytest.mark.parametrize("hidden", [1, 100])
def test_constant_that_starts_to_vary_leaves_the_ends_open(api, hidden):
    def stress(F, t):
        return F / 16 + hidden * F * (t**-2 - 1 / 16)

    study = api.create([normal("F", 1000, 100), {"name": "t", "distribution": "constant", "value": 4}])
    study.rounds(10, stress)
    assert study.estimates()["std"]["value"] == pytest.approx(6.25, rel=1e-3)
    study.patch(inputs=[normal("t", 4, 0.3)])
    assert is_open(study.estimates()["std"])
    assert width(study.get("/sobol")["outputs"]["y"]["first"]["F"]) == 1
    assert "input 't' " in model_of(study)["verdict"]
    if hidden == 1:
        study.rounds(10, stress)
        assert_holds(study.estimates()["std"], 11.75, slack=0.005)


def test_narrower_distribution_keeps_narrow_intervals(api):
    study = api.create([uniform("a", 0, 10), uniform("b", 0, 10)])
    study.tell_design(40, lambda a, b: np.sin(a / 3) + b)
    study.patch(inputs=[uniform("a", 4, 4.5)])
    mean = study.estimates()["mean"]
    assert_holds(mean, 5 + 6 * (np.cos(4 / 3) - np.cos(1.5)))
    assert width(mean) < 1e-3
