"""The base of everything that users describe in JSON."""

from collections.abc import Iterable
from difflib import get_close_matches
from reprlib import Repr
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

_BRIEF = Repr()
_BRIEF.maxstring = 80
_BRIEF.maxlevel = 2
brief = _BRIEF.repr
"""A user's value, cut short enough for a message."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> str:
    """The message for a name that is not one of `known`, with the nearest that is."""
    by_folded = {option.casefold(): option for option in known}
    if nearest := get_close_matches(name[:200].casefold(), by_folded, n=1, cutoff=0.5):
        return f"unknown {kind} {brief(name)}; did you mean {by_folded[nearest[0]]!r}?"
    choices = ", ".join(map(repr, list(by_folded.values())[:12]))
    return f"unknown {kind} {brief(name)}; " + (f"use one of {choices}" if choices else "leave it out")


def _storable(text: str) -> str:
    if "\0" in text:
        raise ValueError("the text holds a NUL character; remove it")
    return text


Text = Annotated[str, AfterValidator(_storable)]
Name = Annotated[str, Field(min_length=1, max_length=200), AfterValidator(_storable)]


class Spec(BaseModel):
    """Immutable, strict about types, and with no field ignored."""

    model_config = ConfigDict(strict=True, frozen=True, extra="forbid", use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_fields(cls, given: Any) -> Any:
        if isinstance(given, dict):
            for name in given:
                if name not in cls.__pydantic_fields__:
                    raise ValueError(unknown_name("field", name, cls.__pydantic_fields__))
        return given
