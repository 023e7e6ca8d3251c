"""Every fitted study as a model of the UM-Bridge protocol 1.0: one vector of inputs, and one of outputs."""

from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from pydantic import BaseModel, FiniteFloat, TypeAdapter, ValidationError

from core.arrays import Array
from core.spec import brief
from service import limits
from service.api import routing
from service.api.results import wait_for
from service.api.routing import context_of
from service.errors import Conflict, Invalid, NotFound, Unavailable
from service.schemas.definition import Definition
from service.schemas.results import ResultQuery
from service.store import jobs
from service.studies.lifecycle import fitted_definitions
from service.studies.predict import predict
from service.studies.results import Order, Pending

router = routing.router("", "UM-Bridge")

_DERIVATIVES = ("Gradient", "ApplyJacobian", "ApplyHessian")
_VECTORS = TypeAdapter(list[list[FiniteFloat]])


class Call(BaseModel):
    """The protocol checks the name before the rest, and ignores other fields."""

    name: str = ""
    input: Any = None


class _ProtocolError(Exception):
    """With the protocol's name for it, and a message."""


def install(app: FastAPI) -> None:
    @app.exception_handler(_ProtocolError)
    async def refused(_: Request, error: _ProtocolError) -> Response:
        return JSONResponse({"error": dict(zip(("type", "message"), error.args, strict=True))}, 400)


@router.get("/Info")
def umbridge_info(request: Request) -> dict[str, Any]:
    return {"protocolVersion": 1.0, "models": list(fitted_definitions(context_of(request), _own_study(request)))}


@router.post("/ModelInfo")
def umbridge_model_info(request: Request, call: Call) -> dict[str, dict[str, bool]]:
    _definition(request, call)
    return {"support": {"Evaluate": True, **dict.fromkeys(_DERIVATIVES, False)}}


@router.post("/InputSizes")
def umbridge_input_sizes(request: Request, call: Call) -> dict[str, list[int]]:
    return {"inputSizes": [len(_definition(request, call).inputs)]}


@router.post("/OutputSizes")
def umbridge_output_sizes(request: Request, call: Call) -> dict[str, list[int]]:
    return {"outputSizes": [_definition(request, call).width]}


@router.post("/Evaluate")
async def umbridge_evaluate(request: Request, call: Call) -> dict[str, list[list[float]]]:
    """The models' mean at one point. Values are in the declared order, with a field's side by side."""
    await run_in_threadpool(_definition, request, call)
    order = Order(call.name, jobs.FIT, ResultQuery(wait=limits.WAIT_SECONDS))
    try:
        answer = await wait_for(request, order, partial(predict, points=partial(_point, call)))
    except Invalid as error:
        raise _ProtocolError("InvalidInput", error.detail) from error
    except (NotFound, Conflict) as error:
        raise _ProtocolError("ModelNotFound", error.detail) from error
    if isinstance(answer, Pending):
        raise Unavailable("not_ready", "the model is still being fitted; send the request again")
    if lacking := [name for name, found in answer.outputs.items() if found is None]:
        raise _ProtocolError("ModelNotFound", f"the output {lacking[0]!r} has too few runs for a model; tell more")
    return {"output": [np.hstack([found["mean"][0] for found in answer.outputs.values() if found]).tolist()]}


@router.post("/Gradient", include_in_schema=False)
@router.post("/ApplyJacobian", include_in_schema=False)
@router.post("/ApplyHessian", include_in_schema=False)
def umbridge_derivative(request: Request, call: Call) -> None:
    _definition(request, call)
    raise _ProtocolError("UnsupportedFeature", "a study supports Evaluate alone")


def _own_study(request: Request) -> str | None:
    """The only one that a solver's token may see."""
    return request.state.token and request.state.token.study


def _definition(request: Request, call: Call) -> Definition:
    if _own_study(request) in (None, call.name) and (found := fitted_definitions(context_of(request), call.name)):
        return found[call.name]
    raise _ProtocolError("ModelNotFound", f"no study {brief(call.name)} has enough runs for a model; /Info lists them")


def _point(call: Call, definition: Definition) -> Array:
    with suppress(ValidationError):
        if [len(vector) for vector in _VECTORS.validate_python(call.input, strict=True)] == [len(definition.inputs)]:
            return np.array(call.input, float)
    raise _ProtocolError("InvalidInput", f"input should be one list of {len(definition.inputs)} numbers in a list")
