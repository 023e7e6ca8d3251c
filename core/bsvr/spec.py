"""The `bsvr` kind of surrogate."""

from typing import Literal

import numpy as np

from core.arrays import Array, Plain
from core.bsvr.hyperparameters import Hyperparameters
from core.bsvr.model import Bsvr
from core.bsvr.tuning import KernelName, tune
from core.inputs.space import InputSpace
from core.surrogate.interface import Runs, Surrogate, SurrogateSpec


class BsvrSpec(SurrogateSpec):
    """Bayesian support vector regression."""

    kind: Literal["bsvr"]
    kernel: KernelName = "gaussian"

    def tune(self, runs: Runs, start: Plain | None = None) -> Plain:
        as_given = np.array([marginal.log_scale for marginal in runs.space.marginals])
        warps = [as_given, np.zeros_like(as_given)] if as_given.any() else [as_given]
        return tune(runs.z, runs.y, self.kernel, warps, Hyperparameters.load(start) if start else None).saved()

    def fit(self, space: InputSpace, z: Array, y: Array, tuning: Plain) -> Surrogate:
        return Bsvr.load(z, y, tuning)
