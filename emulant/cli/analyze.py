"""`emulant analyze`."""

import secrets
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from emulant import Client
from emulant.cli import connection, options
from emulant.cli.local_server import Address, local_server
from emulant.cli.report import write_report
from emulant.values import Json

_SELECTION = "Names with commas between them, patterns such as 'p_*', or ranges such as a:c."


@click.command()
@click.argument("table", type=connection.existing_file)
@click.option("--outputs", multiple=True, help=f"{_SELECTION} The stem of numbered columns makes them a field.")
@click.option("--inputs", multiple=True, help="By default the other columns of varying numbers, but no run number.")
@click.option("--ignore", multiple=True, help="Columns to leave out.")
@click.option(
    "--laws", type=connection.existing_file, help="The inputs' laws: a study file, or a SALib parameter file."
)
@click.option("--name", help="Of the study. It is kept only with --url or --data.")
@click.option("--data", type=click.Path(file_okay=False, path_type=Path), help="Keep the study in this folder.")
@click.option("--report", type=click.Path(dir_okay=False, path_type=Path), help="Write an HTML report too.")
@connection.url
@options.table
@connection.as_json
def analyze(
    table: Path,
    laws: Path | None,
    name: str | None,
    data: Path | None,
    report: Path | None,
    url: str | None,
    as_json: bool,
    **choices: Any,
) -> None:
    """From a table of runs to moments, sensitivities and the model's error.

    TABLE is a CSV, TSV, xlsx or Dakota tabular file with a row for each run.
    """
    from emulant.cli.summary import console, gather, print_summary
    from emulant.files.study_file import study_name

    with connection.plain_errors():
        given = _given_definition(laws) if laws else {}
        if given and choices["inputs"]:
            raise click.UsageError("--laws names the inputs; leave out --inputs")
        for role in ("inputs", "outputs"):
            choices[role] = choices[role] or [entry["name"] for entry in given.get(role, [])]
        with (
            nullcontext(Address(url)) if url and not data else local_server(data) as address,
            Client(address.url, token=address.token) as client,
        ):
            draft = client.draft(table, **choices)
            notes = draft["notes"] + _assumptions(draft, given)
            for note in notes:
                console(stderr=as_json).print(f"Note: {note}")
            name = name or f"{study_name(table)}-{secrets.token_hex(3)}"
            study = client.create_study(name, **_definition(draft, given))
            study.import_table(table, sheet=choices["sheet"], decimal=choices["decimal"])
            with console(stderr=True).status("Fitting the models"):
                found = gather(study)
                if report:
                    write_report(study, found, report)
    if as_json:
        return connection.print_json({"study": study.definition, "table": draft | {"notes": notes}, **found})
    if notes:
        click.echo()
    print_summary(found, draft["summaries"])
    return click.echo(f"\nThe study is kept as {name}.", err=True) if url or data else None


def _given_definition(path: Path) -> Json:
    from emulant.files.salib import read_salib
    from emulant.files.study_file import read_study_file

    return read_study_file(path).definition if path.suffix.lower() == ".toml" else {"inputs": read_salib(path)}


def _definition(draft: Json, given: Json) -> Json:
    """A study file's own outputs keep their bounds and sentinels. Its settings for choosing runs play no part."""
    declared = {output["name"].casefold(): output for output in given.get("outputs", [])}
    outputs = [
        output | declared.get(output["name"].casefold(), {}) | {"name": output["name"]} for output in draft["outputs"]
    ]
    kept = {field: given[field] for field in ("inputs", "correlations", "surrogate", "seed") if field in given}
    return {"inputs": draft["inputs"], "outputs": outputs} | kept


def _assumptions(draft: Json, given: Json) -> list[str]:
    notes = [
        f"{column['name']!r} is not independent: {', '.join(map(repr, column['on']))} can explain "
        f"{column['share']:.0%} of its variance. If it is a result, use --ignore or --outputs; else give --laws"
        for column in ([] if given.get("correlations") else draft["dependent"])
    ]
    if not given:
        ranges = [f"{law['name']} {law['lower']:.4g} to {law['upper']:.4g}" for law in draft["inputs"]]
        listed = "; ".join(ranges[:12]) + (f"; and {len(ranges) - 12} more" if ranges[12:] else "")
        notes.insert(0, f"without --laws, each input is taken as uniform over its column's range: {listed}")
    return notes
