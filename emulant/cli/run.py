"""`emulant run`."""

from pathlib import Path
from typing import Any

import click

from emulant.cli import connection


@click.command()
@click.argument("file", type=connection.existing_file)
@click.option("--parallel", type=click.IntRange(1, 512), default=1, show_default=True, help="Runs at a time.")
@click.option("--max-runs", type=click.IntRange(0), help="Stop after this many runs, even if the study goes on.")
@click.option(
    "--work",
    type=click.Path(file_okay=False, path_type=Path),
    show_default="NAME.emulant, beside FILE",
    help="Folder for the runs, and for results that are not yet told.",
)
@click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    show_default="the work folder",
    help="Without --url: folder for the database of the command's own server, on a local disk.",
)
@connection.url
@click.option("--retry", type=click.FloatRange(0), default=86_400, help="Seconds to wait for a server that is down.")
@connection.as_json
def run(file: Path, **options: Any) -> None:
    """Create or resume the study of a study file, and run its solver until the study is done."""
    from emulant.cli.run_study import Options, run_file

    with connection.plain_errors():
        run_file(file, Options(**options))
