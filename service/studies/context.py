"""What every use case is given."""

from dataclasses import dataclass

from service.store.database import Database
from service.store.jobs import Wake


@dataclass(frozen=True)
class Context:
    db: Database
    wake: Wake
