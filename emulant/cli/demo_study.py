"""The study behind `emulant demo`."""

import warnings
from dataclasses import astuple

import click
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn
from rich.table import Table

from emulant import Client, EmulantError, Moments
from emulant.cli.local_server import local_server
from emulant.problems import PROBLEMS, Problem
from emulant.values import MOMENTS


def run_demo(name: str, seed: int, budget: int | None) -> None:
    problem = next((found for key, found in PROBLEMS.items() if key.casefold() == name.casefold()), None)
    if problem is None:
        raise click.BadParameter(f"{name!r} is not one of {', '.join(PROBLEMS)}", param_hint="PROBLEM")
    budget = budget or problem.budget
    console = Console(highlight=False, markup=False)
    console.print(f"{name}: {problem.description}, {problem.dimension} {problem.law['distribution']} input(s)")
    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with (
        local_server() as (url, token),
        Client(url, token=token, retry_seconds=10) as client,
        warnings.catch_warnings(record=True, action="always") as advice,
    ):
        console.print(f"The service is at {url}. Its first start compiles the numerics, which takes a moment.")
        try:
            study = client.create_study(
                "demo",
                inputs=problem.inputs,
                outputs=["y"],
                budget=budget,
                seed=seed,
            )
            with Progress(*columns, console=console) as progress:
                runs = progress.add_task("Simulator runs", total=budget)
                moments = study.run(problem.simulate, on_run=lambda _: progress.advance(runs))["y"]
        except EmulantError as error:
            raise click.ClickException(str(error)) from error
    console.print(_comparison(moments, problem))
    for warning in advice:
        console.print(f"Warning: {warning.message}")


def _comparison(moments: Moments, problem: Problem) -> Table:
    table = Table("moment", box=None, padding=(0, 2))
    for heading in ("estimate", "95% interval", "reference", "error"):
        table.add_column(heading, justify="right")
    for name, reference in zip(MOMENTS, problem.reference, strict=True):
        value, lower, upper = astuple(getattr(moments, name))
        error = abs(value / reference - 1)
        table.add_row(name, f"{value:.6g}", f"{lower:.5g} to {upper:.5g}", f"{reference:.6g}", f"{error:.3%}")
    return table
