"""The kinds of surrogate that users can name."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from core.arrays import Array, Plain
from core.bsvr.hyperparameters import Hyperparameters
from core.bsvr.model import Bsvr
from core.bsvr.tuning import tune
from core.inputs.space import InputSpace
from core.pce.spec import PceSpec
from core.surrogate.interface import Surrogate, SurrogateSpec


class _GaussianBsvr(SurrogateSpec):
    def tune(self, space: InputSpace, z: Array, y: Array, start: Plain | None = None) -> Plain:
        as_given = np.array([marginal.log_scale for marginal in space.marginals])
        warps = [as_given, np.zeros(space.dimension)] if as_given.any() else [as_given]
        return tune(z, y, warps, Hyperparameters.load(start) if start else None).saved()

    def fit(self, space: InputSpace, z: Array, y: Array, tuning: Plain) -> Surrogate:
        return Bsvr.fit(Hyperparameters.load(tuning), z, y)

    def load(self, space: InputSpace, z: Array, y: Array, saved: Plain) -> Surrogate:
        return Bsvr.load(z, y, saved)


class BsvrSpec(_GaussianBsvr):
    """Bayesian support vector regression."""

    kind: Literal["bsvr"]
    kernel: Literal["gaussian"] = "gaussian"


class AutoSurrogate(_GaussianBsvr):
    """The best model that this version has: `bsvr`."""

    kind: Literal["auto"]


AnySurrogate = Annotated[AutoSurrogate | BsvrSpec | PceSpec, Field(discriminator="kind")]
