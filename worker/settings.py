"""What a worker process needs to know."""

from typing import NamedTuple


class WorkerSettings(NamedTuple):
    database_url: str
    job_seconds: float
    log_level: str
