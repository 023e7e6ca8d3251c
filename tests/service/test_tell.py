import csv
import io
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import assert_mean_and_std, uniform

pytestmark = pytest.mark.both_layouts

POINT = {"x1": 0.25, "x2": 0.5}


def result(run, value, **more):
    return {"id": run["id"], "outputs": {"y": value}, **more}


def test_telling_twice(api):
    study = api.create()
    (run,) = study.ask()
    assert study.tell(result(run, 2.5))["runs"][0]["changed"] is True
    assert study.tell(result(run, 2.5))["runs"][0]["changed"] is False
    conflict = study.tell(result(run, 9), status=409)
    assert conflict["code"] == "result_conflict"
    assert "'y' is stored as 2.5, not 9.0" in conflict["detail"]
    assert study.tell(result({"id": "nobody"}, 1), status=404)["code"] == "run_not_found"
    assert study.tell({"id": run["id"], "failed": "late and wrong"})["runs"][0]["status"] == "completed"
    assert [(run["outputs"], run["failed"]) for run in study.get("/runs")["runs"]] == [({"y": 2.5}, None)]


def test_of_two_simultaneous_values_exactly_one_wins(api):
    study = api.create()
    with ThreadPoolExecutor(2) as solvers:
        for run in study.ask(10):
            replies = list(solvers.map(lambda y, run=run: study.tell(result(run, y), status=[200, 409]), [0, 1]))
            (winner,) = [y for y, reply in enumerate(replies) if "runs" in reply]
            assert study.get("/runs")["runs"][run["number"] - 1]["outputs"] == {"y": winner}


def test_a_tell_with_faults_lists_them_all_and_stores_nothing(api):
    study = api.create()
    first, second = study.ask(2)
    problem = study.tell(
        result(first, 1),
        {"inputs": POINT, "outputs": {"y": 1}},
        {"id": second["id"], "outputs": {"Y": 1}},
        result({"id": "nobody"}, 1),
        result(first, 2),
        status=422,
    )
    assert [fault["field"] for fault in problem["errors"]] == ["runs[2].outputs", "runs[3].id", "runs[4].outputs"]
    assert study.counts() == {"completed": 0, "pending": 2, "failed": 0, "expired": 0}


def test_a_request_id_makes_runs_without_ids_safe_to_resend(api):
    study = api.create()
    reply = study.tell({"inputs": POINT, "outputs": {"y": 1}}, request_id="a")
    assert study.tell({"outputs": {"y": 1.0}, "inputs": dict(reversed(POINT.items()))}, request_id="a") == reply
    assert study.tell({"inputs": POINT, "outputs": {"y": 2}}, request_id="a", status=409)["code"] == "request_id_reused"
    assert study.counts()["completed"] == 1


def test_the_point_really_used_is_recorded_exactly(api):
    study = api.create()
    (run,) = study.ask()
    used = {"x1": 0.1 + 0.2, "x2": 5e-324}
    study.tell(result(run, -1.7976931348623157e308, inputs=used))
    study.tell(result(run, -1.7976931348623157e308))
    study.tell(result(run, -1.7976931348623157e308, inputs=POINT), status=409)
    (stored,) = study.get("/runs")["runs"]
    assert (stored["inputs"], stored["outputs"]) == (used, {"y": -1.7976931348623157e308})


def test_a_value_out_of_bounds_is_kept_but_missing_until_mended(api):
    study = api.create(outputs=[{"name": "y", "upper": 100}])
    study.tell_design(12, lambda x1, x2: x1)
    (run,) = study.ask()
    assert study.tell(result(run, 1e30))["runs"][0]["status"] == "failed"
    assert study.get("/runs")["runs"][-1]["outputs"] == {"y": 1e30}
    assert_mean_and_std(study, 0.5, 0.288675)
    assert study.tell(result(run, run["inputs"]["x1"]))["runs"][0]["status"] == "completed"
    assert study.get("/moments")["runs"] == 13


def test_a_point_that_no_model_can_use_is_kept_with_the_reason(api):
    study = api.create([{"name": "E", "distribution": "lognormal", "mean": 1, "std": 0.1}, uniform("x")])
    study.tell_design(15, lambda E, x: x)
    points = [{"E": -1, "x": 0.5}, {"E": 1, "x": 1e300}, {"E": 1, "x": 1.5}]
    told = study.tell(*({"inputs": point, "outputs": {"y": point["x"]}} for point in points))["runs"]
    assert "'E' = -1 is impossible" in told[0]["unusable"]
    assert "standard deviations" in told[1]["unusable"]
    assert [run["unusable"] for run in study.get("/runs", offset=15)["runs"]] == [run["unusable"] for run in told]
    report = study.get("/moments")
    assert report["runs"] == 16
    assert told[0]["id"] in report["warnings"][0]


def test_an_extreme_run_is_named_and_can_be_withdrawn(api):
    study = api.create(initial_size=5)
    study.tell_design(15, lambda x1, x2: x1)
    (run,) = study.ask()
    study.tell(result(run, 1e30))
    assert any(run["id"] in warning for warning in study.get("/moments")["warnings"])
    assert api.call("DELETE", f"{study.path}/runs/{run['id']}")["status"] == "withdrawn"
    assert study.get("/moments")["warnings"] == []
    assert_mean_and_std(study, 0.5, 0.288675)
    assert api.call("GET", f"{study.path}/runs?status=withdrawn")["runs"][0]["outputs"] == {"y": 1e30}
    assert study.ask()


def test_more_runs_than_a_worker_could_hold_are_refused(api):
    study = api.create(outputs=[{"name": "y", "size": 100_000}])
    problem = study.tell(*[{"inputs": POINT, "failed": True}] * 1000, status=413)
    assert (problem["code"], "999" in problem["detail"]) == ("too_many_runs", True)


def test_tell_is_never_refused_for_budget(api):
    study = api.create(budget=2)
    study.tell_design(5, lambda x1, x2: x1)
    assert study.counts()["completed"] == 5


@pytest.mark.parametrize("name", ["Δp (Pa)", '=cmd|"a,b"', "[Trpm]max"])
def test_the_table_of_runs_is_exact_and_holds_no_formula(api, name):
    study = api.create([uniform(name)])
    study.tell({"inputs": {name: 0.1 + 0.2}, "outputs": {"y": -1 / 3}}, {"inputs": {name: 1}, "failed": "=1+1"})
    header, good, failed = csv.reader(io.StringIO(api.http.get(f"{study.path}/runs?format=csv").text))
    assert header[3] == (f"'{name}" if name.startswith("=") else name)
    assert (float(good[3]), float(good[4])) == (0.1 + 0.2, -1 / 3)
    assert failed[2:] == ["failed", "1.0", "", "'=1+1"]
