"""Where the solver fails, learnt from which runs did.

A run may also fail for a licence or a full disk. So a region stands only while it explains the failures about as well
as chance does, and successes at or among the failed points count against it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import betaln, ndtr

from core.analysis.estimates import Estimates
from core.analysis.integration import sobol_rule
from core.arrays import Array, Indices, distinct_points
from core.forms.ordinal import Ordinal, fit_ordinal
from core.inputs.space import InputSpace
from core.randomness import Stream, generator

_OUTAGE = 5
"""This many failures in a row may have one cause that is not in the inputs."""
_MOST_OUTAGES = 4
_MOST_RUNS = 160
"""The evidence for a region is taken on this many."""
_CLEAR_GAIN = 3.0
"""In log evidence: "strong" on the scale of Kass and Raftery (1995)."""


@dataclass(frozen=True, eq=False)
class FailingRegion:
    """Where a run is more likely to fail than not."""

    space: InputSpace
    boundary: Ordinal  # positive inside
    rows: Indices  # of the failed runs that no success has contradicted

    def chance(self, z: Array) -> Array:
        """That each point lies in it."""
        return ndtr(self.boundary.mean(z) / self.boundary.std(z))

    @property
    def share(self) -> float:
        """Its probability under the inputs' distribution."""
        rule = sobol_rule(self.space, 13, np.random.default_rng(0))
        return float(rule.weights @ (self.boundary.mean(rule.z) > 0))

    def probability(self, seed: int) -> Estimates:
        rng = generator(seed, Stream.DRAWS)
        rule, value = sobol_rule(self.space, 12, rng), self.share
        lower, upper = np.quantile((self.boundary.samples(rule.z, 200, rng) > 0) @ rule.weights, [0.025, 0.975])
        return Estimates(*np.array([[value], [min(lower, value)], [max(upper, value)]]))


def failing_region(space: InputSpace, z: Array, failed: Array) -> FailingRegion | None:
    """`failed` is 1, 0, or NaN for a run with no result yet. The runs are in their order of arrival."""
    if not np.nansum(failed):
        return None
    known = np.flatnonzero(~np.isnan(failed))
    found = _boundary(z[known].tobytes(), (failed[known] == 1).tobytes())
    return found and FailingRegion(space, found[0], known[found[1]])


@lru_cache(maxsize=4)
def _boundary(points: bytes, failures: bytes) -> tuple[Ordinal, Indices] | None:
    """From bytes, so that the reports and the outputs of one study share a fit."""
    failed = np.frombuffer(failures, bool)
    z = np.frombuffer(points).reshape(len(failed), -1)
    point = distinct_points(z)[0]
    suspect, outside = failed & ~np.isin(point, point[~failed]), np.flatnonzero(~failed)
    for outage in sorted(_stretches(failed), key=len, reverse=True)[:_MOST_OUTAGES]:
        failures = outage[suspect[outage]]
        if len(failures) and _gain(z, failures, outside, noisy=False) < -_CLEAR_GAIN:
            suspect[outage] = False
    if not len(inside := np.flatnonzero(suspect)):
        return None
    # A sharp region stands unless another account is clearly better. One blurred by chance failures must prove itself.
    sharp, blurred = (_gain(z, inside, outside, noisy) for noisy in (False, True))
    if (noisy := sharp < max(blurred, 0) - _CLEAR_GAIN) and blurred < _CLEAR_GAIN:
        return None
    rows = np.r_[inside, outside]
    boundary = fit_ordinal(z[rows], suspect[rows].astype(int), np.zeros(1), noisy, 2 * _MOST_RUNS).model
    likely = inside[boundary.mean(z[inside]) > 0] if noisy else inside
    return (boundary, likely) if len(likely) else None


def _stretches(failed: Array) -> Iterator[Indices]:
    edges = np.flatnonzero(np.diff(np.r_[0, failed, 0])).reshape(-1, 2)
    return (np.arange(start, stop) for start, stop in edges if stop - start >= _OUTAGE)


def _gain(z: Array, failures: Indices, successes: Indices, noisy: bool) -> float:
    """The log evidence for a region, less that for one chance of failure everywhere."""
    rng = np.random.default_rng(0)
    failures = rng.permutation(failures)[: _MOST_RUNS // 2]
    rows = np.r_[failures, rng.permutation(successes)[: _MOST_RUNS - len(failures)]]
    classes = (np.arange(len(rows)) < len(failures)).astype(int)
    by_chance = betaln(len(failures) + 1, len(rows) - len(failures) + 1)
    return float(fit_ordinal(z[rows], classes, np.zeros(1), noisy).log_evidence - by_chance)
