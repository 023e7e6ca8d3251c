"""A study, as replies show it."""

from datetime import datetime
from typing import Literal

from service.schemas.common import Page, Reply
from service.schemas.definition import Definition

State = Literal["empty", "running", "idle", "failing", "converged", "done"]


class Counts(Reply):
    completed: int = 0
    pending: int = 0
    failed: int = 0
    expired: int = 0
    """Runs whose lease ended or was released. They use no budget."""

    def room(self, budget: int | None, wanted: int) -> int:
        """How many of `wanted` further runs the budget allows."""
        if budget is None:
            return wanted
        return max(min(wanted, budget - self.completed - self.failed - self.pending), 0)


class InputSummary(Reply):
    """What the parameters came to, after any truncation."""

    mean: float | None
    std: float | None
    lower: float | None
    """null if there is no bound."""
    upper: float | None


class LawPreview(Reply):
    x: list[float]
    density: list[float | None]
    discrete: bool
    """`density` then holds the probability of each value, or of each bin."""
    summary: InputSummary


class StudyView(Definition):
    input_summaries: dict[str, InputSummary]
    counts: Counts
    runs_needed: int
    """The completed runs that a model needs."""
    state: State
    """`running` while runs are pending, and `done` once the budget is spent."""
    failing: bool
    """Ask gives no runs, because too many failed in a row."""
    converged: bool
    """At its last check, the study was within `stop.tolerance`."""
    job_errors: dict[str, str]
    """Why computations gave up, by their kind."""
    created_at: datetime


class StudyPage(Page):
    studies: list[StudyView]
