"""Wires the service to its database and its way of running jobs, and serves it."""

import ipaddress
import logging
import os
import signal
import socket
import sys
import threading
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import click
import uvicorn
from fastapi import FastAPI

from emulant.cli import options
from emulant.cli.storage import migrated
from service.api.access import Access
from service.api.app import create_app
from service.api.waiting import Waiters
from service.logs import configure_logs
from service.store import data_directory, notices, tokens
from service.store.data_directory import DataDirectoryError
from service.store.database import Database
from service.studies.context import Context, RunnerState
from service.studies.sweeper import sweeping
from worker.pool import Pool
from worker.settings import WorkerSettings

log = logging.getLogger("emulant")


class _Server(uvicorn.Server):
    def __init__(self, app: FastAPI, waiters: Waiters) -> None:
        quiet = uvicorn.Config(app, log_config=None, access_log=False, ws="none", server_header=False)
        quiet.timeout_keep_alive, quiet.timeout_graceful_shutdown = 75, 20
        super().__init__(quiet)
        self._waiters = waiters

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._waiters.close()
        await super().shutdown(sockets)


def run_server(
    data: Path, address: tuple[str, int], workers: int, job_seconds: float, log_level: str, owned: bool
) -> None:
    configure_logs(log_level)
    one_time_token = _follow_owner() if owned else None
    # uvicorn raises the signal again once it has stopped. As an exception, it lets the cleanup below run.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        shared_url, broker_url = options.database_url(), options.broker_url()
        database_url = shared_url or _hold(stack, data)
        listener = stack.enter_context(_listen(*address))
        host, port = listener.getsockname()[:2]
        url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        if not shared_url:
            holder = "another command's own server" if owned else f"the server at {url}"
            data_directory.name_holder(data, f"{holder} (process {os.getpid()})")
        db, waiters = stack.enter_context(closing(migrated(database_url))), Waiters()
        if broker_url:
            context = _with_celery(db, broker_url)
        else:
            pool = Pool(WorkerSettings(database_url, job_seconds, log_level), workers, waiters.notify)
            stack.callback(pool.close)
            context = Context(db, pool.wake, lambda: RunnerState("embedded", workers))
        stack.enter_context(notices.listening(db, waiters.notify))
        stack.enter_context(sweeping(context))
        exposed = not ipaddress.ip_address(host).is_loopback
        server = _Server(create_app(context, waiters, Access(exposed, one_time_token)), waiters)
        _log_start(db, exposed)
        click.echo(f"emulant is listening on {url}")
        server.run([listener])


def _follow_owner() -> str:
    """The command that owns this server sends a token, and closes the pipe when it ends, even if it is killed."""

    def stop_with_owner() -> None:
        os.read(sys.stdin.fileno(), 1)
        signal.raise_signal(signal.SIGTERM)

    token = input()
    threading.Thread(target=stop_with_owner, name="owner", daemon=True).start()
    return token


def _hold(stack: ExitStack, data: Path) -> str:
    try:
        return stack.enter_context(data_directory.held(data))
    except (DataDirectoryError, OSError) as error:
        raise click.ClickException(str(error)) from error


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        raise click.ClickException(
            f"cannot listen on {host}:{port}: {error.strerror}; choose another --port or --host"
        ) from error


def _with_celery(db: Database, broker_url: str) -> Context:
    from worker.broker import Publisher  # slow to load, and only production needs it

    publisher = Publisher(broker_url)

    def state() -> RunnerState:
        workers = publisher.workers()
        return RunnerState("down" if workers is None else "ok", len(workers or []))

    return Context(db, publisher.wake, state)


def _log_start(db: Database, exposed: bool) -> None:
    version = ".".join(map(str, db.engine.dialect.server_version_info or ()))
    log.info("started", extra={"database": db.engine.url.database, db.engine.dialect.name: version})
    with db.read() as tx:
        if exposed and not tokens.any_created(tx):
            log.warning("every request is refused until a token exists; run `emulant token create --role admin`")
