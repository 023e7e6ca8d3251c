import numpy as np
import pytest
from scipy.special import ndtr

from tests.support import normal, uniform

PAIR = [normal("x1"), normal("x2")]
FAILS_BELOW_ZERO = {"criterion": "reliability", "below": 0}


def drive(study, function, batch=1):
    while runs := (reply := study.post("/ask", {"count": batch}))["runs"]:
        study.answer(runs, function)
    return reply["reason"]


@pytest.mark.parametrize("index", [2, 4, 6])
def test_rare_probabilities_of_a_linear_limit_state(api, surrogate, index):
    study = api.create([normal(f"x{i}") for i in range(4)], surrogate=surrogate, sampling=FAILS_BELOW_ZERO, budget=25)
    drive(study, lambda **x: index - sum(x.values()) / 2, batch=4)
    report = study.get("/probability", below=0)
    assert report["probability"]["value"] == pytest.approx(ndtr(-index), rel=0.1, abs=0)
    assert report["probability"]["lower"] <= ndtr(-index) <= report["probability"]["upper"]
    assert report["runs_above"] + report["runs_below"] == 25
    assert study.get()["job_errors"] == {}


def test_reliability_sampling_finds_four_branches_and_stops_at_its_tolerance(api):
    study = api.create(PAIR, sampling=FAILS_BELOW_ZERO, stop={"tolerance": 0.1}, budget=120)
    reason = drive(
        study, lambda x1, x2: min(3 + 0.1 * (x1 - x2) ** 2 - abs(x1 + x2) / 2**0.5, 6 / 2**0.5 - abs(x1 - x2)), 3
    )
    assert reason == "converged"
    assert study.get("/probability", below=0)["probability"]["value"] == pytest.approx(4.457e-3, rel=0.1)


def test_with_no_run_past_the_threshold_a_study_never_converges_and_zero_has_an_interval(api):
    study = api.create([uniform("x")], sampling=FAILS_BELOW_ZERO, stop={"tolerance": 0.5}, budget=20)
    assert drive(study, lambda x: 1 + x) == "budget"
    estimate = study.get("/probability", below=0)["probability"]
    assert (estimate["value"], 0 < estimate["upper"] < 1e-6) == (0, True)


def test_the_region_where_the_solver_fails_counts_as_asked(api):
    study = api.create([uniform("x1"), uniform("x2")])
    study.tell_design(80, lambda x1, x2: np.where(x2 > 0.8, np.nan, x1))
    default, counted, ignored = (
        study.get("/probability", above=0.9, failed_runs=mode)["probability"] for mode in ("upper", "failure", "ignore")
    )
    assert default["value"] == ignored["value"] == pytest.approx(0.1, abs=0.002)
    assert ignored["upper"] < 0.11
    assert default["upper"] >= 0.28
    assert counted["value"] == pytest.approx(0.28, abs=0.04)


def test_a_fields_extreme_has_a_probability_and_can_lead_the_sampling(api):
    sampling = {"criterion": "reliability", "reduce": "max", "above": 3}
    study = api.create(PAIR, [{"name": "y", "size": 2}], sampling=sampling, budget=20)
    drive(study, lambda x1, x2: [x1, x2])
    assert study.get("/probability", above=3, reduce="max")["probability"]["value"] == pytest.approx(
        1 - ndtr(3) ** 2, rel=0.05
    )
    assert study.get("/probability", below=-1, index=1)["probability"]["value"] == pytest.approx(ndtr(-1), rel=0.01)


def test_a_threshold_needs_exactly_one_side(api):
    study = api.create()
    assert "either above or below" in study.get("/probability", 422, above=1, below=0)["detail"]
    assert "either above or below" in study.patch(422, sampling={"criterion": "reliability"})["detail"]
    assert "sampling.output: unknown" in study.patch(422, sampling=FAILS_BELOW_ZERO | {"output": "g"})["detail"]
