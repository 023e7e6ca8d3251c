"""An analysis driver written for Dakota: it reads a parameters file, and writes a results file."""

import re
from pathlib import Path
from typing import Any

from emulant.solvers.solver import (
    Launch,
    RunFailed,
    Setting,
    Solver,
    Words,
    copy_named_files,
    program_path,
    read_result,
)
from emulant.values import Run
from service.tables.numbers import parse_number


class DakotaDriver(Solver):
    dakota_driver: Words
    """It gets the names of the two files as its last arguments."""
    parameters_file: str = "params.in"
    results_file: str = "results.out"

    def check(self, setting: Setting) -> list[str]:
        program_path(setting.home, self.dakota_driver[0])
        return super().check(setting)

    def prepare(self, setting: Setting, run: Run, folder: Path) -> Launch:
        (folder / self.parameters_file).write_text(parameters(run, _responses(setting)), "utf-8")
        (folder / self.results_file).unlink(missing_ok=True)  # `files` may have brought an old one
        program, *arguments = self.dakota_driver
        copy_named_files(setting.home, arguments, folder, {self.results_file})
        files = [self.parameters_file, self.results_file]
        return Launch([program_path(setting.home, program), *arguments, *files], run.inputs)

    def read(self, setting: Setting, folder: Path) -> tuple[dict[str, Any], list[str]]:
        values = iter(results(read_result(folder, self.results_file), _responses(setting)))
        by_name = {name: [next(values) for _ in range(rule.size or 1)] for name, rule in setting.outputs.items()}
        return {name: found if setting.outputs[name].size else found[0] for name, found in by_name.items()}, []


def parameters(run: Run, responses: list[str]) -> str:
    """In Dakota's standard format. It asks for values, and no derivatives."""
    labels = list(map(_label, run.inputs))
    values = [value if isinstance(value, int) else f"{value:.16e}" for value in run.inputs.values()]
    lines = [
        (len(labels), "variables"),
        *zip(values, labels, strict=True),
        (len(responses), "functions"),
        *((1, f"ASV_{number}:{label}") for number, label in enumerate(responses, 1)),
        (len(labels), "derivative_variables"),
        *((number, f"DVV_{number}:{label}") for number, label in enumerate(labels, 1)),
        (0, "analysis_components"),
        (run.number, "eval_id"),
        (0, "metadata"),
    ]
    return "".join(f"{value:>43} {tag}\n" for value, tag in lines)


def results(text: str, responses: list[str]) -> list[float]:
    """By label if the labels are the responses' names, and otherwise in order."""
    if text.lstrip().casefold().startswith("fail"):
        raise RunFailed(f"the driver reported: {text.strip()[:500]}")
    values: list[float] = []
    labels: list[str] = []
    for word in text.partition("[")[0].split() if not any("[" in label for label in responses) else text.split():
        if word in responses and len(labels) < len(values):
            labels.append(word)
        elif (value := parse_number(word)) is not None and not re.fullmatch(r"(?i)error|null|none|na", word):
            values.append(value)
    if len(values) != len(responses):
        raise RunFailed(f"the results file holds {len(values)} values, and the study has {len(responses)}")
    by_label = dict(zip(labels, values, strict=False))
    return [by_label[label] for label in responses] if len(by_label) == len(responses) else values


def _responses(setting: Setting) -> list[str]:
    return [
        _label(f"{name}_{index + 1}" if rule.size else name)
        for name, rule in setting.outputs.items()
        for index in range(rule.size or 1)
    ]


def _label(name: str) -> str:
    return re.sub(r"\s+", "_", name)
