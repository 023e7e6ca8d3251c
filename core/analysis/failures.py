"""Where the solver fails, learnt from which runs did."""

import numpy as np

from core.analysis.estimates import Estimates, surrogate_reach
from core.analysis.integration import sobol_rule
from core.arrays import Array
from core.bsvr.spec import BsvrSpec
from core.randomness import Stream, generator
from core.surrogate.output import OutputModel

CLASSIFIER = BsvrSpec(kind="bsvr", kernel="matern52")
"""Fitted to 1 for a failed run and 0 for a completed one. It takes failures with no pattern for noise."""
FAILING = 0.5


def failing_probability(model: OutputModel, seed: int) -> Estimates:
    """The input probability of the region where a run is more likely to fail than not. `model` is the classifier's."""
    rng = generator(seed, Stream.DRAWS)
    rule = sobol_rule(model.space, 12, rng)

    def mass(standardised: Array) -> Array:
        return rule.weights @ (model.scaling.restore(standardised) > FAILING)

    value, reach = mass(model.components.predict(rule.z)), surrogate_reach(model, rule.z, mass, rng)
    return reach.around(value, 1 / len(model.rows)).map(lambda ends: np.clip(ends, 0, 1))
