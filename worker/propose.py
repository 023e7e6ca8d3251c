"""The job that ranks a study's next points."""

from functools import lru_cache

import numpy as np
from sqlalchemy import Connection

from core.arrays import Array
from core.inputs.space import InputSpace
from core.sampling.criteria import Criterion
from core.sampling.sampler import MOST_POINTS, Sampler
from service.schemas.definition import Definition
from service.store import runs, studies
from service.store.database import Database
from service.store.dataset import Dataset
from service.store.jobs import Claim, JobRef
from service.store.packing import pack
from service.store.studies import Study
from worker.outcome import Outcome
from worker.stopping import verdict

_MOST_SPARE = 32
"""Beyond the demand, the queue holds a point for each solver at work, up to this many."""


def propose(db: Database, job: JobRef, claim: Claim) -> Outcome:
    with db.read() as tx:
        study = studies.get(tx, job.study)
        data, counts, tunings = Dataset.load(tx, study), runs.counts(tx, study), studies.tunings(tx, study)
    definition = study.definition
    count = counts.room(definition.budget, study.demand + min(counts.pending, _MOST_SPARE))
    leading = {name: y for name, y in data.fittable().items() if name in definition.sampling_leaders}
    sampler = _sampler(study.id, definition.model_dump_json()) if leading and len(data.z) <= MOST_POINTS else None
    checked = verdict(study, data, lambda: not sampler or sampler.has_probed(data.z, leading, tunings, data.failed))

    queue: Array | None = None
    if not count or checked.converged:
        queue = data.z[:0]
    elif sampler and len(data.z) + count <= MOST_POINTS:
        queue, tunings = sampler.propose(data.z, leading, count, tunings, data.failures(leading), data.failed == 1)

    def store(tx: Connection, now: Study) -> None:
        content = None
        if queue is not None:
            since = runs.points_after(tx, now, study.last_number) if now.last_number > study.last_number else queue[:0]
            content = pack(definition.space.restore(_without_nearest(queue, since, definition.space)))
        if counts.completed >= MOST_POINTS and not definition.stop:  # tells need wake this job no more
            studies.update(tx, now, demand=0)
        studies.update(tx, now, queue=content, tunings=tunings, **checked._asdict())

    return Outcome(claim.wanted, None, store)


@lru_cache(maxsize=3)
def _sampler(study_id: int, definition_json: str) -> Sampler | None:
    definition = Definition.model_validate_json(definition_json)
    if not isinstance(definition.sampling, Criterion):
        return None
    return Sampler(definition.space, definition.surrogate, definition.sampling, definition.seed)


def _without_nearest(queue: Array, issued: Array, space: InputSpace) -> Array:
    """Each point issued during the job stands in for the queued one most like it, even if not quite the same."""
    for point in space.standardise(issued[: len(queue)]):
        with np.errstate(over="ignore", invalid="ignore"):
            queue = np.delete(queue, np.sum((queue - point) ** 2, axis=1).argmin(), axis=0)
    return queue
