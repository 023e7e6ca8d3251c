"""The criteria that rank candidate points (the paper's section 3)."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field
from scipy.special import log_ndtr

from core.analysis.quantity import Threshold
from core.arrays import Array, Indices, Mask
from core.inputs.space import InputSpace
from core.sampling.pool import Pool, boundary_pool, law_pool, wide_pool
from core.sampling.probes import next_probe
from core.spec import Name, Spec
from core.surrogate.interface import Surrogate
from core.surrogate.scaling import Scaling

_DOUBT = 2.0
"""A factor on the model's spread, so that a failure mode far from every run still draws one."""
_SETTLED = 0.3
"""The probability that may be on the wrong side, as a share of the event's."""
_PROBE_EVERY = 4
_FAR_PAST = 10
"""Times the usual margin."""
_FIRST_RUNS = 9
"""They set the usual margin, so that later runs change no earlier value."""
_TAIL_WEIGHT = 0.4
_EXPLORATION = 0.05
"""Beside a mean surprise of 1: what a place is worth where the model has so far been right."""


@dataclass(frozen=True, eq=False)
class Outlook:
    """One output at m candidates, given n taken points: completed, pending or failed."""

    variance: Array  # (m,)
    nearest: Indices  # (m,) the taken point whose cell holds the candidate
    distance: Array  # (m,) to that point
    available: Mask  # (m,) not used, nor next to a taken point
    squared_errors: Array  # (n,) held out; 0 where there is no result
    values: Callable[[], Array]  # (n,) the model's mean where there is no result
    mean: Callable[[], Array]  # (m,)
    reduction: Callable[[Array], Array]  # (m,) of the weighted sum of the variances, if each were run
    surprise: Callable[[], Array]  # (m,) the held-out errors nearby, over what the model expected
    mass: Array  # (m,) the probability that each stands for, where runs succeed
    rough_mean: Callable[[], Array]  # (m,) as of the last tuning
    scaling: Scaling  # back to the output's units


class SamplingSpec(Spec):
    outputs: Annotated[list[Name], Field(min_length=1)] | None = None
    """The outputs that lead the sampling. By default the scalars, or the fields if there is no scalar."""

    def initial_size(self, dimension: int) -> int:
        return 10 * dimension


class Criterion(SamplingSpec):
    avoids_failures: ClassVar[bool] = False

    def pool(self, space: InputSpace, seed: int) -> Pool:
        return law_pool(space, seed)

    def focus(
        self, pool: Pool, space: InputSpace, model: Surrogate, scaling: Scaling, rng: np.random.Generator
    ) -> Pool:
        """The candidates until the next tuning."""
        return pool

    def series(self, outputs: Mapping[str, Array]) -> Mapping[str, Array]:
        """What guides the sampling, from the leading outputs."""
        return outputs

    def probe(self, space: InputSpace, taken: Array, outlook: Outlook) -> Array | None:
        """A point, shape (1, d), to run before any candidate."""
        return None

    def has_probed(self, space: InputSpace, taken: Array, outlook: Outlook) -> bool:
        return True

    @abstractmethod
    def score(self, outlook: Outlook) -> Array:
        """Shape (m,). The available candidate with the largest score is run."""


class AutoCriterion(Criterion):
    """The run that most lowers the variance over the input law, with the variance adjusted by held-out error."""

    criterion: Literal["auto"]

    avoids_failures = True

    def pool(self, space: InputSpace, seed: int) -> Pool:
        return wide_pool(space, seed)

    def initial_size(self, dimension: int) -> int:
        return 3 * dimension + 6

    def score(self, outlook: Outlook) -> Array:
        centred = outlook.rough_mean() - outlook.mass @ outlook.rough_mean()
        squared = centred**2 / (outlook.mass @ centred**2 or 1)
        tails = 1 + _TAIL_WEIGHT * np.minimum(squared**2, 300)  # errors there move the higher moments
        return outlook.reduction(outlook.mass * tails * (outlook.surprise() + _EXPLORATION))


class Amse(Criterion):
    """Variance adjusted by the held-out error of the nearest run (eq. 17)."""

    criterion: Literal["amse"]

    def score(self, outlook: Outlook) -> Array:
        local_error = outlook.squared_errors[outlook.nearest]
        return _relative(outlook.variance, outlook.available) + _relative(local_error, outlook.available)


class Mmse(Criterion):
    """The largest variance (eq. 11)."""

    criterion: Literal["mmse"]

    def score(self, outlook: Outlook) -> Array:
        return outlook.variance


class Mei(Criterion):
    """Variance plus the squared change from the nearest run (eq. 12)."""

    criterion: Literal["mei"]

    def score(self, outlook: Outlook) -> Array:
        return (outlook.mean() - outlook.values()[outlook.nearest]) ** 2 + outlook.variance


class CvVoronoi(Criterion):
    """The far corner of the cell whose run has the largest held-out error (eq. 13)."""

    criterion: Literal["cv_voronoi"]

    def score(self, outlook: Outlook) -> Array:
        local_error = outlook.squared_errors[outlook.nearest]
        return outlook.distance * (local_error == local_error[outlook.available].max())


class Reliability(Criterion, Threshold):
    """For one failure probability: the run that best settles which side of the threshold the inputs are on."""

    criterion: Literal["reliability"]
    outputs: None = None
    """`output` names the one that leads."""

    avoids_failures = True

    def initial_size(self, dimension: int) -> int:
        return dimension + 8

    def pool(self, space: InputSpace, seed: int) -> Pool:
        return wide_pool(space, seed)

    def series(self, outputs: Mapping[str, Array]) -> Mapping[str, Array]:
        return {name: self._tamed(self.pick(y.reshape(len(y), -1))) for name, y in outputs.items()}

    def _tamed(self, values: Array) -> Array:
        """Of a run far past the threshold, only the side matters. Its size would swamp the margins that decide."""
        margins = self.margin(values)
        usual = np.median(np.abs(margins[~np.isnan(margins)][:_FIRST_RUNS]))
        tame = self.level + (usual if self.below is None else -usual)
        return np.where(margins / _FAR_PAST < -usual, tame, values) if 0 < usual < np.inf else values

    def focus(
        self, pool: Pool, space: InputSpace, model: Surrogate, scaling: Scaling, rng: np.random.Generator
    ) -> Pool:
        def margin(z: Array) -> Array:
            return self.margin(scaling.restore(model.predict(z)))

        def doubting(z: Array) -> Array:
            return margin(z) - _DOUBT * scaling.scale * np.sqrt(model.variance(z))

        return boundary_pool(space, [margin, doubting], pool, rng)

    def score(self, outlook: Outlook) -> Array:
        """Each candidate weighs by its chance of being on the wrong side, Φ(−U), over its variance."""
        variance, doubt = self._log_doubt(outlook)
        return outlook.reduction(outlook.mass * np.exp(doubt - doubt.max()) / variance)

    def probe(self, space: InputSpace, taken: Array, outlook: Outlook) -> Array | None:
        """Once the modes that are known are nearly settled, and now and then before that."""
        probability = self._probability(outlook)
        is_settled = outlook.mass @ np.exp(self._log_doubt(outlook)[1]) < _SETTLED * min(probability, 1 - probability)
        if not 0 < probability < 1 or not (is_settled or len(taken) % _PROBE_EVERY == 0):
            return None
        past = self.margin(outlook.scaling.restore(outlook.values())) < 0
        if not is_settled and min(past.sum(), (~past).sum()) < 1 + space.dimension // 4:  # its size is still a guess
            return None
        return next_probe(space, taken, probability, self.initial_size(space.dimension))

    def has_probed(self, space: InputSpace, taken: Array, outlook: Outlook) -> bool:
        return next_probe(space, taken, self._probability(outlook), self.initial_size(space.dimension)) is None

    def _probability(self, outlook: Outlook) -> float:
        return float(np.average(self.margin(outlook.scaling.restore(outlook.mean())) < 0, weights=outlook.mass))

    def _log_doubt(self, outlook: Outlook) -> tuple[Array, Array]:
        """Each candidate's variance, and the log of its chance of being on the wrong side."""
        variance = np.maximum(outlook.variance, 1e-16 * outlook.variance.max() + 1e-100)
        distance = np.abs(self.margin(outlook.scaling.restore(outlook.mean()))) / (outlook.scaling.scale or 1)
        return variance, log_ndtr(-np.minimum(distance, 1e20) / (_DOUBT * np.sqrt(variance)))


class SpaceFilling(SamplingSpec):
    """A Latin hypercube, then a Sobol sequence. No model is consulted."""

    criterion: Literal["space_filling"]


AnySampling = Annotated[
    AutoCriterion | Amse | Mmse | Mei | CvVoronoi | Reliability | SpaceFilling, Field(discriminator="criterion")
]


def _relative(term: Array, available: Mask) -> Array:
    largest = term[available].max()
    return term / largest if largest > 0 else np.zeros_like(term)
