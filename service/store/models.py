"""Each study's latest fitted models."""

from sqlalchemy import Connection, select

from core.surrogate.storage import Snapshot, load_models
from service.store.studies import Study
from service.store.tables import models


def version(tx: Connection, study: Study) -> int | None:
    return tx.execute(select(models.c.version).where(models.c.study_id == study.id)).scalar()


def load(tx: Connection, study: Study) -> Snapshot | None:
    """None if there are none that this version can read."""
    content = tx.execute(select(models.c.content).where(models.c.study_id == study.id)).scalar()
    return load_models(content, study.definition.surrogate, study.definition.space) if content else None


def save(tx: Connection, study: Study, content: bytes) -> None:
    """For the study's version, unless a later one is stored."""
    if (version(tx, study) or 0) <= study.version:
        discard(tx, study)
        tx.execute(models.insert().values(study_id=study.id, version=study.version, content=content))


def discard(tx: Connection, study: Study) -> None:
    tx.execute(models.delete().where(models.c.study_id == study.id))
