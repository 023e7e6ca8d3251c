"""Export and import, and what earlier releases stored.

tests/fixtures holds a database and an export for each release: x uniform on 0 to 1, y = 1 + 2x, 8 runs, fitted.
They are never made again. A new stored format adds a pair.
"""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

import emulant
from benchmarks.stack import Server
from tests.support import ROOT, Api, StudyApi

FIXTURES = ROOT / "tests" / "fixtures"


def assert_whole(study):
    runs = study.get("/runs")["runs"]
    assert [run["outputs"]["y"] for run in runs] == [1 + 2 * run["inputs"]["x"] for run in runs]
    assert len(runs) == 8
    assert study.predict([0.25]) == pytest.approx([1.5], abs=1e-3)
    assert study.moments()["mean"] == pytest.approx(2, abs=1e-3)
    assert "variance" in study.get("/model")["outputs"]["y"]["verdict"]  # not as an earlier release had stored it


@pytest.mark.parametrize("fixture", sorted(FIXTURES.glob("*.db")), ids=lambda path: path.name)
@pytest.mark.parametrize("model", ["as stored", "unknown"])
def test_a_stored_database_opens_whole(tmp_path, fixture, model):
    with closing(sqlite3.connect(shutil.copy(fixture, tmp_path / "emulant.db"))) as connection, connection:
        (content,) = connection.execute("SELECT content FROM models").fetchone()
        altered = json.loads(content) | ({"format": 9999} if model == "unknown" else {})
        connection.execute("UPDATE models SET content = ?", [json.dumps(altered).encode()])
    server = Server("--data", tmp_path)
    try:
        api = Api(server.url)
        assert_whole(StudyApi(api, api.call("GET", "/v1/studies/line")))
    finally:
        server.stop()


@pytest.mark.both_layouts
@pytest.mark.parametrize("fixture", sorted(FIXTURES.glob("*.json")), ids=lambda path: path.name)
def test_a_stored_export_imports_whole(api, fixture):
    assert_whole(
        StudyApi(api, api.call("POST", f"/v1/studies/import?name=from-{fixture.stem}", fixture.read_bytes(), 201))
    )


def eventful_study(api):
    study = api.create(outputs=[{"name": "y", "upper": 9}, {"name": "Δ", "size": 2}], budget=20)
    runs = study.ask(7, request_id="first")
    study.tell(
        {"id": runs[1]["id"], "outputs": {"y": -0.0, "Δ": [0.1 + 0.2, None]}},
        {"id": runs[0]["id"], "outputs": {"y": 1e30}},
        {"id": runs[2]["id"], "failed": "no mesh"},
        {"id": runs[3]["id"], "outputs": {"y": 5e-324}},
    )
    api.call("DELETE", f"{study.path}/runs/{runs[3]['id']}")
    study.post("/release", {"ids": [runs[4]["id"], runs[5]["id"]]})
    study.ask()
    study.tell({"inputs": {"x1": 0, "x2": 1}, "outputs": {"y": 1}}, request_id="own")
    study.patch(budget=30)
    return study


def test_a_study_moves_from_sqlite_to_postgresql_and_carries_on(server, stack):
    old = eventful_study(Api(server.url))
    with emulant.Client(server.url) as source, emulant.Client(stack.apis[0].url) as target:
        archive = source.study(old.name).export()
        moved = target.import_study(archive)
        assert json.dumps(moved.export()) == json.dumps(archive)
        assert target.import_study(archive).name == old.name
    new = StudyApi(Api(stack.apis[1].url), moved.definition)
    assert (new.get(), new.get("/runs")) == (old.get(), old.get("/runs"))
    assert new.ask(request_id="first") == old.ask(request_id="first")
    assert new.points(new.ask(3)).tolist() == old.points(old.ask(3)).tolist()
    new.tell({"inputs": {"x1": 0, "x2": 1}, "outputs": {"y": 1}}, request_id="own")
    assert new.counts() == old.counts()
    assert new.api.call("POST", "/v1/studies/import", archive, 409)["code"] == "study_exists"


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda archive: archive.update(version=2), "version"),
        (lambda archive: archive["runs"].append(archive["runs"][0]), "is used 2 times"),
        (lambda archive: archive["runs"][2]["inputs"].pop("x1"), "runs[2].inputs: no value for 'x1'"),
        (lambda archive: archive["runs"][6].update(lease_until=None), "runs[6].lease_until"),
    ],
)
def test_a_damaged_export_is_refused_and_stores_nothing(api, damage, message):
    archive = eventful_study(api).get("/export")
    damage(archive)
    assert message in api.call("POST", "/v1/studies/import?name=damaged", archive, 422)["detail"]
    api.call("GET", "/v1/studies/damaged", status=404)
