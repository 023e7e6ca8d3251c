"""Store results: all of a request, or none."""

import hashlib
from itertools import compress

import numpy as np
import orjson

from core.spec import brief
from core.surrogate.sentinels import sentinel_runs
from service.errors import Conflict, Fault, Invalid, NotFound
from service.schemas.definition import Definition
from service.schemas.runs import Result, TellReply, TellRequest, ToldRun
from service.store import runs, studies, tells
from service.store.runs import Run
from service.studies.context import Context
from service.studies.ledger import MOST_FAULTS, Ledger
from service.studies.names import unknown_run
from service.studies.values import as_arrays, shape_faults


def tell(context: Context, name: str, request: TellRequest) -> TellReply:
    with context.db.write() as tx:
        study = studies.lock(tx, name)
        if request.request_id and (receipt := tells.find(tx, study, request.request_id)):
            return _repeat(request, receipt)
        stored, ledger = runs.by_id(tx, study, [result.id for result in request.runs if result.id]), Ledger(study)
        reply = _reply(study.definition, _enter(ledger, request.runs, stored, study.definition))
        woken = ledger.store(tx)
        if request.request_id:
            tells.insert(tx, study, {request.request_id: tells.Receipt(_digest(request), reply.model_dump_json())})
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


def _enter(
    ledger: Ledger, results: list[Result], stored: dict[str, Run], definition: Definition
) -> list[tuple[Run, bool]]:
    """Each run, and whether it changed. An error lists every entry at fault."""
    invalid: list[Fault] = []
    unknown: list[Fault] = []
    told = []
    for index, result in enumerate(results):
        field = f"runs[{index}]"
        if len(invalid) >= MOST_FAULTS:
            break
        if faults := shape_faults(field, result.inputs, result.outputs or {}, definition):
            invalid += faults
        elif result.id and result.id not in stored:
            unknown.append(unknown_run(f"{field}.id", result.id))
        else:
            inputs, outputs = as_arrays(result.inputs or {}, result.outputs or {}, definition)
            run = stored[result.id] if result.id else ledger.new_run(inputs)
            inputs = inputs if result.inputs else run.inputs
            told.append((run, ledger.enter(field, run, inputs, outputs, result.failed, asked=bool(result.id))))
    if invalid := invalid + _refused_points(results, definition):
        raise Invalid.listing("invalid_request", invalid + unknown + ledger.conflicts)
    if unknown:
        raise NotFound.listing("run_not_found", unknown + ledger.conflicts)
    return told


def _refused_points(results: list[Result], definition: Definition) -> list[Fault]:
    points, faults = {index: result.inputs for index, result in enumerate(results) if result.inputs}, []
    for law in definition.inputs if points else []:
        values = {index: point[law.name] for index, point in points.items() if law.name in point}
        if refused := law.refusals(np.array(list(values.values()))):
            faults += [Fault(f"runs[{index}].inputs", refused[x]) for index, x in values.items() if x in refused]
    return faults


def _reply(definition: Definition, told: list[tuple[Run, bool]]) -> TellReply:
    unusable = definition.space.unusable_reasons(np.array([run.inputs for run, _ in told]))
    values = np.array([run.outputs for run, _ in told])
    missing = ~definition.has_value(values)
    for column, output in enumerate(definition.outputs):
        if output.sentinels != "auto":  # which depends on the other runs, so the results report it
            missing[:, column] |= sentinel_runs(values[:, definition.columns[output.name]], output.sentinels)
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
