"""The Dockerfile and the compose file, checked without a Docker engine."""

import json
import os
import re
import shutil
import subprocess
from contextlib import ExitStack

import pytest

from benchmarks.stack import Process, free_port, wait_until
from tests.support import ROOT, Api, require_programs


def compose_config(folder):
    require_programs("docker-compose")
    command = [
        "docker-compose",
        "--project-directory",
        folder,
        "-f",
        ROOT / "docker-compose.yml",
        "config",
        "--format=json",
    ]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.fixture(scope="module")
def services(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone")
    (make_secrets,) = re.findall(r"^.*> \.env.*$", (ROOT / "README.md").read_text(), re.MULTILINE)
    subprocess.run(["bash", "-ec", make_secrets], cwd=folder, check=True)
    return json.loads(compose_config(folder).stdout)["services"]


def test_no_secret_has_a_default(tmp_path):
    refused = compose_config(tmp_path)
    assert refused.returncode
    assert "_PASSWORD" in refused.stderr
    assert not re.search(r"PASSWORD(?!:\?)[-:]*[}\w]", (ROOT / "docker-compose.yml").read_text())


def test_only_the_api_has_a_port_and_every_service_a_health_check(services):
    assert [name for name, service in services.items() if "ports" in service] == ["api"]
    assert all("healthcheck" in service for service in services.values())


def test_hadolint_accepts_the_dockerfile():
    subprocess.run(["hadolint", ROOT / "Dockerfile"], check=True)


def test_the_images_and_the_services_commands_work_as_plain_processes(services, postgres, tmp_path):
    source, prefix, dockerfile = tmp_path / "src", tmp_path / "opt", (ROOT / "Dockerfile").read_text()
    source.mkdir()
    for name in re.findall(r"^!(.*)$", (ROOT / ".dockerignore").read_text(), re.MULTILINE):
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, source / name)
    image = {"PATH": f"{prefix}/bin:{os.environ['PATH']}", "NUMBA_CACHE_DIR": str(tmp_path / "numba")}
    for step in re.findall(r"^RUN ((?:uv|python) .*)$", dockerfile, re.MULTILINE):
        environment = os.environ | image | {"UV_PROJECT_ENVIRONMENT": str(prefix)}
        subprocess.run(step.split(), cwd=source if step.startswith("uv") else tmp_path, env=environment, check=True)
    shutil.rmtree(source)
    compiled = sorted((tmp_path / "numba").rglob("*.nbc"))
    assert compiled

    redis_port, api_port = free_port(), free_port()
    settings = image | services["api"]["environment"] | {"EMULANT_PORT": str(api_port)}
    password = services["postgres"]["environment"]["POSTGRES_PASSWORD"]
    postgres.execute(f"CREATE USER composed PASSWORD '{password}'")
    postgres.execute("CREATE DATABASE emulant OWNER composed")
    for key, host, port in [
        ("EMULANT_DATABASE_URL", "@postgres", postgres.port),
        ("EMULANT_BROKER_URL", "@redis", redis_port),
    ]:
        settings[key] = settings[key].replace(host, f"@127.0.0.1:{port}").replace("//emulant:", "//composed:")

    def run(command, **more):
        return subprocess.run(command, env=os.environ | settings | more, cwd=tmp_path, capture_output=True, text=True)

    def healthy(name):
        return run(services[name]["healthcheck"]["test"][1:]).returncode == 0

    with ExitStack() as running:
        redis = [*services["redis"]["command"], "--port", redis_port, "--bind", "127.0.0.1", "--logfile", os.devnull]
        running.callback(Process(redis).stop)
        program, *arguments = services["redis"]["healthcheck"]["test"][1:]
        ping = [program, "-p", str(redis_port), *arguments]
        wait_until(lambda: run(ping, **services["redis"]["environment"]).returncode == 0)
        assert not healthy("api")
        assert not healthy("worker")
        for name in ("api", "worker"):
            running.callback(Process(services[name]["command"], settings).stop)
        wait_until(lambda: healthy("api") and healthy("worker"))

        url = f"http://127.0.0.1:{api_port}"
        Api(url).call("GET", "/v1/studies", status=401)  # beyond loopback, even before any token exists
        study = Api(url, run(["emulant", "token", "create"]).stdout.strip()).create(initial_size=6)
        study.rounds(9, lambda x1, x2: x1 + x2)
        assert study.moments()["mean"] == pytest.approx(1, abs=1e-3)
    assert sorted((tmp_path / "numba").rglob("*.nbc")) == compiled, "the image's cache lacked a loop"
