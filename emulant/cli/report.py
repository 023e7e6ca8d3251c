"""`emulant report`."""

from dataclasses import asdict
from datetime import date
from pathlib import Path
from typing import Any

import click

from emulant import Client, Study
from emulant.cli import options
from emulant.cli.connection import with_client
from emulant.values import Json

_MOST_TABLE_VALUES = 1_000_000


@click.command()
@click.argument("study")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path), required=False)
@options.threshold
@with_client
def report(client: Client, study: str, file: Path | None, **threshold: Any) -> None:
    """Write a study's figures to one HTML file that needs nothing else: FILE, or STUDY.html."""
    from emulant.cli.summary import gather

    opened = client.study(study)
    write_report(opened, gather(opened, threshold), file or Path(f"{opened.name}.html"))


def write_report(study: Study, found: Json, path: Path) -> None:
    """`found` is from `gather`."""
    from emulant.cli.summary import widest_position
    from service.web.report import report_page

    version, outputs = found["moments"]["provenance"]["version"], found["moments"]["outputs"]
    positions = {name: widest_position(moments) for name, moments in outputs.items() if moments}
    replies = found | {"positions": positions, "date": date.today().isoformat(), "study": study.refresh()}
    for kind in ("distribution", "response"):
        replies[kind] = {
            name: study.result(kind, output=name, index=at, version=version) for name, at in positions.items()
        }
    replies["history"] = study.result("history", version=version)
    width = sum(output["size"] or 1 for output in study.definition["outputs"])
    is_small = found["moments"]["runs"] * width <= _MOST_TABLE_VALUES
    replies["csv"] = study.export_table() if is_small else None
    replies["runs"] = [asdict(run) for run in study.runs(outputs=is_small)]
    path.write_text(report_page(replies), "utf-8", newline="")
    click.echo(f"The report is in {click.format_filename(path)}", err=True)
