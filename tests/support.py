"""Real servers, and a plain HTTP caller that checks what every reply must satisfy."""

import json
import os
import subprocess
from contextlib import suppress
from itertools import cycle
from pathlib import Path

import httpx2
import numpy as np
import psutil
import pytest
from scipy import stats

from benchmarks.stack import EMULANT, find_program
from service.schemas.definition import Definition

ROOT = Path(__file__).parents[1]


def shared_data(name):
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"{name} is not beside this checkout")
    return path


def require_programs(*names):
    """CI installs every program, so there a missing one is a failure."""
    if missing := [name for name in names if not find_program(name)]:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"not installed: {', '.join(missing)}")


def uniform(name, lower=0, upper=1):
    return {"name": name, "distribution": "uniform", "lower": lower, "upper": upper}


def normal(name, mean=0, std=1):
    return {"name": name, "distribution": "normal", "mean": mean, "std": std}


UNIT_SQUARE = [uniform("x1"), uniform("x2")]


def space_of(inputs):
    return Definition.model_validate({"inputs": inputs, "outputs": [{"name": "y"}]}).space


def latin_hypercube(inputs, count, seed=0):
    space = space_of(inputs)
    return space.restore(space.from_unit_cube(stats.qmc.LatinHypercube(len(inputs), rng=seed).random(count)))


def emulant(*arguments, environment=None, cwd=None):
    clean = {name: value for name, value in os.environ.items() if not name.startswith("EMULANT_")}
    command = [*EMULANT, *map(str, arguments)]
    return subprocess.run(
        command, env=clean | (environment or {}), cwd=cwd, capture_output=True, text=True, timeout=300
    )


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True


def _refuse_constant(token):
    raise AssertionError(f"the reply holds {token}, which is not JSON")


class Api:
    def __init__(self, url, token=None):
        """Given several URLs, calls go to each in turn."""
        urls = [url] if isinstance(url, str) else url
        self._urls = cycle(urls)
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        limits = httpx2.Limits(max_keepalive_connections=100)
        self.http = httpx2.Client(base_url=urls[0], headers=headers, timeout=120, trust_env=False, limits=limits)

    def call(self, method, path, body=None, status=200, **options):
        """Python's encoder writes NaN and Infinity, as solvers do."""
        content = body if isinstance(body, str | bytes | None) else json.dumps(body)
        reply = self.http.request(method, next(self._urls) + path, content=content, **options)
        assert reply.status_code in np.atleast_1d(status), f"{reply.status_code}: {reply.text[:500]}"
        if reply.is_error:
            assert reply.headers["content-type"] == "application/problem+json"
        return json.loads(reply.content, parse_constant=_refuse_constant) if reply.content else None

    def create(self, inputs=UNIT_SQUARE, outputs=("y",), **options):
        outputs = [{"name": output} if isinstance(output, str) else output for output in outputs]
        return StudyApi(self, self.call("POST", "/v1/studies", {"inputs": inputs, "outputs": outputs, **options}, 201))


class StudyApi:
    def __init__(self, api, view):
        self.api, self.name, self.path = api, view["name"], f"/v1/studies/{view['name']}"
        self.inputs = [{key: value for key, value in spec.items() if value is not None} for spec in view["inputs"]]
        self.names = [spec["name"] for spec in view["inputs"]]

    def get(self, route="", status=200, **query):
        return self.api.call("GET", self.path + route, status=status, params=query)

    def post(self, route, body=None, status=200):
        return self.api.call("POST", self.path + route, body, status)

    def counts(self):
        return self.get()["counts"]

    def ask(self, count=1, **options):
        return self.post("/ask", {"count": count, **options})["runs"]

    def points(self, runs):
        return np.array([[run["inputs"][name] for name in self.names] for run in runs])

    def tell(self, *results, status=200, **options):
        return self.post("/tell", {"runs": results, **options}, status)

    def answer(self, runs, function):
        return self.tell(*({"id": run["id"], "outputs": {"y": function(**run["inputs"])}} for run in runs))

    def rounds(self, count, function):
        """Ask for one run and tell it, `count` times. Gives the points."""
        asked = []
        for _ in range(count):
            asked += self.ask()
            self.answer(asked[-1:], function)
        return self.points(asked)

    def tell_table(self, x, **outputs):
        results = [
            {
                "inputs": dict(zip(self.names, row, strict=True)),
                "outputs": {k: v[i].tolist() for k, v in outputs.items()},
            }
            for i, row in enumerate(np.reshape(x, (len(x), -1)).tolist())
        ]
        return self.tell(*results)

    def tell_design(self, count, function):
        x = latin_hypercube(self.inputs, count)
        self.tell_table(x, y=function(*x.T))
        return x

    def moments(self, output="y"):
        entry = self.estimates(output)
        return {name: entry[name]["value"] for name in ("mean", "std", "skewness", "kurtosis")}

    def estimates(self, output="y"):
        return self.get("/moments", wait=120)["outputs"][output]

    def quantile(self, level):
        return self.get("/distribution", wait=120, quantile=level)["quantiles"][str(level)]

    def probability(self, **query):
        return self.get("/probability", wait=120, **query)["probability"]

    def sobol(self, output="y"):
        """First-order and total indices, in the order of the inputs."""
        entry = self.get("/sobol", wait=120)["outputs"][output]
        return tuple([entry[kind][name]["value"] for name in self.names] for kind in ("first", "total"))

    def patch(self, status=200, **changes):
        return self.api.call("PATCH", self.path, changes, status)

    def predict(self, x, output="y", std=False):
        columns = dict(zip(self.names, np.reshape(x, (-1, len(self.names))).T.tolist(), strict=True))
        entry = self.post("/predict?wait=120", {"inputs": columns, "std": std})["outputs"][output]
        return (np.array(entry["mean"]), np.array(entry["std"])) if std else np.array(entry["mean"])


def assert_holds(estimate, truth, slack=0):
    """Both ends are closed. `slack` is the rounding of `truth`."""
    assert estimate["lower"] - slack <= truth <= estimate["upper"] + slack, estimate


def width(estimate):
    return estimate["upper"] - estimate["lower"]


def assert_mean_and_std(study, mean, std, output="y"):
    """Within 2% of the standard deviation."""
    found = study.moments(output)
    assert found["mean"] == pytest.approx(mean, abs=0.02 * std, rel=0)
    assert found["std"] == pytest.approx(std, rel=0.02, abs=0)


ISHIGAMI_INPUTS = [uniform(name, -np.pi, np.pi) for name in ("x1", "x2", "x3")]


def ishigami(x1, x2, x3):
    return np.sin(x1) + 7 * np.sin(x2) ** 2 + 0.1 * x3**4 * np.sin(x1)
