import numpy as np
import pytest
from scipy import stats

from core.inputs.designs import sequence_point
from tests.support import normal, space_of, uniform

LOGNORMAL = {"name": "x", "distribution": "lognormal"}


@pytest.mark.parametrize(
    ("spec", "law"),
    [
        (uniform("x", -3, 5), stats.uniform(-3, 8)),
        (normal("x", 7, 0.5), stats.norm(7, 0.5)),
        (LOGNORMAL | {"log_mean": 2, "log_std": 0.25}, stats.lognorm(0.25, scale=np.exp(2))),
        (LOGNORMAL | {"mean": 400, "std": 120}, stats.lognorm(0.293560, scale=np.exp(5.948376))),
    ],
)
def test_quantiles_agree_with_scipy_and_coordinates_are_standard(spec, law):
    space = space_of([spec])
    u = (np.arange(20_000)[:, None] + 0.5) / 20_000
    z = space.from_unit_cube(u)
    np.testing.assert_allclose(space.restore(z), law.ppf(u), rtol=1e-5, atol=1e-12)
    np.testing.assert_allclose(space.standardise(space.restore(z)), z, atol=1e-12)
    assert (z.mean(), z.std()) == pytest.approx((0, 1), abs=1e-3)


def test_the_design_is_a_latin_hypercube_and_then_a_sobol_sequence():
    points = np.array([sequence_point(position, 3, 20, seed=4) for position in range(20 + 512)])
    for part in (points[:20], points[20:]):
        strata = np.sort(np.floor(part * len(part)), axis=0)
        assert (strata == np.arange(len(part))[:, None]).all()
