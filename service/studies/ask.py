"""Hand out points: those of expired runs, then the model's queue, then the space-filling sequence."""

import numpy as np
from sqlalchemy import Connection

from core.arrays import Array
from core.inputs.designs import sequence_point
from core.sampling.criteria import Criterion
from core.sampling.sampler import MOST_POINTS
from service.schemas.runs import AskedRun, AskReply, AskRequest
from service.schemas.studies import Counts
from service.store import jobs, runs, studies
from service.store.packing import pack
from service.store.runs import Run
from service.store.studies import Study
from service.studies.context import Context
from service.studies.values import named_inputs, require_room

_MOST_SKIPS = 50


def ask(context: Context, name: str, request: AskRequest, patient: bool, rivals: int = 0) -> AskReply | None:
    """None means to try again when a job has finished. That is never the answer unless `patient`.

    `rivals` counts other asks that are waiting too, so that one job can serve them all.
    """
    with context.db.write() as tx:
        study = studies.lock(tx, name)
        counts = runs.counts(tx, study)
        if request.request_id and counts.pending and (same := runs.pending_for(tx, study, request.request_id)):
            return _reply(study, same)
        count = counts.room(study.definition.budget, request.count)
        if refusal := _refusal(study, counts, count):
            return refusal
        require_room(study.definition, study.last_number + count)

        expired = runs.lapsed(tx, study)[:count] if counts.expired else []
        needed = count - len(expired)
        if not needed or not _follows_model(study, counts):
            return _issue(tx, study, request, expired, needed, None)

        demand, job = needed + rivals, jobs.find(tx, study, jobs.PROPOSE)
        current = job is not None and not job.due
        good_enough = current or counts.pending + rivals > 0  # among other solvers, the last job's answer will do
        queue = study.queue if good_enough else None
        no_model = (good_enough and queue is None) or (job is not None and job.failed)
        if no_model or (queue is not None and len(queue) >= needed):
            return _issue(tx, study, request, expired, needed, queue)

        woken = None
        if current or demand > study.demand:
            studies.update(tx, study, demand=max(demand, study.demand))
            woken = jobs.want(tx, study, jobs.PROPOSE)
        reply = None if patient else _issue(tx, study, request, expired, needed, study.queue)
    if woken:
        context.wake(woken)
    return reply


def _refusal(study: Study, counts: Counts, count: int) -> AskReply | None:
    budget = study.definition.budget
    if budget is not None and counts.completed + counts.failed >= budget:
        return AskReply(runs=[], done=True, reason="budget")
    if study.converged:
        return AskReply(runs=[], done=True, reason="converged")
    if study.failing:
        return AskReply(runs=[], reason="failing")
    return None if count else AskReply(runs=[], reason="pending")


def _follows_model(study: Study, counts: Counts) -> bool:
    """Even space filling waits for the job if there is a tolerance, which the job checks."""
    definition = study.definition
    guided = isinstance(definition.sampling, Criterion) and counts.completed < MOST_POINTS
    return (guided or bool(definition.stop)) and counts.completed >= definition.design_size


def _issue(
    tx: Connection, study: Study, request: AskRequest, expired: list[Run], needed: int, queue: Array | None
) -> AskReply:
    changes: dict[str, int | bytes] = {}
    points = [run.inputs for run in expired]
    if queue is not None:
        points += [point for point in queue[:needed] if not runs.has_point(tx, study, point, failed=False)]
        changes |= {"queue": pack(queue[needed:]), "demand": needed}
    filling, changes["design_position"] = _space_filling(tx, study, len(expired) + needed - len(points))

    issued = [Run.new(study, number, x) for number, x in enumerate(points + filling, study.last_number + 1)]
    for run in issued:
        run.lease_until, run.request_id = study.now + study.definition.lease_seconds, request.request_id
    # An expired run keeps its id, so that its late result and the new one never collide.
    runs.update(tx, study, expired)
    runs.insert(tx, study, issued)
    studies.update(tx, study, last_number=issued[-1].number, **changes)
    return _reply(study, issued)


def _space_filling(tx: Connection, study: Study, count: int) -> tuple[list[Array], int]:
    """The next points of the sequence that the study does not hold yet, and the position after them."""
    definition, space = study.definition, study.definition.space
    points: list[Array] = []
    position, fresh = study.design_position, set()
    while missing := count - len(points):
        positions = range(position, position + missing)
        unit = [sequence_point(p, space.dimension, definition.design_size, definition.seed) for p in positions]
        x = space.restore(space.from_unit_cube(np.array(unit)))
        # Inputs with few values may have no new point left, and then one is repeated.
        exhausted = position - study.design_position > count + _MOST_SKIPS + study.last_number
        for point in x:
            if exhausted or not (point.tobytes() in fresh or runs.has_point(tx, study, point)):
                points.append(point)
                fresh.add(point.tobytes())
        position += missing
    return points, position


def _reply(study: Study, issued: list[Run]) -> AskReply:
    asked = [AskedRun(id=run.id, number=run.number, inputs=named_inputs(run, study.definition)) for run in issued]
    return AskReply(runs=asked)
