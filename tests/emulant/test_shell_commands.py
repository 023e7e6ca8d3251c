import itertools
import json
import re

import numpy as np
import pytest

from benchmarks.stack import free_port
from tests.support import emulant, latin_hypercube, normal, shared_data


@pytest.fixture
def shell(server, tmp_path):
    def run(*arguments, status=0):
        ended = emulant(*arguments, environment={"EMULANT_URL": server.url}, cwd=tmp_path)
        assert ended.returncode == status, ended.stderr
        return json.loads(ended.stdout) if "--json" in arguments else ended.stdout + ended.stderr

    return run


def test_a_script_can_do_a_whole_study(shell, tmp_path):
    (tmp_path / "scripted.toml").write_text(
        'budget = 6\nsurrogate.kind = "pce"\ninputs.x = { distribution = "uniform", lower = 0, upper = 1 }\n'
        "[outputs]\ny = {}\nf = { size = 2 }"
    )
    assert shell("create", "scripted.toml") == "scripted\n"
    runs = [line.split() for line in shell("ask", "scripted", "--count", 6).splitlines()]
    shell("ask", "scripted", status=4)
    assert "needs at least 3" in shell("results", "scripted", status=1)
    for run_id, x in runs[:4]:
        shell("tell", "scripted", run_id, f"y={2 * float(x):.16E}".replace("E", "D"), f"f={x} 1")
    assert "'two' is not a number" in shell("tell", "scripted", runs[4][0], "y=two", status=1)
    shell("tell", "scripted", runs[4][0], "--failed", "no mesh")
    shell("release", "scripted", runs[5][0])
    shell("tell", "scripted", "x=0,5", "y=1", "f=0.5,1")
    assert shell("ask", "scripted", "--json", status=3)["reason"] == "budget"
    assert "scripted\tdone\t5\t1" in shell("studies")
    found = shell("results", "scripted", "--json", "--output", "y", "--above", 1.5)
    assert found["probability"]["probability"]["value"] == pytest.approx(0.25, abs=0.01)
    (tmp_path / "points.csv").write_text("X\n0,25\n0,75\n")
    predicted = np.loadtxt(
        shell("predict", "scripted", "--table", "points.csv").splitlines(), delimiter=",", skiprows=1
    )
    np.testing.assert_allclose(predicted, [[0.25, 0.5, 0.25, 1], [0.75, 1.5, 0.75, 1]], atol=1e-6)
    for file in ("all.json", "runs.csv"):
        shell("export", "scripted", file)
    assert shell("import", "all.json", "scripted-again", "--json")["counts"]["completed"] == 5
    assert shell("import", "runs.csv", "scripted-again", "--json")["unchanged"] == 7


def test_open_ends_are_printed_as_infinite(shell, tmp_path):
    rows = [(a, b, a + b) for a, b in itertools.product([0, 1], [0, 0.3, 0.7, 1])]
    np.savetxt(tmp_path / "runs.txt", rows, header="a b y")
    printed = shell("analyze", "runs.txt", "--name", "two-levels")
    assert re.search(r"mean +1 +-∞ to ∞ .*\n +std +0\.408\d +0 to ∞ ", printed)
    assert "Warning: the runs vary too little in input 'a'" in printed and "far from any run" not in printed
    _, row, *advice = shell("predict", "two-levels", "a=0.5", "b=0.5", "--std").splitlines()
    assert [float(cell) for cell in row.split(",")] == pytest.approx([0.5, 0.5, 1, np.inf], abs=1e-3)
    assert advice and all(line.startswith("Warning: ") for line in advice)


def test_results_list_point_masses_and_the_quantiles_of_an_output_without_moments(shell, api):
    inputs = [normal("a", 10, 1), normal("b", 2, 0.6)]
    study = api.create(inputs, ["ratio", "gap", "fixed"], surrogate={"kind": "pce"})
    a, b = (x := latin_hypercube(inputs, 40)).T
    study.tell_table(x, ratio=a / b, gap=np.maximum(a - 5 * b, 0), fixed=np.full(40, 3.5))
    _, ratio, gap, fixed, _ = shell("results", study.name).split("\n\n")
    assert ratio.count("-∞ to ∞") == 4
    assert float(re.search(r"\n +0\.5 +(\S+)", ratio)[1]) == pytest.approx(5, abs=0.05)
    assert float(re.search(r"exactly.*\n +0 +(\S+)", gap)[1]) == pytest.approx(0.5, abs=0.01)
    assert re.search(r"mean +3.5 +3.5 to 3.5\n +std +0 +0 to 0\n +skewness +undefined", fixed)


def test_a_server_that_is_not_there_has_its_own_exit_code():
    assert emulant("studies", "--url", f"127.0.0.1:{free_port()}", "--retry", 0).returncode == 6


def test_analyze_states_its_assumptions_and_takes_laws(shell, tmp_path):
    a, b = np.random.default_rng(0).uniform(-3, 3, (2, 40))
    np.savetxt(tmp_path / "runs.txt", np.column_stack([np.arange(40), a, b, a + 2 * b]), header="run a b [bold]y")
    printed = shell("analyze", "runs.txt")
    for phrase in ("run numbers: 'run'", "uniform over its column's range", "[bold]y", f"{np.mean(a + 2 * b):.5g}"):
        assert phrase in printed
    (tmp_path / "laws.txt").write_text("B 1 0.5 NA norm\nA -1 1\n")
    found = shell("analyze", "runs.txt", "--laws", "laws.txt", "--outputs", "[bold]y", "--json")["moments"]["outputs"]
    assert [found["[bold]y"][name]["value"] for name in ("mean", "std")] == pytest.approx([2, (4 / 3) ** 0.5], rel=1e-3)


@pytest.mark.parametrize(
    ("file", "options", "inputs"),
    [("dakota_heat_eq.dat", [], 8), ("fission_gas.csv", ["--outputs", "EXP_39", "--ignore", "EXP_*"], 2)],
)
def test_analyze_agrees_with_a_real_tables_own_mean(shell, file, options, inputs):
    found = shell("analyze", shared_data(file), "--json", *options)
    assert len(found["study"]["inputs"]) == inputs
    for name, own in found["table"]["summaries"].items():
        mean = found["moments"]["outputs"][name]["mean"]["value"]
        assert mean == pytest.approx(own["mean"], abs=4 * own["std"] / found["table"]["rows"] ** 0.5)
