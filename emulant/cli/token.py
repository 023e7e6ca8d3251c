"""`emulant token`. It works on the database itself, so it runs where the server does."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from emulant.cli import options

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from service.store.tokens import Role


@click.group()
def token() -> None:
    """Manage bearer tokens. Once one has been created, the server requires them."""


@token.command()
@click.option(
    "--role",
    type=click.Choice(["admin", "read", "solver"]),
    help="admin may do anything, read may only read, and solver may only work on --study.",
)
@click.option("--study", help="The one study of a solver's token. It implies that role.")
@click.option("--label", default="", help="A note for the list, such as who holds it.")
@options.data
def create(role: "Role | None", study: str | None, label: str, data: Path) -> None:
    """Print a new token. It is not stored, and cannot be shown again."""
    from service.limits import STUDY_NAME
    from service.store import tokens

    role = role or ("solver" if study else "admin")
    if (role == "solver") != (study is not None):
        raise click.UsageError("--study goes with --role solver, and that role needs it")
    if study is not None and not re.fullmatch(STUDY_NAME, study):
        raise click.BadParameter(f"{study!r} cannot be a study's name", param_hint="--study")
    if not label.isprintable():
        raise click.BadParameter("it holds a control character", param_hint="--label")
    with _transaction(data) as tx:
        token_id, secret = tokens.create(tx, role, study, label)
    click.echo(f"Created the {role} token {token_id}. Keep it: it cannot be shown again.", err=True)
    click.echo(secret)


@token.command("list")
@options.data
def list_tokens(data: Path) -> None:
    """List the tokens, without their secrets."""
    from service.store import tokens

    with _transaction(data) as tx:
        found = tokens.listed(tx)
    click.echo("id\trole\tstudy\tcreated\tstate\tlabel")
    for entry in found:
        created, state = datetime.fromtimestamp(entry.created_at, UTC).date(), "revoked" if entry.revoked else "active"
        click.echo(f"{entry.id}\t{entry.role}\t{entry.study or '-'}\t{created}\t{state}\t{entry.label}")


@token.command()
@click.argument("token_id", metavar="ID")
@options.data
def revoke(token_id: str, data: Path) -> None:
    """Refuse a token from now on. ID is from the list."""
    from service.store import tokens

    with _transaction(data) as tx:
        if not tokens.revoke(tx, token_id):
            raise click.ClickException("no token has that id; `emulant token list` shows the ids")


@contextmanager
def _transaction(data: Path) -> Iterator["Connection"]:
    from emulant.cli.storage import migrated
    from service.store import data_directory

    try:
        url = options.database_url() or data_directory.database_url(data)
    except (data_directory.DataDirectoryError, OSError) as error:
        raise click.ClickException(str(error)) from error
    with closing(migrated(url)) as db, db.write() as tx:
        yield tx
