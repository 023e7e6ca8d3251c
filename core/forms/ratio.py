"""An output with a pole that the inputs can reach: a smooth function over another that passes through zero."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import eigh, solve_triangular

from core.analysis.subset import populate
from core.arrays import Array, Plain
from core.ensemble.power import Power
from core.forms.screening import Quick, stiff_factor
from core.forms.smooth import Smooth
from core.inputs.space import InputSpace
from core.surrogate.interface import SurrogateSpec
from core.surrogate.scaling import Scaling

_REACHED = 1e-9
"""A pole with less probability than this beyond it is left out of the moments."""
_SCREENING_RUNS = 200
_LARGEST = 1e12
"""In standard deviations of the runs, so that a fourth power stays finite."""


@dataclass(frozen=True, eq=False)
class Ratio:
    """`smooth` over a linear function of the inputs, or else `origin` plus the reciprocal of `smooth`."""

    smooth: Smooth
    linear: Array | None  # (d + 1,) the constant first
    origin: float

    resolution = np.zeros(1)

    @classmethod
    def options(
        cls, spec: SurrogateSpec, space: InputSpace, z: Array, y: Array, origin: float | None
    ) -> Iterator[tuple["Ratio", Array]]:
        """Those that screen as smoother than any power of the output, and reach their pole. With held-out values."""
        some = np.random.default_rng(0).permutation(len(y))[:_SCREENING_RUNS]
        runs, values, X = z[some], y[some], _with_constant(z[some])
        powers = (power for power in Power.options(values, origin) if power.power != -1)
        to_beat = min(Quick.fit(runs, power.forward(values)).cost + power.log_jacobian(values) for power in powers)

        def fitted(target: Array, linear: Array | None) -> tuple["Ratio", Array]:
            ratio = cls(Smooth.fit_scalar(spec, space, z, target, None), linear, origin or 0.0)
            return ratio, ratio._joined(z, ratio.smooth.held_out(target[:, None]))

        if origin is not None and np.all(np.abs(y - origin) > 1e-9):
            reciprocal = 1 / (values - origin)
            quick = Quick.fit(runs, reciprocal)
            if quick.is_close and quick.cost - 2 * np.log(np.abs(reciprocal)).sum() < to_beat:
                found = fitted(1 / (y - origin), None)
                if found[0]._reaches_zero(space):
                    yield found
        if len(some) >= 2 * X.shape[1] + 2:
            linear = _denominator(runs, values)
            quick = Quick.fit(runs, values * (X @ linear))
            is_smoother = quick.is_close and quick.cost - np.log(np.abs(X @ linear) + 1e-200).sum() < to_beat
            if is_smoother and _is_reached(space, lambda points: _with_constant(points) @ linear):
                yield fitted(y * (_with_constant(z) @ linear), linear)

    def _reaches_zero(self, space: InputSpace) -> bool:
        """The reciprocal must pass zero by more than its error, or touch it with next to none."""
        usual = float(np.median(self.smooth.mean(self.smooth.z)))

        def margin(z: Array) -> Array:
            doubt = 3 * np.sqrt(self.smooth.components.variance(z)) / abs(usual)
            return (self.smooth.mean(z) / usual + doubt - 1e-3)[:, 0]

        return _is_reached(space, margin)

    @property
    def cost(self) -> int:
        return self.smooth.cost + 20

    def _joined(self, z: Array, smooth: Array) -> Array:
        with np.errstate(divide="ignore", over="ignore"):
            if self.linear is None:
                return np.clip(self.origin + 1 / smooth, -_LARGEST, _LARGEST)
            return np.clip(smooth / (_with_constant(z) @ self.linear + 1e-200)[:, None], -_LARGEST, _LARGEST)

    def _squared_slope(self, z: Array) -> Array:
        if self.linear is None:
            return (self.mean(z) - self.origin) ** 4
        return self._joined(z, np.ones((len(z), 1))) ** 2

    def mean(self, z: Array) -> Array:
        return self.values(z, None)

    def excess(self, z: Array, level: float, noise: Array | None) -> Array:
        return self.values(z, noise) - level

    def variance(self, z: Array) -> Array:
        return self._squared_slope(z) * self.smooth.variance(z)

    def noise_variance(self, z: Array) -> Array:
        return self._squared_slope(z) * self.smooth.noise_variance(z)

    def values(self, z: Array, noise: Array | None) -> Array:
        return self._joined(z, self.smooth.values(z, noise))

    def samples(self, z: Array, count: int, rng: np.random.Generator, noise: Array | None) -> Iterator[Array]:
        return (self._joined(z, sample) for sample in self.smooth.samples(z, count, rng, noise))

    def describe(self, scaling: Scaling, kind: str) -> Plain:
        described = self.smooth.describe(Scaling(np.zeros(1), 1.0), kind)
        what = "its reciprocal" if self.linear is None else "its product with a linear function of the inputs"
        return described | {"summary": f"The output has a pole, so the model is of {what}."}

    def saved(self) -> Plain:
        return {"form": "ratio", "smooth": self.smooth.saved(), "linear": self.linear, "origin": self.origin}

    @classmethod
    def load(cls, spec: SurrogateSpec, space: InputSpace, saved: Plain) -> Self:
        linear = None if saved["linear"] is None else np.array(saved["linear"])
        return cls(Smooth.load(spec, space, saved["smooth"]), linear, saved["origin"])


def _with_constant(z: Array) -> Array:
    return np.column_stack([np.ones(len(z)), z])


def _denominator(z: Array, y: Array) -> Array:
    """The linear q, positive at the inputs' mean, for which y·q is smoothest beside the size of q."""
    X = _with_constant(z)
    whitened = solve_triangular(stiff_factor(z, 0.01, 1e-10), y[:, None] * X, lower=True, check_finite=False)
    ridge = 1e-9 * np.eye(X.shape[1])  # for an input that the runs hold constant
    linear = eigh(whitened.T @ whitened + np.sqrt(ridge), X.T @ X / len(X) + ridge**2)[1][:, 0]
    return linear * np.copysign(1, linear[0])


def _is_reached(space: InputSpace, margin: Callable[[Array], Array]) -> bool:
    found = populate(lambda scores: margin(space.from_scores(scores)), space.dimension, 9, np.random.default_rng(0))
    return found.probability > _REACHED
