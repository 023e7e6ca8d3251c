"""Ranks the next points of a study, each chosen as if the points before it were already known."""

from collections.abc import Iterator, Mapping

import numpy as np

from core.analysis.failures import CLASSIFIER, FAILING
from core.arrays import Array
from core.inputs.space import InputSpace
from core.randomness import Stream, generator
from core.sampling.criteria import Criterion, Outlook
from core.sampling.guide import Guide, Tuning, tuning_due
from core.sampling.pool import Pool
from core.surrogate.interface import Surrogate, SurrogateSpec
from core.surrogate.scaling import Scaling

MOST_POINTS = 3_000
"""Conditioning takes 80 kB for each taken point. Past this many, a study continues by space filling."""

_FAILURES = "\x1ffailures"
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
    ) -> tuple[Array, dict[str, Tuning]]:
        """The next `count` points, best first, and the tunings to pass in next time.

        `z` holds every taken point, with results in their order of arrival. An output is NaN where it has none.
        `failed` is 1 for a failed run, 0 for a completed one, and NaN for a pending one.
        """
        outputs = dict(self._as_scalars(self._criterion.series(outputs)))
        for name, y in outputs.items():
            self._update_guide(name, self._surrogate, z, y, tunings.get(name))
        ranked = sorted(outputs, key=lambda name: -self._guides[name].held_out_error)
        for name in ranked[_CONTENDERS:]:
            self._guides[name].forget_coverage()
        guides = [self._guides[name] for name in ranked[:_CONTENDERS]]
        coverages = [self._guides[name].coverage(z[np.isnan(outputs[name])]) for name in ranked[:_CONTENDERS]]

        candidates = guides[0].candidates  # only a criterion with one guide moves them
        success, names = np.ones(len(candidates)), list(outputs)
        if self._criterion.avoids_failures and failed is not None and np.nansum(failed):
            names.append(_FAILURES)
            chance = self._update_guide(_FAILURES, CLASSIFIER, z, failed, tunings.get(_FAILURES)).predict(candidates)
            success = np.clip(1 - chance / FAILING, 1e-6, 1) ** 2

        chosen: list[int] = []
        for _ in range(count):
            if chosen:
                point = candidates[chosen[-1:]]
                coverages = [guide.take(known, point) for guide, known in zip(guides, coverages, strict=True)]
            outlooks = [guide.outlook(known, success) for guide, known in zip(guides, coverages, strict=True)]
            outlook = max(outlooks, key=_error_left)
            chosen.append(int(np.where(outlook.available, self._criterion.score(outlook), -np.inf).argmax()))
        return candidates[chosen], {name: self._guides[name].tuning for name in names}

    def _as_scalars(self, outputs: Mapping[str, Array]) -> Iterator[tuple[str, Array]]:
        """A field leads through random projections. On average they have its relative error, and they never change."""
        for name, y in outputs.items():
            if y.size == len(y):
                yield name, y.ravel()
                continue
            for index in range(_PROJECTIONS):
                direction = generator(self._seed, Stream.PROJECTIONS, index).standard_normal(y.shape[1])
                yield f"{name}\x1f{index}", np.sum(y * (direction / np.abs(direction).sum()), axis=1)

    def _update_guide(self, name: str, spec: SurrogateSpec, z: Array, y: Array, last: Tuning | None) -> Guide:
        z, y = z[~np.isnan(y)], y[~np.isnan(y)]
        tuning = tuning_due(spec, self._space, z, y, last)

        def pool_for(model: Surrogate, scaling: Scaling) -> Pool:
            rng = generator(self._seed, Stream.CANDIDATES, tuning["runs"])
            return (
                self._pool if name == _FAILURES else self._criterion.focus(self._pool, self._space, model, scaling, rng)
            )

        guide = self._guides.get(name)
        if guide is None or guide.tuning != tuning or not guide.precedes(z, y):
            guide = self._guides[name] = Guide(spec, self._space, z, y, tuning, pool_for)
        guide.catch_up(z, y)
        return guide


def _error_left(outlook: Outlook) -> float:
    """The held-out error over the input law. It falls as pending points take over the worst cells."""
    return float(outlook.squared_errors[outlook.nearest].mean())
