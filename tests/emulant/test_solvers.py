"""Study files, templates and the rules that read a solver's output."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from emulant import Run
from emulant.errors import SetupError
from emulant.files.salib import read_salib
from emulant.files.study_file import read_study_file
from emulant.solvers import dakota
from emulant.solvers.command import Command
from emulant.solvers.reading import NotFound, Rule
from emulant.solvers.solver import RunFailed, Setting
from tests.support import normal, shared_data, uniform

STUDY = """\
budget = 30
outputs = ["Tip"]
[inputs.E]
distribution = "normal"
mean = 2.5  # GPa
std = 0.25
[solver]
command = "echo {{E}}"
"""


@pytest.mark.parametrize(
    "change",
    [
        *(lambda text, end=end: text.replace("\n", end) for end in ("\n", "\r\n", "\r", "\n\n  \n")),
        lambda text: "\ufeffBeam study, second try\n\n" + text,
        lambda text: text.replace("2.5", "2,5").replace("0.25", "0,25"),
        lambda text: text.replace("mean", "Mean").replace("normal", "NORMAL").replace("[inputs", "[Inputs"),
        lambda text: text.replace("[inputs.E]", '[[inputs]]\nname = "E"'),
    ],
)
def test_a_study_file_means_the_same_however_it_is_saved(tmp_path, change):
    (path := tmp_path / "my beam.toml").write_bytes(change(STUDY).encode())
    expected = {"name": "my-beam", "budget": 30, "inputs": [normal("E", 2.5, 0.25)], "outputs": [{"name": "Tip"}]}
    assert read_study_file(path).definition == expected


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("2.5", "2,500", "line 5: the comma in 2,500"),
        ("std = 0.25", "values = [1,5, 2,5]", "decimal marks"),
        ("{{E}}", "{{e}}", "did you mean 'E'"),
        ("{{E}}", "{{E:%5s}}", "no format"),
        ("echo", "no-such-solver", "not installed"),
        ("command", "comand", "exactly one of"),
        ("[solver]", "[solver]\ntimout = 5", "did you mean 'timeout'"),
        ("[solver]", '[solver]\nfiles = ["mesh.*"]', "nothing in"),
    ],
)
def test_a_faulty_study_file_is_refused_before_any_run(tmp_path, old, new, cause):
    (path := tmp_path / "beam.toml").write_text(STUDY.replace(old, new))
    with pytest.raises(SetupError, match=cause):
        solver, setting = read_study_file(path).solver()
        solver.check(setting)


@pytest.mark.parametrize(
    "line", ["x 0.5 2 NA {}", "x,0.5,2,g,{}", "x;0,5;2;NA;{}", "x\t0,5\t2\tNA\t{}", "x, .5, 2, NA, {}"]
)
def test_salib_files(tmp_path, line):
    lines = ["Inputs", "# name, low, high", line.format("unif"), "", line.format("NORM"), line.format("triang")]
    (path := tmp_path / "laws.txt").write_text("\r\n".join(lines))
    assert read_salib(path)[:2] == [uniform("x", 0.5, 2), normal("x", 0.5, 2)]


def test_salib_samples_and_a_law_in_the_place_of_a_group(tmp_path):
    (path := tmp_path / "laws.txt").write_text("x 0 1 norm")
    with pytest.raises(SetupError, match="as a group"):
        read_salib(path)
    assert read_salib(shared_data("salib_ishigami_groups.txt")) == read_salib(shared_data("salib_ishigami.txt"))


@pytest.mark.parametrize(
    ("rule", "text", "values"),
    [
        ({}, "y = 1\nmy = 5\ny_max = 6\ny = 2.5D+01\ndone with y.", [25]),
        ({}, "Y (mm): -3.5\ny2 = 1", [-3.5]),
        ({}, "y = 1\nY = 2", [1]),
        ({"size": 2}, '{"x": 9, "y": [-1.5, 2e0]}', [-1.5, 2]),
        ({"after": "MAX STRESS"}, "MAX STRESS [MPa]\n 0.1234+101 at node 7", [0.1234e101]),
        ({"pattern": r"^tip (\S+)"}, "tip 1\ntip 2,5\n", [2.5]),
        ({"column": 2, "size": 2}, "t,u\n0,1.0\n1,2.0\n2,3.0\n---\nend", [2, 3]),
    ],
)
def test_rules_find_values(rule, text, values):
    assert Rule(**rule).values("y", text) == values


@pytest.mark.parametrize("text", ["y = 3\ny = NaN", "y = ***** z = 3", "y = 1,5", "y = 4.7k", "z = 1", "y ="])
def test_rules_take_nothing_doubtful(text):
    with pytest.raises(NotFound):
        Rule().values("y", text)


@given(
    st.floats(allow_nan=False, allow_infinity=False), st.sampled_from([" = ", ":", "\t", '": ', " (m) "]), st.booleans()
)
def test_a_printed_number_is_read_back_exactly(value, between, fortran):
    text = f"{value:.16E}".replace("E", "D") if fortran else repr(value)
    assert Rule().values("y", f"step 3 of 4\ny{between}{text}\ntime 9") == [value]


def test_a_template_keeps_its_other_bytes_and_reports_what_it_rounded(tmp_path):
    (tmp_path / "deck.tpl.inp").write_bytes(b"\xb5m {x}\r\n{{ a:8.2f }},{{b}},{{{b}}}\r\n")
    (folder := tmp_path / "run").mkdir()
    solver = Command(command=["echo", "$(id) {{b}}"], templates=["deck.tpl.inp"])
    launch = solver.prepare(Setting(tmp_path, ["a", "b"], {}), Run("id", 1, {"a": 1.2345, "b": 0.1 + 0.2}), folder)
    assert (folder / "deck.inp").read_bytes() == b"\xb5m {x}\r\n    1.23,%r,{%r}\r\n" % (0.1 + 0.2, 0.1 + 0.2)
    assert launch.inputs == {"a": 1.23, "b": 0.1 + 0.2}


def test_a_parameters_file_has_the_layout_of_dakotas_own():
    sample = shared_data("dakota_params.in").read_text().split()
    inputs = dict(zip(sample[3:16:2], map(float, sample[2:16:2]), strict=True))
    written = dakota.parameters(Run("id", 1, inputs), ["area", "stress", "displacement"]).split()
    assert written[1::2] == [*sample[1::2], "metadata"]
    assert list(map(float, written[:-2:2])) == list(map(float, sample[::2]))


def test_a_results_file_is_read_by_label_or_in_order():
    assert dakota.results("2 b\n1.0D0 a\n", ["a", "b"]) == dakota.results("1 f1 2 [ 5 6 ]", ["a", "b"]) == [1, 2]
    for text in ("FAIL: no mesh", "1"):
        with pytest.raises(RunFailed):
            dakota.results(text, ["a", "b"])
