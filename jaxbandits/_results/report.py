"""A result as HTML: a glance at it for a notebook, and a whole page to send."""

import math
from collections.abc import Iterator
from typing import Any

from jaxbandits._results import pages, tables, text
from jaxbandits._results.drawings import Drawing, drawings, pooled
from jaxbandits._results.script import script_for
from jaxbandits._study.arguments import DEFAULT_METRICS

#: Rows and columns, in a notebook and on a page.
_MOST_AT_A_GLANCE, _MOST_ON_A_PAGE = (30, 8), (200, 24)
_BOLD = "Bold marks each column's best, and any that a paired test at the 95% level cannot tell from it."


def glance_at(result: Any) -> str:
    shown = pooled(result)
    lead, *others = dict.fromkeys([text.lead_metric(list(shown.final)), *shown.final])
    parts = [pages.paragraph(f"{shown._heading}: mean {text.title_of(lead).lower()} ± its standard error")]
    parts += [*_table(shown, lead, *_MOST_AT_A_GLANCE), pages.cautions([*result.warnings, *result._fallbacks])]
    if math.prod(shown.final.sizes[dim] for dim in tables.cell_dims(shown.final)[1:]) <= _MOST_AT_A_GLANCE[1]:
        parts.append(_picture(shown, Drawing(lead)))
    if others:
        parts.append(pages.paragraph(f"Also measured: {', '.join(others)}. See summary() and plot()."))
    return f"<div>{''.join(parts)}</div>"


def page_of(result: Any) -> str:
    shown, parts = pooled(result), [pages.cautions(result.warnings)]
    found = [x for x in drawings(result.setup).values() if x.sweep is None or x.sweep in result.final.dims]
    for metric in dict.fromkeys([text.lead_metric(list(shown.final)), *shown.final]):
        parts.append(pages.heading(text.title_of(metric)))
        if table := list(_table(shown, metric, *_MOST_ON_A_PAGE)):
            note = (
                f"The mean at the horizon ± its standard error, over {shown._sample}." if shown._sample else "One run."
            )
            parts += [pages.paragraph(note + f" {_BOLD}" * ("<b>" in table[0])), *table]
        parts += [_picture(result, drawing) for drawing in found if drawing.metric == metric]
    lacking = any(x.isnull().all("run").any() for x in result.final.values() if x.dims[-1] == "run")
    script = script_for(result.setup, lacking and set(result.final) <= set(DEFAULT_METRICS))
    parts += [pages.heading("Set-up"), pages.table([], _facts(result), words=2), pages.heading("To reproduce it")]
    parts += [pages.paragraph("Save this script as reproduce.py:"), pages.code(script)]
    parts += [pages.paragraph("Then, with the versions above, run:"), pages.code("python reproduce.py")]
    return pages.page(result._heading, parts)


def _table(result: Any, metric: str, most_rows: int, most_columns: int) -> Iterator[str]:
    if (values := result.final[metric]).dims[-1] != "run":
        return
    rows, cells = values.sizes.get("policy", 1), math.prod(values.shape[:-1])
    if rows <= most_rows and cells <= rows * most_columns:
        table = result._comparison(metric)
        bold = {(i, j) for i, (_, row) in enumerate(table.rows) for j, x in enumerate(row, 1) if x.is_best}
        yield pages.table(table.headings, ([name, *map(str, row)] for name, row in table.rows), bold=bold)
        return
    summary = tables.summary(result.final[[metric]]).drop(columns="metric")
    yield pages.table(list(summary), text.readable(summary[:most_rows]), words=values.ndim - 1)
    if cells > most_rows:
        yield pages.paragraph(f"These are the first {most_rows} of {cells:,} rows.")


def _picture(result: Any, drawing: Drawing) -> str:
    title = f"{text.title_of(drawing.metric)} by {drawing.sweep or 'round'}"
    try:
        return pages.picture(drawing.of(result), title)
    except ValueError as error:
        return pages.paragraph(f"The figure of {title.lower()} is left out. {error}")


def _facts(result: Any) -> Iterator[list[str]]:
    for dim in tables.cell_dims(result.final):
        labels = result.final[dim].values.tolist()
        listed = ", ".join(map(text.label, labels[:20])) + f" and {len(labels) - 20:,} more" * (len(labels) > 20)
        yield [{"policy": "Policies", "environment": "Environments"}.get(dim, f"Sweep of {dim}"), listed]
    yield ["Seed", str(result.setup["seed"])]
    for maker in (result.provenance, *result.provenance.get("others", ())):
        versions = f"jaxbandits {maker.get('jaxbandits')} and JAX {maker.get('jax')}, on {maker.get('device')}"
        yield [
            "Played by",
            f"{versions}, in {maker.get('precision')}, with the engine {' and '.join(maker.get('engines', ()))}",
        ]
    for reason in result._fallbacks:
        yield ["Engine", reason]
