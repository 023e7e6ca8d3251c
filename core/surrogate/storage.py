"""The stored form of a study's models: versioned JSON, which can always be rebuilt from the runs."""

import orjson

from core.inputs.space import InputSpace
from core.surrogate.interface import SurrogateSpec
from core.surrogate.output import OutputModel

FORMAT = 1

Models = dict[str, OutputModel]
"""By output. One with too few runs is left out."""


def dump_models(models: Models) -> bytes:
    outputs = {name: model.saved() for name, model in models.items()}
    content = {"format": FORMAT, "outputs": outputs}
    return orjson.dumps(content, default=lambda array: array.tolist(), option=orjson.OPT_SERIALIZE_NUMPY)


def load_models(content: bytes, spec: SurrogateSpec, space: InputSpace) -> Models | None:
    """None if it is damaged or in another format."""
    try:
        saved = orjson.loads(content)
        if saved["format"] != FORMAT:
            return None
        return {name: OutputModel.load(spec, space, model) for name, model in saved["outputs"].items()}
    except (ValueError, LookupError, TypeError):
        return None
