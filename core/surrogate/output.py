"""The model of one output, tuned on all its runs. A scalar is treated as a field with one position."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.special import stdtrit

from core.analysis.integration import Rule, cell_masses, sobol_rule
from core.arrays import Array, Indices, Plain
from core.forms.choice import fit_form, load_form
from core.forms.interface import Form
from core.forms.ratio import Ratio
from core.forms.smooth import Smooth
from core.forms.split import Split
from core.inputs.space import InputSpace
from core.randomness import Stream, generator
from core.surrogate.calibration import outside_growth
from core.surrogate.interface import Expansion, SurrogateSpec
from core.surrogate.scaling import Scaling
from core.surrogate.support import Support
from core.surrogate.untested import Untested


class Accuracy(NamedTuple):
    """Shares of the output's variance."""

    relative_mse: float = 0.0  # expected of new runs from the inputs' distribution, with their noise
    noise: float = 0.0
    held_out_bound: float = 0.0  # an upper confidence limit, from the held-out errors alone


@dataclass(frozen=True, eq=False)
class OutputModel:
    space: InputSpace
    form: Form
    bounds: tuple[float, float]  # as declared
    support: Support  # as declared, or as the runs show it
    scaling: Scaling
    rows: Indices  # of the runs that it was fitted to
    z: Array  # (n, d) those runs
    failed_at: Array  # (k, d) points of the region where runs fail, which is reported apart and so is not untested
    y: Array | None  # (n,) their standardised values, for a scalar
    held_out_errors: Array  # (n,) standardised: a scalar's residuals, or a field's root mean squares
    accuracy: Accuracy
    whole: "OutputModel | None" = None  # if this is a part of a field

    @classmethod
    def fit(
        cls,
        spec: SurrogateSpec,
        space: InputSpace,
        z: Array,
        y: Array,
        seed: int,
        bounds: tuple[float, float] = (-np.inf, np.inf),
        failed_at: Array | None = None,
    ) -> Self:
        """`y` has shape (n,) or (n, positions), and is NaN where a run has no value. The output keeps its `bounds`."""
        y = y.reshape(len(y), -1)
        rows = np.flatnonzero(~np.isnan(y[:, 0]))
        rows = rows[_distinct(z[rows], y[rows, :: -(-y.shape[1] // 8)])]
        if len(rows) > spec.most_runs:
            rows = np.sort(generator(seed, Stream.SUBSET).choice(rows, spec.most_runs, replace=False))
        z, scaling = z[rows], Scaling.of(y[rows])
        form, support, held_out = fit_form(spec, space, z, y[rows], scaling, Support(*bounds))
        y = scaling.standardise(y[rows])
        scalar = y[:, 0] if y.shape[1] == 1 else None
        errors = np.sqrt(np.mean((y - held_out) ** 2, axis=1)) if scalar is None else scalar - held_out[:, 0]
        failed_at = z[:0] if failed_at is None else failed_at
        model = cls(space, form, bounds, support, scaling, rows, z, failed_at, scalar, errors, Accuracy())
        return replace(model, accuracy=model._measured(seed)) if scaling.scale else model

    def _measured(self, seed: int) -> Accuracy:
        rule = sobol_rule(self.space, 12 if self.size == 1 else 9, generator(seed, Stream.DRAWS))
        if self.has_pole:  # no variance exists, so the few points nearest to the pole are left out
            distance = np.abs(self.form.mean(rule.z)[:, 0])
            near = distance <= np.quantile(distance, 0.99, weights=rule.weights, method="inverted_cdf")
            rule = Rule(rule.z[near], rule.weights[near] / rule.weights[near].sum(), rule.noise[near])
        form = self._condensed
        mean, variance = form.mean(rule.z), form.variance(rule.z)
        if self.size == 1:
            mean, variance = self._clipped(mean, variance)
        noise = float(rule.weights @ form.noise_variance(rule.z).mean(axis=1))
        untested = float(rule.weights @ self.untested.std(rule.z) ** 2 * np.mean(self._spread**2))
        error = float(rule.weights @ variance.mean(axis=1)) + noise + untested
        total = float(np.mean(rule.weights @ (mean - rule.weights @ mean) ** 2)) + error + 1e-200
        # A few runs rule the sum, so Student's t has Satterthwaite's (1946) degrees of freedom.
        shares = self.masses * self.held_out_errors**2 + 1e-100
        bound = shares.sum() * (stdtrit(max(shares.sum() ** 2 / (shares @ shares), 2), 0.975) / 1.96) ** 2
        return Accuracy(error / total, noise / total, float(bound / total))

    @property
    def relative_mse(self) -> float:
        return self.accuracy.relative_mse

    @property
    def noise_share(self) -> float:
        return self.accuracy.noise

    @property
    def size(self) -> int:
        return len(self.scaling.shift)

    @property
    def is_noisy(self) -> bool:
        """Less than this is a kernel model's guard against rounding."""
        return self.noise_share > 1e-8

    @property
    def limits(self) -> tuple[float, float]:
        """That the output keeps: its bounds, or the point masses at its ends if the runs have tested those."""
        return self.bounds if self.untested.is_open else (self.support.lower, self.support.upper)

    @property
    def is_plain(self) -> bool:
        return isinstance(self.form, Smooth) and not self.support.masses

    @property
    def is_continuous(self) -> bool:
        return not (isinstance(self.form, Split) or self.support.masses)

    @property
    def has_pole(self) -> bool:
        return isinstance(self.form, Ratio)

    @property
    def cost(self) -> int:
        """Roughly the nanoseconds that one point's prediction takes."""
        return self.form.cost

    @cached_property
    def masses(self) -> Array:
        """The input probability that each run stands for."""
        return cell_masses(self.space, self.z)

    @cached_property
    def untested(self) -> Untested:
        if self.whole:
            return self.whole.untested
        tried = np.vstack([self.z, self.failed_at])
        return Untested.of(self.space, tried, lambda z: self._condensed.values(z, None) / self._growth)

    @cached_property
    def _condensed(self) -> Form:
        return self.form.condensed() if isinstance(self.form, Smooth) and self.size > 1 else self.form

    @cached_property
    def _growth(self) -> float:
        """The output's spread over the inputs' distribution, beside that over the runs. A fall counts only by half."""
        if self.whole:
            return self.whole._growth
        rule = sobol_rule(self.space, 8, np.random.default_rng(0))
        values = self._condensed.values(rule.z, None)
        spread = np.sqrt(np.mean(rule.weights @ (values - rule.weights @ values) ** 2))
        return 1.0 if self.has_pole else float(max(spread, np.sqrt(spread), 0.1))

    @cached_property
    def _spread(self) -> Array:
        """The standard deviation that a hidden effect is measured by, shape (positions,)."""
        if not self.untested.terms or not self.scaling.scale:
            return np.zeros(self.size)
        if self.y is None and isinstance(self.form, Smooth):
            return self._growth * self.form.components.spread
        return np.full(1, self._growth)

    def at(self, positions: Indices) -> "OutputModel":
        """A part of a field."""
        if self.size == 1:
            return self
        assert isinstance(self.form, Smooth)
        scaling = Scaling(self.scaling.shift[positions], self.scaling.scale)
        return replace(self, form=self.form.at(positions), scaling=scaling, whole=self.whole or self)

    def expansion(self) -> Expansion | None:
        """If the values are a sum of orthonormal polynomials in the inputs themselves."""
        if not isinstance(self.form, Smooth) or self.space.copula is not None:
            return None
        if not self.support.is_unlimited:
            mean = self.form.mean(self.untested.sample)
            if np.any(self.support.settle(mean, self.scaling) != mean):
                return None
        return self.form.expansion()

    def restore(self, standardised: Array) -> Array:
        return self.support.restore(standardised, self.scaling)

    def mean(self, z: Array) -> Array:
        """In the output's units, shape (m, positions), as for the standard deviation."""
        return self.restore(self.form.mean(z))

    def std(self, z: Array) -> Array:
        """Of the difference between the mean and a new run, with its noise. Infinite where the runs say nothing."""
        variance = outside_growth(z, self.z)[:, None] ** 2 * self.form.variance(z) + self.form.noise_variance(z)
        if not self.support.is_unlimited:
            variance = self._clipped(self.form.mean(z), variance)[1]
        std = self.scaling.scale * np.hypot(np.sqrt(variance), self._hidden_std(z))
        return np.where(self.untested.open_at(z)[:, None], np.inf, std)

    def _hidden_std(self, z: Array) -> Array:
        """Of what the runs have not tested. Effects often multiply, so it grows where the output is far out."""
        if not self.untested.terms:
            return np.zeros((len(z), 1))
        unusual = np.minimum(np.abs(self.form.mean(z)), 10 * self._spread)
        return self.untested.std(z)[:, None] * np.maximum(self._spread, unusual)

    def _clipped(self, mean: Array, variance: Array) -> tuple[Array, Array]:
        """Far past a bound, no doubt is left."""
        inside = self.support.clip(mean, self.scaling)
        return inside, np.maximum(np.sqrt(variance) - np.abs(mean - inside) / 3, 0) ** 2

    def noise_std(self) -> Array:
        """In the output's units, shape (positions,): its root mean square over the runs."""
        return self.scaling.scale * np.sqrt(self.form.noise_variance(self.z).mean(axis=0)) * self.is_noisy

    def values(self, z: Array, noise: Array | None) -> Array:
        """Standardised, shape (m, positions). `noise` holds standard normal numbers, shape (m, 1), to include it."""
        return self._possible(self.form.values(z, noise), noise)

    def samples(self, z: Array, count: int, rng: np.random.Generator, noise: Array | None = None) -> Iterator[Array]:
        """`values` of `count` other simulators that the runs allow."""
        samples, hidden = self.form.samples(z, count, rng, noise), self._hidden_std(z)
        if hidden.any():
            shapes = self.untested.shapes(z, count, rng)
            samples = (sample + hidden * shape[:, None] for sample, shape in zip(samples, shapes, strict=True))
        return (self._possible(sample, noise) for sample in samples)

    def _possible(self, values: Array, noise: Array | None) -> Array:
        is_average = noise is None and self.is_noisy
        return (self.support.clip if is_average else self.support.settle)(values, self.scaling)

    def describe(self, kind: str) -> Plain:
        return self.form.describe(self.scaling, kind)

    def saved(self) -> Plain:
        scaling = {"shift": self.scaling.shift, "scale": self.scaling.scale}
        runs = {key: getattr(self, key) for key in ("rows", "z", "failed_at", "y", "held_out_errors")}
        limits = {"bounds": Support(*self.bounds).saved(), "support": self.support.saved()}
        return {"form": self.form.saved(), "accuracy": list(self.accuracy)} | limits | scaling | runs

    @classmethod
    def load(cls, spec: SurrogateSpec, space: InputSpace, saved: Plain) -> Self:
        rows, z, errors, shift = (np.array(saved[key]) for key in ("rows", "z", "held_out_errors", "shift"))
        form, scaling = load_form(spec, space, saved["form"]), Scaling(shift, saved["scale"])
        declared, support = Support.load(saved["bounds"]), Support.load(saved["support"])
        y = None if saved["y"] is None else np.array(saved["y"])
        bounds, accuracy = (declared.lower, declared.upper), Accuracy(*saved["accuracy"])
        failed_at = np.reshape(saved["failed_at"], (-1, space.dimension))
        return cls(space, form, bounds, support, scaling, rows, z, failed_at, y, errors, accuracy)


def _distinct(z: Array, y: Array) -> Indices:
    """The rows that count. A run told twice adds nothing, and would persuade a model that there is no noise.

    But where repeats differ, and different points share values, equal repeats are chance and each is evidence.
    """
    rows = np.sort(np.unique(np.hstack([z, y]), axis=0, return_index=True)[1])
    if len(rows) < len(z) and max(len(np.unique(part[rows], axis=0)) for part in (z, y)) < len(rows):
        return np.arange(len(z))
    return rows
