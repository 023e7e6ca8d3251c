import numpy as np
import pytest
import umbridge

from tests.support import UNIT_SQUARE, Api, uniform

pytestmark = pytest.mark.both_layouts


def send(study, text, status=200):
    return study.post("/runs", text.encode(), status)


def exported(study):
    return study.api.http.get(f"{study.path}/runs?format=csv").text


def test_a_table_sent_again_adds_only_what_is_new(api):
    study = api.create(outputs=["y", "z"])
    table = "note;Y;X2;x1;z\na;1,5;0;0;\nb;2;1;0;1,0D+01\nb;2;1;0;10\nc;3;1;0;7\nd;;1;1;\n"
    first = send(study, table)
    assert (first["added"], first["failed"]) == (5, 1)
    assert "'note'" in first["notes"][0]
    assert send(study, table)["unchanged"] == 5
    again = send(study, table.replace("0;0;\n", "0;0;4\n") + "e;9;1;0;9\n")
    assert [again[kind] for kind in ("added", "updated", "unchanged")] == [1, 1, 4]
    assert [run["outputs"]["z"] for run in study.get("/runs")["runs"]] == [4, 10, 10, 7, None, 9]


def test_a_faulty_row_is_named_and_nothing_is_stored(api):
    study = api.create([uniform("x"), {"name": "k", "distribution": "discrete", "values": [1, 2]}])
    assert "row 3, column 'y'" in send(study, "x,k,y\n0,1,1\n1,2,oops", 422)["detail"]
    assert "row 3, column 'k'" in send(study, "x,k,y\n0,1,1\n1,2.5,1", 422)["detail"]
    assert "if it is 'yy'" in send(study, "x,k,yy\n0,1,1", 422)["detail"]
    assert study.get("/runs")["total"] == 0


def test_an_export_round_trips_exactly(api):
    def create():
        return api.create([uniform("=x"), uniform("E"), uniform("e")], ["'y", {"name": "-f, g", "size": 2}])

    source, copy = create(), create()
    runs = source.ask(5)
    source.tell(
        {"id": runs[0]["id"], "outputs": {"'y": 0.1 + 0.2, "-f, g": [1e-300, -1.234]}},
        {"id": runs[1]["id"], "outputs": {"'y": 1 / 3}},
        {"id": runs[2]["id"], "failed": '=cmd|"a"\nsecond, line'},
        {"id": runs[3]["id"], "outputs": {"'y": 1e30}},
    )
    api.call("DELETE", f"{source.path}/runs/{runs[3]['id']}")
    source.post("/release", {"ids": [runs[4]["id"]]})
    assert send(copy, exported(source))["added"] == 5
    assert exported(copy) == exported(source)
    assert send(source, exported(copy))["unchanged"] == 5
    assert "row 3" in send(source, exported(copy).replace(repr(1 / 3), "5"), 409)["detail"]


def test_asked_runs_come_back_filled_in_by_a_spreadsheet_that_rounds_them(api):
    study = api.create()
    runs = study.ask(3)
    lines = [f"{r['id']},{r['number']},pending,{r['inputs']['x1']:.9g},{r['inputs']['x2']:.9g},4" for r in runs]
    assert send(study, "\n".join(["run_id,run_number,run_status,x1,x2,y", *lines]))["updated"] == 3
    assert [run["inputs"] for run in study.get("/runs")["runs"]] == [run["inputs"] for run in runs]
    assert study.counts()["completed"] == 3


def test_intervals_open_where_the_law_leaves_columns_that_move_together(server):
    api, rng = Api(server.url), np.random.default_rng(0)
    x1, x2 = rng.random((2, 40))
    tied, free = api.create(), api.create()
    tied.tell_table(np.column_stack([x1, x1 + 1e-3 * x2]), y=x1**2)  # or is it x1·x2?
    free.tell_table(np.column_stack([x1, x2]), y=x1**2)
    doubtful, sure = tied.get("/moments", wait=120), free.get("/moments", wait=120)
    assert doubtful["far_share"] == pytest.approx((1 - 0.35 / 12**0.5 * 2**0.5) ** 2, abs=0.05)
    assert doubtful["outputs"]["y"]["mean"]["lower"] is doubtful["outputs"]["y"]["mean"]["upper"] is None
    assert (sure["far_share"], sure["warnings"]) == (0, [])


def test_a_fitted_study_is_a_um_bridge_model(server):
    api = Api(server.url)
    study, empty = api.create(UNIT_SQUARE, ["y", {"name": "f", "size": 2}], surrogate={"kind": "pce"}), api.create()
    x = np.random.default_rng(0).random((12, 2))
    study.tell_table(x, y=x @ [1, 2], f=3 * x)
    assert empty.name not in umbridge.supported_models(server.url)
    model = umbridge.HTTPModel(server.url, study.name)
    assert (model.get_input_sizes(), model.get_output_sizes(), model.supports_gradient()) == ([2], [3], False)
    assert model([[0.5, 0.25]]) == [pytest.approx([1, 1.5, 0.75])]
    for route, body, kind in [
        ("Evaluate", {"name": study.name, "input": [[1]]}, "InvalidInput"),
        ("Evaluate", {"name": study.name, "input": [[1e30, 0]]}, "InvalidInput"),
        ("Evaluate", {"name": empty.name}, "ModelNotFound"),
        ("Gradient", {"name": study.name}, "UnsupportedFeature"),
    ]:
        reply = api.http.post(route, json=body)
        assert (reply.status_code, reply.json()["error"]["type"]) == (400, kind)
