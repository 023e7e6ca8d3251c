"""`emulant studies`, `create`, `results`, `export` and `import`."""

from codecs import BOM_UTF8
from pathlib import Path
from typing import Any

import click
import orjson

from emulant import Client
from emulant.cli import options
from emulant.cli.connection import as_json, existing_file, print_json, with_client
from emulant.values import Json


@click.command()
@as_json
@with_client
def studies(client: Client, as_json: bool) -> None:
    """List the studies, newest first."""
    views = [study.definition for study in client.studies()]
    if as_json:
        return print_json(views)
    click.echo("name\tstate\tcompleted\tfailed\tpending\tbudget")
    for view in views:
        counts = (view["counts"][status] for status in ("completed", "failed", "pending"))
        click.echo("\t".join(map(str, [view["name"], view["state"], *counts, view["budget"] or "-"])))
    return None


@click.command()
@click.argument("file", type=existing_file)
@as_json
@with_client
def create(client: Client, file: Path, as_json: bool) -> None:
    """Create the study of a study file, and print its name. Repeating it is harmless."""
    from emulant.files.study_file import read_study_file

    study = client.create_study(**read_study_file(file).definition)
    print_json(study.definition) if as_json else click.echo(study.name)


@click.command()
@click.argument("study")
@options.threshold
@click.option(
    "--only",
    type=click.Choice(["moments", "sobol", "distribution", "probability", "model", "history"]),
    help="Print just that reply of the API, as JSON.",
)
@as_json
@with_client
def results(client: Client, study: str, only: str | None, as_json: bool, **threshold: Any) -> None:
    """Print the moments, the sensitivities and the model's error."""
    if only:
        return print_json(client.study(study).result(only, **threshold))
    from emulant.cli.summary import gather, print_summary

    return (print_json if as_json else print_summary)(gather(client.study(study), threshold))


@click.command()
@click.argument("study")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path), required=False)
@click.option("--csv", "as_csv", is_flag=True, help="The runs alone, as a table. A FILE named *.csv implies it.")
@click.option("--json", "as_json", is_flag=True, help="The whole study, which is the default.")
@with_client
def export(client: Client, study: str, file: Path | None, as_csv: bool, as_json: bool) -> None:
    """Write a study to FILE, or print it."""
    opened = client.study(study)
    as_csv = as_csv or bool(not as_json and file and file.suffix.lower() == ".csv")
    content = opened.export_table().encode() if as_csv else orjson.dumps(opened.export())
    file.write_bytes(content) if file else click.echo(content, nl=False)


@click.command("import")
@click.argument("file", type=existing_file)
@click.argument("study", required=False)
@options.table
@as_json
@with_client
def import_(client: Client, file: Path, study: str | None, as_json: bool, **table_options: str | None) -> None:
    """Add a table of runs to STUDY, or create a study from an export, under the name STUDY if given."""
    content = file.read_bytes()
    if content.removeprefix(BOM_UTF8).lstrip().startswith(b"{"):
        view = client.import_study(content, study).definition
        return print_json(view) if as_json else click.echo(view["name"])
    if study is None:
        raise click.UsageError("name the study that gets these runs, or start one with `emulant analyze`")
    imported = client.study(study).import_table(file, **table_options)
    return print_json(imported) if as_json else click.echo(_described(imported))


def _described(imported: Json) -> str:
    counts = "{rows} rows: {added} added, {updated} updated, {unchanged} unchanged; {failed} without a result"
    return "\n".join([counts.format(**imported), *(f"Note: {note}" for note in imported["notes"])])
