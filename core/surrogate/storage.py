"""The stored form of a study's models: versioned JSON, which can always be rebuilt from the runs."""

from typing import NamedTuple

import orjson

from core.inputs.space import InputSpace
from core.surrogate.interface import SurrogateSpec
from core.surrogate.output import OutputModel

FORMAT = 2

Models = dict[str, OutputModel]
"""By output. One with too few runs is left out."""


class Snapshot(NamedTuple):
    models: Models
    results: int  # they were fitted to this many first results
    hash: str  # of those


def dump_models(snapshot: Snapshot) -> bytes:
    outputs = {name: model.saved() for name, model in snapshot.models.items()}
    content = {"format": FORMAT, "outputs": outputs, "results": snapshot.results, "hash": snapshot.hash}
    return orjson.dumps(content, default=lambda array: array.tolist(), option=orjson.OPT_SERIALIZE_NUMPY)


def load_models(content: bytes, spec: SurrogateSpec, space: InputSpace) -> Snapshot | None:
    """None if it is damaged or in another format."""
    try:
        saved = orjson.loads(content)
        if saved["format"] != FORMAT:
            return None
        models = {name: OutputModel.load(spec, space, model) for name, model in saved["outputs"].items()}
        return Snapshot(models, saved["results"], saved["hash"])
    except (ValueError, LookupError, TypeError):
        return None
