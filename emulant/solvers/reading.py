"""Rules that find an output's value in a solver's text."""

import math
import re
from typing import Annotated, Self

from pydantic import Field, model_validator

from core.spec import Spec, brief
from service.tables.numbers import parse_number

_BETWEEN = r"""(?:[ \t]*[(\[](?![-+]?(?:[\d.]|[Nn]a[Nn]|[Ii]nf))[^()\[\]\n]+[)\]])?[\s=:;|"'\[\](){}<>]*"""
"""From a label to its value, perhaps over a unit in brackets."""
_WORD = re.compile(r"""[^\s=:;,|"'\[\](){}<>]+""")
_NUMBER = re.compile(r"[-+−]?(\d+\.?\d*|\.\d+)([eEdD][-+]?\d+|(?<=\d{4})[-+]\d{3}(?![\d.]))?")
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+(?![\d.,])")


class NotFound(Exception):
    pass


class Rule(Spec):
    """With none of `after`, `pattern` and `column`, the value follows the output's name."""

    size: int | None = None
    file: str | None = None
    """In the run's folder. By default, what the solver prints."""
    after: Annotated[str, Field(min_length=1)] | None = None
    """The value follows the last place with this text."""
    pattern: str | None = None
    """A regular expression, whose group holds the value. The last match counts, or the last `size`."""
    column: Annotated[int, Field(ge=1)] | None = None
    """From 1, in the last row of numbers, or in the last `size`."""

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if [self.after, self.pattern, self.column].count(None) < 2:
            raise ValueError("give only one of after, pattern and column")
        try:
            if self.pattern is not None and re.compile(self.pattern).groups != 1:
                raise ValueError("the pattern needs one group in brackets, around the value")
        except re.error as error:
            raise ValueError(f"the pattern is no regular expression: {error}") from error
        return self

    @property
    def by_name(self) -> bool:
        return self.after is None and self.pattern is None and self.column is None

    def values(self, name: str, text: str) -> list[float]:
        count = self.size or 1
        if self.pattern is not None:
            words = re.findall(self.pattern, text, re.MULTILINE)[-count:]
            place = f"matching {self.pattern!r}"
        elif self.column is not None:
            words = [row[self.column - 1] for row in number_rows(text) if len(row) >= self.column][-count:]
            place = f"in column {self.column}"
        else:
            label = re.escape(self.after) if self.after else rf"(?<![\w.-]){re.escape(name)}(?![\w.-])"
            words, place = _words_after(label, text, count, strict=bool(self.after)), f"after {self.after or name!r}"
        if len(words) < count:
            raise NotFound(f"{len(words) or 'no'} values {place}" + (f", where {count} are needed" if words else ""))
        return [_number(word) for word in words]


def number_rows(text: str) -> list[list[str]]:
    """The lines that hold numbers alone."""
    rows = (_WORD.findall(line) for line in text.splitlines())
    return [row for row in rows if row and all(parse_number(word) is not None for word in row) and row[0].strip("-*")]


def _words_after(label: str, text: str, count: int, strict: bool) -> list[str]:
    """A name may also occur in prose, so unless `strict`, the last place with a value after it counts."""
    places = list(re.finditer(label + r"[ \t]*,?" + _BETWEEN, text, 0 if strict else re.IGNORECASE))
    exact = [place for place in places if re.match(label, place[0])] or places  # `E` and `e` may both be there
    for place in reversed(exact[-1:] if strict else exact):
        if count == 1 and (doubtful := _DECIMAL_COMMA.match(text, place.end())):
            raise NotFound(f"{doubtful[0]!r} may be one number or two; give a pattern around the value")
        found = zip(range(count), _WORD.finditer(text, place.end()), strict=False)
        words = [word[0] for _, word in found]
        if strict or (words and (_NUMBER.match(words[0]) or parse_number(words[0]) is not None)):
            return words
    return []


def _number(word: str) -> float:
    """A unit may follow it directly, but not a letter that could be a prefix such as k or m."""
    value = parse_number(word.rstrip(".") or word, "," if "," in word and "." not in word else ".")
    if value is None and (start := _NUMBER.match(word)) and word[start.end() :] in ("%", "°"):
        value = parse_number(start[0])
    if value is None or not math.isfinite(value):
        raise NotFound(f"{brief(word)} in place of a number")
    return value
