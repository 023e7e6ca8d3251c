"""A study file: the API's fields in TOML, with a `[solver]` and the rules that read its outputs."""

import re
import tomllib
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from core.spec import Spec, brief, unknown_name
from emulant.errors import SetupError
from emulant.files.salib import read_salib
from emulant.files.text import read_text
from emulant.solvers.kinds import SOLVERS
from emulant.solvers.reading import Rule
from emulant.solvers.solver import Setting, Solver
from emulant.values import Json
from service.tables.numbers import is_ambiguous

Parsed = TypeVar("Parsed", bound=Spec)

_KEYWORDS = {"distribution", "kind", "criterion", "kernel", "solver", "entropy", "fields", "reduce", "sentinels"}
_TITLE = re.compile(r"\A([^=\[\n]*\n|\s*#.*\n)+")
_DECIMAL_COMMA = re.compile(r"(?<==)[ \t]*[-+]?\d+,\d+([eE][-+]?\d+)?(?=[ \t]*(#.*|\}.*|, .*)?$)", re.MULTILINE)
_COMMA_LIST = re.compile(r"^\s*\w+\s*=\s*\[[-+\d,\s]*(\d,\d[-+\d,\s]*, |, [-+\d,\s]*\d,\d)", re.MULTILINE)


@dataclass(frozen=True)
class StudyFile:
    path: Path
    definition: Json
    """For the API, which checks it."""
    rules: dict[str, Json]
    solver_table: Json

    def solver(self) -> tuple[Solver, Setting]:
        kinds = [kind for key, kind in SOLVERS.items() if key in self.solver_table]
        if len(kinds) != 1:
            raise SetupError(f"{self.path}: [solver] needs exactly one of {', '.join(SOLVERS)}")
        solver = _parsed(kinds[0], self.solver_table, f"{self.path}: solver")
        rules = {name: _parsed(Rule, rule, f"{self.path}: output {name!r}") for name, rule in self.rules.items()}
        inputs = [str(law.get("name")) for law in self.definition["inputs"]]
        return solver, Setting(self.path.parent.resolve(), inputs, rules)

    @property
    def whole_inputs(self) -> set[str]:
        """Those whose values are all written as integers, which the solver then gets as such."""
        listed = ((law["name"], law.get("values", [law.get("value")])) for law in self.definition["inputs"])
        return {name for name, values in listed if all(isinstance(value, int) for value in values)}


def read_study_file(path: Path) -> StudyFile:
    fields = _normalised(_toml(path))
    fields.pop("title", None)
    solver, inputs = fields.pop("solver", {}), fields.get("inputs")
    if not isinstance(solver, dict):
        raise SetupError(f"{path}: solver should be a table, such as [solver] with a command below it")
    if not inputs:
        cause = next((unknown_name("table", key, ["inputs"]) for key in fields if key.startswith("in")), "it has none")
        raise SetupError(f"{path}: a study needs inputs, each like [inputs.load] with a distribution; {cause}")
    fields["inputs"] = read_salib(path.parent / inputs) if isinstance(inputs, str) else _named(inputs, "inputs", path)
    outputs, reading = _named(fields.get("outputs", []), "outputs", path), set(Rule.model_fields) - {"size"}
    fields["outputs"] = [{key: value for key, value in output.items() if key not in reading} for output in outputs]
    rules = {
        str(output.get("name")): {key: output[key] for key in Rule.model_fields if key in output} for output in outputs
    }
    return StudyFile(path, {"name": study_name(path)} | fields, rules, solver)


def study_name(path: Path) -> str:
    return re.sub(r"[^A-Za-z0-9._~-]+", "-", path.stem).strip("._~-")[:80] or "study"


def _toml(path: Path) -> Json:
    """What is not TOML as it stands may be so without a title, and with points for its decimal commas."""
    text = unicodedata.normalize("NFC", read_text(path))

    def refuse(match: re.Match[str], cause: str) -> SetupError:
        return SetupError(f"{path}, line {match.string.count(chr(10), 0, match.end()) + 1}: {cause}")

    def with_point(number: re.Match[str]) -> str:
        if is_ambiguous(number[0]):
            raise refuse(number, f"the comma in {number[0].strip()} could mark decimals or thousands; write 1234.5")
        return number[0].replace(",", ".")

    if mixed := _COMMA_LIST.search(text):
        raise refuse(mixed, "some commas of this list may be decimal marks; write [1.5, 2.5]")
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        text = _TITLE.sub(
            lambda title: "\n" * title[0].count("\n"), re.sub(r"(?m)^```.*", "", text.replace("\xa0", " "))
        )
    try:
        return tomllib.loads(_DECIMAL_COMMA.sub(with_point, text))
    except tomllib.TOMLDecodeError as error:
        raise SetupError(f"{path} is not TOML: {error}") from error


def _normalised(node: Any, key: str = "") -> Any:
    """With keys and keywords in lower case. Names, and a solver's own `config`, stay as they are."""
    if isinstance(node, list):
        return [_normalised(entry) for entry in node]
    if isinstance(node, dict) and key in ("inputs", "outputs"):
        return {name: _normalised(entry) for name, entry in node.items()}
    if isinstance(node, dict) and key != "config":
        lowered = {name.casefold(): _normalised(value, name.casefold()) for name, value in node.items()}
        if len(lowered) < len(node):
            raise SetupError(f"two of the keys {brief(list(node))} differ only in their letter case; keep one")
        return lowered
    return (
        unicodedata.normalize("NFKC", node).strip(" .").casefold()
        if key in _KEYWORDS and isinstance(node, str)
        else node
    )


def _named(given: Any, field: str, path: Path) -> list[Json]:
    """From `[inputs.load]`, from `[[inputs]]` with names, or from a list of names."""
    if isinstance(given, dict) and all(isinstance(entry, dict) for entry in given.values()):
        return [{"name": name, **entry} for name, entry in given.items()]
    if isinstance(given, list) and all(isinstance(entry, dict | str) for entry in given):
        return [{"name": entry} if isinstance(entry, str) else entry for entry in given]
    raise SetupError(f"{path}: each of the {field} needs a table of its own, such as [{field}.NAME]")


def _parsed(kind: type[Parsed], given: Json, place: str) -> Parsed:
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        field = "".join(f".{step}" for step in first["loc"])
        raise SetupError(f"{place}{field}: {first['msg'].removeprefix('Value error, ')}") from error
