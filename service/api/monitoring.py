"""Routes for orchestrators and Prometheus, and the record of each request."""

import logging
import time
from collections.abc import Iterator

from fastapi import Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, REGISTRY, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service.api import routing
from service.api.routing import context_of, waiters_of
from service.schemas.common import Health, Readiness
from service.store import census
from service.version import VERSION

_REQUESTS = Counter("emulant_requests", "Requests answered", ["route", "status"])
_SECONDS = Histogram(
    "emulant_request_seconds", "Time to answer", ["route"], buckets=(0.002, 0.005, 0.02, 0.1, 0.5, 2, 10, 60, 300)
)

router = routing.router("", "Server")
log = logging.getLogger(__name__)


@router.get("/health")
async def health() -> Health:
    """The process is alive."""
    return Health(status="ok", version=VERSION)


@router.get("/ready", responses={503: {"description": "The database is unreachable"}})
def ready(request: Request) -> Readiness:
    """The database answers. Results are taken even with no broker or worker, so those only show in the body."""
    with context_of(request).db.read() as tx:
        token_required = request.app.state.access.needs_token(tx)
    return Readiness(database="ok", token_required=token_required, **context_of(request).runner_state()._asdict())


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def metrics(request: Request) -> Response:
    """For Prometheus."""
    return Response(generate_latest(REGISTRY) + generate_latest(_Gauges(request)), media_type=CONTENT_TYPE_PLAIN_0_0_4)


class _Gauges:
    def __init__(self, request: Request) -> None:
        self._request = request

    def collect(self) -> Iterator[GaugeMetricFamily]:
        context = context_of(self._request)
        with context.db.read() as tx:
            counted = census.take(tx)
        runner = context.runner_state()
        yield GaugeMetricFamily("emulant_studies", "Stored studies", counted.studies)
        yield GaugeMetricFamily("emulant_workers", "Workers that answer", runner.workers)
        yield GaugeMetricFamily("emulant_broker_up", "0 if the broker is down", runner.broker != "down")
        yield GaugeMetricFamily("emulant_waiting_requests", "In this process", waiters_of(self._request).count)
        for name, label, counts in (("runs", "status", counted.runs), ("jobs", "state", counted.jobs)):
            family = GaugeMetricFamily(f"emulant_{name}", f"By {label}, over all studies", labels=[label])
            for value, count in counts.items():
                family.add_metric([value], count)
            yield family


class Recorder:
    """Counts, times and logs requests. It never sees a header or a query, where a token could be."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        start, status = time.perf_counter(), 500

        async def noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, noting_status)
        finally:
            route, seconds = getattr(scope.get("route"), "name", "other"), time.perf_counter() - start
            _REQUESTS.labels(route, status).inc()
            _SECONDS.labels(route).observe(seconds)
            study = scope.get("path_params", {}).get("name")
            details = {"route": route, "status": status, "study": study and study[:100], "seconds": round(seconds, 4)}
            log.log(logging.INFO if status >= 400 else logging.DEBUG, "request", extra=details)
        return None
