"""Opens the database for a command, and puts what goes wrong into plain words."""

import time

import click
from sqlalchemy import exc

from service.store.database import Database
from service.store.migration import MigrationError, migrate

_STARTUP_SECONDS = 20
"""PostgreSQL may be starting at the same moment."""


def migrated(url: str) -> Database:
    try:
        db = Database(url)
    except (exc.ArgumentError, ValueError):
        raise click.ClickException(
            "EMULANT_DATABASE_URL cannot be read; %-encode any @, : or / in its password"
        ) from None
    deadline = time.monotonic() + (0 if db.is_sqlite else _STARTUP_SECONDS)
    while True:
        try:
            migrate(db)
            return db
        except MigrationError as error:
            raise click.ClickException(str(error)) from error
        except exc.DBAPIError as error:
            if time.monotonic() >= deadline or "authentication failed" in str(error.orig):
                raise click.ClickException(f"cannot use the database: {error.orig}") from None
            time.sleep(0.5)
