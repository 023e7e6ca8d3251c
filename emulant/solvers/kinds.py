"""The kinds of solver, by the key of `[solver]` that names each."""

from emulant.solvers.command import Command
from emulant.solvers.dakota import DakotaDriver
from emulant.solvers.function import Function
from emulant.solvers.solver import Solver
from emulant.solvers.umbridge import UmBridge

SOLVERS: dict[str, type[Solver]] = {
    "command": Command,
    "function": Function,
    "dakota_driver": DakotaDriver,
    "umbridge": UmBridge,
}
