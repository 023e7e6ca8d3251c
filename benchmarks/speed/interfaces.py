"""The same calls through each interface. Each interface has a study of its own, since results are stored."""

import http.client
import subprocess
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import numpy as np
import orjson

from benchmarks.speed.bench import Bench, columns
from benchmarks.stack import EMULANT
from core.arrays import Array


class Interface(ABC):
    rounds = 100

    def __init__(self, on: Bench, name: str) -> None:
        self.on, self.name = on, name

    @abstractmethod
    def create(self, definition: dict[str, Any]) -> None: ...

    @abstractmethod
    def ask(self) -> str: ...

    @abstractmethod
    def tell(self, run_id: str) -> None: ...

    @abstractmethod
    def import_table(self, path: Path) -> None: ...

    @abstractmethod
    def result(self, kind: str, **query: Any) -> None: ...

    @abstractmethod
    def predict(self, x: Array, table: Path) -> None: ...

    @abstractmethod
    def export(self) -> None: ...


class Http(Interface):
    def __init__(self, on: Bench, name: str) -> None:
        super().__init__(on, name)
        self._connection = http.client.HTTPConnection("127.0.0.1", on.server.port)

    def _send(self, method: str, path: str, body: Any = None) -> bytes:
        content = body if isinstance(body, bytes | None) else orjson.dumps(body, option=orjson.OPT_SERIALIZE_NUMPY)
        self._connection.request(method, f"/v1/studies{path}", content)
        reply = self._connection.getresponse()
        assert reply.status in (200, 201), reply.read()
        return reply.read()

    def create(self, definition: dict[str, Any]) -> None:
        self._send("POST", "", definition | {"name": self.name})

    def ask(self) -> str:
        return orjson.loads(self._send("POST", f"/{self.name}/ask"))["runs"][0]["id"]

    def tell(self, run_id: str) -> None:
        self._send("POST", f"/{self.name}/tell", {"runs": [{"id": run_id, "outputs": {"y": 1}}]})

    def import_table(self, path: Path) -> None:
        self._send("POST", f"/{self.name}/runs", path.read_bytes())

    def result(self, kind: str, **query: Any) -> None:
        self._send("GET", f"/{self.name}/{kind}?{urlencode(query | {'wait': 300})}")

    def predict(self, x: Array, table: Path) -> None:
        self._send("POST", f"/{self.name}/predict?wait=300", {"inputs": columns(x)})

    def export(self) -> None:
        self._send("GET", f"/{self.name}/runs?format=csv")


class Python(Interface):
    def create(self, definition: dict[str, Any]) -> None:
        self._study = self.on.client.create_study(self.name, **definition)

    def ask(self) -> str:
        return self._study.ask().runs[0].id

    def tell(self, run_id: str) -> None:
        self._study.tell(run_id, {"y": 1})

    def import_table(self, path: Path) -> None:
        self._study.import_table(path)

    def result(self, kind: str, **query: Any) -> None:
        self._study.result(kind, **query)

    def predict(self, x: Array, table: Path) -> None:
        self._study.predict(columns(x))

    def export(self) -> None:
        self._study.export_table()


class Shell(Interface):
    rounds = 5

    def _run(self, *arguments: Any) -> str:
        return subprocess.check_output([*EMULANT, *map(str, arguments), "--url", self.on.server.url], text=True)

    def create(self, definition: dict[str, Any]) -> None:
        path = self.on.folder / f"{self.name}.toml"
        path.write_text("\n".join(f"{field} = {_toml(value)}" for field, value in definition.items()))
        self._run("create", path)

    def ask(self) -> str:
        return self._run("ask", self.name).split()[0]

    def tell(self, run_id: str) -> None:
        self._run("tell", self.name, run_id, "y=1")

    def import_table(self, path: Path) -> None:
        self._run("import", path, self.name)

    def result(self, kind: str, **query: Any) -> None:
        self._run("results", self.name, "--only", kind, *(f"--{key}={value}" for key, value in query.items()))

    def predict(self, x: Array, table: Path) -> None:
        self._run("predict", self.name, "--table", table)

    def export(self) -> None:
        self._run("export", self.name, "--csv")


def write_table(path: Path, named: dict[str, Array]) -> Path:
    np.savetxt(path, np.column_stack(list(named.values())), "%.17g", ",", header=",".join(named), comments="")
    return path


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_toml(entry)}" for key, entry in value.items()) + "}"
    return f"[{', '.join(map(_toml, value))}]" if isinstance(value, list) else repr(value)
