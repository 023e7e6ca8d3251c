"""The jobs that compute results. Their models are tuned on all the runs, and never guide the sampling."""

from sqlalchemy import Connection

from core.surrogate.output import OutputModel
from core.surrogate.storage import Models, dump_models
from service.store import models, studies
from service.store.database import Database
from service.store.dataset import Dataset
from service.store.jobs import Claim, JobRef
from service.store.studies import Study
from worker.outcome import Outcome
from worker.reports import REPORTS, Fit


def compute_result(db: Database, job: JobRef, claim: Claim) -> Outcome:
    with db.read() as tx:
        study = studies.get(tx, job.study)
        data = Dataset.load(tx, study)
        stored = models.load(tx, study) if models.version(tx, study) == study.version else None
    fitted = _fit(data) if stored is None else stored
    report = REPORTS[job.kind](Fit(study, data, fitted, claim.query))
    content = dump_models(fitted) if stored is None else None

    def store(tx: Connection, _: Study) -> None:
        if content:
            models.save(tx, study, content)

    return Outcome(study.version, report.model_dump_json().encode(), store)


def _fit(data: Dataset) -> Models:
    spec, space, seed = data.definition.surrogate, data.definition.space, data.definition.seed
    return {name: OutputModel.fit(spec, space, data.z, y, seed) for name, y in data.fittable().items()}
