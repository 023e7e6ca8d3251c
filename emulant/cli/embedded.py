"""Wires the service to a process pool and a SQLite file, and serves it."""

import logging
import os
import signal
import socket
import sqlite3
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import click
import uvicorn
from sqlalchemy.exc import DatabaseError

from service.api.app import create_app
from service.api.waiting import Waiters
from service.store import data_directory
from service.store.data_directory import DataDirectoryError
from service.store.database import Database
from service.store.migration import MigrationError, migrate
from service.studies.context import Context
from service.studies.sweeper import sweeping
from worker.pool import Pool

log = logging.getLogger("emulant")


class _Server(uvicorn.Server):
    def __init__(self, context: Context, waiters: Waiters) -> None:
        app = create_app(context, waiters)
        config = uvicorn.Config(
            app,
            log_config=None,
            access_log=False,
            ws="none",
            timeout_keep_alive=75,
            timeout_graceful_shutdown=10,
        )
        super().__init__(config)
        self._waiters = waiters

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._waiters.close()
        await super().shutdown(sockets)


def run_embedded(data: Path, port: int, workers: int) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    log.setLevel(logging.INFO)
    # uvicorn raises the signal again once it has stopped. As an exception, it lets the cleanup below run.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        try:
            database_url = stack.enter_context(data_directory.held(data))
            listener = stack.enter_context(_listen(port))
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            data_directory.name_holder(data, f"the server at {url} (process {os.getpid()})")
            db = stack.enter_context(closing(Database(database_url)))
            migrate(db)
        except (DataDirectoryError, MigrationError) as error:
            raise click.ClickException(str(error)) from error
        except (OSError, DatabaseError) as error:
            raise click.ClickException(f"cannot use {data}: {getattr(error, 'orig', error)}") from error
        waiters = Waiters()
        pool = stack.enter_context(closing(Pool(database_url, workers, waiters.notify)))
        context = Context(db, pool.wake)
        stack.enter_context(sweeping(context))
        server = _Server(context, waiters)
        log.info("data in %s, SQLite %s", data, sqlite3.sqlite_version)
        click.echo(f"emulant is listening on {url}")
        server.run([listener])


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port), backlog=2048)
    except OSError as error:
        raise click.ClickException(f"cannot listen on port {port}: {error.strerror}; choose another --port") from error
