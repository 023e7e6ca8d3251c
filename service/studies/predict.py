"""Evaluate a study's stored models at the user's points."""

from typing import NamedTuple

import numpy as np
import orjson

from core.arrays import Array
from service import limits
from service.errors import Fault, Invalid, TooLarge
from service.schemas.definition import Definition
from service.schemas.results import PredictRequest
from service.store import jobs, models, studies
from service.studies.context import Context
from service.studies.names import input_name_faults
from service.studies.results import Order, Pending, fetch


class Predicted(NamedTuple):
    header: bytes  # what every report says, as JSON
    outputs: dict[str, dict[str, Array] | None]

    def json(self) -> bytes:
        return orjson.dumps(orjson.loads(self.header) | {"outputs": self.outputs}, option=orjson.OPT_SERIALIZE_NUMPY)


def predict(context: Context, order: Order, request: PredictRequest) -> Predicted | Pending:
    with context.db.read() as tx:
        definition = studies.get(tx, order.study).definition
    z = _points(definition, request)
    report = fetch(context, order)
    if isinstance(report, Pending):
        return report
    with context.db.read() as tx:
        study = studies.get(tx, order.study)
        fitted = models.load(tx, study) if study.definition == definition else None
    if fitted is None:  # they cannot be read, or the study has changed meanwhile
        with context.db.write() as tx:
            jobs.discard_results(tx, studies.lock(tx, order.study), jobs.FIT)
        return predict(context, order, request)

    outputs: dict[str, dict[str, Array] | None] = dict.fromkeys(definition.output_names)
    for name, model in fitted.models.items():
        parts = {"mean": model.mean} | ({"std": model.std} if request.std else {})
        shaped = definition.output(name).shaped
        outputs[name] = {key: np.ascontiguousarray(shaped(part(z))) for key, part in parts.items()}
    return Predicted(report, outputs)


def _points(definition: Definition, request: PredictRequest) -> Array:
    """Standardised."""
    if faults := input_name_faults("inputs", request.inputs, definition.input_names):
        raise Invalid.listing("invalid_request", faults)
    columns = [request.inputs[name] for name in definition.input_names]
    count, first = len(columns[0]), definition.input_names[0]
    if faults := [
        Fault("inputs", f"{name!r} has {len(column)} values and {first!r} has {count}; give equally many")
        for name, column in request.inputs.items()
        if len(column) != count
    ]:
        raise Invalid.listing("invalid_request", faults)
    if (values := count * definition.width) > limits.PREDICT_VALUES:
        detail = f"the reply would hold {values} values, and the limit is {limits.PREDICT_VALUES}"
        raise TooLarge("too_large", f"{detail}; send fewer points at a time")
    x = np.array(columns).T
    if unusable := definition.space.unusable_reasons(x):
        faults = [Fault("inputs", f"at index {row}, {reason}") for row, reason in list(unusable.items())[:100]]
        raise Invalid.listing("invalid_request", faults)
    return definition.space.standardise(x)
