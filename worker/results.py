"""The jobs that compute results. Their models are tuned on all the runs, and never guide the sampling."""

from sqlalchemy import Connection

from core.surrogate.storage import dump_models
from service.store import jobs, models, studies
from service.store.database import Database
from service.store.dataset import Dataset
from service.store.jobs import Claim, JobRef
from service.store.studies import Study
from worker.outcome import Outcome
from worker.reports import REPORTS, Fit, fit_models


def compute_result(db: Database, job: JobRef, claim: Claim) -> Outcome:
    with db.read() as tx:
        study = studies.get(tx, job.study)
        data = Dataset.load(tx, study)
        stored = models.load(tx, study) if models.version(tx, study) == study.version else None
        earlier = jobs.result(tx, claim.job_id)
    fitted = fit_models(data) if stored is None else stored
    report = REPORTS[job.kind](Fit(study, data, fitted, claim.query, earlier))
    content = dump_models(fitted) if stored is None else None

    def store(tx: Connection, _: Study) -> None:
        if content:
            models.save(tx, study, content)

    return Outcome(study.version, report.model_dump_json().encode(), store)
