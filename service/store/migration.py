"""Brings a database up to this version's tables."""

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from service.store.database import Database

_ADVISORY_LOCK = int.from_bytes(b"emulant")


class MigrationError(Exception):
    pass


def migrate(db: Database) -> None:
    """All revisions or none. Processes that start together take turns."""
    config = Config()
    config.set_main_option("script_location", "migrations:.")
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    with db.engine.connect() as connection:
        connection.detach()  # its settings must not return to the pool
        if db.is_sqlite:
            # With foreign keys on, SQLite's way of altering a table would delete the rows that refer to it.
            connection.exec_driver_sql("PRAGMA foreign_keys=OFF")
        connection.exec_driver_sql(
            "BEGIN IMMEDIATE" if db.is_sqlite else f"SELECT pg_advisory_xact_lock({_ADVISORY_LOCK})"
        )
        if MigrationContext.configure(connection).get_current_revision() not in {None, *known}:
            raise MigrationError("the database was written by a newer emulant; upgrade this one")
        config.attributes["connection"] = connection
        command.upgrade(config, "head")
        if db.is_sqlite and connection.exec_driver_sql("PRAGMA foreign_key_check").first():
            raise MigrationError("the database holds rows of a study that is gone; restore a backup")
        connection.commit()
