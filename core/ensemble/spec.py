"""The `auto` kind of surrogate."""

from dataclasses import replace
from typing import Literal

import numpy as np

from core.analysis.integration import cell_masses, sobol_rule
from core.arrays import Array, Plain
from core.bsvr.hyperparameters import Hyperparameters
from core.bsvr.inducing import Inducing
from core.bsvr.model import Bsvr
from core.bsvr.tuning import best_tube, revived, untuned
from core.ensemble.power import Power
from core.ensemble.screening import Contender, screen, tuned, with_plain_noise
from core.ensemble.stack import Member, Stack, stacked
from core.inputs.space import InputSpace
from core.pce.model import Pce
from core.pce.spec import quick_expansion
from core.surrogate.interface import Runs, Surrogate, SurrogateSpec

EXACT_RUNS = 2_000
"""An exact fit takes time n³. From more runs, models are tuned on this many and then fitted to all."""
_SCREENING_RUNS = 500
"""From more runs than this, kernels are screened on a subset, and only the best are tuned on all."""
_RESCREEN_GROWTH = 1.5
_GUIDE_SLACK = 3.0
"""The best evidence counts only among the models whose held-out error is within this factor of the least."""


class _Stacking(SurrogateSpec):
    def fit(self, space: InputSpace, z: Array, y: Array, tuning: Plain) -> Surrogate:
        def member(saved: Plain) -> Member:
            power = Power(**saved["power"])
            return Member(_loaded(space, z, power.forward(y), saved["model"]), power, y, saved["weight"])

        return Stack([member(saved) for saved in tuning["members"]])


class AutoSurrogate(_Stacking):
    """Kernel models and sparse polynomial chaos, of the output or a power of it, weighted by held-out error."""

    kind: Literal["auto"]

    def tune(self, runs: Runs, start: Plain | None = None) -> Plain:
        """A `start` comes from another mode of the same field. It asks for speed, and is otherwise no guide."""
        if not runs.y.any():
            return _constant(runs)
        some = _subset(runs, EXACT_RUNS // 2 if start else EXACT_RUNS) if len(runs.y) > EXACT_RUNS else runs
        contenders = _contenders(some, _powers(runs), 60 if start else 200)
        contenders = with_plain_noise(contenders, some.z, some.y)
        members = [_kernel_member(contender, some) for contender in contenders[: None if some is runs else 1]]
        if start is None:
            power = contenders[0].power
            members.append(Member(quick_expansion(runs.space, some.z, power.forward(some.y)), power, some.y))
        members = members if some is runs else [_widened(member, runs, len(some.y)) for member in members]
        rule = sobol_rule(runs.space, 9, np.random.default_rng(0))
        stack = stacked(members, cell_masses(runs.space, runs.z) + 0.3 / len(runs.y), rule)
        return _knowing_noise(stack, members[0], runs.z).saved()

    @property
    def most_runs(self) -> int:
        return 100 * EXACT_RUNS

    @property
    def guide(self) -> SurrogateSpec:
        return _AutoGuide()


class _AutoGuide(_Stacking):
    """The one kernel model with the best evidence. Its rivals are tried again only now and then."""

    def tune(self, runs: Runs, start: Plain | None = None) -> Plain:
        if not runs.y.any():
            return _constant(runs)
        found, screened = [], start.get("screened", 0) if start else 0
        if start:
            (last,) = start["members"]
            powers = [p for p in _powers(runs) if p.power == last["power"]["power"]][:1]
            found = [tuned(power, revived(Hyperparameters.load(last["model"])), runs.z, runs.y, 30) for power in powers]
        if not found or len(runs.y) >= _RESCREEN_GROWTH * screened:
            found, screened = found + _contenders(runs, _powers(runs), 40), len(runs.y)
        members = [_kernel_member(contender, runs) for contender in sorted(found, key=lambda found: found.value)]
        masses = cell_masses(runs.space, runs.z) if len(members) > 1 else np.ones(len(runs.y))
        errors = np.array([masses @ member.held_out_residuals**2 for member in members])
        best = members[int(np.argmax(errors <= _GUIDE_SLACK * errors.min()))]
        return Stack([best]).saved() | {"screened": screened}


def _knowing_noise(stack: Stack, kernel: Member, z: Array) -> Stack:
    """An expansion alone would leave out noise that the best `kernel` model has found, so that keeps a small weight."""
    lead, noise = stack.members[0], float(Stack([kernel]).noise_variance(z).mean())
    error = float(np.mean(lead.held_out_residuals**2))
    if len(stack.members) > 1 or not isinstance(lead.model, Pce) or not max(error / 2, 1e-6) < noise < 2 * error:
        return stack
    return Stack([replace(lead, weight=0.96), replace(kernel, weight=0.04)])


def _powers(runs: Runs) -> list[Power]:
    return Power.options(runs.y, runs.origin, lambda: cell_masses(runs.space, runs.z))


def _contenders(runs: Runs, powers: list[Power], evaluations: int) -> list[Contender]:
    some = _subset(runs, _SCREENING_RUNS)
    found = screen(runs.space, some.z, some.y, powers, evaluations)
    if some is runs:
        return found
    parts = -(-len(runs.y) // _SCREENING_RUNS)
    steps = max(evaluations // (2 * parts), 10)
    found = [tuned(best.power, revived(best.hyper), runs.z, runs.y, steps) for best in found[: 3 if parts <= 2 else 2]]
    return sorted(found, key=lambda contender: contender.value)


def _subset(runs: Runs, count: int) -> Runs:
    """At random, since every k-th row of a grid may share a value."""
    if len(runs.y) <= count:
        return runs
    chosen = np.random.default_rng(0).permutation(len(runs.y))[:count]
    return runs._replace(z=runs.z[chosen], y=runs.y[chosen])


def _widened(member: Member, runs: Runs, centres: int) -> Member:
    """With the choices that were made on a subset, fitted to all the runs."""
    model, power = member.model, member.power
    if isinstance(model, Pce):
        blank = replace(model, z=runs.z[:0], y=runs.y[:0])
        return Member(blank.extended(runs.z, power.forward(runs.y)), power, runs.y)
    assert isinstance(model, Bsvr)
    noise = float(model.noise_variance(runs.z[:1])[0])
    return Member(Inducing.fit(model.prior, noise, runs.z, power.forward(runs.y), centres), power, runs.y)


def _loaded(space: InputSpace, z: Array, y: Array, saved: Plain) -> Surrogate:
    if "recipe" in saved:
        return Pce.load(space, z, y, saved)
    return Inducing.load(z, y, saved) if "centres" in saved else Bsvr.load(z, y, saved)


def _kernel_member(contender: Contender, runs: Runs) -> Member:
    latent = contender.power.forward(runs.y)
    found = best_tube(contender.tuned.evidence, latent)
    return Member(Bsvr.solved(found.hyper, runs.z, latent, found.dual), contender.power, runs.y)


def _constant(runs: Runs) -> Plain:
    return Stack([Member(Bsvr.fit(untuned(runs.space.dimension), runs.z, runs.y), Power(), runs.y)]).saved()
