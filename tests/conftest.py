import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("tests.support")

from service.store.database import Database  # noqa: E402
from service.store.migration import migrate  # noqa: E402
from tests.support import Api, Server  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    running = Server(tmp_path_factory.mktemp("data"))
    yield running
    running.stop()


@pytest.fixture(scope="session")
def api(server):
    return Api(server.url)


@pytest.fixture
def own_server(tmp_path):
    """For tests that stop or damage it."""
    running = Server(tmp_path / "data")
    yield running
    running.stop()


@pytest.fixture(params=["auto", "bsvr", "pce"])
def surrogate(request):
    return {"kind": request.param}


@pytest.fixture
def db(tmp_path):
    database = Database(f"sqlite:///{tmp_path}/test.db")
    migrate(database)
    yield database
    database.close()
