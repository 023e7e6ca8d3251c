"""`emulant check`, for a container's health check."""

import os
import socket

import click

from emulant import EmulantError
from emulant.cli import options
from emulant.transport import Transport


@click.command()
@click.argument("part", type=click.Choice(["api", "worker"]))
def check(part: str) -> None:
    """Exit with 0 if this machine's api is ready, or its worker answers."""
    if part == "api":
        try:
            Transport(f"http://127.0.0.1:{os.environ.get('EMULANT_PORT', 8000)}", 0, None).call("GET", "/ready")
        except EmulantError as error:
            raise click.ClickException(str(error)) from error
        return
    from worker.broker import Publisher

    if not (broker_url := options.broker_url()):
        raise click.UsageError("set EMULANT_BROKER_URL")
    if not any(name.endswith(f"@{socket.gethostname()}") for name in Publisher(broker_url).workers() or []):
        raise click.ClickException("no worker on this machine answers through the broker")
