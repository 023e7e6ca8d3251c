"""`emulant serve` and `emulant worker`."""

import gc
from pathlib import Path

import click

from emulant.cli import options


@click.command()
@options.data
@click.option(
    "--host",
    default="127.0.0.1",
    envvar="EMULANT_HOST",
    show_default=True,
    help="Any other than loopback requires tokens.",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    envvar="EMULANT_PORT",
    show_default=True,
    help="0 takes a free one.",
)
@click.option(
    "--workers",
    type=click.IntRange(2, 256),
    default=2,
    show_default=True,
    help="Processes that fit models. Unused if EMULANT_BROKER_URL is set.",
)
@options.job_seconds
@options.log_level
@click.option("--owned", is_flag=True, hidden=True)
def serve(data: Path, host: str, port: int, workers: int, job_seconds: float, log_level: str, owned: bool) -> None:
    """Run the service.

    It needs nothing else. For production, EMULANT_DATABASE_URL names a PostgreSQL database, and
    EMULANT_BROKER_URL a Redis server through which `emulant worker` gets the jobs.
    """
    options.limit_threads()
    if not options.broker_url():
        from worker.template import start_template

        start_template("emulant.cli")
    gc.disable()  # loading makes many objects and no garbage
    from emulant.cli.server import run_server

    gc.freeze()
    gc.enable()
    run_server(data, (host, port), workers, job_seconds, log_level, owned)


@click.command()
@click.option(
    "--processes",
    type=click.IntRange(1, 256),
    default=4,
    envvar="EMULANT_WORKER_PROCESSES",
    show_default=True,
    help="Jobs at a time. One study never takes more than two.",
)
@options.job_seconds
@options.log_level
def worker(processes: int, job_seconds: float, log_level: str) -> None:
    """Run the jobs of servers that have the same EMULANT_DATABASE_URL and EMULANT_BROKER_URL."""
    database_url, broker_url = options.database_url(), options.broker_url()
    if not (database_url and broker_url):
        raise click.UsageError(
            "set EMULANT_DATABASE_URL and EMULANT_BROKER_URL; without them, `emulant serve` runs the jobs"
        )
    options.limit_threads()
    from emulant.cli.storage import migrated
    from service.logs import configure_logs
    from worker.celery_app import run_worker
    from worker.settings import WorkerSettings

    configure_logs(log_level)
    migrated(database_url).close()
    run_worker(WorkerSettings(database_url, job_seconds, log_level), broker_url, processes)
