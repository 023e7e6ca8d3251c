"""Checks of the input and output names in a request."""

from collections.abc import Collection

from core.spec import brief, unknown_name
from service.errors import Fault

_MOST_REPORTED = 5
"""Finding the nearest name is slow, and a few faults make the point."""


def unknown_names(field: str, kind: str, given: Collection[str], known: list[str]) -> list[Fault]:
    declared = set(known)
    unknown = [name for name in given if name not in declared]
    return [Fault(field, unknown_name(kind, name, known)) for name in unknown[:_MOST_REPORTED]]


def input_name_faults(field: str, given: Collection[str], known: list[str]) -> list[Fault]:
    faults = unknown_names(field, "input", given, known)
    if missing := [name for name in known if name not in given]:
        faults.append(Fault(field, f"no value for {', '.join(map(brief, missing))}; give every input"))
    return faults


def unknown_run(field: str, run_id: str) -> Fault:
    return Fault(field, f"this study has no run {brief(run_id)}; use an id that ask or GET /runs gave")
