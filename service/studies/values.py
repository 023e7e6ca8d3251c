"""A run's values: by name in requests and replies, and as arrays in storage."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from core.arrays import Array
from service import limits
from service.errors import Fault, TooLarge
from service.schemas.definition import Definition
from service.schemas.runs import ToldValue
from service.store.runs import Run
from service.studies.names import input_name_faults, unknown_names


def shape_faults(
    field: str, inputs: Mapping[str, float] | None, outputs: Mapping[str, ToldValue], definition: Definition
) -> list[Fault]:
    faults = unknown_names(f"{field}.outputs", "output", outputs, definition.output_names)
    for output in definition.outputs:
        value = outputs.get(output.name)
        length = len(value) if isinstance(value, list) else None
        if length != output.size and (length is not None or (isinstance(value, float) and math.isfinite(value))):
            wanted, given = (f"a list of {n}" if n is not None else "one number" for n in (output.size, length))
            faults.append(Fault(f"{field}.outputs", f"{output.name!r} should be {wanted}, got {given}"))
    if inputs is not None:
        faults += input_name_faults(f"{field}.inputs", inputs, definition.input_names)
    return faults


def as_arrays(
    inputs: Mapping[str, float], outputs: Mapping[str, ToldValue], definition: Definition
) -> tuple[Array, Array]:
    """In the declared order, with NaN for a missing output. No inputs give an empty array."""
    values = np.full(definition.width, np.nan)
    for name, value in outputs.items():
        values[definition.columns[name]] = np.array(value, float)
    values[np.isinf(values)] = np.nan
    return np.array([inputs[name] for name in definition.input_names] if inputs else []), values


def named_inputs(run: Run, definition: Definition) -> dict[str, float]:
    return dict(zip(definition.input_names, run.inputs.tolist(), strict=True))


def named_outputs(run: Run, definition: Definition) -> dict[str, Any]:
    """With None for what is missing."""
    values = [None if math.isnan(value) else value for value in run.outputs.tolist()]
    outputs = {}
    for output in definition.outputs:
        own = values[definition.columns[output.name]]
        outputs[output.name] = own[0] if not output.size or own.count(None) == output.size else own
    return outputs


def require_room(definition: Definition, runs: int) -> None:
    """A worker holds all of a study's runs in memory."""
    most = min(limits.RUNS, limits.VALUES_IN_A_STUDY // (len(definition.inputs) + definition.width))
    if runs > most:
        raise TooLarge(
            "too_many_runs", f"this would make {runs} runs, and the limit for such a study is {most}; start another"
        )
