"""The folder that holds an embedded server's SQLite database."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil
from filelock import FileLock, Timeout
from sqlalchemy import URL

_HOLDER_NOTE = "server.txt"
_NETWORK_FILESYSTEMS = {
    *("nfs", "nfs4", "cifs", "smb3", "smbfs", "afpfs", "afs", "9p", "ceph", "lustre", "gpfs", "beegfs"),
    *("panfs", "wekafs", "glusterfs", "sshfs", "davfs", "webdav"),
}


class DataDirectoryError(Exception):
    pass


def database_url(directory: Path) -> str:
    """Creates the folder if need be."""
    directory = directory.resolve()
    refuse_network_filesystem(directory, {p.mountpoint: p.fstype for p in psutil.disk_partitions(all=True)})
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    return URL.create("sqlite", database=str(directory / "emulant.db")).render_as_string()


@contextmanager
def held(directory: Path) -> Iterator[str]:
    """Keeps other servers out of the folder, and gives the URL of its database."""
    url = database_url(directory)
    note = directory / _HOLDER_NOTE
    try:
        lock = FileLock(directory / "server.lock").acquire(timeout=0)
    except Timeout:
        other = note.read_text() if note.exists() else "another server"
        raise DataDirectoryError(
            f"{directory} is in use by {other}; share one `emulant serve` by its URL, or use another --data"
        ) from None
    with lock:
        yield url


def name_holder(directory: Path, holder: str) -> None:
    """Leave word for a second server that finds the folder held."""
    (directory / _HOLDER_NOTE).write_text(holder)


def refuse_network_filesystem(directory: Path, filesystems: dict[str, str]) -> None:
    """`filesystems` gives the type of each mount point. SQLite's write-ahead log needs a local disk."""
    mounts = (str(folder) for folder in (directory, *directory.parents) if str(folder) in filesystems)
    kind = filesystems.get(next(mounts, ""), "")
    if kind.removeprefix("fuse.") in _NETWORK_FILESYSTEMS:
        raise DataDirectoryError(
            f"{directory} is on a network filesystem ({kind}), where SQLite can lose data; "
            "give --data a folder on a local disk"
        )
