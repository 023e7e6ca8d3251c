"""Each study's latest fitted models."""

import threading

from cachetools import LRUCache
from sqlalchemy import Connection, bindparam, select

from core.surrogate.storage import Snapshot, load_models
from service.store.studies import Study
from service.store.tables import models

_VERSION = select(models.c.version).where(models.c.study_id == bindparam("study"))

_loaded: LRUCache[tuple[int, float, int | None], Snapshot] = LRUCache(maxsize=4)
_loaded_lock = threading.Lock()


def version(tx: Connection, study: Study) -> int | None:
    return tx.execute(_VERSION, {"study": study.id}).scalar()


def load(tx: Connection, study: Study) -> Snapshot | None:
    """None if there are none that this version can read."""
    key = (study.id, study.created_at, version(tx, study))
    with _loaded_lock:
        if snapshot := _loaded.get(key):
            return snapshot
    content = tx.execute(select(models.c.content).where(models.c.study_id == study.id)).scalar()
    snapshot = load_models(content, study.definition.surrogate, study.definition.space) if content else None
    if snapshot:
        with _loaded_lock:
            _loaded[key] = snapshot
    return snapshot


def save(tx: Connection, study: Study, content: bytes) -> None:
    """For the study's version, unless a later one is stored."""
    if (version(tx, study) or 0) <= study.version:
        discard(tx, study)
        tx.execute(models.insert().values(study_id=study.id, version=study.version, content=content))


def discard(tx: Connection, study: Study) -> None:
    tx.execute(models.delete().where(models.c.study_id == study.id))
