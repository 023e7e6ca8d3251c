"""Ranks the next points of a study, each chosen as if the points before it were already known."""

import math
from collections.abc import Iterator, Mapping

import numpy as np
from scipy.spatial.distance import cdist

from core.analysis.failures import FailingRegion, failing_region
from core.arrays import Array, Indices, Mask, distinct_points
from core.inputs.space import InputSpace
from core.randomness import Stream, generator
from core.sampling.criteria import Criterion, Outlook
from core.sampling.guide import Guide, Tuning, tuning_due
from core.sampling.pool import Pool
from core.surrogate.interface import Surrogate, SurrogateSpec
from core.surrogate.scaling import Scaling
from core.surrogate.untested import Untested

MOST_POINTS = 3_000
"""Conditioning takes 80 kB for each taken point. Past this many, a study continues by space filling."""

_REGION_GROWTH = 1.05
_CONFIRMATIONS = 2
_DRAWN, _FINALISTS = 1000, 3
_NEGLIGIBLE = 1e-5
"""Of the output's variance. No run is spent on an untested effect that is smaller."""
_PROJECTIONS = 2
_CONTENDERS = 3
"""How many of the worst-fitted outputs share one batch."""


class Sampler:
    """Its memory saves time and changes no point: a new sampler, given the same tunings, picks the same."""

    def __init__(self, space: InputSpace, surrogate: SurrogateSpec, criterion: Criterion, seed: int) -> None:
        self._space, self._surrogate, self._criterion, self._seed = space, surrogate.guide, criterion, seed
        self._pool = criterion.pool(space, seed)
        self._guides: dict[str, Guide] = {}

    def propose(
        self,
        z: Array,
        outputs: Mapping[str, Array],
        count: int,
        tunings: Mapping[str, Tuning],
        failed: Array | None = None,
        may_retry: Mask | None = None,
    ) -> tuple[Array, dict[str, Tuning]]:
        """The next `count` points, best first, and the tunings to pass in next time.

        `z` holds every taken point, with results in their order of arrival. An output is NaN where it has none.
        `failed` is 1 for a failed run, 0 for a completed one, and NaN for a pending one. A few of those that
        `may_retry` marks are handed out again.
        """
        outputs = self._updated(z, outputs, tunings)
        ranked = sorted(outputs, key=lambda name: -self._guides[name].held_out_error)
        for name in ranked[_CONTENDERS:]:
            self._guides[name].forget_coverage()
        guides = [self._guides[name] for name in ranked[:_CONTENDERS]]
        coverages = [self._guides[name].coverage(z[np.isnan(outputs[name])]) for name in ranked[:_CONTENDERS]]

        candidates = guides[0].candidates  # only a criterion with one guide moves them
        success, retries = np.ones(len(candidates)), []
        failed = np.zeros(len(z)) if failed is None else failed
        region, tested_nothing = self._region(z, failed), failed == 1
        if region:
            tested_nothing[region.rows] = False
        if region and self._criterion.avoids_failures:
            success = np.clip(1 - 2 * region.chance(candidates), 1e-6, 1) ** 2
            retries = [] if may_retry is None else _worth_retrying(z, failed, region.rows[may_retry[region.rows]])

        taken, is_blind = z, True
        for _ in range(count):
            if len(taken) > len(z):
                coverages = [guide.take(known, taken[-1:]) for guide, known in zip(guides, coverages, strict=True)]
            outlooks = [guide.outlook(known, success) for guide, known in zip(guides, coverages, strict=True)]
            outlook = max(outlooks, key=_error_left)
            point = z[[retries.pop()]] if retries else None
            if point is None and is_blind:
                tried = np.delete(taken, np.flatnonzero(tested_nothing), axis=0)
                is_blind = (point := self._least_tested(tried, candidates, outlook)) is not None
            if point is None:
                point = self._criterion.probe(self._space, taken, outlook)
            if point is None:
                point = candidates[[np.where(outlook.available, self._criterion.score(outlook), -np.inf).argmax()]]
            taken = np.vstack([taken, point])
        return taken[len(z) :], {name: self._guides[name].tuning for name in outputs}

    def has_probed(self, z: Array, outputs: Mapping[str, Array], tunings: Mapping[str, Tuning], failed: Array) -> bool:
        """Whether the runs with a result have tested every direction that the criterion wants tested."""
        name, y = next(iter(self._updated(z, outputs, tunings).items()))
        guide = self._guides[name]
        outlook = guide.outlook(guide.coverage(z[np.isnan(y)]), np.ones(len(guide.candidates)))
        return self._criterion.has_probed(self._space, z[~np.isnan(failed)], outlook)

    def _updated(self, z: Array, outputs: Mapping[str, Array], tunings: Mapping[str, Tuning]) -> dict[str, Array]:
        """The scalars that lead, each with its guide brought up to date."""
        scalars = dict(self._as_scalars(self._criterion.series(outputs)))
        for name, y in scalars.items():
            self._update_guide(name, z, y, tunings.get(name))
        return scalars

    def _region(self, z: Array, failed: Array) -> FailingRegion | None:
        """Fitted again after each failure, and as the successes since the last one grow."""
        if not np.nansum(failed):
            return None
        results, last = np.count_nonzero(~np.isnan(failed)), int(np.flatnonzero(failed == 1)[-1]) + 1
        while (later := math.ceil(last * _REGION_GROWTH)) <= results:
            last = later
        return failing_region(self._space, z[:last], failed[:last])

    def _least_tested(self, taken: Array, candidates: Array, outlook: Outlook) -> Array | None:
        """While the design is blind somewhere, as a grid or a sweep is, a likely point that it says little about."""
        untested = Untested.of(self._space, taken)
        if not untested.inputs(_NEGLIGIBLE):
            return None
        # At random, since the farthest points would all lie in the tails and test nothing in between.
        rng, weights = generator(self._seed, Stream.UNTESTED, len(taken)), outlook.mass * outlook.available
        drawn = candidates[rng.choice(len(candidates), _DRAWN, p=weights / weights.sum())]
        # The sum, so that a point tests every input at fault at once.
        hidden = sum(term.std(drawn) for term in untested.terms) + untested.open_at(drawn)
        if not hidden.any():
            return None
        few = drawn[rng.choice(_DRAWN, _FINALISTS, p=hidden / hidden.sum())]
        return few[[cdist(few, taken).min(axis=1).argmax()]]

    def _as_scalars(self, outputs: Mapping[str, Array]) -> Iterator[tuple[str, Array]]:
        """A field leads through random projections. On average they have its relative error, and they never change."""
        for name, y in outputs.items():
            if y.size == len(y):
                yield name, y.ravel()
                continue
            for index in range(_PROJECTIONS):
                direction = generator(self._seed, Stream.PROJECTIONS, index).standard_normal(y.shape[1])
                yield f"{name}\x1f{index}", np.sum(y * (direction / np.abs(direction).sum()), axis=1)

    def _update_guide(self, name: str, z: Array, y: Array, last: Tuning | None) -> None:
        z, y, spec = z[~np.isnan(y)], y[~np.isnan(y)], self._surrogate
        tuning = tuning_due(spec, self._space, z, y, last)

        def pool_for(model: Surrogate, scaling: Scaling) -> Pool:
            rng = generator(self._seed, Stream.CANDIDATES, tuning["runs"])
            return self._criterion.focus(self._pool, self._space, model, scaling, rng)

        guide = self._guides.get(name)
        if guide is None or guide.tuning != tuning or not guide.precedes(z, y):
            guide = self._guides[name] = Guide(spec, self._space, z, y, tuning, pool_for)
        guide.catch_up(z, y)


def _worth_retrying(z: Array, failed: Array, suspects: Indices) -> list[int]:
    """A failed run to try again, as the cause may have passed. Once a few have failed twice, none."""
    point, tries = distinct_points(z)
    unsettled = (np.bincount(point, failed == 0) == 0) & (tries > 1)  # failed again, or pending
    fresh = suspects[tries[point[suspects]] == 1]
    if not len(fresh) or unsettled.sum() >= min(_CONFIRMATIONS, 1 + len(suspects) // 4):
        return []
    return [int(fresh[np.linalg.norm(z[fresh], axis=1).argmin()])]  # the likeliest point matters most


def _error_left(outlook: Outlook) -> float:
    """The held-out error over the input law. It falls as pending points take over the worst cells."""
    return float(outlook.squared_errors[outlook.nearest].mean())
