"""The job rows, with the test standing in for the runner."""

import numpy as np
import pytest

from service.errors import Conflict
from service.schemas.definition import Changes, Definition
from service.schemas.runs import AskRequest, TellRequest
from service.store import jobs, studies, tables
from service.studies import lifecycle
from service.studies.ask import ask
from service.studies.context import Context
from service.studies.results import Order, Pending, fetch
from service.studies.sweeper import sweep
from service.studies.tell import tell
from tests.support import UNIT_SQUARE
from worker.jobs import run_job
from worker.propose import propose

MOMENTS = Order("s", "moments")


@pytest.fixture
def woken():
    return []


@pytest.fixture
def context(db, woken):
    context = Context(db, woken.append)
    lifecycle.create(context, Definition(name="s", inputs=UNIT_SQUARE, outputs=[{"name": "y"}], initial_size=5))
    tell_runs(context, 8)
    return context


def tell_runs(context, count):
    points = np.random.default_rng(count).random((count, 2)).tolist()
    results = [{"inputs": {"x1": a, "x2": b}, "outputs": {"y": np.sin(5 * a) * b}} for a, b in points]
    tell(context, "s", TellRequest(runs=results))


def claim(db, job):
    with db.write() as tx:
        return jobs.claim(tx, job.id)


def let_time_pass(db):
    with db.write() as tx:
        tx.execute(tables.jobs.update().values(lease_until=0, sent_at=0))


def test_many_tells_become_one_job(context, db, woken):
    assert ask(context, "s", AskRequest(), patient=True) is None
    for count in (1, 2, 3):
        tell_runs(context, count)
    assert run_job(db, woken[0]) == []
    assert [claim(db, job) for job in woken] == [None] * 4
    assert ask(context, "s", AskRequest(), patient=True).runs


def test_a_lone_solver_waits_for_a_queue_that_knows_its_last_result(context, db, woken):
    ask(context, "s", AskRequest(count=5), patient=True)
    run_job(db, woken[0])
    tell_runs(context, 1)
    assert ask(context, "s", AskRequest(), patient=True) is None


def test_solvers_with_no_model_to_ask_do_not_wait_for_each_others_tells(context, db, woken):
    lifecycle.change(context, "s", Changes(sampling={"criterion": "space_filling"}, stop={"tolerance": 1e-9}))
    assert ask(context, "s", AskRequest(), patient=True) is None
    run_job(db, woken[0])
    assert ask(context, "s", AskRequest(), patient=True).runs
    tell_runs(context, 1)
    assert ask(context, "s", AskRequest(), patient=True).runs


def test_a_finishing_job_drops_points_issued_since_its_snapshot(context, db, woken):
    ask(context, "s", AskRequest(count=4), patient=True)
    run_job(db, woken[0])
    with db.write() as tx:
        jobs.want(tx, studies.lock(tx, "s"), jobs.PROPOSE)
        before = studies.get(tx, "s").queue
    outcome = propose(db, woken[0], claim(db, woken[0]))
    ask(context, "s", AskRequest(count=2), patient=False)
    with db.write() as tx:
        outcome.store(tx, studies.lock(tx, "s"))
        np.testing.assert_array_equal(studies.get(tx, "s").queue, before[2:])


def test_a_stale_worker_cannot_overwrite_a_newer_result(context, db, woken):
    fetch(context, MOMENTS)
    stale = claim(db, woken[0])
    assert claim(db, woken[0]) is None
    let_time_pass(db)
    run_job(db, woken[0])
    with db.write() as tx:
        assert jobs.finish(tx, stale, stale.wanted, b"stale") is False
    assert b"kurtosis" in fetch(context, MOMENTS)


def test_the_sweeper_resends_a_lost_wake_up_once_in_its_interval(context, woken):
    fetch(context, MOMENTS)
    lost = woken.pop()
    sweep(context)
    sweep(context)
    assert woken == [lost]


def test_a_job_that_keeps_dying_is_reported_until_a_retry(context, db, woken):
    fetch(context, MOMENTS)
    for _ in range(jobs.MOST_ATTEMPTS):
        assert claim(db, woken[0])
        let_time_pass(db)
    assert claim(db, woken[0]) is None
    sweep(context)
    with pytest.raises(Conflict, match="kept dying"):
        fetch(context, MOMENTS)
    assert "moments" in lifecycle.read(context, "s").job_errors
    lifecycle.retry(context, "s")
    assert isinstance(fetch(context, MOMENTS), Pending)
    run_job(db, woken[-1])
    assert b"kurtosis" in fetch(context, MOMENTS)


def test_when_proposing_keeps_failing_the_design_continues(context, db, woken):
    with db.write() as tx:
        studies.update(tx, studies.lock(tx, "s"), tunings={"y": {"damaged": True}})
    assert ask(context, "s", AskRequest(), patient=True) is None
    assert [run_job(db, woken[0]) for _ in range(4)] == [woken[:1], woken[:1], [], []]
    assert "KeyError" in lifecycle.read(context, "s").job_errors["propose"]
    assert ask(context, "s", AskRequest(), patient=True).runs


def test_a_study_computes_one_result_at_a_time_beside_its_proposals(context, db, woken):
    for kind in ("moments", "sobol"):
        fetch(context, Order("s", kind))
    ask(context, "s", AskRequest(), patient=True)
    moments, sobol, proposal = woken
    assert claim(db, moments)
    assert claim(db, sobol) is None
    assert claim(db, proposal)
    let_time_pass(db)
    assert run_job(db, moments) == [sobol]


def test_a_job_of_a_deleted_study_ends_quietly(context, db, woken):
    fetch(context, MOMENTS)
    lifecycle.delete(context, "s")
    assert run_job(db, woken[0]) == []
