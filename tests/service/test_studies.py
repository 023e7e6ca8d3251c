from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import UNIT_SQUARE, normal, uniform

pytestmark = pytest.mark.both_layouts

VALID = {"inputs": UNIT_SQUARE, "outputs": [{"name": "y"}]}
LOGNORMAL = {"name": "E", "distribution": "lognormal"}


def test_creating_again_is_harmless_but_another_definition_is_refused(api):
    definition = VALID | {"name": "twice", "budget": 50}
    first = api.call("POST", "/v1/studies", definition, 201)
    assert api.call("POST", "/v1/studies", definition | {"seed": 0}) == first
    problem = api.call("POST", "/v1/studies", definition | {"budget": 60}, 409)
    assert problem["code"] == "study_exists"
    assert "budget" in problem["detail"]


def test_simultaneous_creates_make_one_study(api):
    def create(_):
        return api.http.post("/v1/studies", json=VALID | {"name": "crowded"}).status_code

    with ThreadPoolExecutor(12) as tasks:
        assert sorted(tasks.map(create, range(12))) == [200] * 11 + [201]


def test_a_recreated_study_takes_no_result_and_no_model_from_the_old_one(api):
    old = api.create(name="reused")
    (run,) = old.ask()
    old.tell_design(10, lambda x1, x2: x1)
    assert old.predict([0.25, 0.5]) == pytest.approx([0.25], abs=1e-3)
    api.call("DELETE", old.path, status=204)
    assert old.get(status=404)["code"] == "study_not_found"
    new = api.create(name="reused")
    new.ask()
    new.tell({"id": run["id"], "outputs": {"y": 1}}, status=404)
    new.tell_design(10, lambda x1, x2: x2)
    assert new.predict([0.25, 0.5]) == pytest.approx([0.5], abs=1e-3)


def test_the_list_is_paged_with_the_newest_first(api):
    names = [api.create().name for _ in range(3)]
    page = api.call("GET", "/v1/studies?limit=2")
    assert [study["name"] for study in page["studies"]] == names[:0:-1]
    assert api.call("GET", f"/v1/studies?offset={page['next_offset']}")["studies"][0]["name"] == names[0]
    assert api.call("GET", f"/v1/studies?offset={page['total'] - 1}")["next_offset"] is None


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"inputs": [uniform("depth", 5, 2)]}, "inputs[0] ('depth'): lower (5) must be below upper (2)"),
        ({"inputs": [normal("x", 0, -1)]}, "inputs[0] ('x').std: should be greater than 0, got -1"),
        ({"inputs": [normal("x", "1", 1)]}, "mean: should be a valid number, got '1'"),
        ({"inputs": [normal("x", float("nan"), 1)]}, "mean: should be a finite number"),
        ({"inputs": [normal("x", 1e20, 1)]}, "lost in rounding"),
        ({"inputs": [uniform("x", -1e308, 1e308)]}, "overflow"),
        ({"inputs": [LOGNORMAL | {"log_mean": 400, "log_std": 120}]}, "log_mean 400, log_std 120 the values overflow"),
        ({"inputs": [LOGNORMAL | {"mean": 1, "log_std": 1}]}, "give either mean and std"),
        ({"inputs": [{"name": "x", "distribution": "Normal"}]}, "did you mean 'normal'?"),
        ({"inputs": [{"name": "x", "distribution": "normal", "mean": 0, "sd": 1}]}, "did you mean 'std'?"),
        ({"inputs": [{"name": "x", "distribution": "normal", "mean": 0}]}, "inputs[0] ('x').std: it is required"),
        ({"inputs": [{"name": "x"}]}, "'distribution' is required"),
        ({"inputs": [uniform("y")]}, "the name 'y' is used 2 times"),
        ({"inputs": [uniform("a\0")]}, "NUL"),
        ({"inputs": []}, "inputs"),
        ({"inputs": [uniform(f"x{i}") for i in range(501)]}, "limit of 500"),
        ({"outputs": ["y"]}, "outputs[0]: should be a JSON object, got 'y'"),
        ({"budjet": 5}, "unknown field 'budjet'; did you mean 'budget'?"),
        ({"budget": True}, "budget"),
        ({"seed": 2**63}, "seed"),
        ({"name": "a/b"}, "not URL-safe"),
        ({"name": "a\n"}, "not URL-safe"),
        ({"sampling": {"criterion": "amsee"}}, "did you mean 'amse'?"),
        ({"sampling": {"outputs": ["z"]}}, "sampling.outputs: unknown output 'z'"),
        ({"surrogate": {"kind": "bsvr", "kernel": "linear"}}, "surrogate.kernel"),
    ],
)
def test_a_bad_definition_is_refused_with_its_cause(api, change, message):
    before = api.call("GET", "/v1/studies?limit=1")["total"]
    problem = api.call("POST", "/v1/studies", VALID | change, 422)
    assert message in problem["detail"]
    assert (problem["code"], problem["status"]) == ("invalid_request", 422)
    assert api.call("GET", "/v1/studies?limit=1")["total"] == before
