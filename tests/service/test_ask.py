import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

from benchmarks.stack import wait_until
from tests.support import Api, assert_mean_and_std

pytestmark = pytest.mark.both_layouts


def wave(x1, x2):
    return np.sin(3 * x1) + x2**2


def test_an_exact_model_never_repeats_a_point(api, surrogate):
    study = api.create(surrogate=surrogate)
    assert pdist(study.rounds(40, lambda x1, x2: x1 + x2)).min() > 1e-6
    assert_mean_and_std(study, 1, math.sqrt(1 / 6))


@pytest.mark.parametrize("criterion", ["auto", "amse", "mmse", "mei", "cv_voronoi", "space_filling"])
def test_batches_keep_clear_of_pending_and_told_points(api, surrogate, criterion):
    study = api.create(surrogate=surrogate, sampling={"criterion": criterion}, initial_size=15)
    told = study.tell_design(15, wave)
    runs = study.ask(8) + study.ask(8)
    assert len({run["id"] for run in runs}) == study.counts()["pending"] == 16
    assert pdist(np.vstack([told, study.points(runs)])).min() > 1e-3
    filling = api.create(initial_size=15).ask(16)
    assert ([run["inputs"] for run in runs] == [run["inputs"] for run in filling]) == (criterion == "space_filling")


def test_an_empty_study_gives_distinct_points(api):
    study = api.create()
    assert pdist(study.points(study.ask(5) + study.ask(5))).min() > 1e-3


@pytest.mark.parametrize("completed", [0, 5])
def test_simultaneous_asks_all_get_a_point_of_their_own(api, completed):
    study = api.create(initial_size=5)
    study.rounds(completed, wave)
    with ThreadPoolExecutor(30) as solvers:
        runs = [run for (run,) in solvers.map(lambda _: study.ask(), range(30))]
    assert len({run["id"] for run in runs}) == len({run["number"] for run in runs}) == 30
    assert pdist(study.points(runs)).min() > 1e-3


def test_failed_runs_are_never_read_as_values_nor_asked_again(api, surrogate):
    study = api.create(surrogate=surrogate)
    runs = study.ask(30)
    study.answer(runs[:25], lambda x1, x2: x1 + x2**2)
    study.tell(*({"id": run["id"], "failed": "mesh did not converge"} for run in runs[25:27]))
    for run, value in zip(runs[27:], ["null", "NaN", "1e999"], strict=True):
        (told,) = study.post("/tell", f'{{"runs": [{{"id": "{run["id"]}", "outputs": {{"y": {value}}}}}]}}')["runs"]
        assert (told["status"], told["missing"]) == ("failed", ["y"])
    assert study.counts() == {"completed": 25, "pending": 0, "failed": 5, "expired": 0}
    assert study.get("/moments")["runs"] == 25
    assert_mean_and_std(study, 5 / 6, 0.414997)
    failed = study.get("/runs", status=200, limit=5, offset=25)["runs"]
    assert [run["outputs"] for run in failed] == [{"y": None}] * 5
    assert failed[0]["failed"] == "mesh did not converge"
    assert cdist(study.points(study.ask(10)), study.points(failed)).min() > 1e-3


def test_expired_runs_free_their_budget_and_their_late_results_are_stored(api):
    study = api.create(budget=10, lease_seconds=1)
    stale = study.ask(4)
    wait_until(lambda: study.counts()["expired"] == 4)
    np.testing.assert_array_equal(study.rounds(10, wave)[:4], study.points(stale))
    assert study.post("/ask") == {"runs": [], "done": True, "reason": "budget"}
    assert study.counts() == {"completed": 10, "pending": 0, "failed": 0, "expired": 4}
    study.tell({"id": stale[0]["id"], "outputs": {"y": 123.0}})
    assert study.get("/runs")["runs"][0]["outputs"] == {"y": 123.0}
    assert study.counts() == {"completed": 11, "pending": 0, "failed": 0, "expired": 3}


def test_pending_runs_hold_the_budget_until_released(api):
    study = api.create(budget=3)
    runs = study.ask(5)
    assert len(runs) == 3
    assert study.post("/ask") == {"runs": [], "done": False, "reason": "pending"}
    assert study.post("/release", {"ids": [runs[1]["id"]]})["runs"][0]["status"] == "expired"
    (again,) = study.ask(5)
    assert (again["inputs"], again["number"]) == (runs[1]["inputs"], 4)
    assert study.post("/renew", {"ids": [runs[1]["id"]]})["runs"][0]["status"] == "expired"


def test_renewing_extends_the_lease(api):
    study = api.create(lease_seconds=1)
    kept, _ = study.ask(2)
    wait_until(lambda: study.post("/renew", {"ids": [kept["id"]]}) and study.counts()["expired"])
    assert [run["status"] for run in study.get("/runs")["runs"]] == ["pending", "expired"]
    assert study.post("/renew", {"ids": [kept["id"], "nobody"]}, 404)["code"] == "run_not_found"


def test_a_repeated_request_gives_the_same_runs_while_they_are_pending(api):
    study = api.create()
    runs = study.ask(3, request_id="node7")
    assert study.ask(3, request_id="node7") == runs
    study.answer(runs, wave)
    assert [run["number"] for run in study.ask(3, request_id="node7")] == [4, 5, 6]


def test_twenty_failures_in_a_row_stop_the_study_until_a_retry(api):
    study = api.create()
    runs = study.ask(41)
    study.tell(*({"id": run["id"], "failed": "no licence"} for run in runs[:19]))
    study.answer(runs[19:20], wave)
    study.tell(*({"id": run["id"], "failed": True} for run in runs[20:39]))
    assert study.ask()
    study.tell({"id": runs[39]["id"], "failed": "no licence"})
    study.answer(runs[40:], wave)
    assert study.post("/ask") == {"runs": [], "done": False, "reason": "failing"}
    assert study.post("/retry")["failing"] is False
    assert study.ask()


def test_points_that_were_told_are_skipped_in_the_design(api):
    first, second = api.create(), api.create()
    x = first.points(first.ask(6))
    second.tell_table(x[:4], y=x[:4, 0])
    np.testing.assert_array_equal(second.points(second.ask(2)), x[4:])


def test_with_no_time_to_wait_or_no_model_the_design_continues(api):
    filling = api.create(initial_size=5).ask()[0]["inputs"]
    hurried = api.create(initial_size=5)
    hurried.tell_design(8, wave)
    assert hurried.ask(wait=0)[0]["inputs"] == filling
    leaderless = api.create(outputs=["y", "never"], initial_size=5, sampling={"outputs": ["never"]})
    leaderless.tell_design(8, wave)
    assert leaderless.ask()[0]["inputs"] == filling


def test_sixteen_solvers_share_one_database(api):
    study = api.create()
    with ThreadPoolExecutor(17) as clients:
        solvers = [clients.submit(study.rounds, 10, wave) for _ in range(16)]
        while not all(solver.done() for solver in solvers):
            study.get("/moments", status=[200, 202, 409], wait=0.2)
            study.counts()
    assert len(np.unique(np.vstack([solver.result() for solver in solvers]), axis=0)) == 160
    runs = study.get("/runs")["runs"]
    assert len({run["id"] for run in runs if run["status"] == "completed"}) == len(runs) == 160


def test_the_seed_alone_decides_the_points(api, own_server, surrogate):
    def product(x1, x2):
        return x1 * x2

    def started(where, seed):
        study = where.create(seed=seed, initial_size=5, surrogate=surrogate)
        study.answer(study.ask(5), product)
        return study

    steady, restarted = started(api, 0), started(Api(own_server.url), 0)
    expected, points = steady.rounds(15, product), []
    for number in range(1, 16):
        points.append(restarted.rounds(1, product))
        restarted.moments()
        if number == 7:
            own_server.stop()
            own_server.start()
    np.testing.assert_allclose(np.vstack(points), expected, rtol=0, atol=1e-9)
    assert restarted.moments() == pytest.approx(steady.moments(), rel=0, abs=1e-9)
    assert cdist(started(api, 1).rounds(15, product), expected).min() > 0
