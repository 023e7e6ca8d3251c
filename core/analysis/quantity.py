"""One number taken from an output: a scalar itself, a position of a field, or a field's extreme."""

from collections.abc import Callable
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, FiniteFloat, model_validator

from core.arrays import Array, in_blocks
from core.forms.smooth import Smooth
from core.spec import Name, Spec
from core.surrogate.output import OutputModel
from core.surrogate.scaling import Scaling

_ACCURATE = 1e-4
"""A relative held-out error that no second model is fitted to improve on."""


class Selector(Spec):
    output: Name | None = None
    """Needed if there are several."""
    index: Annotated[int, Field(ge=0)] | None = None
    """A position of a field, from 0."""
    reduce: Literal["max", "min"] | None = None
    """A field's largest or smallest value."""

    def pick(self, values: Array) -> Array:
        """From shape (m, positions) to (m,)."""
        return getattr(np, self.reduce)(values, axis=1) if self.reduce else values[:, self.index or 0].copy()


class Threshold(Selector):
    above: FiniteFloat | None = None
    below: FiniteFloat | None = None

    @model_validator(mode="after")
    def _one_side(self) -> Self:
        if (self.above is None) == (self.below is None):
            raise ValueError("give either above or below")
        return self

    @property
    def level(self) -> float:
        return self.above or self.below or 0.0

    def margin(self, values: Array) -> Array:
        """Negative past the threshold."""
        with np.errstate(over="ignore"):
            return values - self.level if self.above is None else self.level - values


class Quantity:
    def __init__(self, model: OutputModel, selector: Selector, noisy: bool = True) -> None:
        self.model = model if selector.index is None else model.at(np.array([selector.index]))
        self.selector = Selector(reduce=selector.reduce)
        self.includes_noise = noisy and model.is_noisy

    @classmethod
    def best(
        cls, field: OutputModel, selector: Selector, y: Array, refit: Callable[[Array], OutputModel], noisy: bool = True
    ) -> Self:
        """From the field's model, or from one that `refit` makes of the runs' own values of the quantity.

        A field's model blurs a peak that moves and a value that is clipped, while the number itself may be simple.
        `y` holds every run's field.
        """
        whole = cls(field, selector, noisy)
        if field.size == 1 or not isinstance(field.form, Smooth) or not field.scaling.scale:
            return whole
        told = y[field.rows]
        actual, held_out = (
            selector.pick(told),
            selector.pick(field.restore(field.form.held_out(field.scaling.standardise(told)))),
        )
        own = Scaling.of(actual)
        error = field.masses @ (own.standardise(held_out) - own.standardise(actual)) ** 2
        if own.scale and error < _ACCURATE:
            return whole
        scalar = refit(selector.pick(y))
        is_better = scalar.masses @ scalar.held_out_errors**2 < error or scalar.support.masses
        return cls(scalar, Selector(), noisy) if is_better else whole

    def of(self, standardised: Array) -> Array:
        """In the output's units, from standardised values of shape (m, positions)."""
        return self.selector.pick(self.model.restore(standardised))

    def at(self, z: Array, noise: Array) -> Array:
        """`noise` holds standard normal numbers, shape (m, 1)."""

        def of_block(block: Array) -> Array:
            return self.of(self.model.values(block[:, :-1], block[:, -1:] if self.includes_noise else None))

        return in_blocks(of_block, np.hstack([z, noise]), self.model.size)

    def std(self, z: Array) -> Array:
        """The model's. For an extreme, the largest over the positions."""
        widest = Selector(reduce=self.selector.reduce and "max")
        return in_blocks(lambda block: widest.pick(self.model.std(block)), z, self.model.size)
