import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("tests.support", "benchmarks.faults")

from benchmarks.stack import Postgres, Server, Stack  # noqa: E402
from service.store.database import Database  # noqa: E402
from service.store.migration import migrate  # noqa: E402
from tests.support import Api, require_programs  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_generate_tests(metafunc):
    """A test marked `both_layouts` runs on the embedded service and on production's, unless it is about surrogates."""
    marked = metafunc.definition.get_closest_marker("both_layouts")
    if marked and "api" in metafunc.fixturenames and "surrogate" not in metafunc.fixturenames:
        metafunc.parametrize("api", ["embedded", "production"], indirect=True)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    data = tmp_path_factory.mktemp("data")
    running = Server("--data", data)
    running.data = data
    yield running
    running.stop()


@pytest.fixture
def own_server(tmp_path):
    """For tests that stop or damage it."""
    running = Server("--data", tmp_path / "data")
    running.data = tmp_path / "data"
    yield running
    running.stop()


@pytest.fixture(scope="session")
def postgres():
    require_programs("initdb", "redis-server")
    running = Postgres()
    yield running
    running.stop()


@pytest.fixture(scope="session")
def stack(postgres):
    running = Stack(postgres, apis=2, workers=2)
    yield running
    running.stop()


@pytest.fixture
def api(request):
    if getattr(request, "param", None) == "production":
        caller = Api([server.url for server in request.getfixturevalue("stack").apis])
    else:
        caller = Api(request.getfixturevalue("server").url)
    with caller.http:
        yield caller


@pytest.fixture(params=["auto", "bsvr", "pce"])
def surrogate(request):
    return {"kind": request.param}


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    return (
        f"sqlite:///{tmp_path}/test.db"
        if request.param == "sqlite"
        else request.getfixturevalue("postgres").new_database()
    )


@pytest.fixture
def db(database_url):
    database = Database(database_url)
    migrate(database)
    yield database
    database.close()
