"""What every use case is given."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from service.store.database import Database
from service.store.jobs import Wake


class RunnerState(NamedTuple):
    broker: Literal["ok", "down", "embedded"]
    workers: int


@dataclass(frozen=True)
class Context:
    db: Database
    wake: Wake
    runner_state: Callable[[], RunnerState] = lambda: RunnerState("embedded", 0)
