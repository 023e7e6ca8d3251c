"""Chooses the candidate terms, then the solver and its variant, by cross-validation."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

from core.arrays import Array
from core.inputs.space import InputSpace
from core.pce.entropy import interval_search
from core.pce.least_squares import EXACT
from core.pce.recipes import Candidates, Entropy, Variant
from core.pce.solvers import SOLVERS, SolverName
from core.pce.terms import MAX_DEGREE, hyperbolic_terms

_DEGREES = (1, 2, 3, 4, 5, 6, 8, 10, 12, 14, 17, 20, 24, MAX_DEGREE)
_NORMS = (0.5, 0.75, 1.0)
_MOST_DESIGN_VALUES = 5_000_000
"""Terms times runs. With its folds, a design then takes about 300 MB."""
_MOST_CANDIDATES = 15_000
_PATIENCE = 3
"""Degrees without a gain before a search among large sets ends. An even function gains nothing at odd ones."""
_WORTHWHILE = 0.97
"""A larger or more elaborate model must cut the error to this share."""
_CLOSE = 1.1
_WORTH_PRUNING = 0.6
"""Folds have fewer runs, so they favour fewer terms than all the runs support. Only a clear gain counts."""


@dataclass(frozen=True)
class Scope:
    """What the user has left open."""

    solvers: tuple[SolverName, ...]
    entropies: tuple[Entropy, ...]
    degree: int = MAX_DEGREE
    gamma: float | None = None
    terms: int | None = None

    @property
    def scout(self) -> Variant:
        """The one variant that compares sets of candidates."""
        solver = self.solvers[0]
        if "hent" not in self.entropies:
            return Variant(solver)
        return Variant(solver, "hent", SOLVERS[solver].largest_gamma / 4 if self.gamma is None else self.gamma)

    def narrowed(self) -> "Scope":
        """To the scout, as far as the user allows."""
        entropies = (self.scout.entropy,) if len(self.entropies) > 1 else self.entropies
        return replace(self, solvers=self.solvers[:1], entropies=entropies, gamma=self.scout.gamma)


@dataclass(frozen=True)
class Recipe:
    degree: int
    q: float
    variant: Variant


def search_candidates(
    space: InputSpace, z: Array, columns: Array, scope: Scope, near: int | None = None
) -> tuple[Recipe, Candidates]:
    """For each q-norm, raise the degree while the error falls and the design fits in memory.

    `near` is the number of candidates that did best last time, which narrows the search.
    """
    n, d = z.shape
    most = max(min(_MOST_DESIGN_VALUES // n, _MOST_CANDIDATES, 50 * n), d + 1)
    fewest, most = (min(near // 4, n // 2), min(most, max(4 * near, 3 * n, d * d))) if near else (0, most)
    best: tuple[Recipe, Candidates] | None = None
    least, errors = math.inf, {}
    for q in _NORMS:
        least_here, setbacks = math.inf, 0
        for degree in sorted({min(degree, scope.degree) for degree in _DEGREES}):
            terms = hyperbolic_terms(d, degree, q, most)
            if terms is None or least < EXACT or (setbacks >= _PATIENCE and len(terms) > 2 * n):
                break
            if len(terms) < fewest and best:
                continue
            if (degree, len(terms)) not in errors:  # at low degrees the norms give the same set
                candidates = Candidates(space, terms, z, columns)
                errors[degree, len(terms)] = error = candidates.error(scope.scout, least if near else least_here)
                if best is None or error < _WORTHWHILE * least:
                    best, least = (Recipe(degree, q, scope.scout), candidates), error
            error = errors[degree, len(terms)]
            setbacks = 0 if error < _WORTHWHILE * least_here else setbacks + 1
            least_here = min(error, least_here)
    assert best is not None
    return best


def search_variant(candidates: Candidates, scope: Scope) -> Variant:
    least = math.inf

    @cache
    def error(variant: Variant) -> float:
        return candidates.error(variant, 2 * least)

    def tuned(solver: SolverName) -> Iterator[Variant]:
        if "hent" in scope.entropies:
            gamma = scope.gamma
            if gamma is None:
                trial = Variant(solver, "hent")
                largest = SOLVERS[solver].largest_gamma
                gamma = interval_search(lambda g: error(replace(trial, gamma=g)), 0, largest, parts=4, rounds=2)
            if gamma or scope.entropies == ("hent",):
                yield Variant(solver, "hent", gamma)
        if "none" in scope.entropies:
            yield Variant(solver)
        if scope.entropies == ("ent",) or ("ent" in scope.entropies and error(Variant(solver)) < math.inf):
            trial, count = Variant(solver, "ent"), scope.terms
            if count is None:
                most = max(candidates.most_terms(solver), 1)
                count = round(interval_search(lambda w: error(replace(trial, terms=round(w))), 1, most, 8, 3))
                if not error(replace(trial, terms=count)) < _WORTH_PRUNING * error(Variant(solver)):
                    count = most
            yield replace(trial, terms=count)

    def is_promising(solver: SolverName) -> bool:
        """A rival earns a search of its own if it comes close with the leader's settings."""
        scale = 1 if scope.gamma is not None else SOLVERS[solver].largest_gamma / SOLVERS[best.solver].largest_gamma
        return error(replace(best, solver=solver, gamma=scale * best.gamma, terms=scope.terms)) < _CLOSE * least

    best = scope.scout
    for solver in scope.solvers:
        if solver != best.solver and not is_promising(solver):
            continue
        for variant in tuned(solver):
            if math.isinf(least) or error(variant) < _WORTHWHILE * least:
                best, least = variant, error(variant)
        if least < EXACT:
            break
    return best
