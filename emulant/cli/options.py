"""Options that commands share. Secrets come from the environment alone, where `ps` cannot show them."""

import os
from collections.abc import Callable
from pathlib import Path

import click
from platformdirs import user_data_path

data = click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    default=lambda: user_data_path("emulant"),
    envvar="EMULANT_DATA",
    show_default="your user data directory",
    help="Folder for the SQLite database, on a local disk. Unused if EMULANT_DATABASE_URL is set.",
)
job_seconds = click.option(
    "--job-seconds",
    type=click.FloatRange(0, 1e7, min_open=True),
    default=3600,
    envvar="EMULANT_JOB_SECONDS",
    show_default=True,
    help="Time limit of one computation.",
)
log_level = click.option(
    "--log-level",
    type=click.Choice(["debug", "info", "warning", "error"], case_sensitive=False),
    default="info",
    envvar="EMULANT_LOG_LEVEL",
    show_default=True,
    help="debug logs every request.",
)


def table(command: Callable[..., None]) -> Callable[..., None]:
    sheet = click.option("--sheet", help="Of a workbook. By default the one that fits best.")
    decimal = click.option("--decimal", type=click.Choice(["point", "comma"]), help="If the numbers do not show it.")
    return sheet(decimal(command))


def threshold(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option("--reduce", type=click.Choice(["max", "min"]), help="For that probability, of a field."),
        click.option("--output", help="For that probability, if there are several."),
        click.option("--below", type=float, help="Or that it stays under this."),
        click.option("--above", type=float, help="Add the probability that an output exceeds this."),
    ):
        command = option(command)
    return command


def database_url() -> str | None:
    return _url("EMULANT_DATABASE_URL", ("postgresql://", "postgresql+psycopg://", "postgres://"))


def broker_url() -> str | None:
    url = _url("EMULANT_BROKER_URL", ("redis://", "rediss://"))
    if url and not database_url():
        raise click.UsageError("EMULANT_BROKER_URL needs EMULANT_DATABASE_URL too: workers share a PostgreSQL database")
    return url


def _url(variable: str, schemes: tuple[str, ...]) -> str | None:
    url = os.environ.get(variable) or None
    if url and (not url.startswith(schemes) or url.count("@") > 1):
        raise click.UsageError(
            f"{variable} should be like {schemes[0]}user:password@host, with any @ or / in the password %-encoded"
        )
    return url


def limit_threads() -> None:
    """Call it before numpy loads. Small matrices lose by threads, and results would vary with their number."""
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ.setdefault(variable, "1")
