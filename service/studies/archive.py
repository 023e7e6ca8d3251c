"""Export and import a whole study. Models are left out, since the runs rebuild them."""

from collections import Counter
from typing import Any

from sqlalchemy import Connection

from service.errors import Conflict, Fault, Invalid
from service.schemas.archive import Archive, ArchivedRun, ArchivedTell
from service.schemas.definition import Definition
from service.schemas.runs import TellReply
from service.schemas.studies import StudyView
from service.store import runs, studies, tells
from service.store.runs import Run
from service.store.studies import Study
from service.studies.context import Context
from service.studies.lifecycle import new_name, view_of
from service.studies.values import as_arrays, named_inputs, named_outputs, require_room, shape_faults


def export(context: Context, name: str) -> bytes:
    with context.db.read() as tx:
        study = studies.get(tx, name)
        archive = Archive.model_construct(
            format="emulant-study",
            version=1,
            definition=study.definition,
            original_definition=studies.original_definition(tx, study),
            created_at=study.created_at,
            design_position=study.design_position,
            failure_streak=study.failure_streak,
            runs=_archived_runs(tx, study),
            tells=[
                ArchivedTell(request_id=key, digest=receipt.digest, reply=TellReply.model_validate_json(receipt.reply))
                for key, receipt in tells.all_of(tx, study).items()
            ],
        )
    return archive.__pydantic_serializer__.to_json(archive)


def restore(context: Context, archive: Archive, name: str | None) -> tuple[StudyView, bool]:
    """The study, and whether it is new. Importing the same file again is harmless."""
    name = name or archive.definition.name or new_name()
    current, original = (d.model_copy(update={"name": name}) for d in (archive.definition, archive.original_definition))
    restored = _restored_runs(archive)
    counters = {
        "version": 1,
        "last_number": max((run.number for run in restored), default=0),
        "last_arrival": max((run.arrival or 0 for run in restored), default=0),
        **archive.model_dump(include={"created_at", "design_position", "failure_streak"}),
    }
    with context.db.write() as tx:
        is_new = studies.insert(tx, current, original, **counters)
        study = studies.lock(tx, name)
        if is_new:
            runs.insert(tx, study, restored)
            receipts = {t.request_id: tells.Receipt(t.digest, t.reply.model_dump_json()) for t in archive.tells}
            tells.insert(tx, study, receipts)
        elif study.definition != current or _archived_runs(tx, study) != [_archived(run, current) for run in restored]:
            raise Conflict("study_exists", f"another study is named {name!r}; import with ?name=, or delete that one")
        return view_of(tx, study), is_new


def _archived_runs(tx: Connection, study: Study) -> list[ArchivedRun]:
    return [_archived(run, study.definition) for run in runs.as_stored(tx, study)]


def _archived(run: Run, definition: Definition) -> ArchivedRun:
    inputs, outputs = named_inputs(run, definition), named_outputs(run, definition)
    details: dict[str, Any] = {"arrival": run.arrival, "lease_until": run.lease_until, "request_id": run.request_id}
    return ArchivedRun.model_construct(
        id=run.id, number=run.number, status=run.status, inputs=inputs, outputs=outputs, failed=run.failure, **details
    )


def _restored_runs(archive: Archive) -> list[Run]:
    definition = archive.definition
    require_room(definition, len(archive.runs))
    faults = [
        Fault("runs", f"the id {run_id!r} is used {uses} times; export the study again")
        for run_id, uses in Counter(run.id for run in archive.runs).most_common(1)
        if uses > 1
    ]
    if sorted(run.number for run in archive.runs) != list(range(1, len(archive.runs) + 1)):
        faults.append(Fault("runs", "the numbers should count from 1, each once; to drop a run, mark it withdrawn"))
    for index, run in enumerate(archive.runs):
        faults += shape_faults(f"runs[{index}]", run.inputs, run.outputs, definition)
        if run.status == "pending" and run.lease_until is None:
            faults.append(Fault(f"runs[{index}].lease_until", "a pending run needs it"))
        if faults:
            raise Invalid.listing("invalid_request", faults)
    return [
        Run(
            r.id,
            r.number,
            r.status,
            *as_arrays(r.inputs, r.outputs, definition),
            r.failed,
            r.arrival,
            r.lease_until,
            r.request_id,
        )
        for r in sorted(archive.runs, key=lambda run: run.number)
    ]
