"""Many points and their predictions as raw float64, which is several times faster than JSON."""

import math
import sys
from collections.abc import Mapping
from typing import Any

import orjson

from emulant.values import Json

_WORTHWHILE_POINTS = 100


def packed_points(inputs: Mapping[str, Any], names: list[str]) -> bytes | None:
    """None unless each input is an array of as many floats. JSON takes the rest, and names what is wrong with it."""
    if sys.byteorder != "little" or set(inputs) != set(names):
        return None
    try:
        views = [memoryview(inputs[name]) for name in names]
    except (TypeError, ValueError):
        return None
    alike = all(view.format == "d" and view.ndim == 1 and view.shape == views[0].shape for view in views)
    if not alike or len(views[0]) < _WORTHWHILE_POINTS:
        return None
    return b"".join(view if view.contiguous else view.tobytes() for view in views)


def unpacked_report(content: bytes) -> Json:
    end = content.index(b"\n")
    report, rest = orjson.loads(content[:end]), memoryview(content)[end + 1 :]
    for parts in filter(None, report["outputs"].values()):
        for key, shape in parts.items():
            size = 8 * math.prod(shape)
            parts[key], rest = rest[:size].cast("d", shape).tolist(), rest[size:]
    return report
