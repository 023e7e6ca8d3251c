"""`emulant ask`, `tell`, `release` and `predict`, for shell scripts."""

import csv
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
import orjson

from emulant import Client, Study
from emulant.cli.connection import Exit, Failure, as_json, existing_file, print_json, with_client

_NO_RUNS = {"budget": Exit.DONE, "converged": Exit.DONE, "pending": Exit.WAIT, "failing": Exit.FAILING}


@click.command()
@click.argument("study")
@click.option("--count", type=int, default=1, show_default=True)
@click.option("--wait", type=float, default=30, show_default=True, help="Seconds to wait for the model.")
@as_json
@with_client
def ask(client: Client, study: str, count: int, wait: float, as_json: bool) -> None:
    """Print the next runs, one a line: the id, then the inputs in their declared order.

    With no run it exits with 3 if the study is done, 4 if other solvers hold the rest of the budget, and 5 if too
    many runs have failed.
    """
    asked = client.study(study).ask(count, wait=wait)
    if as_json:
        runs = [{"id": run.id, "number": run.number, "inputs": run.inputs} for run in asked.runs]
        print_json({"runs": runs, "done": asked.done, "reason": asked.reason})
    for run in [] if as_json else asked.runs:
        click.echo("\t".join([run.id, *(repr(value).removesuffix(".0") for value in run.inputs.values())]))
    if asked.reason:
        click.echo(f"No runs: {asked.reason}", err=True)
        sys.exit(_NO_RUNS[asked.reason])


@click.command()
@click.argument("study")
@click.argument("values", nargs=-1, metavar="[ID] NAME=VALUE...")
@click.option("--failed", metavar="REASON", help="The run gave no result.")
@as_json
@with_client
def tell(client: Client, study: str, values: tuple[str, ...], failed: str | None, as_json: bool) -> None:
    """Store a run's result. Without an ID, name its inputs too.

    A field's values are separated by spaces or commas. NAME=@FILE reads the value from a file.
    """
    opened, run_id = client.study(study), values[0] if values and "=" not in values[0] else None
    given = _assignments(opened, values[run_id is not None :])
    inputs = {law["name"]: given.pop(law["name"]) for law in opened.definition["inputs"] if law["name"] in given}
    result = {"outputs": given or None, "failed": failed}
    (receipt,) = opened.tell_many([{"id": run_id, "inputs": inputs or None, **result}])
    if as_json:
        print_json(receipt)
    elif failed is None and (lacks := receipt["unusable"] or ", ".join(receipt["missing"])):
        click.echo(f"Run {receipt['number']} is stored as {receipt['status']}. Unusable or missing: {lacks}", err=True)


@click.command()
@click.argument("study")
@click.argument("ids", nargs=-1, required=True, metavar="ID...")
@with_client
def release(client: Client, study: str, ids: tuple[str, ...]) -> None:
    """Hand runs back unspent."""
    client.study(study).release(*ids)


@click.command()
@click.argument("study")
@click.argument("values", nargs=-1, metavar="[NAME=VALUE]...")
@click.option("--table", type=existing_file, help="Points from a file, in place of the one given by name.")
@click.option("--std", is_flag=True, help="Add each prediction's standard deviation.")
@as_json
@with_client
def predict(client: Client, study: str, values: tuple[str, ...], table: Path | None, std: bool, as_json: bool) -> None:
    """Print the model's values as CSV, with a row for each point."""
    from service.tables.columns import escaped

    if bool(values) == bool(table):
        raise click.UsageError("give either NAME=VALUE for each input, or --table")
    opened = client.study(study)
    points = _points(opened, table) if table else {name: [x] for name, x in _assignments(opened, values).items()}
    with warnings.catch_warnings(record=True, action="always") as advice:
        found = {name: vars(prediction) for name, prediction in opened.predict(points, std=std).items()}
    for warning in advice:
        click.echo(f"Warning: {warning.message}", err=True)
    if as_json:
        return print_json(found)
    columns: dict[str, Sequence[float]] = {name: list(map(float, x)) for name, x in points.items()}
    for name, prediction in found.items():
        for label, rows in [(name, prediction["mean"])] + [(f"{name}_std", prediction["std"])] * std:
            is_field = isinstance(rows[0], list)
            columns |= (
                {f"{label}[{i}]": c for i, c in enumerate(zip(*rows, strict=True))} if is_field else {label: rows}
            )
    writer, table_rows = csv.writer(sys.stdout, lineterminator="\n"), list(zip(*columns.values(), strict=True))
    writer.writerow(map(escaped, columns))
    # Rows of finite numbers are the same in JSON, whose writer is much faster.
    text = orjson.dumps(table_rows)[2:-2].replace(b"],[", b"\n").decode()
    return writer.writerows(table_rows) if "null" in text else click.echo(text)


def _assignments(study: Study, arguments: tuple[str, ...]) -> dict[str, Any]:
    from service.tables.numbers import is_ambiguous, parse_number, shown_mark

    fields, given = {output["name"] for output in study.definition["outputs"] if output["size"]}, {}
    for argument in arguments:
        name, equals, text = argument.rpartition("=")
        if not equals or name in given:
            raise click.UsageError(f"{argument!r}: give each value once, as NAME=VALUE")
        text = Path(text[1:]).read_text("utf-8-sig", errors="replace") if text.startswith("@") else text
        words = text.replace(",", " ").split() if name in fields else [text.strip()]
        numbers = [
            None if "," in word and is_ambiguous(word) else parse_number(word, shown_mark(word) or ".")
            for word in words
        ]
        if None in numbers:
            raise Failure(f"{name}: {words[numbers.index(None)][:80]!r} is not a number like 1234.5")
        given[name] = numbers if name in fields else numbers[0]
    return given


def _points(study: Study, path: Path) -> dict[str, Any]:
    from service.errors import ServiceError
    from service.tables.columns import Columns
    from service.tables.table import read_table
    from service.tables.values import input_places, read_values

    names = [law["name"] for law in study.definition["inputs"]]
    try:
        table = read_table(path.read_bytes(), names)
        columns = Columns(table.names)
        x = read_values(table, input_places(columns, columns.take(names), names), [], None)
    except ServiceError as error:
        raise Failure(f"{path}: {error}") from error
    return dict(zip(names, x.T, strict=True))
