"""One suite for both ways of running jobs, with real processes."""

from types import SimpleNamespace

import numpy as np
import pytest
from sqlalchemy import select

from benchmarks.faults import kill_job_processes
from benchmarks.stack import Server, Stack, wait_until
from service.store import data_directory, tables
from service.store.database import Database
from tests.support import Api, uniform


@pytest.fixture(params=["pool", "celery"])
def start(request, tmp_path):
    def started(**settings):
        if request.param == "pool":
            running = server = host = Server("--data", tmp_path, environment=settings)
            url = data_directory.database_url(tmp_path)
        else:
            running = Stack(request.getfixturevalue("postgres"), apis=1, workers=1, **settings)
            server, host, url = running.apis[0], running.workers[0], running.environment["EMULANT_DATABASE_URL"]
        request.addfinalizer(running.stop)
        db = Database(url)
        request.addfinalizer(db.close)
        return SimpleNamespace(api=Api(server.url), host=host, db=db)

    return started


def slow_study(api, runs):
    study = api.create([uniform(f"x{i}") for i in range(8)], surrogate={"kind": "bsvr"})
    study.tell_design(runs, lambda *x: np.sin(9 * np.sum(x, axis=0)) + x[0])
    return study


def running_jobs(db):
    with db.read() as tx:
        return tx.execute(select(tables.jobs.c.kind).where(tables.jobs.c.token.is_not(None))).scalars().all()


def test_a_long_study_starves_no_other_and_a_job_survives_its_process(start):
    runner = start()
    other = runner.api.create(initial_size=5, surrogate={"kind": "bsvr"})
    other.rounds(6, lambda x1, x2: x1)
    long = runner.api.create([uniform(f"x{i}") for i in range(8)], list("abcdefgh"), surrogate={"kind": "bsvr"})
    x = np.random.default_rng(0).random((2900, 8))
    long.tell_table(x, **{name: np.sin(9 * x.sum(axis=1) + i) for i, name in enumerate("abcdefgh")})
    for route in ("/moments", "/sobol", "/model"):
        long.get(route, 202, wait=0)
    long.ask(wait=0)
    wait_until(lambda: len(running_jobs(runner.db)) >= 2)
    assert other.get("/moments", wait=120)["runs"] == 6
    assert len(running_jobs(runner.db)) == 2

    runner.api.call("DELETE", long.path, status=204)
    kill_job_processes(runner.host)
    victim = slow_study(runner.api, 700)
    victim.get("/moments", 202, wait=0)
    wait_until(lambda: running_jobs(runner.db))
    kill_job_processes(runner.host)
    assert victim.get("/moments", wait=120)["runs"] == 700


def test_a_job_past_its_time_limit_is_reported_and_the_study_still_takes_results(start):
    study = slow_study(start(EMULANT_JOB_SECONDS="0.3").api, 1500)
    problem = study.get("/moments", 409, wait=120)
    assert problem["code"] == "job_failed"
    assert "past the limit of 0.3 seconds" in problem["detail"]
    assert "moments" in study.get()["job_errors"]
    study.answer(study.ask(wait=0), lambda **x: 0)
    assert study.counts()["completed"] == 1501
