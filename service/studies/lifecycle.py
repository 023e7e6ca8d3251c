"""Create, read, change, resume and delete studies."""

import secrets
from datetime import UTC, datetime

from sqlalchemy import Connection

from service.errors import Conflict
from service.schemas.common import PageQuery
from service.schemas.definition import Changes, Definition
from service.schemas.studies import StudyPage, StudyView
from service.store import jobs, models, runs, studies
from service.store.studies import Study
from service.studies.changes import changed
from service.studies.context import Context

_BOOKKEEPING = {"budget", "lease_seconds"}
"""Changing these outdates no result and no queued point."""


def create(context: Context, definition: Definition) -> tuple[StudyView, bool]:
    """The study, and whether it is new."""
    name = definition.name or f"study-{secrets.token_hex(5)}"
    definition = definition.model_copy(update={"name": name})
    with context.db.write() as tx:
        if existing := studies.find(tx, name):
            _require_same(definition, existing, studies.original_definition(tx, existing))
            return _view(tx, existing), False
        studies.insert(tx, definition.model_copy(update={"initial_size": definition.design_size}))
        return _view(tx, studies.get(tx, name)), True


def read(context: Context, name: str) -> StudyView:
    with context.db.read() as tx:
        return _view(tx, studies.get(tx, name))


def read_page(context: Context, query: PageQuery) -> StudyPage:
    with context.db.read() as tx:
        found, total = studies.page(tx, query.limit, query.offset)
        views = [_view(tx, study) for study in found]
    return StudyPage(studies=views, total=total, next_offset=query.next_offset(total))


def change(context: Context, name: str, changes: Changes) -> StudyView:
    with context.db.write() as tx:
        study = studies.lock(tx, name)
        definition = changed(study.definition, changes)
        studies.update(tx, study, definition=definition.model_dump_json(exclude_none=True))
        if definition.model_dump(exclude=_BOOKKEEPING) != study.definition.model_dump(exclude=_BOOKKEEPING):
            # With their rows gone, jobs that still work on the old definition can store nothing.
            jobs.discard_all(tx, study)
            models.discard(tx, study)
            studies.update(tx, study, version=study.version + 1, demand=0, queue=b"", tunings=None)
        return _view(tx, studies.get(tx, name))


def retry(context: Context, name: str) -> StudyView:
    with context.db.write() as tx:
        study = studies.lock(tx, name)
        studies.update(tx, study, failure_streak=0)
        revived = jobs.revive(tx, study)
        view = _view(tx, studies.get(tx, name))
    for job in revived:
        context.wake(job)
    return view


def delete(context: Context, name: str) -> None:
    with context.db.write() as tx:
        studies.delete(tx, studies.lock(tx, name))


def _require_same(definition: Definition, existing: Study, original: Definition) -> None:
    # Its default depends on the budget, which may have changed since.
    definition = definition.model_copy(update={"initial_size": definition.initial_size or original.initial_size})
    given, current = definition.model_dump(), existing.definition.model_dump()
    if given not in (current, original.model_dump()):
        differing = ", ".join(field for field in given if given[field] != current[field])
        raise Conflict(
            "study_exists",
            f"study {existing.name!r} exists with a different {differing}; use another name, or delete it",
        )


def _view(tx: Connection, study: Study) -> StudyView:
    return StudyView.model_construct(
        **{field: getattr(study.definition, field) for field in Definition.model_fields},
        counts=runs.counts(tx, study),
        failing=study.failing,
        job_errors=jobs.errors(tx, study),
        created_at=datetime.fromtimestamp(round(study.created_at), UTC),
    )
