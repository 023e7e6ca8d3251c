"""Finds the kernels and powers of the output that are worth having, tuning only the promising ones in full."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from core.arrays import Array
from core.bsvr.descent import Descent, descend
from core.bsvr.hyperparameters import Hyperparameters
from core.bsvr.kernel import Kernel, Profile
from core.bsvr.loops import THETA
from core.bsvr.model import Bsvr
from core.bsvr.tuning import fresh_starts, revived, with_fine_structure
from core.ensemble.power import Power
from core.inputs.space import InputSpace

_CLEAR_GAIN = 4.0
"""In log evidence."""
_MUCH_NOISE = 0.05
"""Of the variance."""


class Contender(NamedTuple):
    power: Power
    tuned: Descent
    value: float  # the negative log evidence of the output itself

    @property
    def hyper(self) -> Hyperparameters:
        return self.tuned.hyper


def tuned(power: Power, start: Hyperparameters, z: Array, y: Array, evaluations: int) -> Contender:
    found = descend(start, z, power.forward(y), evaluations, hierarchical=True)
    # The search, unlike the true evidence, gets the envelope's 2d parameters for next to nothing.
    overfit = start.kernel.enveloped * (2 + z.shape[1] / 2)
    return Contender(power, found, found.value + power.log_jacobian(y) + overfit)


def screen(space: InputSpace, z: Array, y: Array, powers: list[Power], evaluations: int) -> list[Contender]:
    """Best first. `evaluations` bounds each local search."""

    def gaussian(power: Power, coordinates: tuple[Array, Array]) -> Contender:
        return tuned(
            power, fresh_starts(z, power.forward(y), "gaussian", *coordinates)[0].hyper, z, y, evaluations // 2
        )

    as_given = np.array([marginal.log_scale for marginal in space.marginals])
    curvature = np.array([marginal.log_curvature for marginal in space.marginals])
    options = [(as_given, 0 * curvature)] + [(0 * as_given, curvature)] * bool(as_given.any() or curvature.any())
    trials = [[gaussian(power, coordinates) for coordinates in options] for power in powers[:2]]
    values = np.array([[trial.value for trial in row] for row in trials])
    radial = [row[best] for row, best in zip(trials, values.argmin(axis=1), strict=True)]
    if len(powers) > 2:
        # The log tells whether it pays to go on, to the reciprocal, or only half the way.
        onward = powers[2] if radial[1].value < radial[0].value else powers[3]
        radial.append(gaussian(onward, options[values.min(axis=0).argmin()]))
    radial.sort(key=lambda contender: contender.value)
    found = [radial[0], *_other_kernels(radial[0], z, y, evaluations)]
    best = _best(found)
    if len(y) > 20 + 7 * space.dimension:  # else too few runs for two more parameters for each input
        found += [_enveloped(plain, z, y, evaluations) for plain in {id(c): c for c in (best, radial[0])}.values()]
    best = _best(found)
    for rival in radial[1:]:
        # A gain from the kernel can reverse the ranking of the powers.
        gain = radial[0].value - best.value
        worth_trying = gain > _CLEAR_GAIN and rival.value - radial[0].value < gain / 2
        found.append(tuned(rival.power, revived(best.hyper), z, y, evaluations // 2) if worth_trying else rival)
    # A flat stretch earns a smooth model so much evidence that it may win while missing a jump beside it.
    # So one plain, rough model always stands, for the held-out errors to fall back on.
    plain = fresh_starts(z, y, "matern32", np.zeros(space.dimension))[0].hyper
    safe = descend(plain, z, y, evaluations // 4)
    found.append(Contender(powers[0], safe, safe.value))
    return sorted(found, key=lambda contender: contender.value)


def with_plain_noise(contenders: list[Contender], z: Array, y: Array) -> list[Contender]:
    """If a smooth trend with much noise explains the runs about as well as any kernel, only such models are kept.

    A kernel whose length scales are below the runs' spacing mimics noise, and would leave it out of the statistics.
    """
    best = contenders[0]
    latent = best.power.forward(y)
    held_out = Bsvr.solved(best.hyper, z, latent, best.tuned.evidence.dual).held_out_residuals
    if np.mean(held_out**2) < _MUCH_NOISE or len(y) < 10 + 10 * z.shape[1]:
        return contenders
    d, powers = z.shape[1], {contender.power: None for contender in contenders if contender.power.power != -1}
    start = Hyperparameters(Kernel.radial("gaussian", 0.1 / d, np.zeros(d)), 0.5, 0.0)
    plain = [tuned(power, start, z, y, 30) for power in powers]

    def is_noisy(contender: Contender) -> bool:
        found = contender.tuned.evidence
        return found.amplitude * found.hyper.nugget > np.mean(held_out**2) / 3 and contender.power.power != -1

    noisy = sorted(filter(is_noisy, contenders + plain), key=lambda contender: contender.value)
    return noisy if noisy and noisy[0].value < best.value + _CLEAR_GAIN else contenders


def _best(contenders: Iterable[Contender]) -> Contender:
    return min(contenders, key=lambda contender: contender.value)


def _enveloped(plain: Contender, z: Array, y: Array, evaluations: int) -> Contender:
    start = revived(plain.hyper)
    return tuned(plain.power, replace(start, kernel=replace(start.kernel, enveloped=True)), z, y, evaluations)


def _other_kernels(gaussian: Contender, z: Array, y: Array, evaluations: int) -> Iterator[Contender]:
    power = gaussian.power

    def rougher(than: Contender, profile: Profile) -> Contender:
        start = revived(than.hyper)
        kernel = replace(start.kernel, profile=profile).with_row(THETA, 0.3 * start.kernel.parameters[THETA])
        return tuned(power, replace(start, kernel=kernel, nugget=start.nugget / 10), z, y, evaluations // 2)

    def finer(than: Contender) -> Contender:
        return tuned(power, with_fine_structure(revived(than.hyper), z, power.forward(y)), z, y, evaluations)

    yield (product := finer(gaussian))
    rough = [rougher(gaussian, "matern52")]
    # A Gaussian kernel that needs a nugget may be passing a kink or a jump off as noise.
    if rough[0].value < gaussian.value + _CLEAR_GAIN or gaussian.hyper.nugget > 1e-5:
        rough.append(rougher(rough[0], "matern32"))
        if rough[1].value < rough[0].value + _CLEAR_GAIN:
            rough.append(rougher(rough[1], "matern12"))
    yield from rough
    if product.value < gaussian.value - _CLEAR_GAIN and _best(rough).value < gaussian.value + _CLEAR_GAIN:
        yield finer(_best(rough))
