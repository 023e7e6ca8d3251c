"""What the service computes from a study's runs."""

from typing import Annotated

from pydantic import ConfigDict, Field, FiniteFloat

from core.spec import Spec
from service import limits
from service.schemas.common import Query, Reply, Wait


class ResultQuery(Query):
    wait: Wait = limits.DEFAULT_WAIT_SECONDS
    fresh: bool = True
    """False gives the newest stored result at once, though it may lack the last runs."""
    version: Annotated[int, Field(ge=0, le=limits.LARGEST_INTEGER)] | None = None
    """Accept a result for this version of the study or a later one. A 202's `Location` sets it."""


class NotReady(Reply):
    detail: str
    location: str


class Estimate(Reply):
    """A value with a 95% interval that covers surrogate and integration error."""

    value: float | None
    lower: float | None
    upper: float | None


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
    provenance: Provenance


class Moments(Reply):
    runs: int
    mean: Estimate
    std: Estimate
    skewness: Estimate
    kurtosis: Estimate
    """3 for a normal law."""


class MomentsReport(Report):
    outputs: dict[str, Moments | None]
    """null for an output with too few runs."""


class HeldOut(Reply):
    """Each run's value, and its prediction by a model that did not see it."""

    ids: list[str]
    actual: list[float]
    predicted: list[float | None]


class ModelSummary(Reply):
    """Further fields depend on the kind, such as `hyperparameters`."""

    model_config = ConfigDict(extra="allow")

    kind: str
    runs: int
    relative_mse: float
    """The expected squared error on new points, over the output's variance."""
    held_out: HeldOut


class ModelReport(Report):
    outputs: dict[str, ModelSummary | None]


class PredictRequest(Spec):
    inputs: dict[str, Annotated[list[FiniteFloat], Field(max_length=limits.PREDICT_POINTS, fail_fast=True)]]
    """One list of values for each input."""
    std: bool = False


class Prediction(Reply):
    mean: list[float | None]
    std: list[float | None] | None = None


class PredictReport(Report):
    outputs: dict[str, Prediction | None]
