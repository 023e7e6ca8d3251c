import sqlite3
from contextlib import closing

import numpy as np
import psutil
import pytest

from tests.support import Api, uniform, wait_until


def workers(server):
    return [
        child for child in psutil.Process(server.process.pid).children() if "spawn_main" in " ".join(child.cmdline())
    ]


def in_database(server, statement):
    with closing(sqlite3.connect(server.data / "emulant.db", timeout=30)) as connection, connection:
        return connection.execute(statement).fetchall()


def test_a_slow_fit_holds_up_no_solver_and_survives_its_worker(own_server):
    api = Api(own_server.url)
    slow = api.create([uniform(f"x{i}") for i in range(8)])
    slow.tell_design(900, lambda *x: np.sin(9 * np.sum(x, axis=0)) + x[0])
    other = api.create(initial_size=5)
    other.rounds(6, lambda x1, x2: x1)

    slow.get("/moments", 202, wait=0)
    wait_until(lambda: in_database(own_server, "SELECT 1 FROM jobs WHERE kind = 'moments' AND token IS NOT NULL"))
    other.rounds(1, lambda x1, x2: x1)
    slow.get("/moments", 202, wait=0)
    for worker in workers(own_server):
        worker.kill()
    assert slow.get("/moments", wait=120)["runs"] == 900
    assert len(other.rounds(2, lambda x1, x2: x1)) == 2


def test_a_killed_server_loses_nothing_and_rebuilds_a_model_that_it_cannot_read(own_server):
    study = Api(own_server.url).create([uniform("x")])
    study.tell_design(8, lambda x: 1 + 2 * x)
    study.get("/model")
    (run,) = study.ask()
    children = workers(own_server)
    own_server.kill()
    wait_until(lambda: all(not child.is_running() or child.status() == "zombie" for child in children))
    in_database(own_server, """UPDATE models SET content = CAST('{"format": 99}' AS BLOB)""")
    own_server.start()
    assert study.predict([0.25]) == pytest.approx([1.5], abs=1e-3)
    study.answer([run], lambda x: 1 + 2 * x)
    assert study.counts()["completed"] == 9
