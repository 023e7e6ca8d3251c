"""A study's main results, gathered and printed for people."""

import math
from collections.abc import Iterator
from dataclasses import astuple
from functools import cache
from typing import Any

from rich.console import Console
from rich.table import Table

from emulant import Distribution, Estimate, Study
from emulant.values import MOMENTS, Json

_LISTED_INPUTS = 8
_LISTED_MASSES = 12
_FIELD_ROWS = 5


@cache
def console(stderr: bool = False) -> Console:
    """Users' names are never markup. In a pipe or a log, no line is wrapped."""
    plain = Console(stderr=stderr, highlight=False, markup=False, emoji=False, soft_wrap=True)
    plain.width = plain.width if plain.is_terminal else 240
    return plain


def gather(study: Study, threshold: Json | None = None) -> Json:
    """The API's replies by their kind, all from one fit. Under `reliability`, with the probability that it is for."""
    sampling = study.definition["sampling"]
    if not any(value is not None for value in (threshold or {}).values()):
        keys = ("output", "above", "below", "index", "reduce") if sampling["criterion"] == "reliability" else ()
        threshold = {key: sampling[key] for key in keys}
    found = {"moments": study.result("moments")}
    version = found["moments"]["provenance"]["version"]
    if threshold:
        found["probability"] = study.result("probability", version=version, **threshold) | {"event": threshold}
    found |= {kind: study.result(kind, version=version) for kind in ("sobol", "model")}
    names = [output["name"] for output in study.definition["outputs"] if _needs_distribution(output, found)]
    return found | {
        "distribution": {name: study.result("distribution", output=name, version=version) for name in names}
    }


def _needs_distribution(output: Json, found: Json) -> bool:
    """Whether a scalar has no moments, or may have point masses. For each of the others it would cost a second."""
    moments = found["moments"]["outputs"].get(output["name"])
    if moments is None or output["size"]:
        return False
    values = found["model"]["outputs"][output["name"]]["held_out"]["actual"]
    is_bounded = output["lower"] is not None or output["upper"] is not None
    return _has_pole(moments) or is_bounded or len(set(values)) < len(values)


def _has_pole(moments: Json) -> bool:
    """Any other standard deviation is at least 0."""
    return moments["std"]["lower"] is None


def print_summary(found: Json, samples: Json | None = None) -> None:
    """`samples` holds a table's own mean and standard deviation, by output."""
    out, report = console(), found["moments"]
    out.print(f"From {report['runs']} runs, with 95% intervals:")
    for name, moments in report["outputs"].items():
        if moments is None:
            continue
        out.print(f"\n{name}", style="bold")
        sample = (samples or {}).get(name)
        out.print(_field(moments, sample) if isinstance(moments["mean"]["value"], list) else _scalar(moments, sample))
        if reply := found["distribution"].get(name):
            distribution = Distribution.from_json(reply)
            if _has_pole(moments):
                out.print(_listed("quantile", "estimate", distribution.quantiles))
            if distribution.masses:
                out.print(_masses(distribution.masses))
        indices = found["sobol"]["outputs"][name]
        out.print(_sensitivities(indices["field"] or indices))
        out.print(f"  {found['model']['outputs'][name]['verdict']}")
    if chance := found.get("probability"):
        side, level = next(
            (side, chance["event"][side]) for side in ("above", "below") if chance["event"][side] is not None
        )
        value, interval = rounded(chance["probability"])
        out.print(f"\nProbability that {chance['output']} is {side} {level:g}: {value} ({interval})")
    if report["warnings"]:
        out.print("\n" + "\n".join(f"Warning: {warning}" for warning in report["warnings"]))


def rounded(estimate: Json, position: int | None = None) -> tuple[str, str]:
    """The value and its interval, to the digits that the interval's width supports."""
    own = estimate if position is None else {end: figures[position] for end, figures in estimate.items()}
    value, lower, upper = astuple(Estimate.from_json(own))
    if value is None:
        return "undefined", ""
    if lower == upper or math.isinf(upper - lower):  # such a width says nothing about digits
        digits = 7 if lower == upper else 4
        return f"{value:.{digits}g}", f"{lower:.{digits}g} to {upper:.{digits}g}".replace("inf", "∞")
    last = math.floor(math.log10(max(upper - lower, 1e-5 * abs(value)))) - 1

    def written(number: float) -> str:
        number = round(number, -last) + 0.0
        first = math.floor(math.log10(abs(number))) if number else 0
        return (
            f"{number:.{max(-last, 0)}f}"
            if -5 < first < 7 and last > -10
            else f"{number:.{max(first - last, 0) * bool(number)}e}"
        )

    return written(value), f"{written(lower)} to {written(upper)}"


def widest_position(moments: Json) -> int | None:
    """Where a field varies most. None for a scalar."""
    stds = moments["std"]["value"]
    return max(range(len(stds)), key=lambda at: stds[at] or 0) if isinstance(stds, list) else None


def live_lines(report: Json) -> Iterator[str]:
    scalars = [(name, m) for name, m in report["outputs"].items() if m and not isinstance(m["mean"]["value"], list)]
    for name, moments in scalars[:4]:
        yield "{}: mean {} ({}), std {} ({})".format(name, *rounded(moments["mean"]), *rounded(moments["std"]))


def _table(first: str, *headings: str) -> Table:
    table = Table(first, box=None, padding=(0, 0, 0, 2), header_style="dim")
    for heading in headings:
        table.add_column(heading, justify="right", overflow="fold")
    return table


def _scalar(moments: Json, sample: Json | None) -> Table:
    table = _table("moment", "estimate", "interval", *["the table's own"] * bool(sample))
    for name in MOMENTS:
        table.add_row(name, *rounded(moments[name]), *([_figure(sample.get(name))] if sample else []))
    return table


def _field(moments: Json, sample: Json | None) -> Table:
    """At the position that varies most, and at a few others."""
    stds = moments["std"]["value"]
    spread = {round(step * (len(stds) - 1) / (_FIELD_ROWS - 1)) for step in range(_FIELD_ROWS)}
    own = ["the table's mean", "and std"] * bool(sample)
    table = _table(f"position (of {len(stds)})", "mean", "interval", "std", "interval", *own)
    for at in sorted(spread | {widest_position(moments) or 0}):
        sampled = [_figure(sample[name][at]) for name in ("mean", "std")] if sample else []
        table.add_row(str(at), *rounded(moments["mean"], at), *rounded(moments["std"], at), *sampled)
    return table


def _listed(key: str, heading: str, estimates: dict[float, Estimate]) -> Table:
    table = _table(key, heading, "interval")
    for level, estimate in estimates.items():
        table.add_row(f"{level:.10g}", *rounded(vars(estimate)))
    return table


def _masses(masses: dict[float, Estimate]) -> Table:
    ranked = sorted(masses, key=lambda level: -masses[level].value)
    table = _listed("exactly", "probability", {level: masses[level] for level in sorted(ranked[:_LISTED_MASSES])})
    if rest := ranked[_LISTED_MASSES:]:
        table.add_row(f"{len(rest)} others, in all", f"{sum(masses[level].value for level in rest):.2g}", "")
    return table


def _sensitivities(indices: Json) -> Table | str:
    ranked = sorted(
        (name for name, total in indices["total"].items() if total["value"] is not None),
        key=lambda name: -indices["total"][name]["value"],
    )
    table = _table("Sobol index of", "first", "interval", "total", "interval")
    for name in ranked[:_LISTED_INPUTS]:
        cells = [
            (f"{e['value']:.3f}", f"{e['lower']:.3f} to {e['upper']:.3f}")
            for e in (indices[k][name] for k in ("first", "total"))
        ]
        table.add_row(name, *cells[0], *cells[1])
    if rest := ranked[_LISTED_INPUTS:]:
        table.add_row(f"{len(rest)} others, each", "", "", f"≤ {indices['total'][rest[0]]['value']:.3f}", "")
    return table if ranked else "  It does not vary, so it has no Sobol indices."


def _figure(value: Any) -> str:
    return "" if value is None else f"{value:.5g}"
