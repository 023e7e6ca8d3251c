"""Input laws from a SALib parameter file: `name first second [group [distribution]]`."""

import csv
import re
from collections.abc import Callable
from pathlib import Path

from core.spec import unknown_name
from emulant.errors import SetupError
from emulant.files.text import read_text
from emulant.values import Json
from service.tables.numbers import is_ambiguous, is_number, parse_number, shown_mark

_LAWS: dict[str, Callable[[float, float], Json]] = {
    "unif": lambda a, b: {"distribution": "uniform", "lower": a, "upper": b},
    "logunif": lambda a, b: {"distribution": "loguniform", "lower": a, "upper": b},
    "norm": lambda a, b: {"distribution": "normal", "mean": a, "std": b},
    "lognorm": lambda a, b: {"distribution": "lognormal", "log_mean": a, "log_std": b},
    "weibull": lambda a, b: {"distribution": "weibull", "shape": a, "scale": b},
    "triang": lambda a, b: {"distribution": "triangular", "lower": 0.0, "mode": a * b, "upper": a},
}


def read_salib(path: Path) -> list[Json]:
    """Groups play no part. Lines without a number may stand above the first input."""
    laws: list[Json] = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if not line.strip(" \t,;") or line.lstrip().startswith(("#", "```")):
            continue
        if cells := _cells(line):
            laws.append(_law(cells, f"{path}, line {number}"))
        elif laws or sum(map(is_number, re.split(r"[\s,;]+", line))) > 1:
            raise SetupError(f"{path}, line {number}: expected a name and two numbers, then any group and distribution")
    if not laws:
        raise SetupError(f"{path} holds no input; each line should be like `load 900 1100`")
    return laws


def _cells(line: str) -> list[str] | None:
    for separator in ";\t ,":
        text = line.replace("\t", " ") if separator == " " else line
        cells = [cell.strip() for cell in next(csv.reader([text.strip()], delimiter=separator, skipinitialspace=True))]
        if len(cells) > 2 and all(is_number(cell) and not cell.endswith(",") for cell in cells[1:3]):
            return cells if not any(cells[5:]) else None
    return None


def _law(cells: list[str], place: str) -> Json:
    name, first, second, _, family = (*cells, "", "")[:5]
    if (family := family.casefold() or "unif") not in _LAWS:
        raise SetupError(f"{place}: {unknown_name('distribution', family, _LAWS)}")
    if not cells[4:] and cells[3:] and (cells[3].casefold() in _LAWS or is_number(cells[3])):
        raise SetupError(f"{place}: SALib reads {cells[3]!r} as a group; give two numbers, a group or NA, then the law")
    mark = shown_mark(first) or shown_mark(second) or "."
    values = [parse_number(cell, mark) for cell in (first, second)]
    doubtful = [cell for cell in (first, second) if is_ambiguous(cell) and mark not in cell]
    if doubtful or values[0] is None or values[1] is None:
        raise SetupError(f"{place}: the decimal mark of {first} and {second} is unclear; write them like 1234.5")
    return {"name": name, **_LAWS[family](values[0], values[1])}
