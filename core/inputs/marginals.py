"""The laws that users can name."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from core.inputs.atomic import Constant, Discrete, Empirical
from core.inputs.families import (
    Beta,
    Exponential,
    Gamma,
    Gumbel,
    Lognormal,
    Loguniform,
    Normal,
    Triangular,
    Uniform,
    Weibull,
)


def _constant_if_without_spread(given: Any) -> Any:
    """Anything else that is wrong with it is left for its own family to name."""
    if not isinstance(given, dict) or len(given) != 4 or "name" not in given:
        return given
    family, value = given.get("distribution"), given.get("mean", given.get("lower"))
    if not isinstance(value, int | float) or (value <= 0 and family not in ("uniform", "normal", "gumbel")):
        return given
    no_width = family in ("uniform", "loguniform") and given.get("lower") == given.get("upper") == value
    no_std = (
        family in ("normal", "gumbel", "lognormal", "weibull", "gamma") and "mean" in given and given.get("std") == 0
    )
    return {"name": given["name"], "distribution": "constant", "value": value} if no_width or no_std else given


AnyMarginal = Annotated[
    Uniform
    | Loguniform
    | Normal
    | Lognormal
    | Gumbel
    | Weibull
    | Gamma
    | Exponential
    | Beta
    | Triangular
    | Empirical
    | Discrete
    | Constant,
    Field(discriminator="distribution"),
    BeforeValidator(_constant_if_without_spread),
]
