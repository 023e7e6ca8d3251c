"""Puts the HTTP application together."""

from fastapi import FastAPI
from fastapi.responses import RedirectResponse
from fastapi_offline import FastAPIOffline

from service.api import problems, results, runs, studies
from service.api.guards import Guards
from service.api.waiting import Waiters
from service.schemas.common import Health, Problem
from service.studies.context import Context
from service.version import VERSION


def create_app(context: Context, waiters: Waiters) -> FastAPI:
    app = FastAPIOffline(
        title="emulant",
        version=VERSION,
        summary="Ask where to run your simulator, tell the result, and read the statistics.",
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.context, app.state.waiters = context, waiters
    app.add_middleware(Guards)
    problems.install(app)
    for module in (runs, results, studies):
        app.include_router(module.router)

    @app.get("/health", tags=["Server"], responses={400: {"model": Problem}})
    async def health() -> Health:
        """The process is alive."""
        return Health(status="ok", version=VERSION)

    @app.get("/", include_in_schema=False)
    async def home() -> RedirectResponse:
        return RedirectResponse("/docs")

    return app
