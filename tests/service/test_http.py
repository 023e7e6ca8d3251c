import http.client
import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from service import limits
from tests.support import UNIT_SQUARE, Api


@pytest.mark.parametrize("content_type", [None, "text/plain", "application/x-www-form-urlencoded"])
def test_a_body_is_json_whatever_its_type(api, content_type):
    headers = {"Content-Type": content_type} if content_type else {}
    reply = api.call("POST", f"{api.create().path}/ask", '\ufeff{"count": 2}\r\n'.encode(), headers=headers)
    assert len(reply["runs"]) == 2


@pytest.mark.parametrize("body", [b"{", b"{'count': 1}", b'{"wait": .5}', b"\xff\xfe", b"[" * 10**5, b'"\\ud800"'])
def test_a_body_that_is_not_json_is_refused(api, body):
    assert api.call("POST", f"{api.create().path}/ask", body, 400)["code"] == "malformed_json"


def test_a_huge_body_is_refused_before_it_is_sent(server):
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=10)
    connection.request("POST", "/v1/studies", headers={"Content-Length": str(limits.BODY_BYTES + 1)})
    problem = json.load(connection.getresponse())
    assert problem["status"] == 413
    assert str(limits.BODY_BYTES) in problem["detail"]


def test_other_sites_cannot_use_the_server(api, server):
    study = api.create()
    assert api.call("GET", study.path, status=400, headers={"Host": "rebound.example"})["code"] == "foreign_host"
    for origin in ("https://site.example", "null", "http://127.0.0.1:1"):
        assert api.call("POST", f"{study.path}/ask", status=403, headers={"Origin": origin})["code"] == "foreign_origin"
    assert study.counts()["pending"] == 0
    assert api.call("POST", f"{study.path}/ask", headers={"Origin": server.url})["runs"]


def test_unknown_routes_and_parameters_are_problems_too(api):
    study = api.create()
    assert api.call("GET", "/v2/studies", status=404)["code"] == "route_not_found"
    assert study.get("/ask", 405)["code"] == "method_not_allowed"
    assert "did you mean 'wait'" in study.get("/moments", 422, wiat=3)["detail"]
    assert "300" in study.get("/moments", 422, wait=301)["detail"]
    api.call("GET", "/v1/studies/%00%ff", status=404)
    api.call("DELETE", f"{study.path}/runs/%00", status=404)


def test_the_docs_need_no_other_host(api):
    assert api.call("GET", "/health")["status"] == "ok"
    assets = re.findall(r'(?:src|href)="([^"]+)"', api.http.get("/docs").text)
    assert len(assets) == 3
    assert all(asset.startswith("/") and api.http.get(asset).status_code == 200 for asset in assets)
    schema = api.call("GET", "/openapi.json")
    assert set(re.findall(r"#/components/schemas/([\w-]+)", json.dumps(schema))) <= set(schema["components"]["schemas"])


LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | st.just(10**400)
VALUES = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner))
OTHER_LAWS = [
    {"name": "a", "distribution": "weibull", "mean": 1, "std": 2, "upper": 9},
    {"name": "b", "distribution": "beta", "alpha": 1, "beta": 2, "lower": 0, "upper": 9},
    {"name": "c", "distribution": "gamma", "shape": 1, "scale": 2},
    {"name": "d", "distribution": "discrete", "values": [1, 2], "weights": [1, 3]},
]
BODIES = {
    "": {
        "inputs": [*UNIT_SQUARE, {"name": "E", "distribution": "lognormal", "mean": 1, "std": 2}, *OTHER_LAWS],
        "correlations": [{"between": ["x1", "E"], "value": 0.3}],
        "outputs": [{"name": "y", "lower": 0}],
        "budget": 9,
        "lease_seconds": 5,
        "sampling": {"criterion": "mei", "outputs": ["y"]},
    },
    "/ask": {"count": 1, "request_id": "a"},
    "/tell": {
        "runs": [{"inputs": {"x1": 0, "x2": 0}, "outputs": {"y": 1}}, {"inputs": {"x1": 1, "x2": 0}, "failed": "f"}]
    },
    "/renew": {"ids": ["a"]},
    "/predict": {"inputs": {"x1": [0], "x2": [0]}, "std": True},
}


def damaged(data, node):
    """The same document with one part replaced."""
    if not isinstance(node, dict | list) or data.draw(st.integers(0, 7)) == 7:
        return data.draw(VALUES)
    copy = node.copy()
    key = data.draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
    copy[key] = damaged(data, node[key])
    return copy


@pytest.fixture(scope="module")
def abused(server):
    study = Api(server.url).create(initial_size=5)
    study.tell_design(8, lambda x1, x2: x1)
    return study


@settings(max_examples=400)
@given(st.sampled_from(list(BODIES)), st.data())
def test_no_damaged_body_breaks_the_server_or_a_job(abused, route, data):
    body = json.dumps(damaged(data, BODIES[route]))
    abused.api.call("POST", abused.path + route if route else "/v1/studies", body, [200, 201, 400, 404, 422])
    assert abused.get()["job_errors"] == {}
