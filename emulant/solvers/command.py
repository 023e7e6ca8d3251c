"""Any program, with templates for its input and rules for its output."""

import re
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import Field

from core.spec import unknown_name
from emulant.errors import SetupError
from emulant.solvers.reading import NotFound, Rule, number_rows
from emulant.solvers.solver import (
    STDOUT,
    Launch,
    Paths,
    RunFailed,
    Setting,
    Solver,
    Words,
    copy_named_files,
    program_path,
    read_result,
)
from emulant.values import Run

_PLACEHOLDER = re.compile(r"\{\{(?!\{)\s*(.+?)\s*\}\}")
_TEMPLATE_SUFFIX = re.compile(r"\.(template|tmpl|tpl)(?=\.|$)", re.IGNORECASE)


class Command(Solver):
    command: Words
    """The program and its arguments, which no shell reads. They may hold placeholders."""
    templates: Paths = Field(default=[])
    """Copied into the run's folder with their placeholders filled, and without any `.template` in their name."""

    def check(self, setting: Setting) -> list[str]:
        program_path(setting.home, self.command[0])
        used: dict[str, float] = {}
        trial = Run("trial", 0, dict.fromkeys(setting.inputs, 1.0))
        for text in (*self.command[1:], *self._templates(setting).values()):
            _filled(text, setting, trial, used)
        unused = ", ".join(repr(name) for name in setting.inputs if name not in used)
        return super().check(setting) + [f"no placeholder holds {unused}; the solver must read inputs.json"] * bool(
            unused
        )

    def prepare(self, setting: Setting, run: Run, folder: Path) -> Launch:
        used = dict(run.inputs)
        for name, text in self._templates(setting).items():
            (folder / name).write_bytes(_filled(text, setting, run, used).encode(errors="surrogateescape"))
        arguments = [_filled(argument, setting, run, used) for argument in self.command[1:]]
        copy_named_files(setting.home, arguments, folder, {rule.file or "" for rule in setting.outputs.values()})
        return Launch([program_path(setting.home, self.command[0]), *arguments], used)

    def read(self, setting: Setting, folder: Path) -> tuple[dict[str, Any], list[str]]:
        text_of = cache(lambda file: read_result(folder, file or STDOUT))
        outputs, lacking = {}, []
        for name, rule in setting.outputs.items():
            try:
                text = text_of(rule.file)
                values = _unlabelled(name, text, setting.outputs) or rule.values(name, text)
                outputs[name] = values if rule.size else values[0]
            except RunFailed as error:
                lacking.append(f"{name!r}: {error}")
            except NotFound as error:
                lacking.append(f"{name!r}: {rule.file or STDOUT} has {error}")
        return outputs, lacking

    def _templates(self, setting: Setting) -> dict[str, str]:
        """By the name that each gets. Bytes that are not UTF-8 pass through unchanged."""
        try:
            contents = {Path(path).name: (setting.home / path).read_bytes() for path in self.templates}
        except OSError as error:
            raise SetupError(f"solver.templates: {error.filename}: {error.strerror}") from error
        return {_TEMPLATE_SUFFIX.sub("", name): raw.decode(errors="surrogateescape") for name, raw in contents.items()}


def _filled(text: str, setting: Setting, run: Run, used: dict[str, float]) -> str:
    """Notes in `used` each input's value as it was written."""
    known = {"run_id": run.id, "run_number": run.number, "study_folder": setting.home} | run.inputs

    def written(placeholder: re.Match[str]) -> str:
        name, _, style = (placeholder[1], "", "") if placeholder[1] in known else placeholder[1].rpartition(":")
        name = name.strip() or style
        if name not in known:
            raise SetupError(f"in {placeholder[0]}: {unknown_name('input', name, known)}")
        try:
            value = format(known[name], style)
            if name in run.inputs:
                used[name] = float(value)
        except (ValueError, TypeError) as error:
            raise SetupError(f"in {placeholder[0]}: {style!r} is no format for a number; try .6e or 10.3f") from error
        return value

    return _PLACEHOLDER.sub(written, text)


def _unlabelled(name: str, text: str, rules: dict[str, Rule]) -> list[float] | None:
    """If the text is nothing but one number for each value that is read from it, they are in the outputs' order."""
    sharing = {other: rule for other, rule in rules.items() if rule.file == rules[name].file}
    owners = [other for other, rule in sharing.items() for _ in range(rule.size or 1)]
    if not all(rule.by_name for rule in sharing.values()) or re.search(r"[^\d\s,;.+\-eEdD\[\]]", text):
        return None
    words = [word for row in number_rows(text) for word in row]
    if len(words) != len(owners):
        return None
    own = " ".join(word for word, owner in zip(words, owners, strict=True) if owner == name)
    return Rule(size=rules[name].size, after="=").values(name, f"= {own}")
