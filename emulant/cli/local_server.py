"""A server that a command starts for its own use."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click


@contextmanager
def local_server(data: Path) -> Iterator[str]:
    """Runs `emulant serve` on a free port until the block ends, and gives its URL."""
    # -P keeps the current folder off the import path, where a user's core.py would hide ours.
    command = [sys.executable, "-P", "-m", "emulant", "serve", "--data", str(data), "--port", "0"]
    # The user's settings for a real server must not send this one to that database.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("EMULANT_")}
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True, env=environment) as server,
    ):
        try:
            assert server.stdout
            if not (greeting := server.stdout.readline()):
                log.seek(0)
                raise click.ClickException(f"the server did not start:\n{log.read()}")
            yield greeting.split()[-1]
        finally:
            server.terminate()
