"""What the commands print. Users' text is never read as markup."""

import inspect
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.filesize import decimal
from rich.table import Column, Table

from jaxbandits._cli.refusal import printable
from jaxbandits._results import text

if TYPE_CHECKING:  # These import JAX, which ``evaluate`` does without.
    from jaxbandits._cli.catalogue import Catalogue
    from jaxbandits._results.result import Result
    from jaxbandits._study.layout import Layout
    from jaxbandits._work.estimate import Estimate

_MOST_ROWS = 200
_HEADINGS = {
    "policy": "Policies",
    "environment": "Environments",
    "schedule": "Schedules",
    "feedback": "Feedback",
    "potential": "Potentials",
    "model": "Models",
    "domain": "Domains",
    "metric": "Metrics",
    "family": "Families",
    "bound": "Bounds",
}


def _console(stderr: bool = False) -> Console:
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 1000  # A file or a pipe gets whole lines.
    return console


def print_line(line: str, *, stderr: bool = False) -> None:
    _console(stderr).print(printable(line), soft_wrap=True)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]], numeric: int = 0) -> None:
    columns = [Column(printable(heading), overflow="fold") for heading in headings]
    for column in columns[len(columns) - numeric :]:
        column.justify = "right"
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*map(printable, row))
    _console().print(table, "")


def print_outcome(result: "Result", written: list[str], folder: Path) -> None:
    summary = result.summary()
    print_table(list(summary.columns), text.readable(summary[:_MOST_ROWS]), numeric=4)
    if len(summary) > _MOST_ROWS:
        print_line(f"These are the first {_MOST_ROWS} of {len(summary):,} rows. summary.csv has them all.")
    for reason in result._fallbacks:
        print_line(reason)
    for warning in result.warnings:
        print_line(f"Warning: {warning}", stderr=True)
    print_line(f"Wrote {', '.join(written)} in {shlex.quote(str(folder))}")


def print_estimate(layout: "Layout", estimate: "Estimate") -> None:
    sides = " x ".join(f"{len(labels):,} {dim}" for dim, labels in layout.labels.items())
    result, playing = decimal(estimate.result_bytes), decimal(estimate.playing_bytes)
    print_line(f"Cells:    {len(layout.sources):,} ({sides}), of {len(layout.runs):,} runs each")
    print_line(f"Programs: {estimate.programs:,} to compile")
    print_line(f"Rounds:   {estimate.rounds:,}")
    print_line(f"Memory:   {result} for the result (twice that while it is written), {playing} for runs in play")
    print_line(f"Time:     about {_duration(estimate.seconds)} on this machine, if nothing is saved yet")


def _duration(seconds: float) -> str:
    unit, length = next(
        x for x in (("days", 86400), ("hours", 3600), ("minutes", 60), ("s", 1)) if seconds >= 2 * x[1] or x[1] == 1
    )
    return f"{seconds / length:,.{int(seconds < 10 * length)}f} {unit}"


def print_catalogue(catalogue: "Catalogue") -> None:
    for kind, makers in catalogue.items():
        rows = []
        for name, make in makers.items():
            parameters = inspect.signature(make).parameters.values()
            arguments = (p.name if p.default in (p.empty, None) else f"{p.name}={p.default!r}" for p in parameters)
            about = (inspect.getdoc(make) or "").partition("\n")[0].replace("``", "")
            rows.append([getattr(make, "name", name) if kind == "metric" else name, ", ".join(arguments), about])
        print_table([_HEADINGS[kind], "Arguments", "About"], rows)
