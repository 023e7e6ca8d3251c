"""Routes of the results."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, TypeVar

from fastapi import Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from service.api import routing
from service.api.routing import context_of, waiters_of
from service.schemas.results import (
    DistributionQuery,
    DistributionReport,
    HistoryReport,
    ModelReport,
    MomentsReport,
    NotReady,
    PackedQuery,
    PredictReport,
    PredictRequest,
    ProbabilityQuery,
    ProbabilityReport,
    ResponseQuery,
    ResponseReport,
    ResultQuery,
    SobolReport,
    StatisticQuery,
)
from service.store import jobs
from service.studies.context import Context
from service.studies.predict import named_points, packed_points, predict
from service.studies.results import Order, Pending, fetch

router = routing.router("/v1/studies/{name}", "Results")

_LATER: dict[int | str, dict[str, Any]] = {
    202: {"model": NotReady, "description": "Not ready within `wait`. Send the request again, to `Location`"}
}
Answer = TypeVar("Answer")
Options = Annotated[ResultQuery, Query()]
StatisticOptions = Annotated[StatisticQuery, Query()]


@router.get("/moments", response_model=MomentsReport, responses=_LATER)
async def read_moments(request: Request, name: str, query: StatisticOptions) -> Response:
    """Mean, standard deviation, skewness and kurtosis of each output."""
    return await _result(request, name, "moments", query)


@router.get("/sobol", response_model=SobolReport, responses=_LATER)
async def read_sobol_indices(request: Request, name: str, query: StatisticOptions) -> Response:
    """How much of each output's variance each input causes."""
    return await _result(request, name, "sobol", query)


@router.get("/distribution", response_model=DistributionReport, responses=_LATER)
async def read_distribution(request: Request, name: str, query: Annotated[DistributionQuery, Query()]) -> Response:
    """Density, distribution function and quantiles of one output."""
    return await _result(request, name, "distribution", query)


@router.get("/probability", response_model=ProbabilityReport, responses=_LATER)
async def read_probability(request: Request, name: str, query: Annotated[ProbabilityQuery, Query()]) -> Response:
    """The probability that an output is above or below a threshold."""
    return await _result(request, name, "probability", query)


@router.get("/response", response_model=ResponseReport, responses=_LATER)
async def read_response(request: Request, name: str, query: Annotated[ResponseQuery, Query()]) -> Response:
    """How one output changes along each input."""
    return await _result(request, name, "response", query)


@router.get("/model", response_model=ModelReport, responses=_LATER)
async def read_model(request: Request, name: str, query: Options) -> Response:
    """Each output's model, and how far it can be trusted."""
    return await _result(request, name, "model", query)


@router.get("/history", response_model=HistoryReport, responses=_LATER)
async def read_history(request: Request, name: str, query: Options) -> Response:
    """The moments and the model's error against the number of runs."""
    return await _result(request, name, "history", query)


@router.post("/predict", response_model=PredictReport, responses=_LATER)
async def predict_outputs(request: Request, name: str, body: PredictRequest, query: Options) -> Response:
    """The models' values at points of your choosing."""
    use_case = partial(predict, points=partial(named_points, body.inputs), std=body.std)
    answer = await wait_for(request, Order(name, jobs.FIT, query), use_case)
    return _reply(request, answer if isinstance(answer, Pending) else await run_in_threadpool(answer.json))


@router.post("/predict/packed", responses=_LATER, openapi_extra=routing.raw_body("Each input's values in turn"))
async def predict_packed(request: Request, name: str, query: Annotated[PackedQuery, Query()]) -> Response:
    """The same for many points, as little-endian float64. The reply is a line of JSON with shapes, then the arrays."""
    points = partial(packed_points, await routing.read_file(request))
    answer = await wait_for(request, Order(name, jobs.FIT, query), partial(predict, points=points, std=query.std))
    if isinstance(answer, Pending):
        return _not_ready(request, answer)
    return Response(await run_in_threadpool(answer.packed), media_type="application/octet-stream")


async def wait_for(
    request: Request, order: Order, use_case: Callable[[Context, Order], Answer | Pending]
) -> Answer | Pending:
    """Pending only once the order's `wait` is spent."""

    def attempt(patient: bool) -> Answer | Pending | None:
        nonlocal order
        answer = use_case(context_of(request), order)
        if not isinstance(answer, Pending):
            return answer
        # Later tells do not move the goal.
        order = replace(order, query=order.query.model_copy(update={"version": answer.version}))
        return None if patient else answer

    return await waiters_of(request).poll(request, jobs.Lane(order.study, proposing=False), order.query.wait, attempt)


async def _result(request: Request, name: str, kind: str, query: ResultQuery) -> Response:
    return _reply(request, await wait_for(request, Order(name, kind, query), fetch))


def _reply(request: Request, answer: bytes | Pending) -> Response:
    return Response(answer, media_type="application/json") if isinstance(answer, bytes) else _not_ready(request, answer)


def _not_ready(request: Request, pending: Pending) -> Response:
    url = request.url.include_query_params(version=pending.version)
    reply = NotReady(detail="the result is still being computed", location=f"{url.path}?{url.query}")
    headers = {"Location": reply.location, "Retry-After": "1"}
    return Response(reply.model_dump_json(), 202, headers, "application/json")
