"""Finds the two sides of a jump or a kink from the runs' values alone."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import cho_solve

from core.arrays import Array, Mask
from core.forms.screening import Quick, stiff_factor

_SEARCH_RUNS = 150
_FEWEST_ON_A_SIDE = 3
_REFINED = 4
_OUTLYING = 20
"""Values this many times further from the median than all the rest are a regime of their own, however few."""


def two_regimes(z: Array, y: Array, to_beat: float) -> Mask | None:
    """The runs on one side, if two smooth functions promise a lower mean squared held-out error than `to_beat`."""
    sizes = np.abs(y - np.median(y))
    upper_half = np.sort(sizes)[len(y) // 2 :]
    if len(gaps := np.flatnonzero(upper_half[1:] > _OUTLYING * upper_half[:-1])) and upper_half[gaps[0]]:
        return sizes > upper_half[gaps[0]]
    some = np.random.default_rng(0).permutation(len(y))[:_SEARCH_RUNS]
    if len(some) < 4 * (z.shape[1] + 1):  # two planes, each fitted twice over
        return None
    runs, values = z[some], y[some]
    starts = {(side ^ side[0]).tobytes(): side for side in _starts(runs, values) if _is_split(side)}.values()
    best = sorted((_Division(runs, values, side) for side in starts), key=lambda division: division.cost)[:_REFINED]
    found = min((division.refined() for division in best), key=lambda division: division.cost, default=None)
    if found is None:
        return None
    whole = Quick.fit(runs, values)
    error = np.mean(np.concatenate([model.held_out[0] for model in found.models]) ** 2)
    # Sorting pure noise in two lowers its variance by 2.75, and gains well under a nat for each run.
    is_promising = found.cost < whole.cost and error < min(np.mean(whole.held_out[0] ** 2) / 4, to_beat)
    if not is_promising and found.cost > whole.cost - len(values):
        return None
    side = found.models[1].surprise(z, y) < found.models[0].surprise(z, y)
    side[some] = found.side
    return side


def _is_split(side: Mask) -> bool:
    return bool(_FEWEST_ON_A_SIDE <= side.sum() <= len(side) - _FEWEST_ON_A_SIDE)


class _Division:
    def __init__(self, z: Array, y: Array, side: Mask) -> None:
        self.z, self.y, self.side = z, y, side
        self.models = [Quick.fit(z[rows], y[rows]) for rows in (~side, side)]
        shares = np.array([1 - side.mean(), side.mean()])
        # The labels cost their entropy, so that no division wins by sorting noise.
        self.cost = sum(model.cost for model in self.models) - len(y) * float(shares @ np.log(shares))

    def refined(self) -> "_Division":
        """Moves the runs that the other side predicts better, all at once or the worst alone, while that pays."""
        first, second = self.models
        z, y, side, gains = self.z, self.y, self.side, np.empty(len(self.y))
        gains[side] = second.held_out_surprise() - first.surprise(z[side], y[side])
        gains[~side] = first.held_out_surprise() - second.surprise(z[~side], y[~side])
        for moved in (gains > 0, gains == gains.max()):
            if (
                moved.any()
                and _is_split(side ^ moved)
                and (new := _Division(z, y, side ^ moved)).cost < self.cost - 0.5
            ):
                return new.refined()
        return self


def _starts(z: Array, y: Array) -> Iterator[Mask]:
    X = np.column_stack([np.ones(len(y)), z])
    deviations, residuals = y - np.median(y), y - X @ np.linalg.lstsq(X, y)[0]
    compressed = np.arcsinh(deviations / (np.median(np.abs(deviations)) or 1))
    cuts = [_at_widest_gap(values) for values in (y, compressed, residuals)]
    yield from cuts[:2]
    precision = cho_solve((stiff_factor(z, 0.1, 1e-4), True), np.eye(len(y)), check_finite=False)
    starts = [*cuts, *(y > level for level in np.quantile(y, [0.1, 0.25, 0.4, 0.6, 0.75, 0.9]))]
    steps = sorted((_across_a_step(precision, y, start) for start in starts), key=lambda result: -result[0])
    yield from (side for _, side in steps[:2])
    # Two surfaces meet at a ridge, whose direction shows in the curvature of the residuals.
    centred = z - z.mean(axis=0)
    across = centred @ np.linalg.eigh((centred.T * residuals) @ centred)[1][:, [0, -1]]
    halves = [along > level for along in across.T for level in np.quantile(along, [0.2, 0.5, 0.8])]
    yield from (_across_a_ridge(X, y, half) for half in halves)


def _at_widest_gap(values: Array) -> Mask:
    ascending = np.sort(values)[_FEWEST_ON_A_SIDE - 1 : len(values) - _FEWEST_ON_A_SIDE + 1]
    return values > ascending[np.diff(ascending).argmax()]


def _across_a_step(P: Array, y: Array, side: Mask) -> tuple[float, Mask]:
    """Moves one run at a time to raise (yᵀPs)²/sᵀPs: the fall in roughness when a step at side s is taken out."""
    s, Py = side.astype(float), P @ y
    Ps, best = P @ s, 0.0
    for _ in range(len(y)):
        change, best = 1 - 2 * s, float((Py @ s) ** 2 / (Ps @ s + 1e-12))
        gains = (Py @ s + change * Py) ** 2 / (np.abs(Ps @ s + 2 * change * Ps + P.diagonal()) + 1e-12)
        if gains[run := gains.argmax()] <= best * (1 + 1e-9):
            break
        s[run] += change[run]
        Ps += change[run] * P[run]
    return best, s > 0.5


def _across_a_ridge(X: Array, y: Array, side: Mask) -> Mask:
    """The sides of two planes, fitted and reassigned in turn (Magnani and Boyd 2009)."""
    for _ in range(10):
        if not _is_split(side):
            break
        first, second = (X @ np.linalg.lstsq(X[rows], y[rows])[0] for rows in (~side, side))
        options = [second > first, second < first]
        errors = [float(np.sum((y - np.where(option, second, first)) ** 2)) for option in options]
        side = options[int(np.argmin(errors))]
    return side
