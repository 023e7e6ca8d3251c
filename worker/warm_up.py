"""Compiles the inner loops, or loads them from numba's cache, before the first job needs them."""

import numpy as np

from core.analysis.moments import moments
from core.ensemble.spec import AutoSurrogate
from core.inputs.families import Uniform
from core.inputs.space import InputSpace
from core.pce.spec import PceSpec
from core.surrogate.output import OutputModel


def warm_up() -> None:
    space = InputSpace((Uniform(name="x", distribution="uniform", lower=0, upper=1),))
    z = np.linspace(-1, 1, 6)[:, None]
    for spec in (AutoSurrogate(kind="auto"), PceSpec(kind="pce", degree=2)):
        moments(OutputModel.fit(spec, space, z, np.sin(z[:, 0]), seed=0), seed=0)


if __name__ == "__main__":
    warm_up()
