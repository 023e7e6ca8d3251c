"""The `emulant` command. Each subcommand imports what is heavy only when it runs."""

import click

from emulant.cli.check import check
from emulant.cli.demo import demo
from emulant.cli.serve import serve, worker
from emulant.cli.token import token


@click.group(commands=[serve, worker, token, check, demo], context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="emulant", prog_name="emulant")
def main() -> None:
    """Uncertainty quantification of expensive simulators."""
