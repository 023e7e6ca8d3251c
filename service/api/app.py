"""Puts the HTTP application together."""

from typing import Any

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from service.api import dashboard, laws, monitoring, problems, results, runs, studies, umbridge
from service.api.access import Access
from service.api.waiting import Waiters
from service.schemas.common import Problem
from service.studies.context import Context
from service.version import VERSION


def create_app(context: Context, waiters: Waiters, access: Access) -> FastAPI:
    app = FastAPIOffline(
        title="emulant",
        version=VERSION,
        summary="Ask where to run your simulator, tell the result, and read the statistics.",
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.context, app.state.waiters, app.state.access = context, waiters, access
    app.add_middleware(monitoring.Recorder)
    problems.install(app)
    umbridge.install(app)
    for module in (runs, results, studies, laws, umbridge, monitoring, dashboard):
        app.include_router(module.router)

    describe = app.openapi

    def with_tokens_and_problems() -> dict[str, Any]:
        schema, problem = describe(), Problem.model_json_schema(ref_template="#/components/schemas/{model}")
        schema["components"]["schemas"] |= {**problem.pop("$defs"), "Problem": problem}
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        return schema | {"security": [{"token": []}, {}]}

    app.openapi = with_tokens_and_problems  # type: ignore[method-assign]
    return app
