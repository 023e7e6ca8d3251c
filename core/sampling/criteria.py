"""The criteria that rank candidate points (the paper's section 3)."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from core.arrays import Array, Indices, Mask
from core.spec import Name, Spec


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


class SamplingSpec(Spec):
    outputs: Annotated[list[Name], Field(min_length=1)] | None = None
    """The outputs that lead the sampling. By default the scalars, or the fields if there is no scalar."""


class Criterion(SamplingSpec):
    @abstractmethod
    def score(self, outlook: Outlook) -> Array:
        """Shape (m,). The available candidate with the largest score is run."""


class _AdjustedVariance(Criterion):
    def score(self, outlook: Outlook) -> Array:
        local_error = outlook.squared_errors[outlook.nearest]
        return _relative(outlook.variance, outlook.available) + _relative(local_error, outlook.available)


class AutoCriterion(_AdjustedVariance):
    """The best criterion that this version has: `amse`."""

    criterion: Literal["auto"]


class Amse(_AdjustedVariance):
    """Variance adjusted by the held-out error of the nearest run (eq. 17)."""

    criterion: Literal["amse"]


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


class SpaceFilling(SamplingSpec):
    """A Latin hypercube, then a Sobol sequence. No model is consulted."""

    criterion: Literal["space_filling"]


AnySampling = Annotated[AutoCriterion | Amse | Mmse | Mei | CvVoronoi | SpaceFilling, Field(discriminator="criterion")]


def _relative(term: Array, available: Mask) -> Array:
    largest = term[available].max()
    return term / largest if largest > 0 else np.zeros_like(term)
