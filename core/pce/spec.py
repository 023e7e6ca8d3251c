"""The `pce` kind of surrogate, with its options."""

from dataclasses import asdict, replace
from typing import Annotated, Literal, Self, get_args

from pydantic import Field, model_validator

from core.arrays import Array, Plain
from core.inputs.space import InputSpace
from core.pce.model import Pce
from core.pce.recipes import Candidates, Entropy
from core.pce.search import Recipe, Scope, search_candidates, search_variant
from core.pce.solvers import SOLVERS, SolverName
from core.pce.terms import MAX_DEGREE
from core.surrogate.interface import FieldMethod, Runs, Surrogate, SurrogateSpec


class PceSpec(SurrogateSpec):
    """Sparse polynomial chaos. Each option is chosen from the data when absent."""

    kind: Literal["pce"]
    solver: SolverName | None = None
    entropy: Entropy | None = None
    degree: Annotated[int, Field(ge=1, le=1000)] | None = None
    """A limit."""
    terms: Annotated[int, Field(ge=1, le=1_000_000)] | None = None
    """W: how many terms `ent` keeps beside the constant."""
    gamma: Annotated[float, Field(ge=0, le=1000)] | None = None
    """The weight of the entropy in `hent`."""
    fields: FieldMethod | None = None

    @model_validator(mode="after")
    def _options_agree(self) -> Self:
        if not self._scope.entropies:
            raise ValueError("terms belongs to entropy 'ent' and gamma to 'hent'; leave out the one that does not")
        return self

    @property
    def _scope(self) -> Scope:
        implied = [self.entropy, None if self.terms is None else "ent", None if self.gamma is None else "hent"]
        entropies = tuple(entropy for entropy in get_args(Entropy) if set(implied) <= {entropy, None})
        solvers = (self.solver,) if self.solver else tuple(SOLVERS)
        return Scope(solvers, entropies, min(self.degree or MAX_DEGREE, MAX_DEGREE), self.gamma, self.terms)

    @property
    def field_methods(self) -> tuple[FieldMethod, ...]:
        return (self.fields,) if self.fields else get_args(FieldMethod)

    def tune(self, runs: Runs, start: Plain | None = None) -> Plain:
        """A `start` asks for speed: one variant, on sets of about the size that won then."""
        space, z, y, _ = runs
        if start:
            return _fitted(*_search(space, z, y[None], self._scope.narrowed(), start["recipe"]["candidates"]), 0)
        return _fitted(*_search(space, z, y[None], self._scope), 0)

    def fit(self, space: InputSpace, z: Array, y: Array, tuning: Plain) -> Surrogate:
        return Pce.load(space, z, y, tuning)

    def fit_columns(self, space: InputSpace, z: Array, columns: Array, typical: Array) -> list[Surrogate]:
        # The last two solvers take ten times longer, which hundreds of columns would turn into minutes.
        recipe, searched = _search(space, z, typical, replace(self._scope, solvers=self._scope.solvers[:2]))
        candidates, expansions = Candidates(space, searched.terms, z, columns), []
        for column, y in enumerate(columns):
            expansions.append(self.fit(space, z, y, _fitted(recipe, candidates, column)))
            candidates.forget()
        return expansions


def quick_expansion(space: InputSpace, z: Array, y: Array) -> Pce:
    """By the one variant that is most often best."""
    return Pce.load(space, z, y, _fitted(*_search(space, z, y[None], Scope(("omp",), ("hent",), gamma=0.3)), 0))


def _search(
    space: InputSpace, z: Array, columns: Array, scope: Scope, near: int | None = None
) -> tuple[Recipe, Candidates]:
    recipe, candidates = search_candidates(space, z, columns, scope, near)
    return Recipe(recipe.degree, recipe.q, search_variant(candidates, scope)), candidates


def _fitted(recipe: Recipe, candidates: Candidates, column: int) -> Plain:
    selection, coefficients = candidates.fit(recipe.variant, column)
    return {
        "recipe": asdict(recipe) | {"candidates": len(candidates.terms)},
        "factors": candidates.terms[selection.terms].factors.tolist(),
        "coefficients": coefficients.tolist(),
        "ridge": selection.ridge.tolist(),
        "held_out_residuals": candidates.held_out_residuals(recipe.variant, column).tolist(),
    }
