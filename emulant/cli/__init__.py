"""The `emulant` command. Each subcommand imports what is heavy only when it runs."""

import click

from emulant.cli.analyze import analyze
from emulant.cli.check import check
from emulant.cli.demo import demo
from emulant.cli.report import report
from emulant.cli.run import run
from emulant.cli.serve import serve, worker
from emulant.cli.solving import ask, predict, release, tell
from emulant.cli.studies import create, export, import_, results, studies
from emulant.cli.token import token

_ON_THEIR_OWN = [run, analyze, demo]
_WITH_A_SERVER = [studies, create, ask, tell, release, results, report, predict, export, import_]
_THE_SERVER = [serve, worker, token, check]


@click.group(
    commands=_ON_THEIR_OWN + _WITH_A_SERVER + _THE_SERVER, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(package_name="emulant", prog_name="emulant")
def main() -> None:
    """Uncertainty quantification of expensive simulators."""
