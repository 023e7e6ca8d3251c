"""How a command reaches a server, and how it ends when something goes wrong."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from enum import IntEnum
from functools import wraps
from pathlib import Path
from typing import Any

import click
import orjson

from emulant import Client, EmulantError, StudyFailing, Unreachable
from emulant.cli.local_server import Address, local_server


class Exit(IntEnum):
    """2 is click's, for a wrong command line."""

    REFUSED = 1
    DONE = 3
    WAIT = 4
    FAILING = 5
    UNREACHABLE = 6


class Failure(click.ClickException):
    def __init__(self, message: str, code: Exit = Exit.REFUSED) -> None:
        super().__init__(message)
        self.exit_code = code  # type: ignore[misc]


url = click.option("--url", envvar="EMULANT_URL", help="Of a running server. EMULANT_TOKEN holds any token.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
existing_file = click.Path(exists=True, dir_okay=False, path_type=Path)


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except EmulantError as error:
        code = {Unreachable: Exit.UNREACHABLE, StudyFailing: Exit.FAILING}.get(type(error), Exit.REFUSED)
        raise Failure(str(error), code) from error
    except BrokenPipeError:
        raise
    except OSError as error:
        raise Failure(f"{error.filename}: {error.strerror}") from error


def with_client(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command `--url` and `--data`, and a client as its first argument."""

    @url
    @click.option(
        "--data",
        type=click.Path(exists=True, file_okay=False, path_type=Path),
        help="In place of a server: a data folder, such as the one that `emulant run` made.",
    )
    @click.option("--retry", type=click.FloatRange(0), default=3600, help="Seconds to outlast a server's restart.")
    @wraps(command)
    def connected(url: str | None, data: Path | None, retry: float, **options: Any) -> None:
        with (
            plain_errors(),
            local_server(data) if data else nullcontext(Address(url)) as address,
            Client(address.url, token=address.token, retry_seconds=retry) as client,
        ):
            command(client, **options)

    return connected


def print_json(content: Any) -> None:
    click.echo(orjson.dumps(content, option=orjson.OPT_INDENT_2 if os.isatty(1) else None))
