"""`emulant serve`."""

import os
from pathlib import Path

import click
from platformdirs import user_data_path


@click.command()
@click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    default=lambda: user_data_path("emulant"),
    show_default="your user data directory",
    help="Folder for the database, on a local disk.",
)
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 takes a free one.")
@click.option(
    "--workers",
    type=click.IntRange(2, 256),
    default=2,
    show_default=True,
    help="Processes that fit models. One is kept for choosing runs.",
)
def serve(data: Path, port: int, workers: int) -> None:
    """Run the service on this machine's loopback address."""
    # Before numpy loads. Small matrices lose by threads, and results would vary with their number.
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ.setdefault(variable, "1")
    from emulant.cli.embedded import run_embedded

    run_embedded(data, port, workers)
