"""Brings a database up to this version's tables."""

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from service.store.database import Database


class MigrationError(Exception):
    pass


def migrate(db: Database) -> None:
    """All revisions or none."""
    config = Config()
    config.set_main_option("script_location", "migrations:.")
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    with db.engine.connect() as connection:
        # With foreign keys on, SQLite's way of altering a table would delete the rows that refer to it.
        connection.exec_driver_sql("PRAGMA foreign_keys=OFF")
        connection.detach()
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        if MigrationContext.configure(connection).get_current_revision() not in {None, *known}:
            raise MigrationError("the database was written by a newer emulant; upgrade this one")
        config.attributes["connection"] = connection
        command.upgrade(config, "head")
        if connection.exec_driver_sql("PRAGMA foreign_key_check").first():
            raise MigrationError("the database holds rows of a study that is gone; restore a backup")
        connection.commit()
