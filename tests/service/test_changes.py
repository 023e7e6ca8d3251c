import pytest

from tests.support import UNIT_SQUARE, assert_mean_and_std, uniform

pytestmark = pytest.mark.both_layouts


def test_surrogates_are_compared_on_the_same_runs(api):
    study = api.create(surrogate={"kind": "bsvr"}, initial_size=6)
    study.rounds(12, lambda x1, x2: x1 * x2)
    runs, before = study.get("/runs"), study.get("/model")
    assert study.patch(surrogate={"kind": "pce"})["surrogate"]["kind"] == "pce"
    after = study.get("/model", fresh=False)
    assert (before["outputs"]["y"]["kind"], after["outputs"]["y"]["kind"]) == ("bsvr", "pce")
    assert after["provenance"]["hash"] != before["provenance"]["hash"]
    assert study.get("/runs") == runs
    assert study.predict([0.5, 0.5]) == pytest.approx([0.25], abs=1e-9)
    assert len(study.rounds(2, lambda x1, x2: x1 * x2)) == 2


def test_a_new_law_gives_new_results_and_new_points(api, surrogate):
    study = api.create(surrogate=surrogate, initial_size=10)
    study.tell_design(15, lambda x1, x2: x1)
    study.ask()
    assert_mean_and_std(study, 0.5, 0.288675)
    study.patch(inputs=[uniform("x1", 0.5, 0.7)])
    assert_mean_and_std(study, 0.6, 0.057735)
    assert study.predict([0.55, 0.5]) == pytest.approx([0.55], abs=1e-3)
    assert all(0.5 <= run["inputs"]["x1"] <= 0.7 for run in study.ask(4))


def test_a_larger_budget_resumes_a_finished_study_and_keeps_its_results(api):
    study = api.create(budget=6)
    study.rounds(6, lambda x1, x2: x1)
    moments = study.get("/moments")
    study.patch(budget=7)
    assert len(study.ask(5)) == 1
    assert study.get("/moments", wait=0) == moments
    assert study.patch(lease_seconds=5)["budget"] == 7
    assert study.patch(budget=None)["budget"] is None


def test_an_added_output_can_be_filled_in_for_earlier_runs(api):
    study = api.create()
    study.rounds(8, lambda x1, x2: x1)
    study.patch(outputs=[{"name": "y"}, {"name": "z", "size": 2}])
    assert study.get("/moments")["outputs"]["z"] is None
    study.tell(*({"id": run["id"], "outputs": {"z": [run["inputs"]["x2"], 1]}} for run in study.get("/runs")["runs"]))
    assert study.moments("z")["mean"] == pytest.approx([0.5, 1], abs=1e-3)


def test_new_bounds_take_back_the_values_that_the_old_ones_left_out(api):
    study = api.create(outputs=[{"name": "y", "lower": 0, "upper": 0.8}])
    study.tell_design(20, lambda x1, x2: x1)
    assert study.estimates()["runs"] == 16
    (output,) = study.patch(outputs=[{"name": "y", "upper": None}])["outputs"]
    assert (output["lower"], output["upper"]) == (0, None)
    report = study.get("/moments")
    assert (report["outputs"]["y"]["runs"], report["failing_region"]) == (20, None)


def test_the_original_and_the_current_definition_both_open_the_study(api):
    original = {"name": "changed", "inputs": UNIT_SQUARE, "outputs": [{"name": "y"}], "budget": 10}
    study = api.create(**original)
    study.patch(budget=100)
    for budget, status in [(10, 200), (100, 200), (50, 409)]:
        api.call("POST", "/v1/studies", original | {"budget": budget}, status)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"seed": 1}, "unknown field 'seed'"),
        ({"inputs": [uniform("x3")]}, "unknown input 'x3'"),
        ({"inputs": [uniform("x1")] * 2}, "twice"),
        ({"outputs": [{"name": "y", "size": 2}]}, "'y' exists"),
        ({"outputs": [{"name": "x1"}]}, "the name 'x1' is used 2 times"),
        ({"budget": 5, "sampling": {"outputs": ["z"]}}, "unknown output 'z'"),
    ],
)
def test_a_bad_change_changes_nothing(api, changes, message):
    study = api.create()
    before = study.get()
    assert message in study.patch(422, **changes)["detail"]
    assert study.get() == before
