import subprocess
import sys
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from service.store.data_directory import DataDirectoryError, refuse_network_filesystem
from service.store.migration import MigrationError, migrate
from service.store.tables import metadata


def test_the_migrations_build_the_tables_that_the_code_uses(db):
    migrate(db)
    with db.read() as tx:
        assert compare_metadata(MigrationContext.configure(tx), metadata) == []


def test_commits_wait_for_the_disk_and_keys_are_enforced(db):
    with db.read() as tx:
        if not db.is_sqlite:
            assert tx.exec_driver_sql("SHOW synchronous_commit").scalar() == "on"
            return
        settings = [
            tx.exec_driver_sql(f"PRAGMA {name}").scalar() for name in ("journal_mode", "synchronous", "foreign_keys")
        ]
    assert settings == ["wal", 2, 1]


def test_a_database_from_a_newer_release_is_left_alone(db):
    with db.write() as tx:
        tx.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(MigrationError, match="newer"):
        migrate(db)


def test_replicas_that_start_together_migrate_in_turn(database_url):
    script = "import sys; from service.store import database, migration; print(flush=True); input()\n"
    script += "migration.migrate(database.Database(sys.argv[1]))"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    replicas = [subprocess.Popen([sys.executable, "-c", script, database_url], **pipes) for _ in range(3)]
    for replica in replicas:
        replica.stdout.readline()
    for replica in replicas:
        replica.stdin.write(b"\n")
        replica.stdin.flush()
    assert [replica.wait(60) for replica in replicas] == [0, 0, 0]


def test_a_folder_on_a_network_filesystem_is_refused():
    mounts = {"/": "ext4", "/home": "nfs4", "/home/local": "xfs"}
    refuse_network_filesystem(Path("/home/local/data"), mounts)
    refuse_network_filesystem(Path("/homework"), mounts)
    with pytest.raises(DataDirectoryError, match=r"nfs4.*local disk"):
        refuse_network_filesystem(Path("/home/me/data"), mounts)
