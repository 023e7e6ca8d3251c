"""An output that is a smooth function of the inputs, perhaps with noise. The other forms are built from this one."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from core.arrays import Array, Indices, Plain
from core.inputs.space import InputSpace
from core.surrogate import widths
from core.surrogate.calibration import Calibration, calibrate, outside_growth, with_noise
from core.surrogate.components import Components, fit_components
from core.surrogate.description import describe
from core.surrogate.interface import Expansion, SurrogateSpec
from core.surrogate.noise import FEWEST_RUNS, Noise
from core.surrogate.scaling import Scaling

_PLAIN_NOISE = 1e-3
"""Of the variance. The shape of less noise than this changes no result."""
_ROUNDING = 1e-8
"""Less noise than this is a kernel model's guard against rounding."""


@dataclass(frozen=True, eq=False)
class Smooth:
    components: Components
    z: Array  # (n, d) the runs
    box: Array  # (2, d) the range of the inputs in which it has been tested
    calibration: Calibration
    noise: Noise | None = None  # unless it is normal, of the size that the components give
    level: float = 0.0  # added to the components
    whole: Components | None = None  # if this is a part of a field

    @classmethod
    def fit(cls, spec: SurrogateSpec, space: InputSpace, z: Array, y: Array, origin: float | None) -> Self:
        """`y` has mean 0 and variance 1, shape (n, positions)."""
        return cls.around(fit_components(spec, space, z, y, origin), space, z, y, origin)

    @classmethod
    def fit_scalar(cls, spec: SurrogateSpec, space: InputSpace, z: Array, y: Array, origin: float | None) -> Self:
        """`y` has any mean and variance, shape (n,)."""
        own = Scaling.of(y)
        shifted = float(own.standardise(np.array(origin))) if origin is not None and own.scale else None
        parts = fit_components(spec, space, z, own.standardise(y)[:, None], shifted)
        return cls.around(replace(parts, loadings=np.array([[own.scale]])), space, z, y[:, None], origin, own.shift)

    @classmethod
    def around(
        cls, parts: Components, space: InputSpace, z: Array, y: Array, origin: float | None, level: Array | float = 0.0
    ) -> Self:
        """Calibrates components that were fitted to `y` less `level`."""
        box = np.array([z.min(axis=0), z.max(axis=0)])
        if not np.ptp(y, axis=0).any():
            return cls(parts, z, box, Calibration(), level=float(level))
        residuals = parts.held_out_residuals(y - level)
        smooth = cls(parts, z, box, calibrate(parts, space, z, residuals), level=float(level))
        if y.shape[1] > 1 or len(y) < FEWEST_RUNS or parts.noise_variance(z).mean() < _PLAIN_NOISE * y.var():
            return smooth
        some = np.random.default_rng(0).permutation(len(y))[:5000]
        shape = Noise.fit(z[some], y[some, 0], smooth._trend(z[some])[:, 0], residuals[some, 0], origin)
        return replace(smooth, noise=shape, calibration=with_noise(smooth.calibration, parts, z, residuals[:, 0]))

    @property
    def cost(self) -> int:
        parts, size = self.components.surrogates, len(self.components.cut_variance)
        mixing = 0 if self.components.pointwise else len(parts) // 8
        return sum(part.cost for part in parts) + size * (3 + mixing) + 200 * bool(self.noise)

    @cached_property
    def _nugget(self) -> Array:
        return self.components.noise_variance(self.z).mean(axis=0)

    @cached_property
    def _is_noisy(self) -> bool:
        """A part of a field is noisy if the whole is."""
        whole = self._condensed
        noise = min(self.calibration.ratio, 1) * whole.noise_variance(self.z).mean()
        return bool(noise > _ROUNDING * np.mean(np.ones(len(whole.surrogates)) @ whole.loadings**2))

    @property
    def resolution(self) -> Array:
        """A nugget that only guards against rounding still shrinks the fit a little."""
        return np.sqrt(self._nugget) * (not self._is_noisy)

    def tested_among(self, z: Array) -> Self:
        """For a part of an output that has the runs `z`. Among those it does not count as extrapolating."""
        return replace(self, box=np.array([z.min(axis=0), z.max(axis=0)]))

    def at(self, positions: Indices) -> Self:
        return replace(self, components=self.components.at(positions), whole=self._condensed)

    @cached_property
    def _condensed(self) -> Components:
        return self.whole or self.components.condensed()

    def condensed(self) -> Self:
        """With a few positions that have the same mean of any square."""
        return replace(self, components=self._condensed)

    def expansion(self) -> Expansion | None:
        return None if self.noise or self.level else self.components.expansion()

    def held_out(self, y: Array) -> Array:
        """The prediction of each of its runs by the others. `y` holds their values, shape (n, positions)."""
        return y - self.components.held_out_residuals(y - self.level)

    def _trend(self, z: Array) -> Array:
        trend = self.components.predict(z)
        return trend + self.level if self.level else trend

    def mean(self, z: Array) -> Array:
        return self.values(z, None)

    def variance(self, z: Array) -> Array:
        variance = self.components.variance(z)
        factor = self.calibration.factor(self.whole.variance(z) if self.whole else variance)
        return factor[:, None] * variance + self._extrapolation_std(z) ** 2

    def noise_variance(self, z: Array) -> Array:
        if self.noise:
            return self.noise.mean_and_variance(z, self._trend(z)[:, 0])[1][:, None]
        return self.components.noise_variance(z) * min(self.calibration.ratio, 1)

    def values(self, z: Array, noise: Array | None) -> Array:
        trend = self._trend(z)
        if self.noise:
            return _noisy_values(self.noise, z, trend, noise)
        return trend if noise is None else trend + noise * np.sqrt(self.noise_variance(z))

    def excess(self, z: Array, level: float, noise: Array | None) -> Array:
        return (self.values(z, noise) - level) / (self.components.spread + 1e-20)

    def samples(self, z: Array, count: int, rng: np.random.Generator, noise: Array | None) -> Iterator[Array]:
        parts, factor = self.components, self.calibration.factor(self._condensed.variance(z))
        widening = widths.TUNING_ALLOWANCE * np.sqrt(factor) * outside_growth(z, self.box)
        draws = np.empty((count, len(parts.surrogates), len(z)), np.float32)
        for index, surrogate in enumerate(parts.surrogates):
            draws[:, index] = widening * surrogate.deviations(z, count, rng)
        cut, beyond = (
            widths.TUNING_ALLOWANCE * std for std in (np.sqrt(parts.cut_variance), self._extrapolation_std(z))
        )
        trend, is_beyond = self._trend(z), beyond.any()
        scatter = None if noise is None or self.noise else noise * np.sqrt(self.noise_variance(z))
        for draw in draws:
            error = draw.T.astype(float) @ parts.loadings
            if is_beyond:
                error += rng.standard_normal() * beyond
            if cut.any():
                error += rng.standard_normal((len(z), 1)) * cut
            if scatter is not None:  # its level is uncertain too: about half of the runs go into it
                error += scatter * (1 + widths.TUNING_ALLOWANCE * rng.standard_normal() / np.sqrt(len(self.z)))
            if self.noise:
                yield _noisy_values(self.noise if noise is None else self.noise.resampled(rng), z, trend + error, noise)
            else:
                yield trend + error

    def _extrapolation_std(self, z: Array) -> Array:
        """It starts a little way outside the runs' box. A box's width away, the model's whole trend is in doubt."""
        parts, inside, safe = self.components, np.clip(z, *self.box), widths.SAFE_EXTRAPOLATION
        depth = (np.max(np.abs(z - inside) / np.maximum(np.ptp(self.box, axis=0), 1e-9), axis=1) - safe) / (1 - safe)
        std = np.zeros((len(z), len(parts.cut_variance)))
        if (far := depth > 0).any():
            trend = np.abs(parts.predict(z[far]) - parts.predict(inside[far]))
            std[far] = np.minimum(depth[far, None], 1) ** 2 * (trend + parts.spread)
        return std

    def describe(self, scaling: Scaling, kind: str) -> Plain:
        return describe(self.components, Scaling(scaling.restore(np.array(self.level)), scaling.scale), kind)

    def saved(self) -> Plain:
        own = {"z": self.z, "box": self.box, "calibration": self.calibration._asdict(), "level": self.level}
        return {
            "form": "smooth",
            "components": self.components.saved(),
            "noise": self.noise and self.noise.saved(),
        } | own

    @classmethod
    def load(cls, spec: SurrogateSpec, space: InputSpace, saved: Plain) -> Self:
        z, noise = np.array(saved["z"]), saved["noise"] and Noise.load(saved["noise"])
        parts = Components.load(spec, space, z, saved["components"])
        return cls(parts, z, np.array(saved["box"]), Calibration(**saved["calibration"]), noise, saved["level"])


def _noisy_values(law: Noise, z: Array, trend: Array, noise: Array | None) -> Array:
    found = law.mean_and_variance(z, trend[:, 0])[0] if noise is None else law.values(z, trend[:, 0], noise[:, 0])
    return found[:, None]
