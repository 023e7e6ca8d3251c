"""The server and its studies, as Python objects."""

import math
import os
import secrets
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self, TypeVar
from urllib.parse import quote

from emulant.errors import ResultWarning
from emulant.loop import Simulator, run_study
from emulant.packed import packed_points, unpacked_report
from emulant.transport import Transport
from emulant.values import MOMENTS, Ask, Counts, Distribution, Estimate, Json, Moments, Prediction, Run, Sobol, opened

Entry = TypeVar("Entry")
Noise = Literal["include", "exclude"]

DEFAULT_URL = "http://127.0.0.1:8000"


class Client:
    """A connection to a server: `url`, or else $EMULANT_URL, or else this machine's port 8000.

    `token` is $EMULANT_TOKEN by default.
    While the server is down, a request is sent again for up to `retry_seconds`. No retry stores anything twice.
    """

    def __init__(self, url: str | None = None, *, token: str | None = None, retry_seconds: float = 3600) -> None:
        url, token = url or os.environ.get("EMULANT_URL") or DEFAULT_URL, token or os.environ.get("EMULANT_TOKEN")
        self._transport = Transport(url, retry_seconds, token)

    def create_study(
        self,
        name: str | None = None,
        *,
        inputs: Sequence[Mapping[str, Any]],
        outputs: Sequence[str | Mapping[str, Any]],
        **options: Any,
    ) -> "Study":
        """Create a study, or open the one with this name and definition. `options` are the API's other fields."""
        definition = {
            "name": name or f"study-{secrets.token_hex(5)}",  # named here, so that a retry makes no second one
            "inputs": [dict(marginal) for marginal in inputs],
            "outputs": [{"name": output} if isinstance(output, str) else dict(output) for output in outputs],
            **options,
        }
        return Study(self._transport, self._transport.call("POST", "/v1/studies", definition))

    def draft(self, table: str | Path, **options: Any) -> Json:
        """The `inputs` and `outputs` that a file of runs suggests. `options` are the API's, such as `outputs`."""
        return self._transport.call("POST", "/v1/studies/draft", Path(table).read_bytes(), **options)

    def import_study(self, archive: Json | bytes, name: str | None = None) -> "Study":
        """From what `Study.export` gave, here or on another server."""
        return Study(self._transport, self._transport.call("POST", "/v1/studies/import", archive, name=name))

    def study(self, name: str) -> "Study":
        return Study(self._transport, self._transport.call("GET", f"/v1/studies/{quote(name, safe='')}"))

    def studies(self) -> list["Study"]:
        return [Study(self._transport, view) for view in _all_pages(self._transport, "/v1/studies", "studies")]

    def close(self) -> None:
        self._transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Study:
    def __init__(self, transport: Transport, definition: Json) -> None:
        self._transport = transport
        self.definition = definition
        """The server's description of the study, when it was opened."""
        self.name: str = definition["name"]
        self._path = f"/v1/studies/{self.name}"

    def __repr__(self) -> str:
        return f"<Study {self.name!r} at {self._transport.url}>"

    def run(
        self,
        simulator: Simulator,
        *,
        max_runs: int | None = None,
        on_run: Callable[[Run], None] | None = None,
    ) -> dict[str, Moments]:
        """Ask, simulate and tell until the study is done or `max_runs` are made, and give the moments.

        `simulator` takes the inputs by name and returns the outputs by name, or a lone output's value.
        If it raises, that run is told as failed and the study goes on.
        """
        run_study(self, simulator, max_runs, on_run)
        return self.moments()

    def ask(self, count: int = 1, *, wait: float = 30) -> Ask:
        reply = self._call("POST", "/ask", {"count": count, "wait": wait, "request_id": secrets.token_hex(12)})
        return Ask([Run.from_json(run) for run in reply["runs"]], reply["done"], reply["reason"])

    def tell(self, run: Run | str, outputs: Mapping[str, Any]) -> Json:
        return self.tell_many([{"id": _id_of(run), "outputs": dict(outputs)}])[0]

    def fail(self, run: Run | str, reason: str) -> Json:
        return self.tell_many([{"id": _id_of(run), "failed": reason}])[0]

    def tell_many(self, results: Iterable[Mapping[str, Any]], *, request_id: str | None = None) -> list[Json]:
        """Store entries as the API's tell takes them, all or none. Gives the server's word on each."""
        entries = [dict(result) for result in results]
        request_id = request_id or (None if all(entry.get("id") for entry in entries) else secrets.token_hex(12))
        return self._call("POST", "/tell", {"runs": entries, "request_id": request_id})["runs"]

    def import_table(self, table: str | Path, **options: Any) -> Json:
        """Store the runs of a CSV, TSV, xlsx or Dakota tabular file. `options` are `sheet` and `decimal`."""
        return self._call("POST", "/runs", Path(table).read_bytes(), **options)

    def export_table(self) -> str:
        """All the runs, as CSV."""
        return self._transport.fetch("GET", f"{self._path}/runs", format="csv").decode()

    def renew(self, *runs: Run | str) -> None:
        self._call("POST", "/renew", {"ids": [_id_of(run) for run in runs]})

    def release(self, *runs: Run | str) -> None:
        self._call("POST", "/release", {"ids": [_id_of(run) for run in runs]})

    def withdraw(self, run: Run | str) -> None:
        self._call("DELETE", f"/runs/{quote(_id_of(run), safe='')}")

    def change(self, **changes: Any) -> None:
        """Such as `surrogate={"kind": "pce"}` or `budget=200`. The runs stay."""
        self.definition = self._call("PATCH", "", changes)

    def retry(self) -> None:
        self._call("POST", "/retry")

    def delete(self) -> None:
        self._call("DELETE", "")

    def export(self) -> Json:
        """The whole study, as plain data for a JSON file."""
        return self._call("GET", "/export")

    def refresh(self) -> Json:
        """Reads `definition` again, with the study's present state."""
        self.definition = self._call("GET", "")
        return self.definition

    def counts(self) -> Counts:
        return Counts.from_json(self.refresh()["counts"])

    def runs(self, status: str | None = None, *, outputs: bool = True) -> list[Run]:
        listed = _all_pages(self._transport, f"{self._path}/runs", "runs", status=status, outputs=outputs)
        return [Run.from_json(run) for run in listed]

    def moments(self, *, noise: Noise | None = None) -> dict[str, Moments]:
        """By output. One with too few runs is left out, here as in the other results."""
        return _by_output(self._result("moments", noise=noise), Moments.from_json)

    def sobol(self, *, noise: Noise | None = None) -> dict[str, Sobol]:
        return _by_output(self._result("sobol", noise=noise), Sobol.from_json)

    def distribution(
        self,
        output: str | None = None,
        *,
        quantiles: Sequence[float] | None = None,
        index: int | None = None,
        reduce: Literal["max", "min"] | None = None,
        noise: Noise | None = None,
    ) -> Distribution:
        """A field needs `index` or `reduce`."""
        levels = None if quantiles is None else ",".join(map(str, quantiles))
        report = self._result("distribution", output=output, quantile=levels, index=index, reduce=reduce, noise=noise)
        return Distribution.from_json(report)

    def probability(
        self, output: str | None = None, *, above: float | None = None, below: float | None = None, **options: Any
    ) -> Estimate:
        """`options` are the API's other parameters, such as `index`, `reduce` or `failed_runs`."""
        report = self._result("probability", output=output, above=above, below=below, **options)
        return Estimate.from_json(report["probability"])

    def history(self) -> list[Json]:
        """The moments and the model's error against the number of runs."""
        steps = self._result("history")["history"]
        for step in steps:
            for entry in filter(None, step["outputs"].values()):
                entry.update({name: vars(Estimate.from_json(entry[name])) for name in MOMENTS})
        return steps

    def model(self) -> dict[str, Json]:
        return _by_output(self._result("model"), dict)

    def predict(self, inputs: Mapping[str, Any], *, std: bool = False) -> dict[str, Prediction]:
        """`inputs` holds a list or array of values for each input."""
        if points := packed_points(inputs, [law["name"] for law in self.definition["inputs"]]):
            report = unpacked_report(self._transport.fetch("POST", f"{self._path}/predict/packed", points, std=std))
        else:
            report = self._call("POST", "/predict", {"inputs": dict(inputs), "std": std})
            for entry in filter(None, report["outputs"].values() if std else []):  # bytes carry inf, and JSON cannot
                entry["std"] = opened(entry["std"], entry["mean"], math.inf)
        return _by_output(_heeded(report, 3), Prediction.from_json)

    def result(self, kind: str, **query: Any) -> Json:
        """The API's whole reply to `GET /{kind}`, with its `warnings` and `provenance`."""
        return self._call("GET", f"/{quote(kind, safe='')}", **query)

    def _call(self, method: str, route: str, body: Json | bytes | None = None, **query: Any) -> Any:
        return self._transport.call(method, self._path + route, body, **query)

    def _result(self, kind: str, **query: Any) -> Json:
        return _heeded(self.result(kind, **query), 4)


def _heeded(report: Json, stacklevel: int) -> Json:
    for warning in report["warnings"]:
        warnings.warn(warning, ResultWarning, stacklevel=stacklevel)
    return report


def _by_output(report: Json, parse: Callable[[Json], Entry]) -> dict[str, Entry]:
    return {name: parse(entry) for name, entry in report["outputs"].items() if entry is not None}


def _id_of(run: Run | str) -> str:
    return run if isinstance(run, str) else run.id


def _all_pages(transport: Transport, path: str, key: str, **query: Any) -> Iterator[Json]:
    offset = 0
    while offset is not None:
        page = transport.call("GET", path, offset=offset, **query)
        yield from page[key]
        offset = page["next_offset"]
