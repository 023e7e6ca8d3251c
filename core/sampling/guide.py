"""The model of one output that guides the sampling.

It is tuned at fixed counts of runs and updated one run at a time in between. So it depends on the runs and
their order alone: not on how they were grouped on arrival, nor on what a process still holds in memory.
"""

import hashlib
import math
from collections.abc import Callable
from functools import cached_property
from typing import TypedDict

import numpy as np
from scipy.spatial.distance import cdist

from core.arrays import Array, Plain
from core.inputs.space import InputSpace
from core.sampling.candidates import Conditioner, Coverage
from core.sampling.criteria import Outlook
from core.sampling.pool import Pool
from core.surrogate.interface import Runs, Surrogate, SurrogateSpec
from core.surrogate.scaling import Scaling

RETUNE_GROWTH = 1.15
_NEIGHBOURS = 3
_KEEP_AWAY = 0.01
"""In standard deviations. Where the model is exact, rounding error would else rank a run's neighbour first."""


class Tuning(TypedDict):
    """All that is stored of a guide."""

    runs: int
    digest: str  # of those first runs and the kind of surrogate
    choices: Plain


def tuning_due(spec: SurrogateSpec, space: InputSpace, z: Array, y: Array, last: Tuning | None) -> Tuning:
    """`last`, or its successor if the runs have grown enough. A change to earlier runs starts afresh."""

    def digest(runs: int) -> str:
        content = z[:runs].tobytes() + y[:runs].tobytes() + spec.model_dump_json().encode()
        return hashlib.blake2b(content, digest_size=16).hexdigest()

    def tuned(runs: int, start: Plain | None) -> Tuning:
        scaling = Scaling.of(y[:runs])
        choices = spec.tune(Runs(space, z[:runs], scaling.standardise(y[:runs]), scaling.origin), start)
        return Tuning(runs=runs, digest=digest(runs), choices=choices)

    if last is None or last["digest"] != digest(last["runs"]):
        return tuned(len(y), None)
    while (runs := math.ceil(RETUNE_GROWTH * last["runs"])) <= len(y):
        last = tuned(runs, last["choices"])
    return last


class Guide:
    def __init__(
        self,
        spec: SurrogateSpec,
        space: InputSpace,
        z: Array,
        y: Array,
        tuning: Tuning,
        pool_for: Callable[[Surrogate, Scaling], Pool],
    ) -> None:
        self.tuning = tuning
        self._z, self._y = z[: tuning["runs"]], y[: tuning["runs"]]
        self._scaling = Scaling.of(self._y)
        self._model = spec.fit(space, self._z, self._scaling.standardise(self._y), tuning["choices"])
        self.candidates, self._mass = pool_for(self._model, self._scaling)
        self._mean: Array | None = None
        self._surprise: Array | None = None
        self._tuned_model = self._model
        self.forget_coverage()

    def forget_coverage(self) -> None:
        self._conditioner = Conditioner(self._model.prior, self.candidates)
        self._completed: Coverage = self._conditioner.empty

    def precedes(self, z: Array, y: Array) -> bool:
        known = len(self._y)
        return np.array_equal(self._z, z[:known]) and np.array_equal(self._y, y[:known])

    def catch_up(self, z: Array, y: Array) -> None:
        if (known := len(self._y)) < len(y):
            self._model = self._model.extended(z[known:], self._scaling.standardise(y[known:]))
            self._z, self._y, self._mean, self._surprise = z, y, None, None

    @property
    def held_out_error(self) -> float:
        """Relative to the output's variance."""
        return float(np.mean(self._model.held_out_residuals**2))

    def coverage(self, others: Array) -> Coverage:
        """Given the completed runs and `others`, which have no result."""
        if not len(self._completed.taken):
            self._completed = self.take(self._completed, self._z[: self.tuning["runs"]])
        for point in self._z[len(self._completed.taken) :]:
            self._completed = self.take(self._completed, point[None])
        return self.take(self._completed, others)

    def take(self, coverage: Coverage, points: Array) -> Coverage:
        return self._conditioner.take(coverage, points)

    def outlook(self, coverage: Coverage, success: Array) -> Outlook:
        """`success` is the chance that a run at each candidate gives a result."""
        others = coverage.taken[len(self._y) :]
        return Outlook(
            variance=self._amplitude * coverage.variance,
            nearest=coverage.nearest,
            distance=coverage.distance,
            available=coverage.distance >= min(_KEEP_AWAY, coverage.distance.max() / 10),
            squared_errors=np.append(self._model.held_out_residuals**2, np.zeros(len(others))),
            values=lambda: np.append(self._scaling.standardise(self._y), self._model.predict(others)),
            mean=self.mean,
            reduction=lambda weights: success * self._conditioner.reduction(coverage, weights * self._amplitude),
            surprise=self._local_surprise,
            mass=self._mass * success,
            rough_mean=lambda: self._rough_mean,
            scaling=self._scaling,
        )

    def mean(self) -> Array:
        """Standardised, at the candidates."""
        if self._mean is None:
            self._mean = self._model.predict(self.candidates)
        return self._mean

    def predict(self, z: Array) -> Array:
        """In the output's units."""
        return self._scaling.restore(self._model.predict(z))

    @cached_property
    def _amplitude(self) -> Array:
        return self._tuned_model.amplitude(self.candidates)

    @cached_property
    def _rough_mean(self) -> Array:
        return self._tuned_model.predict(self.candidates)

    def _local_surprise(self) -> Array:
        """One run's error is mostly chance, so its nearest neighbours have a say. Over all the runs it is 1."""
        if self._surprise is None:
            errors, expected = self._model.held_out_residuals**2, self._model.held_out_variances + 1e-200
            count = min(_NEIGHBOURS + 1, len(errors))
            near = np.argpartition(cdist(self._z, self._z, "sqeuclidean"), count - 1, axis=1)[:, :count]
            local = (errors + errors[near].sum(axis=1)) / (expected + expected[near].sum(axis=1))
            self._surprise = (local / (errors.sum() / expected.sum() or 1))[self._completed.nearest]
        return self._surprise
