"""Numbers as solvers and spreadsheets write them."""

import math
import re
import unicodedata
from typing import Literal

Mark = Literal[".", ","]

_FORTRAN_EXPONENT = re.compile(r"(?<=[\d.])[dD](?=[-+]?\d+$)|(?<=\.\d)(?=[-+]\d{3}$)|(?<=\d{4})(?=[-+]\d{3}$)")
"""`1.0D+00`, and `0.1234-100`, where a third digit takes the letter's place."""
_NO_VALUE = re.compile(r"|-+|[—–?]|\*+|n/?a|null|none|missing|fail(ed)?|error|#[a-z/0]+[!?]?|err:\d+", re.IGNORECASE)
_SPACED_THOUSANDS = re.compile(r"(?<=\d)[ '’](?=\d{3}(?!\d))")
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?"),
}


def parse_number(text: str, mark: Mark = ".") -> float | None:
    """With `mark` as the decimal mark. NaN for a cell that says that it has no value, and None for other text."""
    other = "," if mark == "." else "."
    if other not in text and "_" not in text:
        try:
            return float(text.replace(",", "."))
        except ValueError:
            pass
    text = _SPACED_THOUSANDS.sub("", unicodedata.normalize("NFKC", text).strip().replace("−", "-"))
    if _NO_VALUE.fullmatch(text):
        return math.nan
    if "_" in text or (other in text and not _GROUPED[mark].fullmatch(text)):
        return None
    try:
        return float(_FORTRAN_EXPONENT.sub("e", text.replace(other, "").replace(",", ".")))
    except ValueError:
        return None


def is_number(text: str) -> bool:
    """A finite one, with either decimal mark."""
    value = parse_number(text)
    value = parse_number(text, ",") if value is None else value
    return value is not None and math.isfinite(value)


def is_ambiguous(text: str) -> bool:
    """Such as 1,234."""
    return bool(_EITHER_WAY.fullmatch(text.strip()))


def shown_mark(text: str) -> Mark | None:
    """The decimal mark, if the number can be read in one way only."""
    with_point, with_comma = parse_number(text, "."), parse_number(text, ",")
    return None if (with_point is None) == (with_comma is None) else "." if with_comma is None else ","
