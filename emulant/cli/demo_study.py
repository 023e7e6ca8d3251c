"""The study behind `emulant demo`."""

import threading
import warnings
from contextlib import suppress
from dataclasses import astuple

import click
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn
from rich.table import Table

from emulant import Client, Moments
from emulant.cli.connection import plain_errors
from emulant.cli.local_server import local_server
from emulant.problems import PROBLEMS, Problem
from emulant.values import MOMENTS


def run_demo(name: str, seed: int, budget: int | None, keep: bool) -> None:
    problem = next((found for key, found in PROBLEMS.items() if key.casefold() == name.casefold()), None)
    if problem is None:
        raise click.BadParameter(f"{name!r} is not one of {', '.join(PROBLEMS)}", param_hint="PROBLEM")
    budget = budget or problem.budget
    console = Console(highlight=False, markup=False)
    console.print(f"{name}: {problem.description}, {problem.dimension} {problem.law['distribution']} input(s)")
    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with (
        plain_errors(),
        local_server() as address,
        Client(address.url, token=address.token, retry_seconds=10) as client,
    ):
        study = client.create_study("demo", inputs=problem.inputs, outputs=["y"], budget=budget, seed=seed)
        console.print(f"Watch it at {address.page(study.name)}", soft_wrap=True)
        with (
            warnings.catch_warnings(record=True, action="always") as advice,
            Progress(*columns, console=console) as progress,
        ):
            runs = progress.add_task("Simulator runs", total=budget)
            moments = study.run(problem.simulate, on_run=lambda _: progress.advance(runs))["y"]
        console.print(_comparison(moments, problem))
        for warning in advice:
            console.print(f"Warning: {warning.message}")
        console.print("The page stays up until Ctrl-C." if keep else "The page is gone now. With --keep it stays up.")
        with suppress(KeyboardInterrupt):
            if keep:
                threading.Event().wait()


def _comparison(moments: Moments, problem: Problem) -> Table:
    table = Table("moment", box=None, padding=(0, 2))
    for heading in ("estimate", "95% interval", "reference", "error"):
        table.add_column(heading, justify="right")
    for name, reference in zip(MOMENTS, problem.reference, strict=True):
        value, lower, upper = astuple(getattr(moments, name))
        error = abs(value / reference - 1)
        table.add_row(name, f"{value:.6g}", f"{lower:.5g} to {upper:.5g}", f"{reference:.6g}", f"{error:.3%}")
    return table
