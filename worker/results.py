"""The jobs that compute results. Their models are tuned on all the runs, and never guide the sampling."""

import json
from dataclasses import replace

from sqlalchemy import Connection

from core.surrogate.storage import Models, Snapshot, dump_models
from service.store import jobs, models, studies
from service.store.database import Database
from service.store.dataset import Dataset
from service.store.jobs import Claim, JobRef
from service.store.studies import Study
from worker.fit import Fit, fit_models
from worker.outcome import Outcome
from worker.reports import REPORTS


def compute_result(db: Database, job: JobRef, claim: Claim) -> Outcome:
    with db.read() as tx:
        study = studies.get(tx, job.study)
        data = Dataset.load(tx, study)
        version = models.version(tx, study) or 0
        stored = models.load(tx, study) if version >= claim.wanted else None
        earlier = jobs.result(tx, claim.job_id)
    # Models that are new enough serve even after further tells, so that several results of a busy study share a fit.
    if stored and (then := data.head(stored.results)).hash() == stored.hash and _covers(stored.models, claim.query):
        study, data, content = replace(study, version=version), then, None
    else:
        stored = Snapshot(fit_models(data), data.results, data.hash())
        content = dump_models(stored)
    report = REPORTS[job.kind](Fit(study, data, stored.models, claim.query, earlier))

    def store(tx: Connection, _: Study) -> None:
        if content:
            models.save(tx, study, content)

    return Outcome(study.version, report.model_dump_json().encode(), store)


def _covers(fitted: Models, query: str) -> bool:
    return (output := json.loads(query).get("output")) is None or output in fitted
