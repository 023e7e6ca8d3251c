"""A server that a command starts for its own use. Only that command has its token, and it ends with the command."""

import os
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import click


class Address(NamedTuple):
    url: str | None
    token: str | None = None

    def page(self, study: str) -> str:
        return f"{self.url}/#/studies/{study}" + (f"?token={self.token}" if self.token else "")


@contextmanager
def local_server(data: Path | None = None) -> Iterator[Address]:
    """Runs `emulant serve` on a free port until the block ends. Without `data`, nothing is kept."""
    with ExitStack() as stack:
        folder = data or stack.enter_context(tempfile.TemporaryDirectory(prefix="emulant-", ignore_cleanup_errors=True))
        log, token = stack.enter_context(tempfile.TemporaryFile("w+")), f"emu_{secrets.token_hex(32)}"
        server = subprocess.Popen(
            # -P keeps the current folder off the import path, where a user's core.py would hide ours.
            [sys.executable, "-P", "-m", "emulant", "serve", "--data", str(folder), "--port", "0", "--owned"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            # The user's settings for a real server must not send this one to that database.
            env={name: value for name, value in os.environ.items() if not name.startswith("EMULANT_")},
            start_new_session=True,  # after Ctrl-C, the command still has runs to hand back
        )
        stack.enter_context(server)
        print(token, file=server.stdin, flush=True)
        assert server.stdout
        if not (greeting := server.stdout.readline()):
            log.seek(0)
            raise click.ClickException(f"the server did not start: {log.read().removeprefix('Error: ').strip()}")
        yield Address(greeting.split()[-1], token)
