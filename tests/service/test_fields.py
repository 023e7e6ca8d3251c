import numpy as np
import pytest

from tests.support import UNIT_SQUARE, latin_hypercube, shared_data, uniform

POSITIONS = np.linspace(0, 1, 11)
FIELD = {"name": "y", "size": 12}
METHODS = [
    {"kind": "auto"},
    {"kind": "bsvr"},
    {"kind": "pce"},
    {"kind": "pce", "fields": "svd"},
    {"kind": "pce", "fields": "pointwise"},
]


def blend(x1, x2):
    """From x1 alone to 2·x2 alone, and then a constant."""
    varying = np.multiply.outer(x1, 1 - POSITIONS) + np.multiply.outer(2 * x2, POSITIONS)
    return np.insert(varying, 11, 0.1, axis=-1)


@pytest.mark.parametrize("method", METHODS, ids=lambda method: "-".join(method.values()))
def test_a_field_has_pointwise_results(api, method):
    study = api.create(outputs=[FIELD], surrogate=method)
    study.tell_design(25, blend)
    parts = np.array([(1 - POSITIONS) ** 2, 4 * POSITIONS**2]) / 12

    found = study.moments()
    assert found["mean"][:11] == pytest.approx((1 + POSITIONS) / 2, abs=1e-3)
    assert found["std"][:11] == pytest.approx(np.sqrt(parts.sum(axis=0)), rel=1e-3)
    assert found["kurtosis"][0] == pytest.approx(1.8, abs=1e-2)
    assert [found[name][11] for name in ("mean", "std", "skewness")] == [0.1, 0, None]

    sobol = study.get("/sobol")["outputs"]["y"]
    assert sobol["first"]["x1"]["value"][:11] == pytest.approx(parts[0] / parts.sum(axis=0), abs=5e-3)
    assert sobol["total"]["x2"]["upper"][11] is None
    assert sobol["field"]["total"]["x1"]["value"] == pytest.approx(0.2, abs=5e-3)

    new = latin_hypercube(UNIT_SQUARE, 3, seed=1)
    mean, std = study.predict(new, std=True)
    np.testing.assert_allclose(mean, blend(*new.T), atol=1e-3)
    assert (std.shape, std[:, 11].tolist()) == ((3, 12), [0, 0, 0])
    assert study.get("/distribution", index=10)["quantiles"]["0.25"]["value"] == pytest.approx(0.5, abs=2e-3)
    highest = study.get("/distribution", reduce="max")["quantiles"]["0.25"]["value"]
    assert highest == pytest.approx(np.sqrt(0.5), abs=5e-3)  # P(max(x1, 2·x2) < t) = t²/2
    model = study.get("/model")["outputs"]["y"]
    assert model["fields"] == method.get("fields", model["fields"])
    assert len(model["held_out"]["rms_error"]) == 25


def test_what_is_cut_counts_as_error(api, surrogate):
    study = api.create(outputs=[FIELD], surrogate=surrogate)
    noise = 0.1 * np.random.default_rng(0).standard_normal((60, 12))
    x = study.tell_design(60, lambda x1, x2: blend(x1, x2) + noise)
    share = noise.var() / (blend(*x.T) + noise).var(axis=0).mean()
    assert study.get("/model", wait=120)["outputs"]["y"]["relative_mse"] == pytest.approx(share, rel=0.4)


def test_a_constant_field(api, surrogate):
    study = api.create(outputs=[{"name": "y", "size": 2}], surrogate=surrogate, initial_size=6)
    study.tell_design(6, lambda x1, x2: np.tile([3.0, -1.0], (6, 1)))
    assert (study.moments()["mean"], study.moments()["std"]) == ([3, -1], [0, 0])
    assert study.predict([0.5, 0.5]).tolist() == [[3, -1]]
    assert study.sobol()[0] == [[None, None]] * 2
    assert study.ask()
    assert study.get()["job_errors"] == {}


def test_a_field_leads_the_sampling_to_where_it_changes(api):
    study = api.create(
        [uniform("x")],
        [{"name": "y", "size": 11}],
        initial_size=8,
        surrogate={"kind": "bsvr"},
        sampling={"criterion": "amse"},
    )
    points = study.rounds(24, lambda x: (POSITIONS * np.tanh(60 * (x - 0.7))).tolist())
    assert np.mean(np.abs(points[8:] - 0.7) < 0.15) > 0.45


def test_a_field_is_told_whole_or_counts_as_missing(api):
    study = api.create(outputs=[{"name": "y", "size": 3}, "s"])
    (run,) = study.ask()

    def tell(status=200, **outputs):
        return study.tell({"id": run["id"], "outputs": outputs}, status=status)

    assert "'y' should be a list of 3, got a list of 2" in tell(422, y=[1, 2])["detail"]
    assert "'y' should be a list of 3, got one number" in tell(422, y=1)["detail"]
    assert "'s' should be one number, got a list of 1" in tell(422, s=[1])["detail"]
    assert "runs[0].outputs.y[1]: should be a valid number" in tell(422, y=[1, "2", 3])["detail"]
    assert tell(y=float("nan"), s=1)["runs"][0]["missing"] == ["y"]
    assert tell(y=[1, None, 3])["runs"][0]["missing"] == ["y"]
    assert study.get("/runs")["runs"][0]["outputs"] == {"y": [1, None, 3], "s": 1}
    assert tell(y=[1, 2, 3])["runs"][0]["missing"] == []
    assert "'y[2]' is stored as 3.0" in tell(409, y=[1, 2, 4])["detail"]
    assert "y[0],y[1],y[2],s" in api.http.get(f"{study.path}/runs?format=csv").text


@pytest.mark.parametrize(("name", "inputs", "told"), [("elastic_block.csv", 11, 120), ("naca0012_pressure.csv", 1, 20)])
def test_real_fields_go_from_tell_to_pointwise_moments(api, surrogate, name, inputs, told):
    x, y = np.hsplit(np.loadtxt(shared_data(name), delimiter=",", skiprows=1), [inputs])
    laws = [uniform(f"x{i}", float(column.min()), float(column.max())) for i, column in enumerate(x.T)]
    study = api.create(laws, [{"name": "y", "size": y.shape[1]}], surrogate=surrogate)
    rows = np.random.default_rng(0).permutation(len(x))[:told]
    study.tell_table(x[rows], y=y[rows])
    found, spread = study.moments(), np.linalg.norm(y.std(axis=0))
    # The table's own moments are off by about 1/√rows of the spread.
    assert np.linalg.norm(found["mean"] - y.mean(axis=0)) < 0.2 * spread
    assert np.linalg.norm(found["std"] - y.std(axis=0)) < 0.2 * spread
    assert (np.array(found["std"])[np.ptp(y, axis=0) == 0] == 0).all()
