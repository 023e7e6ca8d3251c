"""Shows a study's progress and its latest estimates, on standard error."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rich.console import Group
from rich.live import Live
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from emulant import EmulantError, Study
from emulant.cli.summary import console, live_lines

_REFRESH_SECONDS = 0.5
_LOG_SECONDS = 5.0


@contextmanager
def showing_progress(study: Study) -> Iterator[None]:
    """A terminal gets a bar. A log gets a line whenever the estimates change."""
    out, ended, budget = console(stderr=True), threading.Event(), study.definition["budget"]
    bar = Progress(BarColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn(), console=out)
    task = bar.add_task("", total=budget)

    def follow(live: Live) -> None:
        shown = None
        while not ended.wait(_REFRESH_SECONDS if out.is_terminal else _LOG_SECONDS):
            with suppress(EmulantError, RuntimeError):  # the server is away, or the client has been closed
                counts = study.counts()
                state = f"{counts.completed + counts.failed}{f' of {budget}' if budget else ''} runs"
                state += f", {counts.failed} failed" * bool(counts.failed)
                bar.update(task, description=state, completed=counts.completed + counts.failed)
                lines = []
                if counts.completed >= study.definition["runs_needed"]:
                    with suppress(EmulantError):  # some of those runs may be unusable
                        lines = list(live_lines(study.result("moments", fresh=False)))
                live.update(Group(bar, *lines))
                if not out.is_terminal and not ended.is_set() and shown != (shown := lines or state):
                    out.print("; ".join([state, *lines]))

    with Live(bar, console=out, transient=True) as live:
        threading.Thread(target=follow, args=[live], daemon=True).start()
        try:
            yield
        finally:
            ended.set()
