"""`emulant run`, with real solvers, signals and outages."""

import json
import os
import secrets
import signal
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from benchmarks.stack import EMULANT, Process, free_port, wait_until
from tests.support import Api, StudyApi, emulant, has_ended

WAITS = """\
#!/bin/sh
touch "$2/started-$3"
while [ ! -e "$2/go" ]; do sleep 0.02; done
echo "y = $1"
"""
UM_BRIDGE_SERVER = """
import sys, functools, umbridge, aiohttp.web
aiohttp.web.run_app = functools.partial(aiohttp.web.run_app, host="127.0.0.1")
class Model(umbridge.Model):
    get_input_sizes = get_output_sizes = lambda self, config: [1, 1]
    supports_evaluate = lambda self: True
    __call__ = lambda self, x, config: [[config["factor"] * x[0][0] + x[1][0]], [float("nan") if x[1][0] == 1 else 0]]
umbridge.serve_models([Model("forward")], int(sys.argv[1]))
"""


class Folder:
    """A study file with its solver, and the study that it makes."""

    def __init__(self, path, url):
        self.path, self.url, self.name = path, url, f"run-{secrets.token_hex(4)}"
        self.work = path / f"{self.name}.emulant"

    def write(self, solver, script=None, budget=4, outputs='["y"]', more=""):
        if script:
            (self.path / "solver").write_text(script)
            (self.path / "solver").chmod(0o755)
        (self.path / "study.toml").write_text(
            f'name = "{self.name}"\nbudget = {budget}\noutputs = {outputs}\n{more}\n'
            'surrogate.kind = "bsvr"\nsampling.criterion = "space_filling"\n'
            'inputs.x = { distribution = "uniform", lower = 0, upper = 1 }\n'
            'inputs.k = { distribution = "discrete", values = [1, 2] }\n'
            f"[solver]\n{solver}\n"
        )

    def write_waiting(self, **options):
        self.write('command = "./solver {{x}} {{study_folder}} {{run_id}} {{k}}"', WAITS, **options)

    def arguments(self, *options):
        return ["run", self.path / "study.toml", *(["--url", self.url] if self.url else []), *map(str, options)]

    def run(self, *options, status=0):
        ended = emulant(*self.arguments(*options), cwd=self.path)
        assert ended.returncode == status, ended.stderr
        return ended

    def start(self, started, *options):
        process = subprocess.Popen([*EMULANT, *self.arguments(*options)], start_new_session=True)
        wait_until(lambda: len(list(self.path.glob("started-*"))) >= started)
        return process

    def go(self):
        (self.path / "go").touch()

    def untold(self):
        return list(self.work.glob("outbox/*.json"))

    @property
    def study(self):
        api = Api(self.url)
        return StudyApi(api, api.call("GET", f"/v1/studies/{self.name}"))

    def runs(self, status="completed"):
        return [run for run in self.study.get("/runs")["runs"] if run["status"] == status]


def signal_family(runner, number):
    for process in [psutil.Process(runner.pid), *psutil.Process(runner.pid).children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


@pytest.fixture
def folder(tmp_path, server):
    return Folder(tmp_path, server.url)


def test_a_function_runs_beside_its_own_modules_on_a_private_server_and_resumes(tmp_path):
    folder = Folder(tmp_path, None)
    for module in ("core", "worker", "service"):
        (tmp_path / f"{module}.py").write_text("import sys; assert 'call_function' in sys.argv[0]; OFFSET = 10")
    (tmp_path / "model.py").write_text("import core\ndef f(x, k):\n    return core.OFFSET + x + 0 * range(k)[-1]")
    folder.write('function = "model.py:f"', budget=8)
    assert "Sobol index" in folder.run("--parallel", 2).stdout

    folder.write_waiting(budget=9)
    runner = folder.start(1)
    (server,) = [child for child in psutil.Process(runner.pid).children() if "serve" in child.cmdline()]
    (port,) = [link.laddr.port for link in server.net_connections() if link.status == "LISTEN"]
    Api(f"http://127.0.0.1:{port}").call("GET", "/v1/studies", status=401)
    runner.kill()
    runner.wait()
    wait_until(lambda: has_ended(server))
    folder.go()
    wait_until(folder.untold)
    found = json.loads(folder.run("--json").stdout)
    assert found["moments"]["runs"] == len(list(folder.work.glob("runs/*"))) == 9


def test_crashes_and_overruns_fail_their_runs_alone(folder):
    script = (
        '#!/bin/sh\ncase $2 in 2) echo "bad mesh" >&2; exit 3;; 3) sleep 60 & echo $! > ../pid; wait;; esac\necho $1'
    )
    folder.write('command = ["./solver", "{{x:.3f}}", "{{run_number}}", "{{k}}; touch pwned"]\ntimeout = 1', script, 6)
    folder.run("--parallel", 2)
    crashed, overran = (run["failed"] for run in folder.runs("failed"))
    assert "exit status 3" in crashed and "bad mesh" in crashed and "timeout" in overran
    assert [run["outputs"]["y"] for run in folder.runs()] == [round(run["inputs"]["x"], 3) for run in folder.runs()]
    pid = int((folder.work / "runs" / "pid").read_text())
    assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == "zombie"
    assert not list(folder.path.rglob("pwned"))


def test_a_solver_that_always_fails_stops_early_and_its_runs_are_repeated_once_mended(folder):
    folder.write('command = "./solver {{x}} {{k}}"', "#!/bin/sh\necho 'no licence file' >&2; exit 1", budget=7)
    assert "no licence file" in folder.run(status=5).stderr
    assert folder.study.counts()["failed"] == 5
    folder.write('command = "./solver {{x}} {{k}}"', "#!/bin/sh\necho $1", budget=7)
    folder.run()
    assert len(folder.runs()) == 7


def test_an_edited_file_changes_an_outputs_sentinels_and_bounds_but_not_its_size(folder):
    solver = 'command = "echo y = {{x}} {{k}}"'
    folder.write(solver, outputs="{ y = { sentinels = [-1], upper = 5 } }")
    folder.run("--max-runs", 0)
    folder.write(solver, outputs="{ y = { sentinels = [], lower = 0 } }")
    folder.run("--max-runs", 0)
    assert folder.study.get()["outputs"] == [{"name": "y", "size": None, "lower": 0, "upper": None, "sentinels": []}]
    folder.write(solver, outputs="{ y = { size = 2 } }")
    assert "different outputs" in folder.run(status=1).stderr


def test_an_output_that_is_never_found_stops_it_early(folder):
    folder.write('command = "echo y = {{x}} {{k}}"', budget=50, outputs='["y", "z"]')
    assert "no values after 'z'" in folder.run(status=5).stderr
    assert len(folder.runs()) == 5


def test_a_solver_that_cannot_try_spends_no_run(folder):
    folder.write('command = "./solver"', "#!/bin/sh\nexit 75")
    folder.run(status=1)
    assert folder.study.counts() == {"completed": 0, "pending": 0, "failed": 0, "expired": 1}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_long_runs_keep_their_leases_and_a_stop_hands_them_back(folder, number):
    folder.write_waiting(more="lease_seconds = 3")
    runner = folder.start(2, "--parallel", 2)
    first = folder.runs("pending")[0]["expires_at"]
    wait_until(lambda: folder.runs("pending")[0]["expires_at"] > first)
    folder.study.patch(lease_seconds=1000)
    folder.study.post("/renew", {"ids": [run["id"] for run in folder.runs("pending")]})
    if number == signal.SIGINT:  # a terminal signals the runner's group
        os.killpg(runner.pid, number)
    else:  # a scheduler signals every process
        signal_family(runner, number)
    assert runner.wait(60) == 128 + number
    assert folder.study.counts() == {"completed": 0, "pending": 0, "failed": 0, "expired": 2}


def test_results_outlast_a_server_that_is_down_and_a_study_that_was_made_again(tmp_path, own_server):
    folder = Folder(tmp_path, own_server.url)
    folder.write_waiting()
    runner = folder.start(2, "--parallel", 2)
    own_server.kill()
    folder.go()
    wait_until(lambda: len(folder.untold()) == 2)
    runner.send_signal(signal.SIGINT)
    runner.wait(60)
    finished = [json.loads(path.read_text())["outputs"] for path in folder.untold()]
    (folder.work / "outbox" / "aaa.json").write_text('{"inputs": {"x": 0, "k": 1}, "outputs": {"z": 1}}')
    (folder.work / "outbox" / "aab.json").write_text("{damaged")
    own_server.start()
    folder.study.api.call("DELETE", folder.study.path, status=204)
    assert "refused" in folder.run("--max-runs", 0).stderr
    assert sorted(run["outputs"]["y"] for run in folder.runs()) == sorted(outputs["y"] for outputs in finished)
    assert (len(list(folder.work.glob("refused/*.json"))), folder.untold()) == (2, [])


def test_the_runs_of_a_runner_that_died_with_its_solvers_are_handed_back(folder):
    folder.write_waiting()
    runner = folder.start(2, "--parallel", 2)
    signal_family(runner, signal.SIGKILL)
    runner.wait()
    folder.go()
    folder.run()
    assert folder.study.counts() == {"completed": 4, "pending": 0, "failed": 0, "expired": 2}


def test_an_unchanged_dakota_driver(folder):
    (folder.path / "factor.txt").write_text("3")
    script = """#!/bin/sh
awk -v f="$(cat factor.txt)" '$2 == "x" { x = $1 } $2 == "k" { k = $1 }
  END { if (k == "1") print "FAIL"; else printf "%.17g y\\n%s z\\n", f * x, k }' "$1" > "$2"
"""
    folder.write('dakota_driver = "solver"\nfiles = "*.txt"', script, outputs='["y", "z"]')
    folder.run()
    assert [run["outputs"] for run in folder.runs()] == [{"y": 3 * r["inputs"]["x"], "z": 2} for r in folder.runs()]
    assert {run["inputs"]["k"] for run in folder.runs("failed")} == {1}
    assert folder.runs()


def test_a_um_bridge_model(folder):
    port = free_port()
    model = Process([sys.executable, "-u", "-c", UM_BRIDGE_SERVER, port])
    try:
        model.process.stdout.readline()
        folder.write(f'umbridge = "127.0.0.1:{port}"\nconfig.factor = 2')
        assert "gives 2, and the study has 2 and 1" in folder.run(status=1).stderr
        folder.write(f'umbridge = "127.0.0.1:{port}"\nconfig.factor = 2', outputs='["y", "z"]')
        folder.run()
    finally:
        model.kill()
    expected = [
        {"y": 2 * x + k, "z": None if k == 1 else 0} for x, k in (run["inputs"].values() for run in folder.runs())
    ]
    assert [run["outputs"] for run in folder.runs()] == expected
    assert len(expected) == 4
