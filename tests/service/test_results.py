import numpy as np
import pytest

from benchmarks.stack import wait_until
from service.schemas.results import PredictReport
from tests.support import UNIT_SQUARE, latin_hypercube

pytestmark = pytest.mark.both_layouts


def wave(x1, x2):
    return np.sin(6 * x1) * np.cos(4 * x2)


def test_too_few_runs_says_how_many_are_needed(api):
    study = api.create()
    study.tell_design(3, wave)
    for problem in (study.get("/moments", 409), study.post("/predict", {"inputs": {"x1": [0], "x2": [0]}}, 409)):
        assert problem["code"] == "too_few_runs"
        assert "at least 4" in problem["detail"]


def test_an_output_with_too_few_runs_is_null_beside_the_others(api):
    study = api.create(outputs=["y", "rare"])
    study.tell_design(30, wave)
    prediction = study.post("/predict", {"inputs": {"x1": [0], "x2": [0]}, "std": True})
    for report in (study.get("/moments"), study.get("/model"), PredictReport(**prediction).model_dump()):
        assert (report["outputs"]["rare"], report["runs"]) == (None, 30)
        assert any("'rare' has a value in 0 runs" in warning for warning in report["warnings"])


def test_a_result_that_is_not_ready_is_pinned_to_its_version(api):
    study = api.create()
    study.tell_design(20, wave)
    reply = api.http.get(f"{study.path}/moments?wait=0")
    assert (reply.status_code, reply.headers["Retry-After"]) == (202, "1")
    wait_until(lambda: api.http.get(reply.headers["Location"]).status_code == 200)
    study.tell_table(np.array([[0.5, 0.5]]), y=wave(np.array([0.5]), 0.5))
    assert api.call("GET", reply.headers["Location"])["runs"] == 20
    assert study.get("/moments")["runs"] == 21


def test_a_live_view_gets_the_stored_result_at_once_and_catches_up(api):
    study = api.create()
    study.tell_design(20, wave)
    old = study.get("/moments")
    for _ in range(4):  # too few to be worth a fit
        study.rounds(1, wave)
        assert study.get("/moments", fresh=False) == old
    assert study.get("/sobol", version=old["provenance"]["version"])["provenance"] == old["provenance"]
    study.rounds(1, wave)
    wait_until(lambda: study.get("/moments", fresh=False)["runs"] == 25)
    study.patch(budget=26)
    study.rounds(1, wave)
    wait_until(lambda: study.get("/moments", fresh=False)["runs"] == 26)
    assert study.get("/moments")["provenance"]["hash"] != old["provenance"]["hash"]


def test_the_model_reports_its_error_and_its_held_out_predictions(api, surrogate):
    study = api.create(surrogate=surrogate)
    x = study.tell_design(25, wave)
    model = study.get("/model")["outputs"]["y"]
    new = latin_hypercube(UNIT_SQUARE, 2000, seed=1)
    error = np.mean((study.predict(new) - wave(*new.T)) ** 2) / wave(*new.T).var()
    assert 0.05 < error / model["relative_mse"] < 5
    assert model["held_out"]["ids"] == [run["id"] for run in study.get("/runs")["runs"]]
    assert model["held_out"]["actual"] == wave(*x.T).tolist()
    assert np.corrcoef(model["held_out"]["predicted"], model["held_out"]["actual"])[0, 1] > 0.9


def test_a_poor_model_is_called_poor(api):
    study = api.create()
    study.tell_design(15, lambda x1, x2: np.sin(60 * x1) * np.sin(50 * x2))
    assert "too poor to trust" in study.get("/moments")["warnings"][0]


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"x1": [0, 1], "x2": [0]}, "'x2' has 1 values and 'x1' has 2"),
        ({"x1": [0], "x2": [float("inf")]}, "inputs.x2[0]: should be a finite number"),
        ({"x1": [0, 1e200], "x2": [0, 0]}, "at index 1, input 'x1'"),
        ({"x1": 0, "x2": 0}, "inputs.x1: should be a valid list"),
    ],
)
def test_bad_points_are_refused(api, inputs, message):
    assert message in api.create().post("/predict", {"inputs": inputs}, 422)["detail"]


def test_no_points_give_no_predictions(api):
    study = api.create()
    study.tell_design(8, wave)
    assert [len(part) for part in study.predict([], std=True)] == [0, 0]
