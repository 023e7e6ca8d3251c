"""The definition of a study."""

from collections import Counter
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, FiniteFloat, model_validator

from core.arrays import Array
from core.inputs.marginals import AnyMarginal
from core.inputs.space import InputSpace
from core.sampling.criteria import AnySampling, AutoCriterion
from core.spec import Name, Spec, brief, unknown_name
from core.surrogate.kinds import AnySurrogate, AutoSurrogate
from core.surrogate.output import fewest_runs
from service import limits

STUDY_NAME = r"^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$"


def _auto_unless_given(tag: str) -> BeforeValidator:
    def with_tag(given: Any) -> Any:
        return {tag: "auto", **given} if isinstance(given, dict) else given

    return BeforeValidator(with_tag)


class Output(Spec):
    name: Name
    lower: FiniteFloat | None = None
    """A value below this is stored, but counts as missing."""
    upper: FiniteFloat | None = None
    """A value above this is stored, but counts as missing."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.lower is not None and self.upper is not None and self.lower >= self.upper:
            raise ValueError(f"lower ({self.lower:g}) must be below upper ({self.upper:g})")
        return self


class Definition(Spec):
    name: Annotated[str, Field(pattern=STUDY_NAME)] | None = None
    """The study's address: letters, digits and `._~-`. Generated when absent."""
    inputs: Annotated[list[AnyMarginal], Field(min_length=1, max_length=limits.INPUTS)]
    outputs: Annotated[list[Output], Field(min_length=1, max_length=limits.OUTPUTS)]
    budget: Annotated[int, Field(ge=1, le=limits.LARGEST_INTEGER)] | None = None
    """Ask stops once completed, failed and pending runs reach it."""
    initial_size: Annotated[int, Field(ge=1, le=limits.INITIAL_SIZE)] | None = None
    """Completed runs before the model guides the sampling: 10 for each input, or half the budget if less."""
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    lease_seconds: Annotated[float, Field(gt=0, le=limits.LEASE_SECONDS)] = 86_400.0
    """How long a run stays pending before its point is handed out again."""
    surrogate: Annotated[AnySurrogate, _auto_unless_given("kind")] = AutoSurrogate(kind="auto")
    sampling: Annotated[AnySampling, _auto_unless_given("criterion")] = AutoCriterion(criterion="auto")

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        name, uses = Counter(self.input_names + self.output_names).most_common(1)[0]
        if uses > 1:
            raise ValueError(f"the name {brief(name)} is used {uses} times in inputs and outputs; rename one")
        for name in self.leading_outputs:
            if name not in self.output_names:
                raise ValueError(f"sampling.outputs: {unknown_name('output', name, self.output_names)}")
        return self

    @cached_property
    def input_names(self) -> list[str]:
        return [marginal.name for marginal in self.inputs]

    @cached_property
    def output_names(self) -> list[str]:
        return [output.name for output in self.outputs]

    @property
    def leading_outputs(self) -> list[str]:
        return self.sampling.outputs or self.output_names

    @cached_property
    def space(self) -> InputSpace:
        return InputSpace(tuple(self.inputs))

    @property
    def design_size(self) -> int:
        """`initial_size`, or its default."""
        usual = 10 * len(self.inputs)
        default = usual if self.budget is None else min(usual, self.budget // 2)
        return self.initial_size or max(default, fewest_runs(len(self.inputs)))

    def within_bounds(self, values: Array) -> Array:
        """Stored output values, shape (..., outputs), with NaN for those that count as missing."""
        lower = [-np.inf if output.lower is None else output.lower for output in self.outputs]
        upper = [np.inf if output.upper is None else output.upper for output in self.outputs]
        return np.where((lower <= values) & (values <= upper), values, np.nan)
