"""The sparse solvers that users can name."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from core.arrays import Array
from core.pce.bcs import bcs
from core.pce.dictionary import Dictionary
from core.pce.greedy import lars, omp, subspace_pursuit
from core.pce.least_squares import Selection


class Solver(NamedTuple):
    select: Callable[[Dictionary, Array, Array], Selection]
    """Takes the candidates, the values, and γ·H for each candidate. All zeros give the classical method."""
    largest_gamma: float
    """Where the search for γ ends."""


SolverName = Literal["omp", "lars", "sp", "bcs"]

SOLVERS: dict[SolverName, Solver] = {
    "omp": Solver(omp, 1.2),
    "lars": Solver(lars, 1.2),
    "sp": Solver(subspace_pursuit, 1.2),
    "bcs": Solver(bcs, 12.0),  # it adds γ·H to a log evidence, where the others scale a correlation
}
