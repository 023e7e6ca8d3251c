"""A server that a command starts for its own use."""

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
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True) as server,
    ):
        try:
            assert server.stdout
            if not (greeting := server.stdout.readline()):
                log.seek(0)
                raise click.ClickException(f"the server did not start:\n{log.read()}")
            yield greeting.split()[-1]
        finally:
            server.terminate()
