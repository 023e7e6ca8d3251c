"""A failure probability allows for modes, tails and failed runs that a fit to the runs does not show."""

import numpy as np
import pytest
from scipy import stats

from tests.support import assert_holds, latin_hypercube, normal

CANTILEVER = [normal("S", 4e4, 2e3), normal("E", 2.9e7, 1.45e6), normal("X", 500, 100), normal("Y", 1000, 100)]


def cantilever_margins(S, E, X, Y, w=2.6, t=3.9):
    """In the units of stress and of displacement."""
    return S - 600 * (Y / t + X / w) / (w * t), 2.2535 - 4e6 / (E * w * t) * np.hypot(Y / t**2, X / w**2)


def until_done(api, inputs, margin, seed, budget):
    sampling = {"criterion": "reliability", "below": 0}
    study = api.create(inputs, sampling=sampling, stop={"tolerance": 0.1}, budget=budget, seed=seed)
    while runs := study.ask():
        study.answer(runs, margin)
    return study


@pytest.mark.parametrize("seed", [0, 1])
def test_second_mode_is_found_before_the_study_converges(api, seed):
    study = until_done(api, [normal(name) for name in "abc"], lambda a, b, c: min(3**1.5 - a - b - c, 3 - c), seed, 36)
    assert_holds(study.probability(below=0), 2.575e-3)


def test_mode_that_adds_a_tenth_is_within_the_interval(api):
    def margin(**x):
        return min(np.divide(cantilever_margins(**x), [x["S"], 2.2535]))

    assert_holds(until_done(api, CANTILEVER, margin, 0, 60).probability(below=0), 4.12e-5)


def test_margins_of_very_different_size_in_one_minimum(api):
    study = until_done(api, CANTILEVER, lambda **x: min(cantilever_margins(**x)), 2, 45)
    assert_holds(found := study.probability(below=0), 4.12e-5)
    assert 4.12e-6 < found["value"] < 4.12e-4


def test_one_plain_mode_still_converges(api):
    study = until_done(api, [normal("a"), normal("b")], lambda a, b: 3.5 - (a + b) / 2**0.5, 0, 40)
    assert study.get()["state"] == "converged"
    assert_holds(study.probability(below=0), stats.norm.sf(3.5))


def test_tail_beyond_an_inputs_samples_is_in_the_interval(api):
    loads = np.random.default_rng(0).gumbel(1000, 80, 40)
    study = api.create(
        [{"name": "load", "distribution": "empirical", "samples": loads.tolist()}, normal("R", 1750, 60)]
    )
    assert set(study.rounds(20, lambda load, R: R - load)[:, 0]) <= set(loads)
    found = study.probability(below=0)
    assert found["value"] < 1e-6
    assert 1.1e-4 < found["upper"] < 0.05
    assert study.quantile(1e-3)["lower"] < 1750 - stats.gumbel_r(1000, 80).isf(1e-3)


def test_outage_marks_no_region_once_runs_succeed_among_its_points(api):
    study = api.create()
    study.tell(*({"id": run["id"], "failed": "no licence"} for run in study.ask(20)))
    study.post("/retry")
    study.rounds(20, lambda x1, x2: x1 + x2)
    report = study.get("/probability", above=1.8)
    assert report["failing_region"]["upper"] < 0.01
    assert report["warnings"] == []
    assert report["probability"]["upper"] == pytest.approx(0.02, abs=2e-3)


def test_failures_among_repeats_that_succeed_move_no_end(api):
    study, rng = api.create(), np.random.default_rng(0)
    x = np.repeat(latin_hypercube(study.inputs, 20), 10, axis=0)
    study.tell_table(x, y=np.where(rng.random(200) < 0.1, np.nan, x.sum(axis=1)))
    assert study.probability(above=1.8)["upper"] == pytest.approx(0.02, abs=2e-3)


@pytest.mark.parametrize("passes", [True, False])
def test_failed_corner_counts_until_a_retry_succeeds(api, passes):
    study = api.create()
    x = latin_hypercube(study.inputs, 40)
    x = x[np.argsort(x.sum(axis=1))]  # a sorted sweep fails in one stretch too
    study.tell_table(x, y=np.where(np.arange(40) >= 34, np.nan, x[:, 0]))
    assert study.probability(below=-1)["upper"] > 0.1

    retried = 0
    for _ in range(8):
        (run,) = study.ask()
        retried += (point := study.points([run])[0]).tolist() in x[34:].tolist()
        fails = not passes and point.sum() >= x[34].sum()
        study.tell({"id": run["id"], "outputs": {"y": None if fails else point[0]}})
    assert retried >= 2 if passes else retried == 2
    assert (study.probability(below=-1)["upper"] < 0.02) == passes
