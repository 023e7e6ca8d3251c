"""Create, read, change, resume and delete studies."""

import logging
import secrets
from datetime import UTC, datetime

from sqlalchemy import Connection

from service.errors import Conflict, Forbidden
from service.schemas.common import PageQuery
from service.schemas.definition import Changes, Definition
from service.schemas.studies import Counts, InputSummary, State, StudyPage, StudyView
from service.store import jobs, models, runs, studies
from service.store.studies import Study
from service.studies.changes import changed
from service.studies.context import Context

_BOOKKEEPING = {"budget", "lease_seconds"}
"""Changing these outdates no result and no queued point."""

log = logging.getLogger(__name__)


def create(context: Context, definition: Definition, may_create: bool = True) -> tuple[StudyView, bool]:
    """The study, and whether it is new."""
    name = definition.name or new_name()
    definition = definition.model_copy(update={"name": name})
    complete = definition.model_copy(update={"initial_size": definition.design_size})
    with context.db.write() as tx:
        is_new = may_create and studies.insert(tx, complete, complete)
        if (study := studies.find(tx, name)) is None:
            raise Forbidden("forbidden", f"study {name!r} does not exist yet; create it with an admin's token")
        if not is_new:
            _require_same(definition, study, studies.original_definition(tx, study))
        return view_of(tx, study), is_new


def new_name() -> str:
    return f"study-{secrets.token_hex(5)}"


def read(context: Context, name: str) -> StudyView:
    with context.db.read() as tx:
        return view_of(tx, studies.get(tx, name))


def read_page(context: Context, query: PageQuery) -> StudyPage:
    with context.db.read() as tx:
        found, total = studies.page(tx, query.limit, query.offset)
        views = [view_of(tx, study) for study in found]
    return StudyPage(studies=views, total=total, next_offset=query.next_offset(total))


def fitted_definitions(context: Context, only: str | None = None) -> dict[str, Definition]:
    """Of the studies with enough runs for a model, or of `only` that one."""
    with context.db.read() as tx:
        found = studies.page(tx, None, 0)[0] if only is None else filter(None, [studies.find(tx, only)])
        return {s.name: s.definition for s in found if runs.counts(tx, s).completed >= s.definition.fewest_runs}


def change(context: Context, name: str, changes: Changes) -> StudyView:
    with context.db.write() as tx:
        study = studies.lock(tx, name)
        definition = changed(study.definition, changes)
        studies.update(tx, study, definition=definition.model_dump_json(exclude_none=True))
        if definition.model_dump(exclude=_BOOKKEEPING) != study.definition.model_dump(exclude=_BOOKKEEPING):
            # With their rows gone, jobs that still work on the old definition can store nothing.
            jobs.discard_all(tx, study)
            models.discard(tx, study)
            studies.update(
                tx, study, version=study.version + 1, demand=0, queue=b"", tunings=None, checked_runs=0, converged=False
            )
        return view_of(tx, studies.get(tx, name))


def retry(context: Context, name: str) -> StudyView:
    with context.db.write() as tx:
        study = studies.lock(tx, name)
        studies.update(tx, study, failure_streak=0)
        revived = jobs.revive(tx, study)
        view = view_of(tx, studies.get(tx, name))
    for job in revived:
        context.wake(job)
    return view


def delete(context: Context, name: str) -> None:
    with context.db.write() as tx:
        studies.delete(tx, studies.lock(tx, name))
    log.info("study deleted", extra={"study": name})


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


def state_of(study: Study, counts: Counts) -> State:
    spent, budget = counts.completed + counts.failed, study.definition.budget
    if budget is not None and spent >= budget:
        return "done"
    if study.converged or study.failing:
        return "converged" if study.converged else "failing"
    return "running" if counts.pending else "idle" if spent else "empty"


def view_of(tx: Connection, study: Study) -> StudyView:
    return StudyView.model_construct(
        **{field: getattr(study.definition, field) for field in Definition.model_fields},
        input_summaries={law.name: InputSummary(**law.summary._asdict()) for law in study.definition.inputs},
        counts=(counts := runs.counts(tx, study)),
        runs_needed=study.definition.fewest_runs,
        state=state_of(study, counts),
        failing=study.failing,
        converged=study.converged,
        job_errors=jobs.errors(tx, study),
        created_at=datetime.fromtimestamp(round(study.created_at), UTC),
    )
