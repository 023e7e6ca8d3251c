"""Applies a user's changes to a definition."""

from pydantic import ValidationError

from service.errors import Fault, Invalid
from service.schemas.definition import Changes, Definition
from service.studies.names import unknown_names


def changed(definition: Definition, changes: Changes) -> Definition:
    laws = {marginal.name: marginal for marginal in changes.inputs or []}
    faults = unknown_names("inputs", "input", laws, definition.input_names)
    if len(laws) < len(changes.inputs or []):
        faults.append(Fault("inputs", "an input is listed twice; give each once"))
    outputs = {output.name: output for output in definition.outputs}
    for given in changes.outputs or []:
        known = outputs.get(given.name, given)
        if "size" in given.model_fields_set and given.size != known.size:
            faults.append(Fault("outputs", f"{given.name!r} exists with another size; add an output with a new name"))
        outputs[given.name] = known.model_copy(update=given.model_dump(exclude_unset=True))
    if len({output.name for output in changes.outputs or []}) < len(changes.outputs or []):
        faults.append(Fault("outputs", "an output is listed twice; give each once"))
    if faults:
        raise Invalid.listing("invalid_request", faults)

    fields = {name: getattr(definition, name) for name in Definition.model_fields}
    fields |= {
        name: value
        for name, value in changes
        if value is not None or name in changes.model_fields_set & {"budget", "stop"}
    }
    fields["inputs"] = [laws.get(marginal.name, marginal) for marginal in definition.inputs]
    fields["outputs"] = [output.model_dump() for output in outputs.values()]
    try:
        return Definition(**fields)
    except ValidationError as error:
        faults = [Fault("body", entry["msg"].removeprefix("Value error, ")) for entry in error.errors()]
        raise Invalid.listing("invalid_request", faults) from error
