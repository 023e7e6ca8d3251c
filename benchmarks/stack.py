"""Real PostgreSQL, Redis, API and worker processes on free loopback ports, which can be killed and started again."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import psutil
import psycopg
import redis

EMULANT = [sys.executable, "-P", "-m", "emulant"]


def free_port() -> int:
    """Below the range of outgoing ports, so that no client takes it while its server is down."""
    while True:
        with suppress(OSError), socket.create_server(("127.0.0.1", 20_000 + secrets.randbelow(10_000))) as probe:
            return probe.getsockname()[1]


def wait_until(condition: Callable[[], Any], seconds: float = 90) -> Any:
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError("the condition never held")
        time.sleep(0.02)
    return found


def find_program(name: str) -> str | None:
    """Debian keeps those of PostgreSQL off the path."""
    return shutil.which(name) or next(map(str, sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))), None)


class Process:
    def __init__(
        self, command: list[Any], environment: dict[str, str] | None = None, log: IO[str] | None = None
    ) -> None:
        self._command, self._log = list(map(str, command)), log
        self._environment = {k: v for k, v in os.environ.items() if not k.startswith("EMULANT_")} | (environment or {})
        self.start()

    def start(self) -> None:
        self.process = subprocess.Popen(
            self._command, env=self._environment, stdout=subprocess.PIPE, stderr=self._log, text=True
        )

    def stop(self) -> None:
        self.process.terminate()
        self.process.communicate(timeout=60)

    def kill(self) -> None:
        self.process.kill()
        self.process.communicate(timeout=60)

    def job_processes(self) -> list[psutil.Process]:
        children = psutil.Process(self.process.pid).children(recursive=True)
        return [child for child in children if "resource_tracker" not in " ".join(child.cmdline())]


class Server(Process):
    def __init__(self, *options: Any, environment: dict[str, str] | None = None, log: IO[str] | None = None) -> None:
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        super().__init__([*EMULANT, "serve", "--port", self.port, *options], environment, log)

    def start(self) -> None:
        super().start()
        if "listening" not in self.process.stdout.readline():
            raise RuntimeError("the server did not start")


class Redis(Process):
    def __init__(self) -> None:
        self.port, self.password = free_port(), secrets.token_hex(8)
        self.url = f"redis://:{self.password}@127.0.0.1:{self.port}"
        options = ["--bind", "127.0.0.1", "--save", "", "--requirepass", self.password, "--logfile", os.devnull]
        super().__init__(["redis-server", "--port", self.port, *options])

    def start(self) -> None:
        def answers() -> bool:
            with suppress(redis.ConnectionError), redis.Redis.from_url(self.url) as connection:
                return connection.ping()
            return False

        super().start()
        wait_until(answers)

    def empty(self) -> None:
        with redis.Redis.from_url(self.url) as connection:
            connection.flushall()


class Postgres:
    def __init__(self) -> None:
        self.port, self.password = free_port(), secrets.token_hex(8)
        self._folder = Path(tempfile.mkdtemp(prefix="emulant-postgres-"))
        self._user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        (self._folder / "password").write_text(self.password)
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run("initdb", "-U", "emulant", "-A", "scram-sha-256", "--pwfile", "password", "-E", "UTF8", "--no-sync")
        self.start()

    def url(self, database: str) -> str:
        return f"postgresql://emulant:{self.password}@127.0.0.1:{self.port}/{database}"

    def execute(self, statement: str, database: str = "postgres") -> None:
        with psycopg.connect(self.url(database), autocommit=True) as connection:
            connection.execute(statement)

    def new_database(self, name: str | None = None) -> str:
        name = name or f"emulant_{secrets.token_hex(4)}"
        self.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def start(self) -> None:
        options = f"-p {self.port} -k {self._folder} -c listen_addresses=127.0.0.1 -c max_connections=200"
        self._run("pg_ctl", "-l", "log", "-o", options, "-w", "start")

    def kill(self) -> None:
        """With no checkpoint, as in a crash."""
        self._run("pg_ctl", "-m", "immediate", "-w", "stop")

    def stop(self) -> None:
        self.kill()
        shutil.rmtree(self._folder)

    def _run(self, program: str, *arguments: str) -> None:
        command = [find_program(program), "-D", "data", *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, stdout=subprocess.DEVNULL, check=True)


class Stack:
    """The production layout."""

    def __init__(
        self, postgres: Postgres, apis: int, workers: int, log: IO[str] | None = None, **settings: str
    ) -> None:
        self.postgres, self.redis = postgres, Redis()
        self.environment = {
            "EMULANT_DATABASE_URL": postgres.new_database(),
            "EMULANT_BROKER_URL": self.redis.url,
            **settings,
        }
        self.workers = [Process([*EMULANT, "worker"], self.environment, log) for _ in range(workers)]
        self.apis = [Server(environment=self.environment, log=log) for _ in range(apis)]

    def stop(self) -> None:
        for process in (*self.apis, *self.workers, self.redis):
            process.kill()
