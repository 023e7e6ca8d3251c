"""What the service computes from a study's runs."""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, FiniteFloat, field_validator

from core.analysis.quantity import Selector, Threshold
from core.spec import Spec
from service import limits
from service.schemas.common import Query, Reply, Wait

Trust = Literal["good", "fair", "poor"]
Figure = float | list[float | None] | None
"""A list for a field."""


class ResultQuery(Query):
    wait: Wait = limits.DEFAULT_WAIT_SECONDS
    fresh: bool = True
    """False gives the newest stored result at once, which may lack the last fifth of the runs."""
    version: Annotated[int, Field(ge=0, le=limits.LARGEST_INTEGER)] | None = None
    """Accept a result for this version of the study or a later one. A 202's `Location` sets it."""


class StatisticQuery(ResultQuery):
    noise: Literal["include", "exclude"] = "include"
    """Whether the statistics of a noisy output count its noise."""


class NotReady(Reply):
    detail: str
    location: str


class Estimate(Reply):
    """A value with a 95% interval that covers surrogate and integration error. Each is a list for a field.

    An end is null where it is open: the runs set no limit, or the moment does not exist.
    """

    value: Figure
    lower: Figure
    upper: Figure


class Provenance(Reply):
    software: str
    seed: int
    hash: str
    """SHA-256 of the definition and the completed runs."""
    version: int
    """Of the study. It rises with each change to its results."""


class Report(Reply):
    runs: int
    """The completed runs that models can use."""
    warnings: list[str]
    failing_region: Estimate | None
    """If runs have failed: the input probability of the region where they do. Statistics extrapolate into it."""
    far_share: float
    """The input probability where the runs have not tested the model, as between a grid's levels."""
    provenance: Provenance


class Moments(Reply):
    runs: int
    mean: Estimate
    std: Estimate
    skewness: Estimate
    kurtosis: Estimate
    """3 for a normal law."""
    noise_std: Figure
    """Of the part of a run's value that the inputs do not explain."""


class MomentsReport(Report):
    outputs: dict[str, Moments | None]
    """null for an output with too few runs."""


class SobolIndices(Reply):
    first: dict[str, Estimate]
    """By input: the share of the variance that it causes alone."""
    total: dict[str, Estimate]
    """By input: the share that it causes alone or with others."""


class Sobol(SobolIndices):
    field: SobolIndices | None
    """For a field: the indices of the whole, which weight the positions by their variance."""


class SobolReport(Report):
    definition: str
    outputs: dict[str, Sobol | None]


class ProbabilityQuery(Threshold, StatisticQuery):
    model_config = ConfigDict(strict=False)

    failed_runs: Literal["upper", "failure", "ignore"] = "upper"
    """The region where the solver fails: counted in the interval's upper end, in the value too, or not at all."""


class ProbabilityReport(Report):
    output: str
    probability: Estimate
    runs_above: int
    runs_below: int
    """A run at the threshold itself counts on the side that is not the event's."""


class DistributionQuery(Selector, StatisticQuery):
    model_config = ConfigDict(strict=False)

    quantile: Annotated[list[Annotated[float, Field(gt=0, lt=1)]], Field(max_length=limits.QUANTILES)] = Field(
        default=[0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99]
    )
    """The levels. Repeat the parameter, or separate them by commas."""

    @field_validator("quantile", mode="before")
    @classmethod
    def _split(cls, given: Any) -> Any:
        return [level for part in given for level in str(part).split(",")]


class PointMass(Reply):
    value: float
    probability: Estimate


class DistributionReport(Report):
    output: str
    grid: list[float | None]
    """Ascending, within the output's range. The steps widen in long tails."""
    pdf: list[float | None]
    """Without the point masses."""
    cdf: list[float]
    quantiles: dict[str, Estimate]
    masses: list[PointMass]
    """The values that hold probability of their own, such as a clipped output's limit, or 0 and 1."""


class ResponseQuery(Selector, ResultQuery):
    model_config = ConfigDict(strict=False)


class Curve(Reply):
    x: list[float]
    mean: list[float | None]
    std: list[float | None]


class ResponseReport(Report):
    output: str
    inputs: dict[str, Curve]
    """Along the middle 99% of each input's law, with the other inputs at their medians."""


class HeldOut(Reply):
    """Each run's value, and its prediction by a model that did not see it."""

    ids: list[str]
    actual: list[float] | None = None
    predicted: list[float | None] | None = None
    rms_error: list[float | None] | None = None
    """For a field, in place of the two above: over its positions."""


class ModelSummary(Reply):
    """Further fields depend on the kind, such as `hyperparameters`."""

    model_config = ConfigDict(extra="allow")

    kind: str
    trust: Trust
    verdict: str
    """In plain words."""
    runs: int
    relative_mse: float
    """The expected squared error on new runs, with their noise, over the output's variance."""
    noise_std: Figure
    held_out: HeldOut


class ModelReport(Report):
    outputs: dict[str, ModelSummary | None]


class HistoryEntry(Moments):
    relative_mse: float


class HistoryStep(Reply):
    runs: int
    hash: str
    outputs: dict[str, HistoryEntry | None]


class HistoryReport(Report):
    history: list[HistoryStep]
    """What the first runs gave, in their order of arrival. The last step has them all."""


class PredictRequest(Spec):
    inputs: dict[str, Annotated[list[FiniteFloat], Field(max_length=limits.PREDICT_POINTS, fail_fast=True)]]
    """One list of values for each input."""
    std: bool = False


class PackedQuery(ResultQuery):
    std: Annotated[bool, Field(exclude=True)] = False


class Prediction(Reply):
    mean: list[Figure]
    std: list[Figure] | None = None


class PredictReport(Report):
    outputs: dict[str, Prediction | None]
