import contextlib
import json
import resource
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from benchmarks import faults
from benchmarks.stack import Postgres, Stack, wait_until
from tests.support import Api, emulant, has_ended, require_programs


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return tmp_path_factory.mktemp("log") / "log"


@pytest.fixture(scope="module")
def own_stack(log):
    require_programs("initdb", "redis-server")
    with contextlib.ExitStack() as running:
        postgres = Postgres()
        running.callback(postgres.stop)
        stack = Stack(postgres, 2, 2, running.enter_context(log.open("a")), EMULANT_LOG_LEVEL="debug")
        running.callback(stack.stop)
        yield stack


def test_production_loses_nothing_under_each_fault(own_stack):
    kinds = faults.production_faults(own_stack)
    tally = faults.run_trial([api.url for api in own_stack.apis], kinds, len(kinds))
    assert tally["runs"] >= faults.STUDIES * faults.BUDGET


def test_the_embedded_service_loses_nothing_under_each_fault(own_server):
    assert faults.run_trial([own_server.url], faults.embedded_faults(own_server), 3)["server killed"] == 2


def test_tell_works_while_redis_is_down_and_the_job_follows(own_stack):
    api = Api(own_stack.apis[0].url)
    study = api.create(initial_size=5, surrogate={"kind": "bsvr"})
    study.rounds(6, lambda x1, x2: x1)
    wait_until(lambda: api.call("GET", "/ready").items() >= {"database": "ok", "broker": "ok", "workers": 2}.items())
    own_stack.redis.kill()
    study.answer(study.ask(wait=0.1), lambda x1, x2: x1)
    study.get("/moments", 202, wait=0.1)
    wait_until(lambda: api.call("GET", "/ready")["broker"] == "down")
    own_stack.redis.start()
    assert study.get("/moments", wait=120)["runs"] == 7


def test_a_database_that_is_down_or_full_gives_503(own_stack):
    api, postgres = Api(own_stack.apis[0].url), own_stack.postgres
    study = api.create()
    (run,) = study.ask()
    result = {"id": run["id"], "outputs": {"y": 1}}

    postgres.kill()
    assert study.tell(result, status=503)["code"] == "database_unavailable"
    api.call("GET", "/ready", status=503)
    api.call("GET", "/health")
    postgres.start()

    # The server raises its own error for a full disk, at the commit.
    database = own_stack.environment["EMULANT_DATABASE_URL"].rpartition("/")[2]
    postgres.execute(
        "CREATE FUNCTION no_space() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';"
        "CREATE CONSTRAINT TRIGGER no_space AFTER UPDATE ON runs INITIALLY DEFERRED "
        "FOR EACH ROW EXECUTE FUNCTION no_space()",
        database,
    )
    study.tell(result, status=503)
    postgres.execute("DROP FUNCTION no_space CASCADE", database)
    assert study.tell(result)["runs"][0]["changed"] is True


def test_logs_are_json_with_the_study_and_without_secrets(own_stack, log):
    study = Api(own_stack.apis[0].url).create(name="logged")
    token = emulant("token", "create", environment=own_stack.environment).stdout.strip()
    Api(own_stack.apis[0].url, token).call("GET", f"{study.path}/runs/{token}?token={token}", status=405)
    Api(own_stack.apis[0].url, token).call("GET", f"/v1/studies/{token}", status=404)
    Api(own_stack.apis[0].url, token).call("POST", f"{study.path}/ask")
    wait_until(lambda: '"study":"logged"' in log.read_text())
    records = [json.loads(line) for line in log.read_text().splitlines()]
    assert all({"time", "level", "message"} <= record.keys() for record in records)
    for secret in (token, own_stack.postgres.password, own_stack.redis.password):
        assert secret not in log.read_text()


def test_a_full_disk_under_sqlite_gives_503_and_keeps_what_was_acknowledged(own_server):
    study = Api(own_server.url).create(outputs=[{"name": "y", "size": 5000}])
    server, unlimited = psutil.Process(own_server.process.pid), resource.RLIM_INFINITY
    server.rlimit(resource.RLIMIT_FSIZE, (600_000, unlimited))
    result = {"inputs": {"x1": 0, "x2": 0}, "outputs": {"y": [1] * 5000}}
    acknowledged = sum("runs" in study.tell(result, status=[200, 503]) for _ in range(40))
    assert 0 < acknowledged < 40
    server.rlimit(resource.RLIMIT_FSIZE, (unlimited, unlimited))
    study.tell(result)
    assert study.counts()["completed"] == acknowledged + 1


def test_a_shutdown_sends_waiters_away_and_no_worker_outlives_its_server(own_server):
    api = Api(own_server.url)
    study = api.create(surrogate={"kind": "bsvr"})
    study.tell_design(8, lambda x1, x2: x1)
    study.get("/model")
    children = own_server.job_processes()
    for child in children:
        child.suspend()
    with ThreadPoolExecutor(1) as caller:
        waiting = caller.submit(study.get, "/moments", 503, wait=300)
        wait_until(lambda: "emulant_waiting_requests 1" in api.http.get("/metrics").text)
        own_server.stop()
        assert waiting.result()["code"] == "shutting_down"
    assert own_server.process.returncode == 0
    wait_until(lambda: all(map(has_ended, children)))
    own_server.start()
    children = own_server.job_processes()
    own_server.kill()
    wait_until(lambda: all(map(has_ended, children)))
    own_server.start()
    assert study.get("/moments")["runs"] == 8
