"""Evaluate a study's stored models at the user's points."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import orjson

from core.arrays import Array
from core.inputs.space import is_usable
from service import limits
from service.errors import Fault, Invalid, TooLarge
from service.schemas.definition import Definition
from service.store import jobs, models, studies
from service.store.packing import pack, unpack
from service.studies.context import Context
from service.studies.names import input_name_faults
from service.studies.results import Order, Pending, fetch

Points = Callable[[Definition], Array]
"""Gives a request's points as rows, once the study is known."""


class Predicted(NamedTuple):
    header: bytes  # what every report says, as JSON
    outputs: dict[str, dict[str, Array] | None]

    def json(self) -> bytes:
        return orjson.dumps(orjson.loads(self.header) | {"outputs": self.outputs}, option=orjson.OPT_SERIALIZE_NUMPY)

    def packed(self) -> bytes:
        """A line of JSON with each array's shape in its place, and then the arrays."""
        shapes: dict[str, object] = dict.fromkeys(self.outputs)
        shapes |= {
            name: {key: part.shape for key, part in parts.items()} for name, parts in self.outputs.items() if parts
        }
        arrays = (pack(part) for parts in self.outputs.values() for part in (parts or {}).values())
        return b"".join([orjson.dumps(orjson.loads(self.header) | {"outputs": shapes}), b"\n", *arrays])


def predict(context: Context, order: Order, points: Points, std: bool = False) -> Predicted | Pending:
    with context.db.read() as tx:
        definition = studies.get(tx, order.study).definition
    z = _standardised(definition, points(definition))
    report = fetch(context, order)
    if isinstance(report, Pending):
        return report
    with context.db.read() as tx:
        study = studies.get(tx, order.study)
        fitted = models.load(tx, study) if study.definition == definition else None
    if fitted is None:  # they cannot be read, or the study has changed meanwhile
        with context.db.write() as tx:
            jobs.discard_results(tx, studies.lock(tx, order.study), jobs.FIT)
        return predict(context, order, points, std)

    outputs: dict[str, dict[str, Array] | None] = dict.fromkeys(definition.output_names)
    for name, model in fitted.models.items():
        parts = {"mean": model.mean} | ({"std": model.std} if std else {})
        shaped = definition.output(name).shaped
        outputs[name] = {key: np.ascontiguousarray(shaped(part(z))) for key, part in parts.items()}
    return Predicted(report, outputs)


def named_points(inputs: dict[str, list[float]], definition: Definition) -> Array:
    if faults := input_name_faults("inputs", inputs, definition.input_names):
        raise Invalid.listing("invalid_request", faults)
    first = definition.input_names[0]
    if faults := [
        Fault("inputs", f"{name!r} has {len(column)} values and {first!r} has {len(inputs[first])}; give equally many")
        for name, column in inputs.items()
        if len(column) != len(inputs[first])
    ]:
        raise Invalid.listing("invalid_request", faults)
    return np.array([np.fromiter(inputs[name], float, len(inputs[name])) for name in definition.input_names]).T


def packed_points(content: bytes, definition: Definition) -> Array:
    count, rest = divmod(len(content), 8 * len(definition.inputs))
    if rest or not 0 < count <= limits.PREDICT_POINTS:
        detail = f"{len(content)} bytes are not 1 to {limits.PREDICT_POINTS} points of {len(definition.inputs)} float64"
        raise Invalid.listing("invalid_request", [Fault("body", detail)])
    return unpack(content, count).T


def _standardised(definition: Definition, x: Array) -> Array:
    if (values := len(x) * definition.width) > limits.PREDICT_VALUES:
        detail = f"the reply would hold {values} values, and the limit is {limits.PREDICT_VALUES}"
        raise TooLarge("too_large", f"{detail}; send fewer points at a time")
    z = definition.space.standardise(x)
    if len(rows := np.flatnonzero(~is_usable(z))[:100]):
        reasons = definition.space.unusable_reasons(x[rows])
        raise Invalid.listing(
            "invalid_request", [Fault("inputs", f"at index {rows[at]}, {why}") for at, why in reasons.items()]
        )
    return z
