import itertools
import math
import socket
import threading
import time

import numpy as np
import pytest

import emulant
from tests.support import UNIT_SQUARE, latin_hypercube


@pytest.fixture
def client(server):
    with emulant.Client(server.url) as connected:
        yield connected


def test_one_call_runs_a_study(client):
    study = client.create_study(inputs=UNIT_SQUARE, outputs=["sum", "Δ"], budget=25)
    seen = []
    moments = study.run(lambda x: {"sum": x["x1"] + x["x2"], "Δ": np.float32(x["x1"] - x["x2"])}, on_run=seen.append)
    assert moments["sum"].mean.lower < 1 < moments["sum"].mean.upper
    assert moments["Δ"].std.value == pytest.approx(math.sqrt(1 / 6), rel=1e-3)
    assert [run.id for run in seen] == [run.id for run in client.study(study.name).runs("completed")]
    prediction = study.predict({"x1": np.eye(2)[:, 0], "x2": [0.5, 0.5]}, std=True)["sum"]
    assert prediction.mean == pytest.approx([1.5, 0.5], abs=1e-3)
    assert study.model()["sum"]["relative_mse"] < 1e-6
    study.change(surrogate={"kind": "pce"})
    assert study.sobol()["sum"].first["x1"].value == pytest.approx(0.5)
    assert study.distribution("sum", quantiles=[0.125]).quantiles[0.125].value == pytest.approx(0.5, abs=1e-3)
    assert client.studies()[0].name == study.name


def test_arrays_travel_as_bytes_and_give_what_lists_do(client):
    outputs, x = [{"name": "f", "size": 2}, "never", "y"], np.random.default_rng(0).random((150, 2))
    study = client.create_study(inputs=UNIT_SQUARE, outputs=outputs, surrogate={"kind": "bsvr"})
    study.tell_many({"inputs": {"x1": a, "x2": b}, "outputs": {"f": [a, a * b], "y": b}} for a, b in x[:12])
    with pytest.warns(emulant.ResultWarning):
        packed = study.predict({"x2": x[:, 1], "x1": x[:, 0]}, std=True)
        assert packed == study.predict({"x1": list(x[:, 0]), "x2": list(x[:, 1])}, std=True)
    x[7, 1] = np.nan
    with pytest.raises(emulant.Refused, match="at index 7, input 'x2'"):
        study.predict({"x1": x[:, 0], "x2": x[:, 1]})


@pytest.mark.filterwarnings("ignore::emulant.ResultWarning")
def test_an_open_end_is_infinite_and_an_undefined_value_is_none(client):
    outputs = ["y", {"name": "f", "size": 2}]
    study = client.create_study(inputs=UNIT_SQUARE, outputs=outputs, surrogate={"kind": "pce"})
    two_levels = itertools.product([0, 1], [0, 0.3, 0.7, 1])
    study.tell_many({"inputs": {"x1": a, "x2": b}, "outputs": {"y": a + b, "f": [a - b, 0]}} for a, b in two_levels)
    y, f = study.moments().values()
    assert (y.mean.lower, y.mean.upper, y.std.lower, y.std.upper) == (-math.inf, math.inf, 0, math.inf)
    assert repr(y.mean).endswith("lower=-inf, upper=inf)")
    assert (f.kurtosis.lower, f.kurtosis.upper, f.kurtosis.value[1]) == ([1, None], [math.inf, None], None)
    assert study.history()[-1]["outputs"]["y"]["mean"]["upper"] == math.inf
    assert study.distribution("y").quantiles[0.5].lower == -math.inf
    assert study.result("moments")["outputs"]["y"]["mean"]["upper"] is None
    for points in ([0.5], np.full(100, 0.5)):
        predicted = study.predict({"x1": points, "x2": points}, std=True)
        assert (predicted["y"].std[0], predicted["f"].std[0][0]) == (math.inf, math.inf)


@pytest.mark.filterwarnings("ignore::emulant.ResultWarning")
def test_point_masses_and_the_density_add_up_to_one(client):
    study = client.create_study(inputs=UNIT_SQUARE, outputs=["gap", "flag"], surrogate={"kind": "pce"})
    study.tell_many(
        {"inputs": {"x1": a, "x2": b}, "outputs": {"gap": max(a - b, 0), "flag": float(a > b)}}
        for a, b in latin_hypercube(UNIT_SQUARE, 30)
    )
    for name, values in (("gap", [0]), ("flag", [0, 1])):
        found = study.distribution(name)
        assert list(found.masses) == values
        assert found.masses[0].lower < 0.5 < found.masses[0].upper
        held = sum(mass.value for mass in found.masses.values())
        assert held + np.trapezoid(found.pdf, found.grid) == pytest.approx(1, abs=1e-3)


def test_a_simulator_that_raises_fails_its_run_alone(client):
    study = client.create_study(inputs=UNIT_SQUARE, outputs=["y"], budget=20, initial_size=20)
    study.run(lambda x: math.sqrt(x["x1"] - 0.2) * 0 + x["x2"])
    assert study.counts() == emulant.Counts(completed=16, pending=0, failed=4, expired=0)
    assert "ValueError" in study.runs("failed")[0].failed


def test_a_simulator_that_always_raises_stops_the_loop_with_its_cause(client):
    study = client.create_study(inputs=UNIT_SQUARE, outputs=["y"], budget=100)
    with pytest.raises(emulant.StudyFailing, match="KeyError"):
        study.run(lambda x: x["x3"])
    assert study.counts().failed == 20


def test_an_interrupt_hands_the_run_back(client):
    def interrupted(_):
        raise KeyboardInterrupt

    study = client.create_study(inputs=UNIT_SQUARE, outputs=["y"], budget=5)
    with pytest.raises(KeyboardInterrupt):
        study.run(interrupted)
    assert study.counts() == emulant.Counts(completed=0, pending=0, failed=0, expired=1)


def test_a_long_run_keeps_its_lease(client):
    study = client.create_study(inputs=UNIT_SQUARE, outputs=["y"], lease_seconds=0.9)
    study.tell_many({"inputs": {"x1": x, "x2": x * x}, "outputs": {"y": 0}} for x in np.linspace(0, 1, 5))
    with pytest.warns(emulant.ResultWarning, match="variance is zero"):
        study.run(lambda _: time.sleep(1.5) or study.counts().expired, max_runs=1)
    assert study.runs()[-1].outputs == {"y": 0}


def test_a_refused_result_is_in_the_error(client):
    study = client.create_study(inputs=UNIT_SQUARE, outputs=["stress"])
    with pytest.raises(ValueError, match="max_runs"):
        study.run(lambda _: 0)
    with pytest.raises(emulant.Refused, match="did you mean 'stress'") as refusal:
        study.run(lambda _: {"stres": 42.125}, max_runs=1)
    assert (refusal.value.status, refusal.value.code) == (422, "invalid_request")
    assert "42.125" in refusal.value.__notes__[0]


def test_a_study_outlives_a_killed_server(own_server):
    def restart_soon(run):
        if run.number == 14:
            own_server.kill()
            threading.Timer(0.5, own_server.start).start()

    with emulant.Client(own_server.url) as client:
        study = client.create_study(inputs=UNIT_SQUARE, outputs=["y"], budget=20)
        study.run(lambda x: x["x1"], on_run=restart_soon)
        assert study.counts() == emulant.Counts(completed=20, pending=0, failed=0, expired=0)


def test_a_lost_reply_wastes_no_run_and_stores_nothing_twice(server):
    def relay_and_lose_every_other_reply(listener):
        for number in range(6):
            with listener.accept()[0] as caller, socket.create_connection(("127.0.0.1", server.port)) as upstream:
                request = caller.recv(65536)
                while not request.endswith(b"}"):
                    request += caller.recv(65536)
                upstream.sendall(request.replace(b"keep-alive", b"close"))
                reply = upstream.makefile("rb").read()
                if number % 2:
                    caller.sendall(reply)

    with socket.create_server(("127.0.0.1", 0)) as listener, emulant.Client(server.url) as direct:
        threading.Thread(target=relay_and_lose_every_other_reply, args=[listener], daemon=True).start()
        with emulant.Client(f"127.0.0.1:{listener.getsockname()[1]}") as client:
            study = client.create_study(inputs=UNIT_SQUARE, outputs=["y"])
            study.ask(2)
            study.tell_many([{"inputs": {"x1": 0, "x2": 0}, "outputs": {"y": 1}}])
        assert direct.study(study.name).counts() == emulant.Counts(completed=1, pending=2, failed=0, expired=0)


def test_a_wrong_address_is_named():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        with emulant.Client(url, retry_seconds=0.2) as client, pytest.raises(emulant.Unreachable, match=url):
            client.studies()
