"""Store results: all of a request, or none."""

import hashlib
from itertools import compress

import numpy as np
import orjson
from sqlalchemy import Connection

from core.arrays import Array
from core.spec import brief
from service.errors import Conflict, Fault, Invalid, NotFound
from service.schemas.definition import Definition
from service.schemas.runs import Result, TellReply, TellRequest, ToldRun
from service.store import jobs, runs, studies, tells
from service.store.runs import Run
from service.store.studies import Study
from service.studies.context import Context
from service.studies.names import unknown_run
from service.studies.values import as_arrays, require_room, shape_faults

_MOST_FAULTS = 1000


def tell(context: Context, name: str, request: TellRequest) -> TellReply:
    with context.db.write() as tx:
        study = studies.lock(tx, name)
        if request.request_id and (receipt := tells.find(tx, study, request.request_id)):
            return _repeat(request, receipt)
        reply = _record(tx, study, request.runs)
        if request.request_id:
            tells.insert(tx, study, {request.request_id: tells.Receipt(_digest(request), reply.model_dump_json())})
        changed = any(run.changed for run in reply.runs)
        woken = jobs.want(tx, study, jobs.PROPOSE) if changed and study.demand else None
    if woken:
        context.wake(woken)
    return reply


def _digest(request: TellRequest) -> str:
    return hashlib.sha256(orjson.dumps(request.model_dump(), option=orjson.OPT_SORT_KEYS)).hexdigest()


def _repeat(request: TellRequest, receipt: tells.Receipt) -> TellReply:
    if receipt.digest != _digest(request):
        detail = f"request_id {brief(request.request_id)} was used for other runs; give each tell its own"
        raise Conflict("request_id_reused", detail)
    return TellReply.model_validate_json(receipt.reply)


def _record(tx: Connection, study: Study, results: list[Result]) -> TellReply:
    definition = study.definition
    if added := sum(result.id is None for result in results):
        require_room(definition, study.last_number + added)
    stored = runs.by_id(tx, study, [result.id for result in results if result.id])
    invalid: list[Fault] = []
    unknown: list[Fault] = []
    conflicting: list[Fault] = []
    new: list[Run] = []
    told: list[tuple[Run, bool]] = []
    arrival, streak = study.last_arrival, study.failure_streak

    for index, result in enumerate(results):
        field = f"runs[{index}]"
        if len(invalid) >= _MOST_FAULTS:
            break
        if faults := shape_faults(field, result.inputs, result.outputs or {}, definition) or _refusals(
            field, result, definition
        ):
            invalid += faults
            continue
        if result.id and result.id not in stored:
            unknown.append(unknown_run(f"{field}.id", result.id))
            continue
        run = stored[result.id] if result.id else Run.new(study, study.last_number + len(new) + 1, np.empty(0))
        inputs, outputs = as_arrays(result.inputs or {}, result.outputs or {}, definition)
        inputs = inputs if result.inputs else run.inputs
        if result.id is None:
            new.append(run)
        elif faults := _conflicts(field, run, inputs, outputs, definition):
            conflicting += faults
            continue
        before = run.status
        changed = _merge(run, inputs, outputs, result.failed, definition)
        if run.status != before:
            run.arrival = arrival = arrival + 1
            if result.id:
                streak = streak + 1 if run.status == "failed" else 0
        told.append((run, changed))

    if faults := invalid + unknown + conflicting:
        if invalid:
            raise Invalid.listing("invalid_request", faults)
        raise (NotFound.listing("run_not_found", faults) if unknown else Conflict.listing("result_conflict", faults))

    if any(changed for _, changed in told):
        runs.update(tx, study, {run.id: run for run, changed in told if changed and run.id in stored}.values())
        runs.insert(tx, study, new)
        counters = {"last_number": study.last_number + len(new), "last_arrival": arrival}
        streak = study.failure_streak if study.failing else streak  # only a retry ends it
        studies.update(tx, study, version=study.version + 1, failure_streak=streak, **counters)
    return _reply(definition, told)


def _refusals(field: str, result: Result, definition: Definition) -> list[Fault]:
    reasons = (law.refusal(result.inputs[law.name]) for law in definition.inputs if result.inputs)
    return [Fault(f"{field}.inputs", reason) for reason in reasons if reason]


def _conflicts(field: str, run: Run, inputs: Array, outputs: Array, definition: Definition) -> list[Fault]:
    held = definition.has_value(run.outputs)
    if not held.any():
        return []
    differs = np.repeat(held, [output.size or 1 for output in definition.outputs]) & (outputs != run.outputs)
    clashes = [
        ("inputs", definition.input_names[i], run.inputs[i], inputs[i]) for i in np.flatnonzero(inputs != run.inputs)
    ]
    for i in np.flatnonzero(differs & ~np.isnan(outputs))[:5]:
        clashes.append(("outputs", definition.column_names()[i], run.outputs[i], outputs[i]))
    remedy = f"to correct it, DELETE /runs/{run.id} and tell the run by its inputs"
    return [
        Fault(f"{field}.{part}", f"{name!r} is stored as {float(old)!r}, not {float(told)!r}; {remedy}")
        for part, name, old, told in clashes
    ]


def _merge(run: Run, inputs: Array, outputs: Array, failure: str | None, definition: Definition) -> bool:
    """Add a result to a run, and say whether that changed it. Nothing that was told is ever taken away."""
    before = (run.status, run.inputs.tobytes(), run.outputs.tobytes())
    run.inputs, run.outputs = inputs, np.where(np.isnan(outputs), run.outputs, outputs)
    has_result = definition.has_value(run.outputs).any()
    if run.status != "withdrawn":
        run.status = "completed" if has_result else "failed"
    run.failure = None if has_result else run.failure or failure or "no output has a usable value"
    run.lease_until = None
    return before != (run.status, run.inputs.tobytes(), run.outputs.tobytes())


def _reply(definition: Definition, told: list[tuple[Run, bool]]) -> TellReply:
    unusable = definition.space.unusable_reasons(np.array([run.inputs for run, _ in told]))
    missing = ~definition.has_value(np.array([run.outputs for run, _ in told]))
    return TellReply(
        runs=[
            ToldRun(
                id=run.id,
                number=run.number,
                status=run.status,
                changed=changed,
                missing=list(compress(definition.output_names, missing[row])),
                unusable=unusable.get(row),
            )
            for row, (run, changed) in enumerate(told)
        ]
    )
