"""The definition of a study."""

from collections import Counter
from functools import cached_property
from itertools import accumulate
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, FiniteFloat, model_validator

from core.analysis.quantity import Selector
from core.arrays import Array, Mask
from core.ensemble.spec import AutoSurrogate
from core.inputs.copula import Correlation, score_correlations
from core.inputs.marginals import AnyMarginal
from core.inputs.space import InputSpace
from core.sampling.criteria import AnySampling, AutoCriterion
from core.spec import Name, Spec, brief, unknown_name
from core.surrogate.kinds import AnySurrogate
from service import limits
from service.errors import Fault


def _auto_unless_given(tag: str) -> BeforeValidator:
    def with_tag(given: Any) -> Any:
        return {tag: "auto", **given} if isinstance(given, dict) else given

    return BeforeValidator(with_tag)


class Output(Spec):
    name: Name
    size: Annotated[int, Field(ge=1, le=limits.VALUES_IN_A_RUN)] | None = None
    """Makes it a field: a list of this many values."""
    lower: FiniteFloat | None = None
    """A value below this is stored, but counts as missing."""
    upper: FiniteFloat | None = None
    """A value above this is stored, but counts as missing."""
    sentinels: Literal["auto"] | Annotated[list[FiniteFloat], Field(max_length=limits.SENTINELS)] = "auto"
    """The values that mean "no result". By default, `auto`: codes such as -999, if far outside the other values."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.lower is not None and self.upper is not None and self.lower >= self.upper:
            raise ValueError(f"lower ({self.lower:g}) must be below upper ({self.upper:g})")
        return self

    @property
    def bounds(self) -> tuple[float, float]:
        return -np.inf if self.lower is None else self.lower, np.inf if self.upper is None else self.upper

    def shaped(self, values: Array) -> Array:
        """Without the last axis, of positions, if this is a scalar."""
        return values if self.size else values[..., 0]


class Stop(Spec):
    tolerance: Annotated[float, Field(gt=0, lt=1)]
    """The intervals of mean and standard deviation must reach no further than this share of the latter.

    Under `reliability` sampling, the probability's interval must reach no further than this share of it.
    """
    outputs: Annotated[list[Name], Field(min_length=1)] | None = None
    """The outputs that must converge. By default the scalars, or the fields if there is no scalar."""


Surrogate = Annotated[AnySurrogate, _auto_unless_given("kind")]
Sampling = Annotated[AnySampling, _auto_unless_given("criterion")]
Inputs = Annotated[list[AnyMarginal], Field(min_length=1, max_length=limits.INPUTS)]
Correlations = Annotated[list[Correlation], Field(max_length=limits.CORRELATIONS)]
Outputs = Annotated[list[Output], Field(min_length=1, max_length=limits.OUTPUTS)]
Budget = Annotated[int, Field(ge=1, le=limits.LARGEST_INTEGER)]
Lease = Annotated[float, Field(gt=0, le=limits.LEASE_SECONDS)]


class Definition(Spec):
    name: Annotated[str, Field(pattern=limits.STUDY_NAME)] | None = None
    """The study's address: letters, digits and `._~-`. Generated when absent."""
    inputs: Inputs
    correlations: Correlations = Field(default=[])
    outputs: Outputs
    budget: Budget | None = None
    """Ask stops once completed, failed and pending runs reach it."""
    initial_size: Annotated[int, Field(ge=1, le=limits.INITIAL_SIZE)] | None = None
    """Completed runs before the model guides the sampling: by default 6 plus 3 for each input."""
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    lease_seconds: Lease = 86_400.0
    """How long a run stays pending before its point is handed out again."""
    surrogate: Surrogate = AutoSurrogate(kind="auto")
    sampling: Sampling = AutoCriterion(criterion="auto")
    stop: Stop | None = None

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        name, uses = Counter(self.input_names + self.output_names).most_common(1)[0]
        if uses > 1:
            raise ValueError(f"the name {brief(name)} is used {uses} times in inputs and outputs; rename one")
        for field, leaders in (("sampling", self.sampling.outputs), ("stop", self.stop and self.stop.outputs)):
            for name in leaders or []:
                if name not in self.output_names:
                    raise ValueError(f"{field}.outputs: {unknown_name('output', name, self.output_names)}")
        if isinstance(self.sampling, Selector) and (fault := self.selection_fault(self.sampling)):
            raise ValueError(f"sampling.{fault.field}: {fault.detail}")
        self.space  # noqa: B018  (it refuses impossible correlations)
        if self.width > limits.VALUES_IN_A_RUN:
            raise ValueError(f"the outputs hold {self.width} values, and the limit is {limits.VALUES_IN_A_RUN}")
        return self

    @cached_property
    def input_names(self) -> list[str]:
        return [marginal.name for marginal in self.inputs]

    @cached_property
    def output_names(self) -> list[str]:
        return [output.name for output in self.outputs]

    @property
    def default_leaders(self) -> list[str]:
        return [output.name for output in self.outputs if output.size is None] or self.output_names

    @property
    def sampling_leaders(self) -> list[str]:
        if isinstance(self.sampling, Selector):
            return [self.selected(self.sampling)]
        return self.sampling.outputs or self.default_leaders

    def selected(self, selector: Selector) -> str:
        return selector.output or self.output_names[0]

    def selection_fault(self, selector: Selector) -> Fault | None:
        name, names = self.selected(selector), self.output_names
        if selector.output is None and len(names) > 1:
            return Fault("output", f"the study has {len(names)} outputs; name one, such as {name!r}")
        if name not in names:
            return Fault("output", unknown_name("output", name, names))
        size = self.output(name).size
        if size is None and (selector.index is not None or selector.reduce):
            return Fault("reduce" if selector.reduce else "index", f"{name!r} is not a field; leave it out")
        if size and (selector.index is None) == (selector.reduce is None):
            return Fault("index", f"{name!r} is a field; give either index, or reduce as max or min")
        if size and (selector.index or 0) >= size:
            return Fault("index", f"{name!r} has positions 0 to {size - 1}, got {selector.index}")
        return None

    @cached_property
    def space(self) -> InputSpace:
        copula = score_correlations(self.inputs, self.correlations) if self.correlations else None
        return InputSpace(tuple(self.inputs), copula)

    @property
    def fewest_runs(self) -> int:
        """That a model needs."""
        return min(len(self.inputs) + 2, 10)

    @property
    def design_size(self) -> int:
        """`initial_size`, or its default."""
        usual = self.sampling.initial_size(len(self.inputs))
        default = usual if self.budget is None else min(usual, self.budget // 2)
        return self.initial_size or max(default, self.fewest_runs)

    @cached_property
    def columns(self) -> dict[str, slice]:
        """Where each output lies in a run's stored values."""
        ends = list(accumulate(output.size or 1 for output in self.outputs))
        return dict(zip(self.output_names, map(slice, [0, *ends], ends), strict=False))

    @property
    def width(self) -> int:
        return self.columns[self.outputs[-1].name].stop

    def column_names(self) -> list[str]:
        return [
            f"{output.name}[{index}]" if output.size else output.name
            for output in self.outputs
            for index in range(output.size or 1)
        ]

    def output(self, name: str) -> Output:
        return self.outputs[self.output_names.index(name)]

    def has_value(self, values: Array) -> Mask:
        """From stored values, shape (..., width), to (..., outputs). A field needs every position."""
        starts, (lower, upper) = [part.start for part in self.columns.values()], self._bounds
        return (lower <= np.minimum.reduceat(values, starts, -1)) & (np.maximum.reduceat(values, starts, -1) <= upper)

    @cached_property
    def _bounds(self) -> tuple[tuple[float, ...], ...]:
        return tuple(zip(*(output.bounds for output in self.outputs), strict=True))


class Changes(Spec):
    """What to change in a study. A field that is left out stays."""

    inputs: Inputs | None = None
    """New distributions, for some or all of the inputs, by name."""
    correlations: Correlations | None = None
    """All of them, in place of the present ones."""
    outputs: Outputs | None = None
    """Outputs to add, or new bounds or sentinels for those that exist."""
    budget: Budget | None = None
    """null removes the cap."""
    lease_seconds: Lease | None = None
    surrogate: Surrogate | None = None
    sampling: Sampling | None = None
    stop: Stop | None = None
    """null removes it."""
