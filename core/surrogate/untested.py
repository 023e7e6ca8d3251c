"""The error that no held-out run can show, because of where the runs lie.

Leave-one-out tests a model only as far from the other runs as a run that is left out. On a grid that is nowhere,
since its level stays in the data. So wherever the inputs reach further than that, along an input, in a pair of inputs
or in all of them, the output may do something that vanishes at every run. Each such place is a `Blind` term.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import combinations
from typing import Protocol, Self

import numpy as np
from scipy.special import gammaln

from core.analysis.integration import nearest_rows, normal_sobol
from core.arrays import Array, Indices, Mask
from core.inputs.space import InputSpace
from core.surrogate import widths

_MOST_RUNS = 3000
_WITNESSES = 4
"""A distance counts as tested once this many held-out runs lay as far from the others."""
_CHANCE_RUNS = 8
"""A random design leaves a gap that holds as much probability as this many runs once in e⁸ = 3,000 times."""
_SAME_VALUE = 1e-3
"""In standard deviations. Tables round their levels."""
_NEAR = 0.35
"""In standard deviations. However dense the runs, a point this close to one is not far from it."""
_MOST_LEVELS = 100
_MOST_PAIRS = 64
_THIN = 0.4
"""Of the least variance that as many random runs would have in any direction."""
_NO_VARIATION = 0.04
"""Runs do not vary in a direction in which they have this share of the inputs' variance: a fifth of the spread."""
_FEATURES = 32


class Blind(Protocol):
    @property
    def inputs(self) -> Indices:
        """Those at fault."""

    def std(self, z: Array) -> Array:
        """Of what may hide at each point, in standard deviations of the output, shape (m,)."""

    def is_far(self, z: Array) -> Mask:
        """From every run, in this term's inputs."""


@dataclass(frozen=True, eq=False)
class _Line:
    """Between and beyond the values that the runs have along one input, or along a combination of inputs."""

    direction: Array  # (d,)
    levels: Array  # ascending
    reached: Array  # ascending: a sample of the inputs' distribution along the line
    tested: float  # a distance from the levels
    is_open: bool = False  # the runs hold no evidence of an effect's size
    level_errors: Array | None = None  # of each level's value, predicted from the other levels

    @classmethod
    def of(cls, direction: Array, runs: Array, sample: Array) -> Self:
        along = np.sort(runs @ direction)
        steps = np.r_[np.inf, np.diff(along), np.inf]
        levels = along[np.unique(np.round((along - along[0]) / _SAME_VALUE), return_index=True)[1]]
        tested = _tested(_between(steps[:-1], steps[1:])) if len(levels) > 1 else 0.0
        return cls(direction, levels, np.sort(sample @ direction), max(tested, _SAME_VALUE))

    @property
    def inputs(self) -> Indices:
        return np.flatnonzero(np.abs(self.direction) > 0.3 * np.abs(self.direction).max())

    def hardly_varies(self, runs: Array, dimension: int) -> bool:
        """Whether the runs have a small share of the variance, as chance leaves in none of `dimension` directions.

        The chance is a bound on the least singular value of a Gaussian matrix (Chen and Dongarra 2005).
        """
        n, share = len(runs), np.var(runs @ self.direction) / max(self.reached.var(), 1e-200)
        log_chance = (n - dimension) * np.log(np.sqrt(share * n * (n - 1)) + 1e-200) - gammaln(n - dimension + 1)
        # A heavy tail can hold most of the variance and little of the probability.
        spanned = np.mean((self.levels[0] <= self.reached) & (self.reached <= self.levels[-1]))
        return bool(share < _NO_VARIATION and log_chance < np.log(1e-4) and spanned < 0.6)

    def beyond(self, along: Array) -> Array:
        """How much further each point is from the levels than was tested."""
        edges, after = np.r_[-np.inf, self.levels, np.inf], np.searchsorted(self.levels, along)
        return np.maximum(_between(along - edges[after], edges[after + 1] - along) - self.tested, 0)

    def std(self, z: Array) -> Array:
        along, (first, last) = z @ self.direction, self.levels[[0, -1]]
        beyond = self.beyond(along)
        # Past the last level, a thin tail is no hole in the design. Its probability tells the two apart.
        inside = np.clip(along, first, last)
        passed = np.abs(np.searchsorted(self.reached, along) - np.searchsorted(self.reached, inside)) / len(
            self.reached
        )
        depth = np.minimum(beyond / max(last - first, _SAME_VALUE), np.where(along == inside, np.inf, 2 * passed))
        prior = widths.HIDDEN_EFFECT * np.minimum(depth / widths.HIDDEN_LENGTH, 1) ** 3
        if self.level_errors is None:
            return prior
        gap = np.clip(np.searchsorted(self.levels, along) - 1, 0, len(self.levels) - 2)
        errors = np.maximum(self.level_errors[:-1], self.level_errors[1:])[gap]
        return np.hypot(prior, widths.LEVEL_ERROR * errors * np.minimum(2 * beyond / np.diff(self.levels)[gap], 2))

    def is_far(self, z: Array) -> Mask:
        along = z @ self.direction
        nearest = self.levels[np.searchsorted((self.levels[1:] + self.levels[:-1]) / 2, along)]
        return (np.abs(along - nearest) > _NEAR) & (self.beyond(along) > 0)

    def with_level_errors(self, runs: Array, mean: Callable[[Array], Array]) -> Self:
        """Leaves out whole levels: each is predicted by a cubic through its neighbours, on lines through some runs."""
        count = len(self.levels)
        if not 4 <= count <= _MOST_LEVELS or np.count_nonzero(self.direction) > 1:
            return self
        bases, errors = runs[:8], np.empty(count)
        values = [mean(np.where(self.direction != 0, level, bases)) for level in self.levels]
        for index, level in enumerate(self.levels):
            start = np.clip(index - 2, 0, max(count - 5, 0))
            others = [other for other in range(start, min(start + 5, count)) if other != index]
            offsets = self.levels[others] - level
            weights = np.linalg.pinv(np.vander(offsets / np.abs(offsets).max()))[-1]
            predicted = sum(weight * values[other] for weight, other in zip(weights, others, strict=True))
            errors[index] = np.sqrt(np.mean((predicted - values[index]) ** 2))
        return replace(self, level_errors=np.minimum(errors, 1))


@dataclass(frozen=True, eq=False)
class _Crosses:
    """Pairs of inputs that never leave their base values together, as in a one-at-a-time sweep."""

    pairs: Indices  # (k, 2)
    base: Array  # (d,)

    @classmethod
    def of(cls, runs: Array, varying: Mask) -> Self:
        base = np.median(runs, axis=0)
        moved = (np.abs(runs - base) > _SAME_VALUE).astype(float)
        swept, together = np.flatnonzero(varying & moved.any(axis=0)), moved.T @ moved
        pairs = [pair for pair in combinations(swept, 2) if not together[pair]]
        return cls(np.array(pairs, int).reshape(-1, 2), base)

    @property
    def inputs(self) -> Indices:
        return np.unique(self.pairs)

    def std(self, z: Array) -> Array:
        a, b = self.pairs[:: -(-len(self.pairs) // _MOST_PAIRS)].T
        squares = np.minimum((z - self.base) ** 2, 3)  # as at the end of a uniform input's range
        return widths.HIDDEN_INTERACTION * np.sqrt(np.mean(squares[:, a] * squares[:, b], axis=1))

    def is_far(self, z: Array) -> Mask:
        return np.sum(np.abs(z - self.base)[:, self.inputs] > _NEAR, axis=1) > 1


@dataclass(frozen=True, eq=False)
class _Hole:
    """Far from every run in all the inputs at once, as beside a table whose rows obey a constraint."""

    runs: Array
    tested: float
    inputs: Indices

    @classmethod
    def of(cls, runs: Array, sample: Array) -> Self:
        squares = np.sum(runs**2, axis=1)
        apart = squares[:1000, None] + squares - 2 * runs[:1000] @ runs.T
        np.fill_diagonal(apart, np.inf)
        tested = max(_tested(np.sqrt(np.maximum(apart.min(axis=1), 0))), _NEAR)
        offsets = (sample - runs[nearest_rows(sample, runs)]) ** 2
        blame = offsets[offsets.sum(axis=1) > tested**2].sum(axis=0)
        return cls(runs, tested, np.flatnonzero(blame > 0.3 * blame.max()))

    def beyond(self, z: Array) -> Array:
        return np.maximum(np.linalg.norm(z - self.runs[nearest_rows(z, self.runs)], axis=1) - self.tested, 0)

    def std(self, z: Array) -> Array:
        return widths.HIDDEN_INTERACTION * np.minimum(self.beyond(z), 1) ** 2

    def is_far(self, z: Array) -> Mask:
        return self.beyond(z) > 0


@dataclass(frozen=True, eq=False)
class Untested:
    terms: list[Blind]
    sample: Array  # (m, d) from the inputs' distribution

    @classmethod
    def of(cls, space: InputSpace, z: Array, mean: Callable[[Array], Array] | None = None) -> Self:
        """`mean` gives the model's values in standard deviations of the output, shape (m, positions)."""
        runs = np.random.default_rng(0).permutation(np.unique(z[:: -(-len(z) // (20 * _MOST_RUNS))], axis=0))
        runs, sample = runs[:_MOST_RUNS], _sample_of(space)
        by_chance = min(_CHANCE_RUNS / len(runs), 0.5)
        terms: list[Blind] = []
        for line in _lines(space, runs, sample):
            share = np.mean(line.beyond(line.reached) > 0)
            if line.is_open or share > (by_chance if line.tested > _SAME_VALUE else 0):
                terms.append(line.with_level_errors(runs, mean) if mean else line)
        if len((crosses := _Crosses.of(runs, np.ptp(sample, axis=0) > 0)).pairs):
            terms.append(crosses)
        if np.mean((hole := _Hole.of(runs, sample)).beyond(sample) > 0) > max(by_chance, 0.06):
            terms.append(hole)
        return cls(terms, sample)

    def std(self, z: Array) -> Array:
        """In standard deviations of the output, shape (m,)."""
        return np.max([np.zeros(len(z)), *(term.std(z) for term in self.terms)], axis=0)

    @cached_property
    def _open_lines(self) -> list[_Line]:
        return [term for term in self.terms if isinstance(term, _Line) and term.is_open]

    @property
    def is_open(self) -> bool:
        """Whether the inputs reach where the runs hold no evidence of an effect's size."""
        return bool(self._open_lines)

    def open_at(self, z: Array) -> Mask:
        beyond = (line.beyond(z @ line.direction) > 0 for line in self._open_lines)
        return np.any([np.zeros(len(z), bool), *beyond], axis=0)

    @property
    def open_inputs(self) -> list[int]:
        return sorted({int(axis) for line in self._open_lines for axis in line.inputs})

    def inputs(self, least_variance: float) -> list[int]:
        """Those behind which more than this share of the output's variance may hide."""
        found = [term for term in self.terms if np.mean(term.std(self.sample) ** 2) > least_variance]
        return sorted({int(axis) for term in found for axis in term.inputs} | set(self.open_inputs))

    @property
    def far_share(self) -> float:
        """The input probability that lies far from any run."""
        return float(np.mean(np.any([term.is_far(self.sample) for term in self.terms], axis=0)))

    def shapes(self, z: Array, count: int, rng: np.random.Generator) -> Iterator[Array]:
        """Random functions of about unit size, shape (m,) each: a constant, plus waves in the inputs at fault."""
        at_fault = np.unique(np.concatenate([np.empty(0, int), *(term.inputs for term in self.terms)]))
        frequencies = (
            rng.standard_normal((len(at_fault), _FEATURES)) * widths.HIDDEN_FREQUENCY / (len(at_fault) or 1) ** 0.25
        )
        waves = np.cos(z[:, at_fault] @ frequencies + rng.uniform(0, 2 * np.pi, _FEATURES))
        for _ in range(count):
            size = np.exp(widths.HIDDEN_DOUBT * rng.standard_normal())
            yield size * (
                widths.HIDDEN_SHIFT * rng.standard_normal()
                + waves @ rng.standard_normal(_FEATURES) * np.sqrt(2 / _FEATURES)
            )


@lru_cache(maxsize=4)
def _sample_of(space: InputSpace) -> Array:
    return space.from_scores(normal_sobol(space.dimension, 10, np.random.default_rng(0)))


def _between(left: Array, right: Array) -> Array:
    """From the distances to the nearest level on each side: a parabola between them, like an interpolant's error."""
    with np.errstate(divide="ignore"):
        return 2 / (1 / left + 1 / right)


def _tested(held_out_distances: Array) -> float:
    witnesses = min(_WITNESSES, -(-len(held_out_distances) // 2))
    return widths.TESTED_SLACK * float(np.sort(held_out_distances)[-witnesses])


def _lines(space: InputSpace, runs: Array, sample: Array) -> Iterator[_Line]:
    """Each input, and each combination of inputs in which the runs vary far less than the distribution does."""
    settled = []
    for direction, marginal in zip(np.eye(space.dimension), space.marginals, strict=True):
        line = _Line.of(direction, runs, sample)
        is_elsewhere = line.beyond(marginal.standardise(np.array(marginal.support))).any() if marginal.stepped else True
        too_few = len(line.levels) <= (1 if marginal.stepped else 2)
        is_open = bool(is_elsewhere and (too_few or line.hardly_varies(runs, 1)))
        settled.append(not is_open)
        yield replace(line, is_open=is_open)
    for direction, among in _thin_directions(runs * settled, sample * settled):
        line = _Line.of(direction, runs, sample)
        yield replace(line, is_open=line.hardly_varies(runs, among))


def _thin_directions(runs: Array, sample: Array) -> Iterator[tuple[Array, int]]:
    """Each is scaled to a variance of 1 under the distribution, and comes with the dimension that it was found in."""
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(sample.T)))
    whitening = axes[:, variances > 1e-6] / np.sqrt(variances[variances > 1e-6])
    n, d = len(runs), whitening.shape[1]
    if 1 < d < n - 1:
        variances, axes = np.linalg.eigh(np.cov((runs @ whitening).T))
        edge = (1 - np.sqrt(d / (n - 1))) ** 2  # Marchenko and Pastur's
        yield from ((whitening @ axis, d) for axis in axes.T[variances < _THIN * edge])
    elif d > 1 and n >= 10:  # too few runs to span the inputs, but enough to show that two of them move together
        centred = runs - runs.mean(axis=0)
        spreads = np.linalg.norm(centred, axis=0) + 1e-200
        correlations = np.triu((centred / spreads).T @ (centred / spreads), 1)
        for pair in np.argwhere(np.abs(correlations) > 0.99)[:_MOST_PAIRS]:
            direction = np.zeros(runs.shape[1])
            direction[pair] = np.array([1, -np.sign(correlations[*pair])]) / spreads[pair]
            if spread := (sample @ direction).std():
                yield direction / spread, 2
