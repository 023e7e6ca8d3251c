"""The work of `emulant run`: it opens the study, watches the runner, and tidies up however that ends."""

import sys
import threading
from collections.abc import Callable
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import NamedTuple

import click

from emulant import Client, EmulantError, Refused, Study
from emulant.cli.connection import print_json
from emulant.cli.local_server import Address, local_server
from emulant.cli.progress import showing_progress
from emulant.cli.summary import console, gather, print_summary
from emulant.errors import SetupError
from emulant.files.study_file import StudyFile, read_study_file, study_name
from emulant.runner.courier import Courier
from emulant.runner.runner import Plan, Runner
from emulant.runner.slot import Slot, noting_stop_signals
from emulant.runner.workspace import Workspace, records
from emulant.values import Json

_ADJUSTABLE = {
    "budget": None,
    "stop": None,
    "lease_seconds": 86_400,
    "surrogate": {"kind": "auto"},
    "sampling": {"criterion": "auto"},
}
"""What an edited file may change in its study, with the defaults."""
_ADJUSTABLE_IN_OUTPUTS = {"lower": None, "upper": None, "sentinels": "auto"}
_FAREWELL_SECONDS = 8.0


class Options(NamedTuple):
    parallel: int
    max_runs: int | None
    work: Path | None
    data: Path | None
    url: str | None
    retry: float
    as_json: bool


def run_file(path: Path, options: Options) -> None:
    file, say = read_study_file(path), console(stderr=True).print
    solver, setting = file.solver()
    for oddity in solver.check(setting):
        say(f"Note: {oddity}")
    if options.max_runs is None and not {"budget", "stop"} & file.definition.keys():
        raise SetupError(f"{path} has no budget and no stop.tolerance, so it would never end; add one, or --max-runs")
    folder = options.work or path.with_name(f"{study_name(Path(str(file.definition['name']) + '.toml'))}.emulant")
    workspace, is_own = Workspace(folder.resolve()), bool(options.data or not options.url)
    with (
        local_server(options.data or folder) if is_own else nullcontext(Address(options.url)) as address,
        Client(address.url, token=address.token, retry_seconds=options.retry) as client,
    ):
        study = _opened(client, file, is_own, say)
        if sys.stderr.isatty():  # a log must not hold the token
            say(f"Watch it at {address.page(study.name)}")
        runner = Runner(
            Plan(study, workspace, file.whole_inputs, options.max_runs),
            [Slot(solver, setting, workspace) for _ in range(options.parallel)],
            say,
        )
        signals = _watch(runner, study)
        _tidy_up(address, study.name, workspace, say)
        if signals:
            say("Stopped. The same command resumes the study.")
            sys.exit(128 + signals[0])
        runner.check()
        _conclude(study, options.as_json, say)
    if is_own:
        say(f"\nThe study is kept: emulant results {study.name} --data {click.format_filename(options.data or folder)}")


def _opened(client: Client, file: StudyFile, is_own: bool, say: Callable[[str], None]) -> Study:
    """On a shared server, a file that the study once matched does not undo what an admin has changed since."""
    try:
        study, edited = client.create_study(**file.definition), is_own
    except Refused as refusal:
        if refusal.code != "study_exists":
            raise SetupError(f"{file.path}: {refusal}") from refusal
        stored = client.study(file.definition["name"]).definition
        study, edited = client.create_study(**_unedited(file.definition, stored)), True
    if edited:
        study.change(
            **{field: file.definition.get(field, default) for field, default in _ADJUSTABLE.items()},
            outputs=[_ADJUSTABLE_IN_OUTPUTS | output for output in file.definition["outputs"]],
        )
    if study.definition["failing"] and is_own:
        study.retry()
    if completed := study.definition["counts"]["completed"]:
        say(f"Resuming {study.name}, which has {completed} completed runs.")
    return study


def _unedited(definition: Json, stored: Json) -> Json:
    """With the stored study's values for all that a file may change, so that the server compares the rest."""
    limits = {output["name"]: {key: output[key] for key in _ADJUSTABLE_IN_OUTPUTS} for output in stored["outputs"]}
    outputs = [output | limits.get(output["name"], {}) for output in definition["outputs"]]
    return definition | {field: stored[field] for field in _ADJUSTABLE} | {"outputs": outputs}


def _watch(runner: Runner, study: Study) -> list[int]:
    """Until the runner ends. Gives the signals that stopped it."""
    with noting_stop_signals() as signals:
        try:
            runner.start()
            with showing_progress(study):
                while not (signals or runner.wait(0.05)):
                    pass
        finally:
            runner.stop()
    return signals


def _tidy_up(address: Address, name: str, workspace: Workspace, say: Callable[[str], None]) -> None:
    """Tell and release what can be, without waiting long for a server that is away."""

    def catch_up() -> None:
        with suppress(EmulantError), Client(address.url, token=address.token, retry_seconds=2) as client:
            Courier(client.study(name), workspace, say).catch_up()

    thread = threading.Thread(target=catch_up, daemon=True)
    thread.start()
    thread.join(_FAREWELL_SECONDS)
    if untold := len(list(records(workspace.outbox))):
        say(f"Results not yet told: {untold}. They are safe in {workspace.outbox}, and the next start tells them.")


def _conclude(study: Study, as_json: bool, say: Callable[[str], None]) -> None:
    found: Json = {}
    try:
        found = gather(study)
    except Refused as refusal:
        if refusal.code != "too_few_runs":
            raise
        say(f"No results yet: {refusal}")
    if as_json:
        print_json(found)
    elif found:
        print_summary(found)
