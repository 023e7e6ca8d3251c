import re
import socket
import subprocess
import sys
from contextlib import ExitStack

import pytest
import umbridge

from benchmarks.stack import Server, wait_until
from service import limits
from tests.support import UNIT_SQUARE, Api, emulant

UM_BRIDGE = {"POST /ModelInfo", "POST /InputSizes", "POST /OutputSizes", "POST /Evaluate"}
MINE = {"name": "mine", "inputs": UNIT_SQUARE, "outputs": [{"name": "y"}], "surrogate": {"kind": "bsvr"}}


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    data = tmp_path_factory.mktemp("guarded")
    server = Server("--data", data, "--log-level", "error")
    Api(server.url).call("POST", "/v1/studies", MINE, 201)
    roles = {"admin": [], "read": ["--role", "read"], "solver": ["--study", "mine"]}
    server.tokens = {
        role: emulant("token", "create", "--data", data, *more).stdout.strip() for role, more in roles.items()
    }
    server.data = data
    yield server
    server.stop()


def routes(server, study):
    paths = Api(server.url).call("GET", "/openapi.json")["paths"]
    return [
        (method.upper(), path.format(name=study, run_id="x")) for path, methods in paths.items() for method in methods
    ]


@pytest.mark.parametrize("token", [None, "emu_" + "0" * 64])
def test_every_route_but_the_probes_refuses_a_missing_or_wrong_token(guarded, token):
    caller = Api(guarded.url, token).http
    answered = {
        path for method, path in routes(guarded, "mine") if caller.request(method, path, content="{").status_code != 401
    }
    assert answered == {"/health", "/ready"}
    assert caller.get("/v1/studies").headers["WWW-Authenticate"] == "Bearer"
    assert caller.get("/docs").status_code == 200


def test_each_role_may_do_only_its_part(guarded):
    def allowed(role, study):
        caller = Api(guarded.url, guarded.tokens[role]).http
        found = [(method, path) for method, path in routes(guarded, study) if path not in ("/health", "/ready")]
        return {
            f"{m} {p.removeprefix(f'/v1/studies/{study}')}"
            for m, p in found
            if caller.request(m, p, content="{").status_code != 403
        }

    readers, solvers = allowed("read", "mine"), allowed("solver", "mine")
    assert {route for route in readers if not route.startswith("GET")} == {
        "POST /predict",
        "POST /predict/packed",
        "POST /v1/laws/preview",
        *UM_BRIDGE,
    }
    assert solvers - readers == {"POST /ask", "POST /tell", "POST /renew", "POST /release", "POST /v1/studies"}
    assert readers - solvers == {"GET /v1/studies", "GET /metrics", "POST /v1/laws/preview"}
    assert allowed("solver", "other") == {"POST /v1/studies", "GET /Info", *UM_BRIDGE}


def test_a_solver_may_repeat_its_own_create_and_no_other(guarded):
    solver, admin = (Api(guarded.url, guarded.tokens[role]) for role in ("solver", "admin"))
    solver.call("POST", "/v1/studies", MINE)
    solver.call("POST", "/v1/studies", MINE | {"name": "other"}, 403)
    admin.call("DELETE", "/v1/studies/mine", status=204)
    solver.call("POST", "/v1/studies", MINE, 403)
    admin.call("POST", "/v1/studies", MINE, 201, headers={"Host": "uq.example"})


def test_um_bridge_takes_a_token_in_its_url_and_shows_a_solver_only_its_study(guarded):
    admin = Api(guarded.url, guarded.tokens["admin"])
    study = admin.create(surrogate={"kind": "bsvr"})
    study.tell_design(8, lambda x1, x2: x1)
    reader, solver = (guarded.url.replace("//", f"//token:{guarded.tokens[role]}@") for role in ("read", "solver"))
    assert umbridge.HTTPModel(reader, study.name)([[0.5, 0.5]]) == [[pytest.approx(0.5, abs=0.01)]]
    assert umbridge.supported_models(solver) == []
    assert admin.http.post(f"{solver}/Evaluate", json={"name": study.name, "input": [[0, 0]]}).status_code == 400


def test_tokens_are_stored_hashed_and_a_revoked_one_stops_at_once(guarded):
    secret = emulant("token", "create", "--data", guarded.data, "--label", "leaver").stdout.strip()
    Api(guarded.url, secret).call("GET", "/v1/studies")
    listing = emulant("token", "list", "--data", guarded.data).stdout
    assert secret not in listing
    assert all(secret[4:].encode() not in path.read_bytes() for path in guarded.data.iterdir())
    (token_id,) = re.findall(r"^(\w+)\tadmin.*leaver$", listing, re.MULTILINE)
    assert emulant("token", "revoke", token_id, "--data", guarded.data).returncode == 0
    Api(guarded.url, secret).call("GET", "/v1/studies", status=401)
    assert emulant("token", "revoke", "nobody", "--data", guarded.data).returncode == 1


def test_metrics_count_requests_and_runs(guarded):
    admin = Api(guarded.url, guarded.tokens["admin"])
    admin.call("POST", "/v1/studies/mine/ask", {"count": 3})
    text = admin.http.get("/metrics").text
    assert 'emulant_requests_total{route="ask_for_runs",status="200"} 1.0' in text
    assert 'emulant_runs{status="pending"} 3.0' in text


def test_waiting_requests_past_the_limit_are_refused(guarded):
    admin = Api(guarded.url, guarded.tokens["admin"])
    study = admin.create(surrogate={"kind": "bsvr"})
    study.tell_design(8, lambda x1, x2: x1)
    headers = f"Host: a\r\nAuthorization: Bearer {guarded.tokens['read']}"
    request = f"GET {study.path}/moments?wait=300 HTTP/1.1\r\n{headers}\r\n\r\n"
    with ExitStack() as held:
        for worker in guarded.job_processes():
            worker.suspend()
            held.callback(worker.resume)
        for _ in range(limits.WAITING_REQUESTS):
            held.enter_context(socket.create_connection(("127.0.0.1", guarded.port))).sendall(request.encode())
        wait_until(lambda: f"emulant_waiting_requests {limits.WAITING_REQUESTS}" in admin.http.get("/metrics").text)
        assert study.get("/moments", 429)["code"] == "too_many_waiting"
        study.tell_design(1, lambda x1, x2: x1)


def test_schemathesis_finds_no_server_error(guarded, tmp_path):
    admin = Api(guarded.url, guarded.tokens["admin"])
    admin.create(name="fuzzed", surrogate={"kind": "bsvr"}, sampling={"criterion": "space_filling"}).tell_design(
        8, lambda x1, x2: x1
    )
    (tmp_path / "schemathesis.toml").write_text('[parameters]\n"path.name" = "fuzzed"\n"query.wait" = 0\n')
    options = ["--checks=not_a_server_error", "--max-examples=25", "--seed=0", "--phases=coverage,fuzzing"]
    options += ["--exclude-operation-id=delete_study", f"--header=Authorization: Bearer {guarded.tokens['admin']}"]
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{guarded.url}/openapi.json", *options]
    fuzzed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=400)
    assert fuzzed.returncode == 0, fuzzed.stdout[-5000:]
    assert int(re.search(r"(\d+) generated", fuzzed.stdout)[1]) > 500
